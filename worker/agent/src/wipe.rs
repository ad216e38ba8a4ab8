//! Clears a sandbox for another submission, and proves that it is clear.
//!
//! Only processes and files are removed. Whatever else is found, and whatever resists, fails the
//! wipe, and the worker then destroys the container.

use std::fs::{self, File, FileTimes, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::time::SystemTime;

use gradefleet_agent::WORK_DIR;
use rustix::fs::IFlags;

use crate::{cgroup, children, student};

/// These are all the places where a program can make a file.
const FOLDERS: [&str; 4] = [WORK_DIR, "/tmp", "/dev/shm", "/dev/mqueue"];
/// Each of these files has a heading, and then a line for every object that has outlived its process.
const TABLES: [&str; 4] =
    ["/proc/sysvipc/shm", "/proc/sysvipc/msg", "/proc/sysvipc/sem", "/proc/net/unix"];

/// A folder's flags, and the names of its extended attributes and access lists. Each is `None` where
/// the kernel does not offer it.
#[derive(PartialEq)]
pub struct Attributes(Option<IFlags>, Option<Vec<u8>>);

pub fn attributes_of_work_dir() -> io::Result<Attributes> {
    let (folder, mut names) = (File::open(".")?, [0; 4096]);
    let length = rustix::fs::flistxattr(&folder, &mut names).ok();
    let flags = rustix::fs::ioctl_getflags(&folder).ok();
    Ok(Attributes(flags, length.map(|length| names[..length].to_vec())))
}

/// `attributes` are those that the working directory had before any command.
pub fn wipe(next_student: u32, attributes: &Attributes) -> io::Result<()> {
    children::kill_all().for_each(drop);
    require(cgroup::memory_kills() == 0, "the count of memory kills")?;
    let owner = fs::metadata(WORK_DIR)?.uid();
    student::with_file_access_of(owner, || {
        fs::set_permissions(WORK_DIR, Permissions::from_mode(0o777))
    })?;
    for folder in FOLDERS {
        empty(folder)?;
        require(fs::read_dir(folder)?.next().is_none(), folder)?;
    }
    require(attributes_of_work_dir()? == *attributes, "the attributes of /app")?;
    for table in TABLES {
        require(fs::read_to_string(table)?.lines().count() == 1, table)?;
    }
    require(!has_open_ports()?, "the network")?;

    let now = FileTimes::new().set_accessed(SystemTime::now()).set_modified(SystemTime::now());
    student::with_file_access_of(owner, || File::open(WORK_DIR)?.set_times(now))?;
    chown(WORK_DIR, Some(next_student), Some(next_student))?;
    student::change_id(next_student);
    Ok(())
}

/// The agent cannot override permissions, so it removes each entry as its owner.
fn empty(folder: &str) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let (path, found) = entry.and_then(|entry| Ok((entry.path(), entry.metadata()?)))?;
        student::with_file_access_of(found.uid(), || match found.is_dir() {
            true => fs::remove_dir_all(&path),
            false => fs::remove_file(&path),
        })?;
    }
    Ok(())
}

/// Reads the kernel's counts of sockets, because its tables of them take milliseconds to read.
fn has_open_ports() -> io::Result<bool> {
    let version_6 = fs::read_to_string("/proc/net/sockstat6").unwrap_or_default();
    let counts = fs::read_to_string("/proc/net/sockstat")? + &version_6;
    let words = Vec::from_iter(counts.split_whitespace());
    Ok(words.windows(2).any(|pair| ["inuse", "tw"].contains(&pair[0]) && pair[1] != "0"))
}

fn require(is_clear: bool, place: &str) -> io::Result<()> {
    if is_clear { Ok(()) } else { Err(io::Error::other(format!("something is left in {place}"))) }
}
