//! Gives the container a root folder in memory, which holds the image's own top folders.
//!
//! On fuse-overlayfs, every path that a user other than root looks up costs a call to another
//! process about the image's `/`. That halves the speed of a short program.

use std::os::unix::fs::{chroot, symlink};
use std::path::Path;
use std::{env, fs, io};

use gradefleet_agent::WORK_DIR;
use rustix::mount::{
    MountFlags, MountPropagationFlags, mount, mount_bind_recursive, mount_change, mount_move,
    mount_remount,
};

use super::step;

/// The new root is put together here.
const WORKSHOP: &str = "/tmp";

pub fn move_to_memory() -> io::Result<()> {
    let private = MountPropagationFlags::PRIVATE | MountPropagationFlags::REC;
    step("making the mounts private", mount_change("/", private))?;
    let flags = MountFlags::NOSUID | MountFlags::NODEV;
    step("mounting a root folder", mount("tmpfs", WORKSHOP, "tmpfs", flags, c"mode=755"))?;
    env::set_current_dir(WORKSHOP)?;
    for entry in fs::read_dir("/")? {
        let entry = entry?;
        step(format_args!("binding {}", entry.path().display()), mirror(&entry))?;
    }
    step("making the root read-only", mount_remount(WORKSHOP, flags | MountFlags::RDONLY, ""))?;
    // Docker's seccomp profile refuses `pivot_root`.
    step("moving the root folder", mount_move(".", "/"))?;
    step("entering the root folder", chroot("."))
}

/// Makes an entry of the image's root appear in the current folder.
fn mirror(entry: &fs::DirEntry) -> io::Result<()> {
    let (original, name, kind) = (entry.path(), entry.file_name(), entry.file_type()?);
    if kind.is_symlink() {
        return symlink(fs::read_link(original)?, name);
    }
    if kind.is_dir() { fs::create_dir(&name) } else { fs::write(&name, "") }?;
    // Each sandbox mounts these for itself.
    if [WORKSHOP, WORK_DIR].map(Path::new).contains(&original.as_path()) {
        return Ok(());
    }
    Ok(mount_bind_recursive(original, name)?)
}
