//! Turns a student's files into the body of `POST /submissions`.
//!
//! Every hand-in follows the same path. `listing` names its entries without reading them, `search`
//! drops the leftovers of tools and finds the work among folders and archives, and `work` reads
//! the files that remain. An error from any of them means that the student gets no score.

pub mod archive;
mod baseline;
mod class;
mod compression;
mod encoding;
mod files;
pub mod git;
mod item;
mod layout;
mod leftovers;
mod listing;
mod lms;
mod location;
mod mentions;
mod names;
mod node_packages;
pub mod notes;
mod outside;
mod paths;
mod products;
mod renamed;
mod search;
mod work;
mod work_folder;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use gradefleet_engine::language::{Language, has_extension};
use gradefleet_fleet::reply::RequiredFiles;
use serde_json::{Value, json};

pub use self::archive::is_litter;
use self::baseline::Baselines;
use self::item::Item;
use self::layout::Layout;
pub use self::lms::Lms;
use self::location::Location;
use self::notes::{METADATA_KEY, Summary};
use self::search::{Search, SearchResult};
use self::work::Work;
use crate::assignment::ParsedAssignment;

#[derive(clap::Args, Default)]
#[group(skip)]
pub struct Options {
    /// Take each path as a whole class: a folder of students, or a Canvas or Moodle download
    #[arg(long, conflicts_with = "since")]
    pub class: bool,
    /// Grade what a git working tree has changed since this revision
    #[arg(long, value_name = "REV")]
    since: Option<String>,
    /// Compare with an earlier result, as --json printed it
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// The programming language [default: told from the files]
    // A fleet may know a language that this machine's settings do not.
    #[arg(long, value_parser = |name: &str| name.parse().or(Language::named(name)))]
    language: Option<Language>,
    /// The language of the feedback: en or pt_br
    #[arg(long, default_value = "en")]
    locale: String,
}

/// One student's work, not yet read.
pub struct Handin {
    pub name: String,
    pub user_id: String,
    pub path: PathBuf,
    source: Source,
}

enum Source {
    Path,
    Class(class::StudentFiles),
}

impl Handin {
    pub fn at(path: PathBuf, name: String) -> Self {
        Self { user_id: name.clone(), name, path, source: Source::Path }
    }

    pub fn is_of_a_class(&self) -> bool {
        matches!(self.source, Source::Class(_))
    }

    /// Returns what the LMS said of the submission.
    pub fn metadata(&self) -> Option<&Value> {
        match &self.source {
            Source::Class(member) => member.metadata.as_ref(),
            Source::Path => None,
        }
    }

    /// Returns the body of `POST /submissions/unreadable`, which says why there is no score.
    pub fn unreadable(&self, assignment_id: &str, cause: &anyhow::Error) -> Value {
        json!({
            "external_assignment_id": assignment_id,
            "external_user_id": shortened(&self.user_id),
            "username": shortened(&self.name),
            "refusal": format!("{cause:#}"),
            "submission_metadata": self.metadata(),
        })
    }

    /// Returns a text that stays the same while the student's upload does.
    pub fn fingerprint(&self) -> String {
        match &self.source {
            Source::Class(member) => member.fingerprint(),
            Source::Path => self.path.display().to_string(),
        }
    }
}

/// Turns hand-ins into requests for one assignment.
pub struct Reader<'a> {
    options: Options,
    baselines: Option<Baselines>,
    assignment_id: &'a str,
    /// This is `None` if the client may not read the assignment.
    assignment: Option<&'a ParsedAssignment>,
    layout: Layout<'a>,
    /// The languages that the work may be in, each with the extensions of its files.
    languages: Vec<(Language, Vec<String>)>,
}

impl<'a> Reader<'a> {
    pub fn new(
        options: Options,
        assignment_id: &'a str,
        assignment: Option<&'a ParsedAssignment>,
    ) -> anyhow::Result<Self> {
        let baselines = options.baseline.as_deref().map(Baselines::read).transpose()?;
        let layout = assignment
            .map(|assignment| Layout::of(assignment, options.language))
            .unwrap_or_default();
        let offered = assignment.map_or(&Language::CORE[..], |it| &it.parsed.languages);
        let languages =
            offered.iter().map(|&it| (it, it.definition().extensions.clone())).collect();
        Ok(Self { options, baselines, assignment_id, assignment, layout, languages })
    }

    /// A client that may not read the assignment can still learn its languages, and which files it
    /// requires.
    pub fn requiring(mut self, required: RequiredFiles) -> Self {
        // An older fleet names no languages.
        if !required.languages.is_empty() {
            self.languages = required.languages.into_iter().collect();
        }
        Self { layout: Layout::requiring(required.required_files, self.options.language), ..self }
    }

