//! Splits a folder or a download of a whole class into each student's files.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use anyhow::{Context, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use gradefleet_fleet::digest;
use serde_json::{Value, json};

use super::lms::{self, Download, Entry, Upload};
use super::{Handin, Source};
use gradefleet_handin::archive::{self, is_archive};
use gradefleet_handin::item::Item;
use gradefleet_handin::layout::Layout;
use gradefleet_handin::listing::{self, Entries};
use gradefleet_handin::location::{Location, UnpackBudget};
use gradefleet_handin::paths::is_source;
use gradefleet_handin::search::Search;

const MAX_UNPACKED_MEBIBYTES: u64 = 8 << 10;
const FINGERPRINT_BYTES: u64 = 16 << 10;

/// One student's share of a class's folder or download.
#[derive(Default)]
pub struct StudentFiles {
    files: Vec<(String, Location)>,
    has_typed_text: bool,
    /// Why it is not known whose files these are.
    doubt: Option<String>,
}

pub fn split(path: &Path, layout: &Layout) -> anyhow::Result<Vec<Handin>> {
    let entries = strip_wrapping_folders(list(path, layout)?, layout);
    let mut class = BTreeMap::<String, (String, Option<Value>, StudentFiles)>::new();
    let mut strays = BTreeSet::new();
    let mut lms = recognise_download(&entries);
    let owners = plain_owners(&entries);
    for (name, location) in &entries {
        let entry = match &mut lms {
            Some(download) => download.entries.remove(name.as_str()),
            None => plain_upload(name, &owners, layout).map(Entry::from),
        };
        let Some(Entry { upload, doubt }) = entry else {
            strays.insert(top_of(name));
            continue;
        };
        let new = || (upload.student.to_owned(), None, StudentFiles::default());
        let (_, metadata, member) = class.entry(upload.id.to_owned()).or_insert_with(new);
        *metadata = lms
            .as_ref()
            .map(|download| json!({"lms": download.lms.to_string(), "late": upload.is_late}));
        member.doubt = member.doubt.take().or(doubt);
        member.has_typed_text |= upload.file.is_none();
        let file = upload.file.filter(|file| !file.is_empty());
        member.files.extend(file.map(|file| (file.to_owned(), location.clone())));
    }
    for stray in strays {
        eprintln!("{} is no student's, and is left out.", crate::report::one_line(stray));
    }
    ensure!(!class.is_empty(), "it holds no student's work");
    let handin = |(user_id, (name, metadata, member))| Handin {
        metadata,
        name,
        user_id,
        path: path.to_owned(),
        source: Source::Class(member),
    };
    let mut handins = Vec::from_iter(class.into_iter().map(handin));
    handins.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(handins)
}

impl StudentFiles {
    pub(super) fn items(&self) -> anyhow::Result<Vec<Item>> {
        if let Some(doubt) = &self.doubt {
            bail!("{doubt}");
        }
        let has_files = !self.files.is_empty() || !self.has_typed_text;
        ensure!(has_files, "it is only text or a link that was typed into the LMS");
        Ok(self.files.iter().map(|entry| Item::new("", entry.clone())).collect())
    }

    /// Describes the student's files well enough to tell one upload from the next.
    pub(super) fn fingerprint(&self) -> String {
        let describe = |(name, location): &(String, Location)| {
            let start = location.head(FINGERPRINT_BYTES).unwrap_or_default();
            format!("{name}\n{}\n", digest::of_text(&BASE64_STANDARD.encode(start)))
        };
        self.files.iter().map(describe).collect()
    }
}

fn list(path: &Path, layout: &Layout) -> anyhow::Result<Entries> {
    if path.is_dir() {
        return listing::of_folder(path, layout, |_| true);
    }
    let (name, location) = (path.to_string_lossy(), Location::Disk(path.to_owned()));
    let budget = UnpackBudget::of_mebibytes(MAX_UNPACKED_MEBIBYTES);
    let entries = listing::of_archive(&name, &location, layout, &budget);
    entries.context("a class must be a folder, a zip or a tar archive")
}

