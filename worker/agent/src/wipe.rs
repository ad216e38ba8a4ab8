//! Clears a sandbox for another submission, and proves that it is clear.
//!
//! Only processes and files are removed. Whatever else is found, and whatever resists, fails the
//! wipe, and the worker then destroys the container.

use std::ffi::c_long;
use std::fs::{self, File, FileTimes, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::time::SystemTime;

use gradefleet_agent::WORK_DIR;

use crate::{cgroup, sys};

/// Every place where a program can make a file.
const FOLDERS: [&str; 4] = [WORK_DIR, "/tmp", "/dev/shm", "/dev/mqueue"];
/// Each has a heading, and then a line for every object that has outlived its process.
const TABLES: [&str; 4] =
    ["/proc/sysvipc/shm", "/proc/sysvipc/msg", "/proc/sysvipc/sem", "/proc/net/unix"];

/// `attributes` are those that the working directory had before any command.
pub fn wipe(next_student: u32, attributes: &(c_long, Vec<u8>)) -> io::Result<()> {
    sys::kill_all().for_each(drop);
    require(cgroup::memory_kills() == 0, "the count of memory kills")?;
    let owner = fs::metadata(WORK_DIR)?.uid();
    sys::with_file_access_of(owner, || {
        fs::set_permissions(WORK_DIR, Permissions::from_mode(0o777))
    })?;
    for folder in FOLDERS {
        empty(folder)?;
        require(fs::read_dir(folder)?.next().is_none(), folder)?;
    }
    require(sys::attributes_of_work_dir()? == *attributes, "the attributes of /app")?;
    for table in TABLES {
        require(fs::read_to_string(table)?.lines().count() == 1, table)?;
    }
    require(!has_open_ports()?, "the network")?;

    let now = FileTimes::new().set_accessed(SystemTime::now()).set_modified(SystemTime::now());
    sys::with_file_access_of(owner, || File::open(WORK_DIR)?.set_times(now))?;
    chown(WORK_DIR, Some(next_student), Some(next_student))?;
    sys::change_student(next_student);
    Ok(())
}

/// The agent cannot override permissions, so it removes each entry as its owner.
fn empty(folder: &str) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let (path, found) = entry.and_then(|entry| Ok((entry.path(), entry.metadata()?)))?;
        sys::with_file_access_of(found.uid(), || match found.is_dir() {
            true => fs::remove_dir_all(&path),
            false => fs::remove_file(&path),
        })?;
    }
    Ok(())
}

/// The tables of TCP sockets take milliseconds to read, and these counts do not.
fn has_open_ports() -> io::Result<bool> {
    let version_6 = fs::read_to_string("/proc/net/sockstat6").unwrap_or_default();
    let counts = fs::read_to_string("/proc/net/sockstat")? + &version_6;
    let words = Vec::from_iter(counts.split_whitespace());
    Ok(words.windows(2).any(|pair| ["inuse", "tw"].contains(&pair[0]) && pair[1] != "0"))
}

fn require(is_clear: bool, place: &str) -> io::Result<()> {
    if is_clear { Ok(()) } else { Err(io::Error::other(format!("something is left in {place}"))) }
}
