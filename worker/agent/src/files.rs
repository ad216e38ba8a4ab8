//! Writes files into the sandbox, and reads artifacts back. No command runs meanwhile, but the
//! student's server may.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::time::{Duration, SystemTime};

use gradefleet_agent::WriteFile;

use crate::link::Link;
use crate::student;

const BYTES_BETWEEN_HEARTBEATS: u64 = 4 << 20;

pub fn write(file: &WriteFile, link: &mut Link) -> io::Result<()> {
    student::with_file_access_of(file.owner as u32, || {
        let path = Path::new(&file.path);
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder)?;
        }
        // An earlier file of this name may be read-only. Any other obstacle fails the creation.
        let _ = fs::remove_file(path);
        let mut created = File::create_new(path)?;
        while io::copy(&mut link.body().take(BYTES_BETWEEN_HEARTBEATS), &mut created)? > 0 {
            link.heartbeat()?;
        }
        created.set_permissions(Permissions::from_mode(file.mode as u32))
    })
}

pub enum Artifact {
    Missing,
    TooLarge,
    Content(Vec<u8>),
}

/// Tells whether a run wrote to a file, without removing what was there before.
pub struct ArtifactWatch<'a> {
    path: &'a str,
    before: Option<(u64, SystemTime)>,
}

impl<'a> ArtifactWatch<'a> {
    pub fn start(path: &'a str) -> Self {
        let before = student::with_file_access(|| {
            let modified = regular_file(path)?.modified().ok()?;
            // File times move in ticks of some milliseconds, and a quick program can rewrite the
            // file within one. Setting the time back makes every write show.
            let _ = open_regular(path).map(|file| file.set_modified(a_second_before(modified)));
            identity(&regular_file(path)?)
        });
        Self { path, before }
    }

    pub fn collect(self, max_bytes: u64) -> Artifact {
        student::with_file_access(|| match regular_file(self.path) {
            Some(file) if identity(&file) == self.before => Artifact::Missing,
            Some(file) if file.len() > max_bytes => Artifact::TooLarge,
            Some(_) => {
                read_up_to(self.path, max_bytes).map_or(Artifact::Missing, Artifact::Content)
            }
            None => Artifact::Missing,
        })
    }
}

fn a_second_before(time: SystemTime) -> SystemTime {
    time.checked_sub(Duration::from_secs(1)).unwrap_or(SystemTime::UNIX_EPOCH)
}

/// Links out of the working directory's file system are not followed: `/proc` has "regular"
/// files, some of them the agent's own.
fn regular_file(path: &str) -> Option<Metadata> {
    let device = fs::metadata(".").ok()?.dev();
    fs::symlink_metadata(path).ok().filter(|file| file.is_file() && file.dev() == device)
}

/// A service may put a pipe or a link in the file's place at any moment.
fn open_regular(path: &str) -> Option<File> {
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path).ok()?;
    let (opened, named) = (file.metadata().ok()?, regular_file(path)?);
    ((opened.dev(), opened.ino()) == (named.dev(), named.ino())).then_some(file)
}

fn read_up_to(path: &str, max_bytes: u64) -> Option<Vec<u8>> {
    let mut content = Vec::new();
    open_regular(path)?.take(max_bytes).read_to_end(&mut content).ok()?;
    Some(content)
}

/// Returns the inode and the time of the last change, one of which differs after any write.
fn identity(file: &Metadata) -> Option<(u64, SystemTime)> {
    Some((file.ino(), file.modified().ok()?))
}
