//! Says where the content of a listed file is, so that it is read only once it is known to be
//! wanted.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{bail, ensure};
use tempfile::SpooledTempFile;
use zip::ZipArchive;

/// A scratch copy that is larger than this moves from memory to a temporary file without a name.
const SCRATCH_IN_MEMORY: usize = 4 << 20;

pub trait Seekable: Read + Seek + Send {}

impl<T: Read + Seek + Send> Seekable for T {}

pub type Source = BufReader<Box<dyn Seekable>>;

#[derive(Clone)]
pub enum Location {
    Disk(PathBuf),
    Zipped(Arc<Mutex<ZipArchive<Source>>>, usize),
    /// A part of a scratch file. A tar archive or an upload can be read only from its start, so its files
    /// are copied as they go by.
    Copied(Arc<Mutex<dyn Seekable>>, Range<u64>),
    Folder,
    /// A folder that a package manager filled. Its content is not listed.
    Packages,
    /// A package in `node_modules`. Its files are read only if the work imports it.
    NodePackage(PackageFiles),
    /// A link is never followed, since it could name any file of whoever grades.
    Link,
}

#[derive(Clone)]
pub enum PackageFiles {
    InFolder(PathBuf),
    /// An archive's files, by their paths within the package.
    Listed(Arc<Vec<(String, Location)>>),
}

impl Location {
    pub fn is_file(&self) -> bool {
        matches!(self, Self::Disk(_) | Self::Zipped(..) | Self::Copied(..))
    }

    pub fn read<T>(
        &self,
        take: impl FnOnce(&mut dyn Read) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        match self {
            Self::Disk(path) => take(&mut File::open(path)?),
            Self::Zipped(zip, index) => {
                take(&mut zip.lock().unwrap_or_else(PoisonError::into_inner).by_index(*index)?)
            }
            Self::Copied(scratch, range) => {
                let mut scratch = scratch.lock().unwrap_or_else(PoisonError::into_inner);
                scratch.seek(SeekFrom::Start(range.start))?;
                take(&mut Read::take(&mut *scratch, range.end - range.start))
            }
            Self::Folder | Self::Packages | Self::NodePackage(_) | Self::Link => {
                bail!("it is not a file")
            }
        }
    }

    /// Returns up to `count` bytes from the start of the file.
    pub fn head(&self, count: u64) -> anyhow::Result<Vec<u8>> {
        let mut head = Vec::new();
        self.read(|content| Ok(content.take(count).read_to_end(&mut head)?))?;
        Ok(head)
    }

    /// Opens the file so that it can be listed as an archive.
    pub fn open(&self, budget: &UnpackBudget) -> anyhow::Result<Source> {
        if let Self::Disk(path) = self {
            return Ok(BufReader::new(Box::new(File::open(path)?)));
        }
        let mut copy = scratch();
        let mut copy_all =
            |content: &mut dyn Read| io::copy(&mut content.take(budget.left() + 1), &mut copy);
        budget.spend(self.read(|content| Ok(copy_all(content)?))?)?;
        copy.rewind()?;
        Ok(BufReader::new(Box::new(copy)))
    }
}

pub fn scratch() -> SpooledTempFile {
    SpooledTempFile::new(SCRATCH_IN_MEMORY)
}

/// How much may still be decompressed in order to list archives. All archives of a hand-in share
/// one allowance, so that nesting them gains nothing.
pub struct UnpackBudget {
    mebibytes: u64,
    spent: Cell<u64>,
}

impl UnpackBudget {
    pub fn of_mebibytes(mebibytes: u64) -> Self {
        Self { mebibytes, spent: Cell::new(0) }
    }

    pub fn left(&self) -> u64 {
        (self.mebibytes << 20).saturating_sub(self.spent.get())
    }

    pub fn spend(&self, bytes: u64) -> anyhow::Result<()> {
        let (most, unit) = match self.mebibytes {
            mebibytes @ ..1024 => (mebibytes, "MiB"),
            mebibytes => (mebibytes >> 10, "GiB"),
        };
        ensure!(bytes <= self.left(), "it unpacks to more than {most} {unit}");
        self.spent.set(self.spent.get() + bytes);
        Ok(())
    }
}
