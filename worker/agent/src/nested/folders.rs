//! Mounts the folders that each sandbox has for itself: `/proc`, and all that can be written to.

use std::collections::BTreeSet;
use std::ffi::CString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use gradefleet_agent::confinement::{SHARED_MEMORY_BYTES, writable_folders};
use rustix::mount::{MountFlags, mount, mount_bind_recursive, mount_move};

use super::step;

const PLAIN: MountFlags = MountFlags::NOSUID.union(MountFlags::NODEV);
const DATA_ONLY: MountFlags = PLAIN.union(MountFlags::NOEXEC);

/// The parts of `/proc` that Docker has hidden or made read-only. They are read from the container,
/// so that a sandbox follows whichever Docker it runs on.
pub struct ProcMasks(BTreeSet<PathBuf>);

impl ProcMasks {
    pub fn of_container() -> io::Result<Self> {
        let mounts = fs::read("/proc/self/mounts")?;
        let mounts = String::from_utf8_lossy(&mounts);
        let places = mounts.lines().filter_map(|line| line.split(' ').nth(1));
        Ok(Self(places.filter_map(|it| it.strip_prefix("/proc/")).map(PathBuf::from).collect()))
    }

    /// Binds the container's masks onto a new `/proc`, and puts that in place of the container's.
    pub fn cover_and_install(&self, new: &Path) -> io::Result<()> {
        for part in &self.0 {
            let bound = mount_bind_recursive(Path::new("/proc").join(part), new.join(part));
            step(format_args!("masking /proc/{}", part.display()), bound)?;
        }
        step("moving /proc", mount_move(new, "/proc"))
    }
}

/// Mounts this sandbox's `/proc` beside the container's, and returns where it is.
pub fn mount_new_proc() -> io::Result<&'static Path> {
    let place = Path::new("/tmp");
    step("mounting /proc", mount("proc", place, "proc", DATA_ONLY, None)).map(|()| place)
}

pub fn mount_empty_folders(folder_mb: u64) -> io::Result<()> {
    let mount_new = |kind, folder, flags, options: String| {
        let mounted = mount(kind, folder, kind, flags, &*CString::new(options)?);
        step(format_args!("mounting {folder}"), mounted)
    };
    for (folder, options) in writable_folders(folder_mb) {
        mount_new("tmpfs", folder, PLAIN, options)?;
    }
    mount_new("tmpfs", "/dev/shm", DATA_ONLY, format!("size={SHARED_MEMORY_BYTES},mode=1777"))?;
    mount_new("mqueue", "/dev/mqueue", DATA_ONLY, String::new())
}
