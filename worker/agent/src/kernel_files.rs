//! Reads the small files in which the kernel reports on the sandbox.
//!
//! They are read several times for each command, so they are opened relative to a folder that stays
//! open. On some storage drivers each path from the image's root costs a call to another process.

use std::fs::File;
use std::sync::LazyLock;

use rustix::fs::{Mode, OFlags, openat};

pub struct Folder(LazyLock<Option<File>>);

pub static PROC: Folder = Folder(LazyLock::new(|| File::open("/proc").ok()));
pub static CGROUP: Folder = Folder(LazyLock::new(|| File::open("/sys/fs/cgroup").ok()));

impl Folder {
    pub fn read(&self, path: &str) -> Option<String> {
        let file = openat(self.0.as_ref()?, path, OFlags::RDONLY, Mode::empty()).ok()?;
        let mut content = [0; 8192];
        let length = rustix::io::read(file, &mut content).ok()?;
        Some(String::from_utf8_lossy(&content[..length]).into_owned())
    }
}
