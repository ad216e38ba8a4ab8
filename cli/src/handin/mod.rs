//! A student's files, turned into the body of `POST /submissions`.

mod baseline;
mod files;
pub mod git;

use std::path::{Path, PathBuf};

use anyhow::bail;
use base64::prelude::{BASE64_STANDARD, Engine};
use gradefleet_engine::language::Language;
use serde_json::{Value, json};

use self::baseline::Baselines;
use self::files::Files;
use crate::assignment::Written;

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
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

    pub fn request(&self, path: &Path, user: &str) -> anyhow::Result<Value> {
        let (files, change) = match &self.options.since {
            Some(revision) => git::read(path, revision).map(|(files, it)| (files, Some(it)))?,
            None => (Files::read(path, self.assignment)?, None),
        };
        let user = &user[..user.floor_char_boundary(255)];
        let mut request = json!({
            "external_assignment_id": self.assignment_id,
            "external_user_id": user,
            "username": user,
            "language": self.language_of(&files)?,
            "locale": self.options.locale,
            "files": Value::from_iter(files.by_name.iter().map(file_entry)),
        });
        if let Some(change) = change {
            change.describe_in(&mut request);
        }
        if let Some(baselines) = &self.baselines {
            request["baseline_result_tree"] = json!(baselines.tree_for(user));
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

fn file_entry((filename, content): (&String, &Vec<u8>)) -> Value {
    match str::from_utf8(content) {
        Ok(text) => json!({"filename": filename, "content": text}),
        Err(_) => {
            let content = BASE64_STANDARD.encode(content);
            json!({"filename": filename, "content": content, "encoding": "base64"})
        }
    }
}
