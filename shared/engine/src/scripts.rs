//! Makes the scripts among the files ready to run in a sandbox.

use crate::files::File;
use crate::platform::{Owner, SandboxFile};

impl From<&File> for SandboxFile {
    fn from(file: &File) -> Self {
        // A file comes with no mode, and a script is meant to be run.
        let mode = if file.content.starts_with(b"#!") { 0o755 } else { 0o644 };
        Self { path: file.path(), content: file.content.clone(), owner: Owner::Student, mode }
    }
}