    /// Returns the language that was asked for on the command line.
    pub fn language(&self) -> Option<Language> {
        self.options.language
    }

    pub fn handins(&self, paths: Vec<PathBuf>) -> anyhow::Result<Vec<Handin>> {
        if !self.options.class {
            let names = names::distinguishing(&paths);
            return Ok(paths
                .into_iter()
                .zip(names)
                .map(|(path, name)| Handin::at(path, name))
                .collect());
        }
        let mut all = Vec::new();
        for path in paths {
            let class = class::split(&path, &self.layout);
            all.extend(class.with_context(|| path.display().to_string())?);
        }
        Ok(all)
    }

    pub fn request(&self, handin: &Handin) -> anyhow::Result<Value> {
        let (path, layout) = (&handin.path, &self.layout);
        let (work, change) = match (&handin.source, &self.options.since) {
            (Source::Class(member), _) => {
                (Work::read(Search::new(layout).among(member.items()?)?, layout)?, None)
            }
            (_, Some(revision)) => {
                git::read(path, revision, layout).map(|(work, change)| (work, Some(change)))?
            }
            (_, None) => (Work::read(search_path(path, layout)?, layout)?, None),
        };
        let Work { files, sources, folder, notes, libraries } = work;
        let mut request = json!({
            "external_assignment_id": self.assignment_id,
            "external_user_id": shortened(&handin.user_id),
            "username": shortened(&handin.name),
            "language": self.language_of(&sources)?,
            "locale": self.options.locale,
            "files": Value::from_iter(files.by_name.iter().map(file_entry)),
        });
        if let Some(metadata) = handin.metadata() {
            request["metadata"] = metadata.clone();
        }
        if let Some(change) = change {
            change.describe_in(&mut request);
        } else if !libraries.is_empty() {
            // Static tests judge only the files in scope, and a library is not the student's code.
            let own = files.by_name.keys().filter(|name| !libraries.contains(*name));
            request["evaluation_scope"] = json!({"scoped_files": Vec::from_iter(own)});
        }
        let notes = notes.sentences();
        if !notes.is_empty() {
            request["metadata"][METADATA_KEY] = json!(Summary { version: 1, folder, notes });
        }
        if let Some(baselines) = &self.baselines {
            request["baseline_result_tree"] = json!(baselines.tree_for(shortened(&handin.name)));
        }
        Ok(request)
    }

    /// Tells the language from the files. `None` leaves the choice to the assignment.
    fn language_of(&self, files: &BTreeMap<String, Item>) -> anyhow::Result<Option<Language>> {
        if self.options.language.is_some() {
            return Ok(self.options.language);
        }
        let assignment = self.assignment.map(|written| &written.parsed);
        let used = self
            .languages
            .iter()
            .filter(|(_, extensions)| files.keys().any(|name| has_extension(name, extensions)));
        let mut candidates = Vec::from_iter(used.map(|&(language, _)| language));
        if candidates.is_empty() && files.keys().any(|name| has_extension(name, &["ipynb"])) {
            let offered = self.languages.iter().map(|&(language, _)| language);
            candidates.extend(offered.filter(|&language| language == Language::Python));
        }
        if candidates.iter().any(|language| !language.definition().auxiliary) {
            candidates.retain(|language| !language.definition().auxiliary);
        }
        let has_required_files = |language: &&Language| {
            let required = assignment
                .iter()
                .flat_map(|assignment| &assignment.setup.block(**language).required_files);
            { required }.all(|name| files.contains_key(name))
        };
        match Vec::from_iter(candidates.iter().filter(has_required_files))[..] {
            [&only] => Ok(Some(only)),
            // Nothing fits, and the file check will say what is missing.
            [] => Ok(candidates.first().copied()),
            _ => bail!("it has files in {}: choose with --language", Language::list(&candidates)),
        }
    }
}

fn search_path(path: &Path, layout: &Layout) -> anyhow::Result<SearchResult> {
    let search = Search::new(layout);
    if std::fs::metadata(path)?.is_dir() {
        let entries = listing::of_folder(path, layout, |_| true)?;
        return search.among(entries.into_iter().map(|entry| Item::new("", entry)).collect());
    }
    let name = archive::composed(&path.file_name().unwrap_or_default().to_string_lossy());
    search.in_file(Item::new("", (name, Location::Disk(path.to_owned()))))
}

fn shortened(name: &str) -> &str {
    &name[..name.floor_char_boundary(255)]
}

fn file_entry((filename, content): (&String, &Vec<u8>)) -> Value {
    match str::from_utf8(content) {
        Ok(text) => json!({"filename": filename, "content": text}),
        Err(_) => {
            let content = BASE64_STANDARD.encode(content);
            json!({"filename": filename, "content": content, "encoding": "base64"})
        }
    }
}
