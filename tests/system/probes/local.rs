//! `gradefleet grade`, in a folder of the test's own.

use std::fs;
use std::io::Write;

use serde_json::Value;
use zip::write::{SimpleFileOptions, ZipWriter};

use crate::support::eventually;
use crate::support::service::gradefleet;

pub struct Desk(pub tempfile::TempDir);

pub struct Printed {
    pub succeeded: bool,
    pub stdout: String,
    pub stderr: String,
}

impl Desk {
    pub fn with(assignment: &Value) -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        desk.write("assignment.json", assignment.to_string());
        desk
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn zip(&self, name: &str, files: &[(&str, &[u8])]) {
        let mut zip = ZipWriter::new(fs::File::create(self.0.path().join(name)).unwrap());
        for (name, content) in files {
            zip.start_file(*name, SimpleFileOptions::default()).unwrap();
            zip.write_all(content).unwrap();
        }
        zip.finish().unwrap();
    }

    pub async fn grade(&self, arguments: &[&str], variables: &[(&str, &str)]) -> Printed {
        let mut command = gradefleet();
        command.current_dir(&self.0).arg("grade").args(arguments).envs(variables.iter().copied());
        let output = eventually("the command to end", command.output()).await.unwrap();
        Printed {
            succeeded: output.status.success(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Printed {
    pub fn results(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The table, with single spaces between its words.
    pub fn rows(&self) -> Vec<String> {
        let squeezed = |line: &str| Vec::from_iter(line.split_whitespace()).join(" ");
        self.stdout.trim().lines().skip(1).map(squeezed).collect()
    }
}
