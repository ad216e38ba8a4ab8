//! What a zip holds. Entries are only ever read into memory, so none can be written anywhere.

use std::io::{Read, Seek};

use anyhow::ensure;
use icu_normalizer::ComposingNormalizer;
use zip::ZipArchive;

pub const MAX_ENTRIES: usize = 200_000;
/// What tools leave beside a student's work.
const LITTER: [&str; 7] =
    [".git", ".DS_Store", "__MACOSX", "__pycache__", ".venv", "Thumbs.db", "desktop.ini"];
const OTHER_ARCHIVES: [&str; 5] = [".rar", ".7z", ".tar", ".tgz", ".tar.gz"];

pub struct Entry {
    /// A folder's ends in a slash.
    pub name: String,
    pub index: usize,
    pub is_link: bool,
}

impl Entry {
    pub fn is_file(&self) -> bool {
        !self.name.ends_with('/') && !self.is_link
    }
}

pub fn entries(zip: &ZipArchive<impl Read + Seek>) -> anyhow::Result<Vec<Entry>> {
    ensure!(zip.len() <= MAX_ENTRIES, "it has more than {MAX_ENTRIES} entries");
    let mut entries = Vec::new();
    for index in 0..zip.len() {
        let entry = zip.by_index_data(index)?;
        // Some Windows tools write their own separator.
        let name = composed(entry.name()?.replace('\\', "/").trim_start_matches("./"));
        if !name.is_empty() && !name.split('/').any(is_litter) {
            entries.push(Entry { name, index, is_link: entry.is_symlink() });
        }
    }
    Ok(entries)
}

/// macOS writes an accent as a character of its own.
pub fn composed(name: &str) -> String {
    ComposingNormalizer::new_nfc().normalize(name).into_owned()
}

pub fn is_litter(name: &str) -> bool {
    LITTER.contains(&name) || name.starts_with("._")
}

pub fn is_zip(name: &str) -> bool {
    name.to_ascii_lowercase().ends_with(".zip")
}

pub fn is_other_archive(name: &str) -> bool {
    OTHER_ARCHIVES.iter().any(|ending| name.to_ascii_lowercase().ends_with(ending))
}
