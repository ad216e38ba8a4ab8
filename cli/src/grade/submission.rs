//! A student's files, turned into the submission that the API would be sent.

use std::path::{Path, PathBuf};

use anyhow::bail;
use base64::prelude::{BASE64_STANDARD, Engine};
use gradefleet_engine::assignment::Assignment;
use gradefleet_engine::json::Field;
use gradefleet_engine::language::Language;
use gradefleet_engine::submission::Submission;
use serde_json::{Value, json};

use super::assignment::AssignmentFile;
use super::files::Files;

pub struct Handed {
    pub submission: Submission,
    pub language: Language,
    /// The `files` list of the request.
    pub files_json: String,
}

impl Handed {
    pub fn read(
        path: &Path,
        name: &str,
        assignment: &AssignmentFile,
        language: Option<Language>,
        locale: &str,
    ) -> anyhow::Result<Self> {
        let files = Files::read(path, |folder| mentions(&assignment.json, folder))?;
        let language = match language {
            Some(_) => assignment.parsed.language_for(language)?,
            None => language_of(&files, &assignment.parsed)?,
        };
        let name = &name[..name.floor_char_boundary(255)];
        let request = json!({
            "external_assignment_id": assignment.parsed.external_id,
            "external_user_id": name,
            "username": name,
            "locale": locale,
            "files": Value::from_iter(files.by_name.into_iter().map(file_entry)),
        });
        let submission = Submission::read(&Field::parse(request.to_string().as_bytes())?)?;
        Ok(Self { submission, language, files_json: request["files"].to_string() })
    }
}

/// Whether a path in `text` starts with `folder`.
fn mentions(text: &str, folder: &str) -> bool {
    let starts_path = |before: &str| before.trim_end_matches("./").ends_with(['"', ' ']);
    text.match_indices(folder).any(|(at, _)| starts_path(&text[..at]))
}

fn file_entry((filename, content): (String, Vec<u8>)) -> Value {
    match str::from_utf8(&content) {
        Ok(text) => json!({"filename": filename, "content": text}),
        Err(_) => {
            let content = BASE64_STANDARD.encode(content);
            json!({"filename": filename, "content": content, "encoding": "base64"})
        }
    }
}

fn language_of(files: &Files, assignment: &Assignment) -> anyhow::Result<Language> {
    let mut candidates = assignment.languages.clone();
    candidates.retain(|language| files.by_name.keys().any(|name| language.is_source(name)));
    let has_required_files = |language: &&Language| {
        let required = &assignment.setup.block(**language).required_files;
        required.iter().all(|name| files.by_name.contains_key(name))
    };
    let complete: Vec<_> = candidates.iter().filter(has_required_files).collect();
    match complete[..] {
        [&only] => Ok(only),
        // Nothing fits, and the file check will say what is missing.
        [] => Ok(*candidates.first().unwrap_or(&assignment.languages[0])),
        _ => bail!("it has files in {}: choose with --language", Language::list(&candidates)),
    }
}

/// The paths, less the folders that all of them are in.
pub fn names(paths: &[PathBuf]) -> Vec<String> {
    let mut parents = paths.first().into_iter().flat_map(|first| first.ancestors().skip(1));
    let holds_all = |parent: &&Path| paths.iter().all(|it| it != parent && it.starts_with(parent));
    let shared = parents.find(holds_all).unwrap_or(Path::new(""));
    let name = |path: &PathBuf| path.strip_prefix(shared).unwrap_or(path).display().to_string();
    paths.iter().map(name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_keep_just_what_tells_submissions_apart() {
        for (paths, expected) in [
            (&["class/a/", "class/b.zip"][..], &["a", "b.zip"][..]),
            (&["class/a/main.py", "class/b/main.py"], &["a/main.py", "b/main.py"]),
            (&["/x/a", "b"], &["/x/a", "b"]),
            (&["."], &["."]),
        ] {
            assert_eq!(names(&Vec::from_iter(paths.iter().map(PathBuf::from))), expected);
        }
    }

    #[test]
    fn only_a_path_that_starts_with_a_folder_mentions_it() {
        assert!(mentions(r#"{"program_command": "python3 ./src/main.py"}"#, "src/"));
        assert!(mentions(r#"{"required_files": ["src/main.py"]}"#, "src/"));
        assert!(!mentions(r#"{"source": "data/x.csv", "target": "/tmp/a/x"}"#, "a/"));
    }
}
