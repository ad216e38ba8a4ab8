//! The entries of a class's folder or zip.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, ensure};
use walkdir::WalkDir;
use zip::ZipArchive;

use super::archive::{self, MAX_ENTRIES, composed, is_litter};
use super::files::Files;

/// Where a file's content is. It is read only when its student's turn comes.
#[derive(Clone)]
pub(super) enum Place {
    Disk(PathBuf),
    Zipped(Arc<Mutex<ZipArchive<BufReader<File>>>>, usize),
}

/// By name. A folder's ends in a slash.
pub(super) type Entries = BTreeMap<String, Place>;

impl Place {
    pub fn add_to(&self, files: &mut Files, name: &str) -> anyhow::Result<()> {
        match self {
            Self::Disk(path) => files.add(name, File::open(path).context(name.to_owned())?),
            Self::Zipped(zip, index) => {
                let mut zip = zip.lock().unwrap_or_else(PoisonError::into_inner);
                files.add(name, zip.by_index(*index).context(name.to_owned())?)
            }
        }
    }
}

pub(super) fn list(path: &Path) -> anyhow::Result<Entries> {
    if path.is_dir() { list_folder(path) } else { list_zip(path) }
}

fn list_zip(path: &Path) -> anyhow::Result<Entries> {
    let zip = ZipArchive::new(BufReader::new(File::open(path)?));
    let zip = zip.context("a class must be a folder or a zip")?;
    let entries = archive::entries(&zip)?.into_iter().filter(|entry| !entry.is_link);
    let zip = Arc::new(Mutex::new(zip));
    Ok(entries.map(|entry| (entry.name, Place::Zipped(zip.clone(), entry.index))).collect())
}

fn list_folder(folder: &Path) -> anyhow::Result<Entries> {
    let mut entries = Entries::new();
    let walk = WalkDir::new(folder).min_depth(1).into_iter();
    for entry in walk.filter_entry(|entry| !is_litter(&entry.file_name().to_string_lossy())) {
        let (path, ending) = match &entry {
            Ok(entry) if entry.file_type().is_dir() => (entry.path(), "/"),
            Ok(entry) if entry.file_type().is_file() => (entry.path(), ""),
            Ok(entry) => {
                tracing::warn!(path = ?entry.path(), "a link is left out");
                continue;
            }
            // Opening it fails again, for its student alone.
            Err(error) => {
                (error.path().filter(|_| error.depth() > 0).context(error.to_string())?, "/.")
            }
        };
        let name = composed(&path.strip_prefix(folder)?.to_string_lossy()) + ending;
        entries.insert(name, Place::Disk(path.to_owned()));
        ensure!(entries.len() <= MAX_ENTRIES, "it has more than {MAX_ENTRIES} entries");
    }
    Ok(entries)
}
