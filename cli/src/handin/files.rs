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

use crate::assignment::Written;

/// What tools leave beside a student's work.
const LITTER: [&str; 7] =
    [".git", ".DS_Store", "__MACOSX", "__pycache__", ".venv", "Thumbs.db", "desktop.ini"];

#[derive(Default)]
pub struct Files {
    pub by_name: BTreeMap<String, Vec<u8>>,
    bytes: usize,
}

impl Files {
    pub fn read(path: &Path, assignment: Option<&Written>) -> anyhow::Result<Self> {
        let mut files = Self::default();
        let is_zip =
            !path.is_dir() && path.extension().is_some_and(|it| it.eq_ignore_ascii_case("zip"));
        if path.is_dir() {
            files = Self::of_folder(path, |_| true)?;
        } else if is_zip {
            files.add_zip(File::open(path)?)?;
        } else {
            files
                .add(&path.file_name().unwrap_or_default().to_string_lossy(), File::open(path)?)?;
        }
        let wrapping = files.wrapping(assignment, is_zip);
        let inside = |(name, content): (String, _)| (name[wrapping..].to_owned(), content);
        Ok(Self { by_name: files.by_name.into_iter().map(inside).collect(), ..files })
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
        ensure!(self.bytes <= MAX_REQUEST_BYTES, "with {name}, its files are larger than 15 MiB");
        self.by_name.insert(name.to_owned(), content);
        ensure!(self.by_name.len() <= MAX_FILES, "it has more than {MAX_FILES} files");
        Ok(())
    }

    /// The length of the folders around the work: those in which the required files are found,
    /// or else the one that zipping a folder adds.
    fn wrapping(&self, assignment: Option<&Written>, is_zip: bool) -> usize {
        let first = self.by_name.keys().next().map_or("", String::as_str);
        let folders = first.match_indices('/').map(|(end, _)| &first[..=end]);
        let holds_all = |folder: &&str| self.by_name.keys().all(|name| name.starts_with(folder));
        let around = Vec::from_iter([""].into_iter().chain(folders.take_while(holds_all)));
        let is_complete = |folder: &&&str| {
            let is_there = |name| self.by_name.contains_key(&format!("{folder}{name}"));
            let blocks = assignment.iter().flat_map(|it| it.parsed.setup.blocks.values());
            { blocks }
                .any(|it| !it.required_files.is_empty() && it.required_files.iter().all(is_there))
        };
        let from_zipping =
            |folder: &&&str| is_zip && !assignment.is_some_and(|it| it.mentions(folder));
        around
            .iter()
            .find(is_complete)
            .or(around.get(1).filter(from_zipping))
            .map_or(0, |it| it.len())
    }
}

fn is_litter(name: &str) -> bool {
    LITTER.contains(&name) || name.starts_with("._")
}
