//! Runs the command line in a temporary folder, and checks what it printed.

use std::fs;
use std::io::Write;
use std::time::Duration;

use serde_json::Value;
use zip::write::{SimpleFileOptions, ZipWriter};

use crate::support::service::gradefleet;

/// A command may have to download packages and build an image.
const LONGEST_COMMAND: Duration = Duration::from_secs(600);

/// A temporary folder with a test's files, in which commands run.
pub struct TestDir(pub tempfile::TempDir);

/// The exit status and the output of a command that has ended.
pub struct CommandOutput {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn zipped(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, content) in files {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

impl TestDir {
    pub fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn with(assignment: &Value) -> Self {
        let dir = Self::empty();
        dir.write("assignment.json", assignment.to_string());
        dir
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn write_all(&self, folder: &str, files: &[(&str, &str)]) {
        files.iter().for_each(|(name, content)| self.write(&format!("{folder}/{name}"), content));
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn zip(&self, name: &str, files: &[(&str, &[u8])]) {
        self.write(name, zipped(files));
    }

    /// Runs shell commands in the folder. Their git reads no user's or system's settings.
    pub fn shell(&self, script: &str) -> String {
        let identity =
            "git() { command git -c user.name=test -c user.email=test@example.org \"$@\"; }";
        let mut shell = std::process::Command::new("sh");
        shell
            .current_dir(&self.0)
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1");
        let ended = shell.args(["-ec", &format!("{identity}\n{script}")]).output().unwrap();
        assert!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr));
        String::from_utf8(ended.stdout).unwrap()
    }

    pub async fn grade(&self, arguments: &[&str], variables: &[(&str, &str)]) -> CommandOutput {
        self.run(&[&["grade"], arguments].concat(), variables).await
    }

    pub async fn run(&self, arguments: &[&str], variables: &[(&str, &str)]) -> CommandOutput {
        let mut command = gradefleet();
        command.current_dir(&self.0).args(arguments).envs(variables.iter().copied());
        let ended = tokio::time::timeout(LONGEST_COMMAND, command.output()).await;
        ended.expect("waited in vain for the command to end").unwrap().into()
    }
}

impl From<std::process::Output> for CommandOutput {
    fn from(output: std::process::Output) -> Self {
        Self {
            status: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl CommandOutput {
    pub fn results(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn assert(&self, status: i32, parts: &[&str]) {
        let all = format!("{}{}", self.stdout, self.stderr);
        let squeezed = Vec::from_iter(all.split_whitespace()).join(" ");
        assert_eq!(self.status, status, "{all}");
        parts.iter().for_each(|part| assert!(squeezed.contains(part), "no {part:?} in:\n{all}"));
    }

    /// Returns the rows of the printed table, with single spaces between their words.
    pub fn rows(&self) -> Vec<String> {
        let squeezed = |line: &str| Vec::from_iter(line.split_whitespace()).join(" ");
        self.stdout.trim().lines().skip(1).map(squeezed).collect()
    }
}
