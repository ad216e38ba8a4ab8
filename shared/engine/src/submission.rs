//! What a student hands in.

use std::collections::BTreeSet;

use base64::Engine;
use bytes::Bytes;
use indexmap::IndexMap;
use serde_json::value::RawValue;

pub use crate::input::files::{File, MAX_FILES};
use crate::input::files::{inside_working_directory, laid_out};
use crate::input::json::{Field, Invalid, Object, quote};
use crate::input::language::Language;
use crate::text::locale::Locale;

pub const MAX_NAME_CHARS: usize = 255;

#[derive(Debug, Clone)]
pub struct Submission {
    pub external_assignment_id: String,
    pub external_user_id: String,
    pub username: String,
    pub files: Vec<File>,
    pub language: Option<Language>,
    pub locale: Locale,
    /// The caller's own. Grading never reads it.
    pub metadata: Option<Box<RawValue>>,
    /// The names of the files that are the subject; `None` means all.
    pub scope: Option<BTreeSet<String>>,
    pub baseline: Option<Box<RawValue>>,
}

impl Submission {
    /// Reads the body of `POST /submissions`.
    pub fn read(field: &Field) -> Result<Self, Invalid> {
        let body = field.object()?;
        let name = |key| body.required(key)?.string_up_to(MAX_NAME_CHARS);
        Ok(Self {
            external_assignment_id: body.required("external_assignment_id")?.string()?,
            external_user_id: name("external_user_id")?,
            username: name("username")?,
            files: read_files(body.required("files")?)?,
            language: body.optional("language", Language::read)?,
            locale: Locale::named(&body.optional("locale", Field::string)?.unwrap_or_default()),
            metadata: body.optional("metadata", Field::opaque_object)?,
            scope: body.optional("evaluation_scope", read_scope)?,
            baseline: body.optional("baseline_result_tree", Field::opaque_object)?,
        })
    }

    pub fn in_scope(&self, file: &File) -> bool {
        self.scope.as_ref().is_none_or(|scope| scope.contains(&file.name))
    }
}

fn read_scope(field: &Field) -> Result<BTreeSet<String>, Invalid> {
    field.object()?.required("scoped_files")?.typed("a list of file names")
}

/// Reads a `files` list. Of two files with one path the later is kept, so that tests read the one
/// that runs. If they spell it differently, it gets the plain spelling.
pub fn read_files(list: &Field) -> Result<Vec<File>, Invalid> {
    let mut files = IndexMap::new();
    list.each(|item| {
        let mut file = read_file(&item.object()?)?;
        let path = file.path();
        if files.get(&path).is_some_and(|earlier: &File| earlier.name != file.name) {
            file.name.clone_from(&path);
        }
        files.insert(path, file);
        if files.len() > MAX_FILES {
            return Err(list.invalid(format!("has more than {MAX_FILES} files")));
        }
        Ok(())
    })?;
    laid_out(list, files.into_values().collect())
}

fn read_file(file: &Object) -> Result<File, Invalid> {
    let name_field = file.required("filename")?;
    let name = name_field.string()?;
    inside_working_directory(&name)
        .map_err(|reason| name_field.invalid(format!("is {}, which {reason}", quote(&name))))?;
    let lines = |field: &Field| field.each(|line| line.integer(1, u64::MAX));
    Ok(File {
        name,
        content: read_content(file)?,
        changed_lines: file.optional("changed_lines", lines)?.map(BTreeSet::from_iter),
        metadata: file.optional("file_metadata", Field::opaque_object)?,
    })
}

fn read_content(file: &Object) -> Result<Bytes, Invalid> {
    let field = file.required("content")?;
    let mut content = field.string()?.into_bytes();
    let Some(encoding) = file.get("encoding") else { return Ok(content.into()) };
    match encoding.string()?.to_ascii_lowercase().as_str() {
        "utf-8" | "utf8" => Ok(content.into()),
        "base64" => {
            // The `base64` command wraps its lines.
            content.retain(|byte| !byte.is_ascii_whitespace());
            let decoded = base64::prelude::BASE64_STANDARD.decode(content);
            decoded
                .map(Bytes::from)
                .map_err(|error| field.invalid(format!("is not base64: {error}")))
        }
        _ => Err(encoding.mistyped("'utf-8' or 'base64'")),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn files(list: Value) -> Result<Vec<File>, String> {
        let text = list.to_string();
        read_files(&Field::parse(text.as_bytes()).unwrap()).map_err(|invalid| invalid.to_string())
    }

    fn named(names: &[&str]) -> Result<Vec<File>, String> {
        files(names.iter().map(|name| json!({"filename": name, "content": ""})).collect())
    }

    #[test]
    fn names_that_no_sandbox_could_hold_are_refused_with_the_reason() {
        let long = "x".repeat(256);
        for (names, reason) in [
            (&["../up.py"][..], "'../up.py', which leaves the working directory"),
            (&["a/../../up.py"], "leaves the working directory"),
            (&["/etc/passwd"], "is absolute"),
            (&[""], "does not end in a file name"),
            (&["src/"], "does not end in a file name"),
            (&["a\0b"], "NUL"),
            (&[&long], "too long"),
            (&["pkg/a.py", "./pkg"], "'pkg' as both a file and a folder"),
        ] {
            let refusal = named(names).unwrap_err();
            assert!(refusal.contains(reason), "{refusal}");
        }
    }

    #[test]
    fn a_name_is_kept_as_sent_and_placed_without_detours() {
        let file = &named(&["./src//old/../a..b.py"]).unwrap()[0];
        assert_eq!(
            (file.name.as_str(), file.path().as_str()),
            ("./src//old/../a..b.py", "src/a..b.py")
        );
    }

    #[test]
    fn base64_gives_the_exact_bytes_and_the_later_of_two_files_wins() {
        let read = files(json!([
            {"filename": "a", "content": "old"},
            {"filename": "./a", "content": "spelled otherwise"},
            {"filename": "a", "content": "AP/+\nCg==\n", "encoding": "base64"},
        ]));
        let contents: Vec<_> = read.unwrap().into_iter().map(|file| file.content).collect();
        assert_eq!(contents, [&b"\x00\xff\xfe\n"[..]]);

        let broken = files(json!([{"filename": "a", "content": "*", "encoding": "base64"}]));
        assert!(broken.unwrap_err().starts_with("[0].content is not base64"));
    }
}
