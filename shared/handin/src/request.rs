//! Writes the body of `POST /submissions` for the work that was found.

use std::collections::BTreeMap;

use anyhow::{bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use gradefleet_engine::assignment::Assignment;
use gradefleet_engine::language::{Language, has_extension};
use serde_json::{Value, json};

use crate::item::Item;
use crate::layout::Layout;
use crate::notes::{METADATA_KEY, Summary, listed};
use crate::work::Work;

/// The assignment that hand-ins are read for, as far as the reader knows it.
pub struct Target<'a> {
    pub assignment_id: &'a str,
    pub layout: Layout<'a>,
    /// The languages that the work may be in, each with the extensions of its files.
    pub languages: Vec<(Language, Vec<String>)>,
    /// The language that was asked for.
    pub language: Option<Language>,
    /// How a language is asked for, in the words of a message.
    pub language_option: &'static str,
}

pub struct Sender<'a> {
    pub user_id: &'a str,
    pub name: &'a str,
    pub locale: &'a str,
}

impl<'a> Target<'a> {
    /// `assignment` comes with its JSON. It is `None` for a client that may not read it.
    pub fn new(
        assignment_id: &'a str,
        assignment: Option<(&'a Assignment, &'a str)>,
        language: Option<Language>,
    ) -> Self {
        let layout = assignment.map(|(parsed, json)| Layout::of(parsed, json, language));
        let offered = assignment.map_or(&Language::CORE[..], |(parsed, _)| &parsed.languages);
        let languages =
            offered.iter().map(|&it| (it, it.definition().extensions.clone())).collect();
        let (layout, language_option) = (layout.unwrap_or_default(), "--language");
        Self { assignment_id, layout, languages, language, language_option }
    }

    /// `describe` may add to the request what the caller knows of the hand-in.
    pub fn request(
        &self,
        work: Work,
        sender: Sender,
        describe: impl FnOnce(&mut Value),
    ) -> anyhow::Result<Value> {
        let Work { files, sources, folder, notes, libraries } = work;
        let mut request = json!({
            "external_assignment_id": self.assignment_id,
            "external_user_id": sender.user_id,
            "username": sender.name,
            "language": self.language_of(&sources)?,
            "locale": sender.locale,
            "files": Value::from_iter(files.by_name.iter().map(file_entry)),
        });
        describe(&mut request);
        if !libraries.is_empty() && request.get("evaluation_scope").is_none() {
            // Static tests judge only the files in scope, and a library is not the student's code.
            let own = files.by_name.keys().filter(|name| !libraries.contains(*name));
            request["evaluation_scope"] = json!({"scoped_files": Vec::from_iter(own)});
        }
        let notes = notes.sentences();
        if !notes.is_empty() {
            request["metadata"][METADATA_KEY] = json!(Summary { version: 1, folder, notes });
        }
        Ok(request)
    }

    /// Refuses work that would score 0 for a missing file.
    pub fn ensure_required_files(&self, Work { files, sources, .. }: &Work) -> anyhow::Result<()> {
        let Some(assignment) = self.layout.assignment() else { return Ok(()) };
        let Ok(language) = assignment.language_for(self.language_of(sources)?) else {
            return Ok(());
        };
        let setup = assignment.setup.block(language);
        let missing = setup.missing_files(|name| files.by_name.contains_key(name));
        ensure!(
            missing.is_empty(),
            "it lacks {}, and has {}",
            listed(missing),
            listed(files.by_name.keys().map(String::as_str))
        );
        Ok(())
    }

    /// Tells the language from the files. `None` leaves the choice to the assignment.
    fn language_of(&self, files: &BTreeMap<String, Item>) -> anyhow::Result<Option<Language>> {
        if self.language.is_some() {
            return Ok(self.language);
        }
        let assignment = self.layout.assignment();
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
            _ => bail!(
                "it has files in {}: choose with {}",
                Language::list(&candidates),
                self.language_option
            ),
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
