//! Defines the folders and kernel limits of a sandbox. Docker applies them to a container, and the
//! agent to a nested sandbox.

use crate::{STUDENT_ID, WORK_DIR};

/// The student's home folder.
pub const HOME: &str = "/tmp";
pub const FOLDER_FILES: u64 = 50_000;
pub const SHARED_MEMORY_BYTES: u64 = 64 << 20;

/// System V objects outlive their processes, so they must not be able to take all memory. The first
/// limit is [`SHARED_MEMORY_BYTES`] in pages.
pub const IPC_LIMITS: [(&str, &str); 3] =
    [("kernel.shmall", "16384"), ("kernel.msgmni", "16"), ("kernel.sem", "250 32000 32 128")];

/// Returns each folder for a program's files, with the options of its tmpfs.
pub fn writable_folders(folder_mb: u64) -> [(&'static str, String); 2] {
    let capped = format!("size={folder_mb}m,nr_inodes={FOLDER_FILES}");
    [
        // gVisor ignores a mount's owner, hence the open mode.
        (WORK_DIR, format!("{capped},mode=777,uid={STUDENT_ID},gid={STUDENT_ID}")),
        (HOME, format!("{capped},mode=1777")),
    ]
}
