//! Tells which files are archives, and reads the names of their entries. No entry is ever written
//! to the path that it names.

use std::io::{Read, Seek};

use anyhow::ensure;
use icu_normalizer::ComposingNormalizer;
use zip::ZipArchive;

use crate::paths::{extension, is_source};

pub const MAX_ENTRIES: usize = 200_000;
/// Operating systems and tools leave these beside a student's work.
const LITTER: [&str; 7] =
    [".git", ".DS_Store", "__MACOSX", "__pycache__", ".venv", "Thumbs.db", "desktop.ini"];
const OPENED: [&str; 7] = ["zip", "tar", "tgz", "tbz", "tbz2", "txz", "tzst"];
const NOT_OPENED: [&str; 7] = ["rar", "7z", "zipx", "sitx", "cab", "dmg", "iso"];
const COMPRESSED: [&str; 8] = ["gz", "bz2", "xz", "zst", "lz", "lz4", "lzma", "z"];

pub struct Entry {
    /// A folder's name ends in a slash.
    pub name: String,
    pub index: usize,
    pub is_link: bool,
}

/// Lists a zip, without its litter.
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

/// Joins letters with their accents, which macOS writes as characters of their own.
pub fn composed(name: &str) -> String {
    ComposingNormalizer::new_nfc().normalize(name).into_owned()
}

pub fn is_litter(name: &str) -> bool {
    LITTER.contains(&name) || name.starts_with("._")
}

/// Returns the name without its endings, such as `lab` for `lab.tar.gz`, if it is an archive's.
/// That includes the kinds that cannot be opened, but not compressed data such as `words.txt.gz`.
pub fn stem(name: &str) -> Option<&str> {
    let (before, _) = name.rsplit_once('.')?;
    let ending = extension(name);
    if OPENED.contains(&&*ending) || NOT_OPENED.contains(&&*ending) {
        return Some(before);
    } else if !COMPRESSED.contains(&&*ending) {
        return None;
    }
    // A browser or an LMS may have renamed it to `lab.tar (1).gz` or `lab.tar-1.gz`.
    match extension(before) {
        inner if inner.starts_with("tar") => before.rsplit_once('.').map(|(stem, _)| stem),
        inner => (inner.is_empty() || is_source(before)).then_some(before),
    }
}

pub fn is_archive(name: &str) -> bool {
    stem(name).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_archive_is_known_by_its_endings_however_it_was_renamed() {
        for name in
            ["lab.ZIP", "lab.tar.gz", "lab.tar-1.gz", "lab.tar (2).xz", "lab.tzst", "lab.7z"]
        {
            assert_eq!(stem(name), Some("lab"), "{name}");
        }
        for name in ["words.txt.gz", "lab.tar.d/main.py", "report.docx", "tar"] {
            assert_eq!(stem(name), None, "{name}");
        }
    }
}
