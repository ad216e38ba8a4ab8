//! The files of a submission that is a file, a folder or a zip.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Context, ensure};
use gradefleet_engine::submission::MAX_FILES;
use gradefleet_fleet::request::MAX_REQUEST_BYTES;
use walkdir::{DirEntry, WalkDir};
use zip::ZipArchive;

/// What tools leave beside a student's work.
const LITTER: [&str; 7] =
    [".git", ".DS_Store", "__MACOSX", "__pycache__", ".venv", "Thumbs.db", "desktop.ini"];

#[derive(Default)]
pub struct Files {
    pub by_name: BTreeMap<String, Vec<u8>>,
    bytes: usize,
}

impl Files {
    /// `is_expected` says whether the assignment speaks of a folder.
    pub fn read(path: &Path, is_expected: impl Fn(&str) -> bool) -> anyhow::Result<Self> {
        if path.is_dir() {
            return Self::of_folder(path, |_| true);
        }
        let mut files = Self::default();
        if is_zip(path) {
            files.add_zip(File::open(path)?)?;
            files.unwrap_folder(is_expected);
        } else {
            files
                .add(&path.file_name().unwrap_or_default().to_string_lossy(), File::open(path)?)?;
        }
        Ok(files)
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

    fn add_zip(&mut self, file: File) -> anyhow::Result<()> {
        let mut archive = ZipArchive::new(BufReader::new(file))?;
        for index in 0..archive.len() {
            let entry = archive.by_index(index)?;
            // Some Windows tools write their own separator.
            let name = entry.name()?.replace('\\', "/");
            if !name.ends_with('/') && !entry.is_symlink() && !name.split('/').any(is_litter) {
                self.add(name.trim_start_matches("./"), entry)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, name: &str, source: impl Read) -> anyhow::Result<()> {
        let mut content = Vec::new();
        let allowance = (MAX_REQUEST_BYTES - self.bytes + 1) as u64;
        self.bytes += source.take(allowance).read_to_end(&mut content).context(name.to_owned())?;
        ensure!(self.bytes <= MAX_REQUEST_BYTES, "its files are larger than 15 MiB");
        self.by_name.insert(name.to_owned(), content);
        ensure!(self.by_name.len() <= MAX_FILES, "it has more than {MAX_FILES} files");
        Ok(())
    }

    /// Zipping a folder puts that folder around the work.
    fn unwrap_folder(&mut self, is_expected: impl Fn(&str) -> bool) {
        let first = self.by_name.keys().next().and_then(|name| name.split_once('/'));
        let Some(folder) = first.map(|(folder, _)| format!("{folder}/")) else { return };
        if !is_expected(&folder) && self.by_name.keys().all(|name| name.starts_with(&folder)) {
            let inside = |(name, content): (String, _)| (name[folder.len()..].to_owned(), content);
            self.by_name = std::mem::take(&mut self.by_name).into_iter().map(inside).collect();
        }
    }
}

fn is_zip(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("zip"))
}

fn is_litter(name: &str) -> bool {
    LITTER.contains(&name) || name.starts_with("._")
}
