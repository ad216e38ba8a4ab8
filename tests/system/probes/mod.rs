//! Helpers with which a test looks at a running fleet, or holds a part of it still.

pub mod ageing;
pub mod broker;
pub mod browser;
pub mod certificates;
pub mod containers;
pub mod deploy;
pub mod events;
pub mod gate;
pub mod local;
pub mod manual;
pub mod mock_server;
pub mod postgres;
pub mod redis;
pub mod registry;
pub mod tokens;
pub mod workbook;

use reqwest::Method;
use serde_json::Value;

use self::local::{CommandOutput, TestDir};
use crate::support::eventually;
use crate::support::fleet::{Fleet, Overrides, Stream, answer};
use crate::support::service::Service;

/// These settings allow no spare containers, so the only one in the namespace is the running job's.
/// That makes each container a fresh one, which is removed when its job ends.
pub const ONE_AT_A_TIME: Overrides = &[("WORKER__SLOTS", "1"), ("SANDBOX__WARM", "0")];

/// A submission that was accepted over HTTP.
pub struct Job<'a> {
    fleet: &'a Fleet,
    pub accepted: Value,
    pub trail: Stream,
}

impl Fleet {
    pub async fn submit(&self, submission: &Value) -> Job<'_> {
        let accepted = self.post("/submissions", submission).await;
        let trail =
            self.stream(&format!("trail:{}", accepted["request_id"].as_str().unwrap())).await;
        Job { fleet: self, accepted, trail }
    }
}

impl Job<'_> {
    pub async fn detail(&self) -> Value {
        let path = format!("/submissions/{}", self.accepted["id"]);
        answer(self.fleet.request(Method::GET, &path)).await.1
    }

    pub async fn result(&mut self) -> Value {
        self.trail.until("finished").await;
        self.detail().await
    }
}

impl Stream {
    /// Reads the entries up to and including the first whose [`label`] starts with `last`.
    pub async fn until(&mut self, last: &str) -> Vec<Value> {
        let mut entries = Vec::new();
        loop {
            let entry = self.next().await;
            let found = label(&entry).starts_with(last);
            assert!(found || entry["event"] != "finished", "no {last} came before {entry}");
            entries.push(entry);
            if found {
                return entries;
            }
        }
    }
}

/// Names a trail entry in brief, such as `queued`, `GradeStep running` or `finished completed`.
pub fn label(entry: &Value) -> String {
    let subject = entry["step"].as_str().or(entry["event"].as_str());
    Vec::from_iter(subject.into_iter().chain(entry["status"].as_str())).join(" ")
}

pub fn labels(entries: &[Value]) -> Vec<String> {
    entries.iter().map(label).collect()
}

impl Service {
    pub fn signal(&self, name: &str) {
        signal(&self.process, name);
    }

    /// Returns the most memory that the process has had resident.
    pub fn peak_bytes(&self) -> u64 {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", self.process.id().unwrap()))
                .unwrap();
        let kib = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
        kib.parse::<u64>().unwrap() * 1024
    }

    /// Waits for a log entry about the request that contains any of `words`, and returns its
    /// message.
    pub async fn logs_about(&mut self, request_id: &str, words: &[&str]) -> String {
        loop {
            let entry = self.log.recv().await.expect("the service runs");
            let message = entry["message"].as_str().unwrap_or_default();
            if entry["request_id"] == request_id && words.iter().any(|word| message.contains(word))
            {
                return message.to_owned();
            }
        }
    }
}

pub fn signal(process: &tokio::process::Child, name: &str) {
    let kill = format!("kill -{name} {}", process.id().unwrap());
    assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

impl Fleet {
    /// Polls `GET /fleet` until its reply satisfies `is_wanted`, and returns that reply.
    pub async fn status_when(&self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        retrying("a status", async || Some(self.get("/fleet").await).filter(&is_wanted)).await
    }

    /// Runs a command of the binary with this fleet's settings.
    pub async fn command(&self, arguments: &[&str]) -> CommandOutput {
        self.command_with(arguments, &[]).await
    }

    pub async fn command_with(
        &self,
        arguments: &[&str],
        overrides: Overrides<'_>,
    ) -> CommandOutput {
        let environment = self.environment(&[&[("URL", &*self.api)], overrides].concat());
        let variables = Vec::from_iter(environment.iter().map(|(name, value)| (&**name, &**value)));
        TestDir::empty().run(arguments, &variables).await
    }
}

/// Runs the `docker` program on a container that the tests own.
pub async fn docker(arguments: &[&str]) -> String {
    let ended = tokio::process::Command::new("docker").args(arguments).output().await.unwrap();
    assert!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr));
    String::from_utf8(ended.stdout).unwrap().trim().to_owned()
}

pub fn docker_socket() -> String {
    let endpoint = gradefleet_worker::docker::Endpoint::find().unwrap();
    endpoint.socket().expect("Docker is on a local socket").into()
}

/// Polls until `attempt` returns a value. It is for things that give no sign when they are ready.
pub async fn retrying<T>(what: &str, attempt: impl AsyncFn() -> Option<T>) -> T {
    eventually(what, async {
        loop {
            match attempt().await {
                Some(value) => return value,
                None => tokio::time::sleep(std::time::Duration::from_millis(100)).await,
            }
        }
    })
    .await
}

/// `make soak` runs the long form of the tests that have one.
pub fn is_soak() -> bool {
    std::env::var_os("TEST_SOAK").is_some()
}
