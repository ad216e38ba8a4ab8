//! Defines a file of a student or of an assignment, and checks the paths at which files may be put.

use std::collections::{BTreeSet, HashSet};

use bytes::Bytes;
use serde_json::value::RawValue;

use crate::input::format::{Format, map_of, string};
use crate::input::json::{Field, Invalid, quote};

pub const MAX_FILES: usize = 10_000;
const MAX_PROVIDED_FILES: usize = 500;
const MAX_PATH_BYTES: usize = 1024;
const MAX_PATH_PART_BYTES: usize = 255;

#[derive(Debug, Clone)]
pub struct File {
    pub name: String,
    pub content: Bytes,
    /// `None` means that the changes are unknown, whereas an empty set means that there are none.
    pub changed_lines: Option<BTreeSet<u64>>,
    pub metadata: Option<Box<RawValue>>,
}

impl File {
    pub(crate) fn new(name: impl Into<String>, content: impl Into<Bytes>) -> Self {
        Self { name: name.into(), content: content.into(), changed_lines: None, metadata: None }
    }

    /// Returns the path at which the file is put, relative to the working directory.
    pub fn path(&self) -> String {
        inside_working_directory(&self.name).unwrap_or_else(|_| self.name.clone())
    }
}

/// Returns the format of an assignment's own files: an object with each file's text under its name.
pub(crate) fn named_files<'a>() -> Format<'a, Vec<File>> {
    map_of(string()).read_with(read_named_files)
}

/// Returns the format of a relative path to a file, which may have no `..` part.
pub(crate) fn relative_path<'a>() -> Format<'a, String> {
    string().then(|path, field| plain_path(field, &path))
}

fn read_named_files(field: &Field) -> Result<Vec<File>, Invalid> {
    let members = field.object()?.members;
    if members.len() > MAX_PROVIDED_FILES {
        return Err(field.invalid(format!("has more than {MAX_PROVIDED_FILES} files")));
    }
    let file = |(name, content): (&String, &Field)| {
        let plain = match name.contains(char::is_control) {
            true => Err("holds a control character"),
            false => inside_working_directory(name),
        };
        let refuse = |reason| field.invalid(format!("names {}, which {reason}", quote(name)));
        Ok(File::new(plain.map_err(refuse)?, content.string()?))
    };
    checked_layout(field, members.iter().map(file).collect::<Result<_, _>>()?)
}

/// Refuses files that cannot all be written to one folder tree. `list` is the field they came from.
pub(crate) fn checked_layout(list: &Field, files: Vec<File>) -> Result<Vec<File>, Invalid> {
    let paths: HashSet<String> = files.iter().map(File::path).collect();
    let mut folders = HashSet::new();
    for path in &paths {
        folders.extend(folders_of(path));
        if folders.len() > MAX_FILES {
            return Err(list.invalid(format!("has more than {MAX_FILES} folders")));
        }
    }
    if let Some(both) = folders.into_iter().filter(|&folder| paths.contains(folder)).min() {
        return Err(list.invalid(format!("uses {} as both a file and a folder", quote(both))));
    }
    Ok(files)
}

/// Returns `c` for `a/b/c`.
pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// Returns `a` and `a/b` for `a/b/c`.
pub(crate) fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

/// Returns a relative path without its `.`, `..` and empty parts, or why it cannot name a file.
pub(crate) fn inside_working_directory(name: &str) -> Result<String, &'static str> {
    if name.starts_with('/') {
        return Err("is absolute");
    }
    if name.contains('\0') {
        return Err("holds a NUL character");
    }
    if name.len() > MAX_PATH_BYTES || name.split('/').any(|part| part.len() > MAX_PATH_PART_BYTES) {
        return Err("is too long for a path (1024 bytes, and 255 for each part)");
    }
    let mut parts = Vec::new();
    for part in name.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop().ok_or("leaves the working directory")?),
            _ => parts.push(part),
        }
    }
    if matches!(name.rsplit('/').next(), Some("" | "." | "..")) {
        return Err("does not end in a file name");
    }
    Ok(parts.join("/"))
}

/// Returns a relative path in its simplest form. It refuses any path that has a `..` part.
pub(crate) fn plain_path(field: &Field, path: &str) -> Result<String, Invalid> {
    let checked = if path.split('/').any(|part| part == "..") {
        Err("has a '..' part")
    } else {
        inside_working_directory(path)
    };
    checked.or_else(|reason| {
        Err(field.invalid(format!("is {}, which {reason}", quote(&field.string()?))))
    })
}
