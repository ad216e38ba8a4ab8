//! A student's files, turned into the body of `POST /submissions`.

pub mod archive;
mod baseline;
mod class;
mod files;
pub mod git;
mod layout;
mod listing;
mod lms;
mod names;

use std::path::PathBuf;

use anyhow::{Context, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use gradefleet_engine::language::Language;
use serde_json::{Value, json};

pub use self::archive::is_litter;
use self::baseline::Baselines;
use self::files::Files;
use self::layout::Layout;
use crate::assignment::Written;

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
    #[arg(long)]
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
    Class(class::Member),
}

impl Handin {
    pub fn at(path: PathBuf, name: String) -> Self {
        Self { user_id: name.clone(), name, path, source: Source::Path }
    }

    pub fn is_of_a_class(&self) -> bool {
        matches!(self.source, Source::Class(_))
    }
}

pub struct Reader<'a> {
    options: Options,
    baselines: Option<Baselines>,
    assignment_id: &'a str,
    /// A client may not be allowed to see it.
    assignment: Option<&'a Written>,
}

impl<'a> Reader<'a> {
    pub fn new(
        options: Options,
        assignment_id: &'a str,
        assignment: Option<&'a Written>,
    ) -> anyhow::Result<Self> {
        let baselines = options.baseline.as_deref().map(Baselines::read).transpose()?;
        Ok(Self { options, baselines, assignment_id, assignment })
    }

    pub fn handins(&self, paths: Vec<PathBuf>) -> anyhow::Result<Vec<Handin>> {
        if !self.options.class {
            let names = names::distinguishing(&paths);
            return Ok(paths
                .into_iter()
                .zip(names)
                .map(|(path, it)| Handin::at(path, it))
                .collect());
        }
        let mut all = Vec::new();
        for path in paths {
            let class = class::split(&path, Layout(self.assignment));
            all.extend(class.with_context(|| path.display().to_string())?);
        }
        Ok(all)
    }

    pub fn request(&self, handin: &Handin) -> anyhow::Result<Value> {
        let (path, layout) = (&handin.path, Layout(self.assignment));
        let (files, change) = match (&handin.source, &self.options.since) {
            (Source::Class(member), _) => (member.read(layout)?, None),
            (_, Some(revision)) => {
                git::read(path, revision).map(|(files, it)| (files, Some(it)))?
            }
            (_, None) => {
                let was_zipped = !path.is_dir() && archive::is_zip(&path.to_string_lossy());
                (layout.arrange(Files::read(path)?, was_zipped)?, None)
            }
        };
        let mut request = json!({
            "external_assignment_id": self.assignment_id,
            "external_user_id": shortened(&handin.user_id),
            "username": shortened(&handin.name),
            "language": self.language_of(&files)?,
            "locale": self.options.locale,
            "files": Value::from_iter(files.by_name.iter().map(file_entry)),
        });
        if let Source::Class(class::Member { metadata: Some(metadata), .. }) = &handin.source {
            request["metadata"] = metadata.clone();
        }
        if let Some(change) = change {
            change.describe_in(&mut request);
        }
        if let Some(baselines) = &self.baselines {
            request["baseline_result_tree"] = json!(baselines.tree_for(shortened(&handin.name)));
        }
        Ok(request)
    }

    /// `None` leaves it to the assignment.
    fn language_of(&self, files: &Files) -> anyhow::Result<Option<Language>> {
        if self.options.language.is_some() {
            return Ok(self.options.language);
        }
        let assignment = self.assignment.map(|written| &written.parsed);
        let mut candidates = assignment.map_or(Language::ALL.into(), |it| it.languages.clone());
        candidates.retain(|language| files.by_name.keys().any(|name| language.is_source(name)));
        let has_required_files = |language: &&Language| {
            let required =
                assignment.iter().flat_map(|it| &it.setup.block(**language).required_files);
            { required }.all(|name| files.by_name.contains_key(name))
        };
        match Vec::from_iter(candidates.iter().filter(has_required_files))[..] {
            [&only] => Ok(Some(only)),
            // Nothing fits, and the file check will say what is missing.
            [] => Ok(candidates.first().copied()),
            _ => bail!("it has files in {}: choose with --language", Language::list(&candidates)),
        }
    }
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