fn top_of(name: &str) -> &str {
    name.split_inclusive('/').next().unwrap_or_default()
}

fn tops_of_work(entries: &Entries) -> BTreeSet<&str> {
    entries.keys().map(|name| top_of(name)).filter(|top| may_be_work(top)).collect()
}

/// Tells whether a top-level entry may be a student's work. A class list, a note or an editor's
/// hidden folder is not.
fn may_be_work(top: &str) -> bool {
    let is_code = is_source(top) && top != "index.html";
    top.ends_with('/') && !top.starts_with('.')
        || is_code
        || is_archive(top)
        || lms::canvas(top).is_some()
        || lms::moodle(top).is_some()
}

/// Strips the folders that wrap the whole class. The folder of a class's only student stays.
fn strip_wrapping_folders(entries: Entries, layout: &Layout) -> Entries {
    let tops = tops_of_work(&entries);
    let Some(top) = tops.first().filter(|top| tops.len() == 1 && top.ends_with('/')) else {
        return entries;
    };
    let within = |(name, location): (&String, &Location)| {
        Some((name.strip_prefix(top).filter(|rest| !rest.is_empty())?.to_owned(), location.clone()))
    };
    let inside = Entries::from_iter(entries.iter().filter_map(within));
    let is_one_source = inside.len() <= 1 && inside.keys().all(|name| is_source(top_of(name)));
    let is_complete =
        |folder: &str| layout.is_complete(|name| inside.contains_key(&format!("{folder}{name}")));
    // Starter code may lie beside the students' own folders.
    let is_a_students = |top: &str| match inside.get(top).filter(|_| is_archive(top)) {
        // An archive without work in it is the data of the one student.
        Some(location) => {
            let found = Search::new(layout).in_file(Item::new("", (top.into(), location.clone())));
            found.ok().is_none_or(|found| found.is_work)
        }
        None => top.ends_with('/') && is_complete(top),
    };
    let holds_students = || {
        recognise_download(&inside).is_some()
            || tops_of_work(&inside).into_iter().any(is_a_students)
    };
    let is_a_student =
        lms::moodle(top).is_some() || (is_complete("") || is_one_source) && !holds_students();
    if is_a_student { entries } else { strip_wrapping_folders(inside, layout) }
}

fn recognise_download(entries: &Entries) -> Option<Download<'_>> {
    let names = || entries.keys().map(String::as_str);
    Download::of_moodle(names()).or_else(|| {
        Download::of_canvas(names())
            .filter(|download| 2 * download.entries.len() > tops_of_work(entries).len())
    })
}

/// Maps each top-level folder or file to its student. The student's name is the entry's without its
/// extension, unless two entries would then have the same student.
fn plain_owners(entries: &Entries) -> HashMap<&str, &str> {
    let mut by_stem = HashMap::<_, BTreeSet<_>>::new();
    for top in tops_of_work(entries) {
        let stem =
            top.strip_suffix('/').or(archive::stem(top)).or_else(|| Some(top.rsplit_once('.')?.0));
        by_stem.entry(stem.unwrap_or(top)).or_default().insert(top);
    }
    let mut owners = HashMap::new();
    for (stem, tops) in by_stem {
        let owner = |top| if tops.len() == 1 { stem } else { str::trim_end_matches(top, '/') };
        owners.extend(tops.iter().map(|&top| (top, owner(top))));
    }
    owners
}

fn plain_upload<'a>(
    name: &'a str,
    owners: &HashMap<&str, &'a str>,
    layout: &'a Layout,
) -> Option<Upload<'a>> {
    let student = *owners.get(top_of(name))?;
    // A lone file is named for its student, so it cannot have the name that is required.
    let extension = |name: &str| Some(name.rsplit_once('.')?.1.to_ascii_lowercase());
    let required = layout.required_files().find_map(|names| match &names[..] {
        [only] if extension(only) == extension(name) => Some(only.as_str()),
        _ => None,
    });
    let file = name.split_once('/').map_or(required.unwrap_or(name), |(_, within)| within);
    Some(Upload { id: student, student, is_late: false, file: Some(file) })
}
