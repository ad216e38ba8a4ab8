//! Finds the hand-ins that a command is given: paths, a git working tree, or a whole class. The crate
//! `gradefleet_handin` reads each one.

mod baseline;
mod class;
pub mod git;
mod lms;
mod names;

use std::path::{Path, PathBuf};

use anyhow::Context;
use gradefleet_engine::language::Language;
use gradefleet_fleet::reply::RequiredFiles;
use gradefleet_handin::item::Item;
use gradefleet_handin::layout::Layout;
use gradefleet_handin::location::Location;
use gradefleet_handin::search::{Search, SearchResult};
use gradefleet_handin::work::Work;
use gradefleet_handin::{Sender, Target, archive, listing};
use serde_json::{Value, json};

use self::baseline::Baselines;
pub use self::lms::Lms;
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
    /// What an LMS, or whoever sends the work on, says of it.
    pub metadata: Option<Value>,
    source: Source,
}

enum Source {
    Path,
    Class(class::StudentFiles),
}

impl Handin {
    pub fn at(path: PathBuf, name: String) -> Self {
        Self { user_id: name.clone(), name, path, metadata: None, source: Source::Path }
    }

    pub fn is_of_a_class(&self) -> bool {
        matches!(self.source, Source::Class(_))
    }

    /// Returns the body of `POST /submissions/unreadable`, which says why there is no score.
    pub fn unreadable(&self, assignment_id: &str, cause: &anyhow::Error) -> Value {
        json!({
            "external_assignment_id": assignment_id,
            "external_user_id": shortened(&self.user_id),
            "username": shortened(&self.name),
            "refusal": format!("{cause:#}"),
            "submission_metadata": self.metadata,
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
    target: Target<'a>,
}

impl<'a> Reader<'a> {
    /// `assignment` is `None` if the client may not read it.
    pub fn new(
        options: Options,
        assignment_id: &'a str,
        assignment: Option<&'a ParsedAssignment>,
    ) -> anyhow::Result<Self> {
        let baselines = options.baseline.as_deref().map(Baselines::read).transpose()?;
        let assignment = assignment.map(|it| (&it.parsed, &*it.json));
        let target = Target::new(assignment_id, assignment, options.language);
        Ok(Self { options, baselines, target })
    }

    /// A client that may not read the assignment can still learn its languages, and which files it
    /// requires.
    pub fn requiring(mut self, required: RequiredFiles) -> Self {
        // An older fleet names no languages.
        if !required.languages.is_empty() {
            self.target.languages = required.languages.into_iter().collect();
        }
        self.target.layout = Layout::requiring(required.required_files, self.options.language);
        self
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
            let class = class::split(&path, &self.target.layout);
            all.extend(class.with_context(|| path.display().to_string())?);
        }
        Ok(all)
    }

    pub fn request(&self, handin: &Handin) -> anyhow::Result<Value> {
        let (path, layout) = (&handin.path, &self.target.layout);
        let (work, change) = match (&handin.source, &self.options.since) {
            (Source::Class(member), _) => {
                (Work::read(Search::new(layout).among(member.items()?)?, layout)?, None)
            }
            (_, Some(revision)) => {
                git::read(path, revision, layout).map(|(work, change)| (work, Some(change)))?
            }
            (_, None) => (Work::read(search_path(path, layout)?, layout)?, None),
        };
        let (user_id, name) = (shortened(&handin.user_id), shortened(&handin.name));
        let sender = Sender { user_id, name, locale: &self.options.locale };
        let mut request = self.target.request(work, sender, |request| {
            if let Some(metadata) = &handin.metadata {
                request["metadata"] = metadata.clone();
            }
            change.inspect(|change| change.describe_in(request));
        })?;
        if let Some(baselines) = &self.baselines {
            request["baseline_result_tree"] = json!(baselines.tree_for(name));
        }
        Ok(request)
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
