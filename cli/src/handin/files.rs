//! The files of a submission, within the limits of a request.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::path::Path;

use anyhow::{Context, ensure};
use gradefleet_engine::submission::MAX_FILES;
use gradefleet_fleet::request::MAX_REQUEST_BYTES;
use walkdir::{DirEntry, WalkDir};
use zip::ZipArchive;

use super::archive::{self, is_litter, is_zip};

#[derive(Default)]
pub struct Files {
    pub by_name: BTreeMap<String, Vec<u8>>,
    bytes: usize,
}

impl Files {
    /// `path` is a file, a folder or a zip.
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        if path.is_dir() {
            return Self::of_folder(path, |_| true);
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if is_zip(&name) {
            return Self::of_zip(BufReader::new(File::open(path)?));
        }
        let mut files = Self::default();
        files.add(&name, File::open(path)?).map(|()| files)
    }

    /// `keep` is asked about each file and folder. Links are left out: they could name any file
    /// of whoever grades.
    pub fn of_folder(folder: &Path, keep: impl Fn(&Path) -> bool) -> anyhow::Result<Self> {
        let mut files = Self::default();
        let is_wanted = |entry: &DirEntry| {
            !is_litter(&entry.file_name().to_string_lossy())
                && entry.path().strip_prefix(folder).is_ok_and(&keep)
        };
        for entry in WalkDir::new(folder).min_depth(1).into_iter().filter_entry(is_wanted) {
            let entry = entry?;
            let name = entry.path().strip_prefix(folder)?.to_string_lossy();
            if entry.file_type().is_file() {
                files.add(&name, File::open(entry.path()).with_context(|| name.to_string())?)?;
            } else if entry.path_is_symlink() {
                tracing::warn!(path = ?entry.path(), "a link is left out");
            }
        }
        Ok(files)
    }

    pub fn of_zip(source: impl Read + Seek) -> anyhow::Result<Self> {
        let (mut zip, mut files) = (ZipArchive::new(source)?, Self::default());
        for entry in archive::entries(&zip)?.into_iter().filter(archive::Entry::is_file) {
            files.add(&entry.name, zip.by_index(entry.index).context(entry.name.clone())?)?;
        }
        Ok(files)
    }

    pub fn add(&mut self, name: &str, source: impl Read) -> anyhow::Result<()> {
        let mut content = Vec::new();
        let allowance = (MAX_REQUEST_BYTES - self.bytes + 1) as u64;
        self.bytes += source.take(allowance).read_to_end(&mut content).context(name.to_owned())?;
        ensure!(self.bytes <= MAX_REQUEST_BYTES, "with {name}, its files are larger than 15 MiB");
        let is_new = self.by_name.get(name).is_none_or(|other| *other == content);
        ensure!(is_new, "it has two different files called {name}");
        self.by_name.insert(name.to_owned(), content);
        ensure!(self.by_name.len() <= MAX_FILES, "it has more than {MAX_FILES} files");
        Ok(())
    }
}
