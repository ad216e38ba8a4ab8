//! Runs the `gradefleet` binary as a service, and reads its log.

use std::process::Stdio;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::eventually;

/// Returns this build, unless `TEST_BINARY` names another, such as a release that is to be pinned.
/// `TEST_ISOLATION` chooses the isolation for tests that do not.
pub fn gradefleet() -> Command {
    let program = std::env::var_os("TEST_BINARY");
    let mut command = isolated(program.unwrap_or(env!("CARGO_BIN_EXE_gradefleet").into()));
    let isolation = std::env::var_os("TEST_ISOLATION");
    command.envs(isolation.map(|isolation| ("GRADEFLEET_SANDBOX__ISOLATION", isolation)));
    command
}

/// Prepares a command that inherits none of the caller's settings or cloud credentials.
pub fn isolated(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    let names = std::env::vars().map(|(name, _)| name);
    for name in names.filter(|name| {
        ["GRADEFLEET_", "AWS_", "OPENAI_", "OTEL_"].iter().any(|prefix| name.starts_with(prefix))
    }) {
        command.env_remove(name);
    }
    command.stdin(Stdio::null()).kill_on_drop(true);
    command
}

/// A running dispatcher or worker. Dropping this kills the process.
pub struct Service {
    pub process: Child,
    pub log: UnboundedReceiver<Value>,
}

impl Service {
    pub fn start(command: &mut Command) -> Self {
        let mut process = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(process.stderr.take().unwrap()).lines();
        let (sender, log) = unbounded_channel();
        tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                let entry: Value = serde_json::from_str(&line).unwrap_or_default();
                if entry.is_null() || entry["level"] == "WARN" || entry["level"] == "ERROR" {
                    eprintln!("{line}");
                }
                let _ = sender.send(entry);
            }
        });
        Self { process, log }
    }

    /// Waits until a dispatcher listens, and returns the URL of its API.
    pub async fn api(&mut self) -> String {
        format!("http://{}/api/v1", self.logs("listening").await["address"].as_str().unwrap())
    }

    pub fn forget_log(&mut self) {
        while self.log.try_recv().is_ok() {}
    }

    /// Waits for the next log entry whose message contains `words`.
    pub async fn logs(&mut self, words: &str) -> Value {
        eventually(words, async {
            loop {
                let Some(entry) = self.log.recv().await else {
                    panic!("the service ended with {:?}", self.process.wait().await);
                };
                if entry["message"].as_str().is_some_and(|message| message.contains(words)) {
                    return entry;
                }
            }
        })
        .await
    }
}
