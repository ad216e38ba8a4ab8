//! Declares what a student hands in: the body of `POST /submissions`.

use std::collections::BTreeSet;

use base64::Engine;
use bytes::Bytes;
use indexmap::IndexMap;
use serde_json::json;
use serde_json::value::RawValue;

pub use crate::input::files::{File, MAX_FILES};
use crate::input::files::{checked_layout, inside_working_directory};
use crate::input::format::*;
use crate::input::json::{Field, Invalid, quote};
use crate::input::language::Language;
use crate::text::locale::Locale;

pub const MAX_NAME_CHARS: usize = 255;
/// The limit for a submission and its inline assignment together. It leaves room for the rest of
/// a fleet's message within the 16 MiB that RabbitMQ 4 accepts.
pub const MAX_REQUEST_BYTES: usize = 15 << 20;

json_object! {
    /// One student's work on one assignment.
    #[derive(Debug, Clone)]
    pub struct Submission {
        pub external_assignment_id: String = required(string()),
        pub external_user_id: String = required(string_up_to(MAX_NAME_CHARS)),
        pub username: String = required(string_up_to(MAX_NAME_CHARS)),
        pub files: Vec<File> = required(file_list()),
        /// By default, the assignment's first language.
        pub language: Option<Language> = optional(Language::format()),
        /// `en` or `pt_br`. Anything else means `en`.
        pub locale: Locale = or_default(string().map(|name| Locale::named(&name))),
        /// The caller's own data. Grading never reads it, and it comes back unchanged as
        /// `submission_metadata`.
        pub metadata: Option<Box<RawValue>> = optional(opaque_object()),
        /// The files that are the subject of the grading. By default, all of them are.
        pub scope as "evaluation_scope": Option<BTreeSet<String>> =
            optional(Scope::format().map(|scope| scope.scoped_files)),
        /// An earlier `result_tree`, with which the result is compared.
        pub baseline as "baseline_result_tree": Option<Box<RawValue>> = optional(opaque_object()),
    }
}

json_object! {
    struct Scope {
        scoped_files: BTreeSet<String> = required(file_names()),
    }
}

json_object! {
    struct FileInput<'a> {
        /// A relative path, in which `/` makes folders.
        filename: String = required(string().keyword("minLength", 1).then(checked_file_name)),
        content: Deferred<'a, String> = required(string()).deferred(),
        /// `utf-8` by default.
        is_base64 as "encoding": bool = or_default(is_base64()),
        /// By default, the whole file counts as changed.
        changed_lines: Option<Vec<u64>> = optional(list(integer(1, u64::MAX))),
        /// The caller's own data, which reaches the tests of this file unchanged.
        file_metadata: Option<Box<RawValue>> = optional(opaque_object()),
    }
}

impl Submission {
    /// Reads the body of `POST /submissions`.
    pub fn read(field: &Field) -> Result<Self, Invalid> {
        Self::format().read(field)
    }

    pub fn in_scope(&self, file: &File) -> bool {
        self.scope.as_ref().is_none_or(|scope| scope.contains(&file.name))
    }
}

/// Returns the format of a list of files.
///
/// Of two files with one path the later is kept, so that tests read the one that runs. If the two
/// spell the path differently, the file gets its plain spelling.
pub(crate) fn file_list<'a>() -> Format<'a, Vec<File>> {
    let file_format = FileInput::format().then(|input, _| input.into_file());
    list(file_format.clone()).read_with(move |list| {
        let mut files = IndexMap::new();
        list.each(|item| {
            let mut file = file_format.read(item)?;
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
        checked_layout(list, files.into_values().collect())
    })
}

fn file_names<'a>() -> Format<'a, BTreeSet<String>> {
    list(string()).read_with(|field| field.typed("a list of file names"))
}

fn checked_file_name(name: String, field: &Field) -> Result<String, Invalid> {
    match inside_working_directory(&name) {
        Ok(_) => Ok(name),
        Err(reason) => Err(field.invalid(format!("is {}, which {reason}", quote(&name)))),
    }
}

fn is_base64<'a>() -> Format<'a, bool> {
    let encoding = string().keyword("enum", json!(["utf-8", "base64"]));
    encoding.then(|name, field| match name.to_ascii_lowercase().as_str() {
        "utf-8" | "utf8" => Ok(false),
        "base64" => Ok(true),
        _ => Err(field.mistyped("'utf-8' or 'base64'")),
    })
}

impl FileInput<'_> {
    fn into_file(self) -> Result<File, Invalid> {
        let mut content = self.content.read()?.into_bytes();
        if self.is_base64 {
            // The `base64` command wraps its lines.
            content.retain(|byte| !byte.is_ascii_whitespace());
            content = (base64::prelude::BASE64_STANDARD.decode(content))
                .map_err(|error| self.content.field().invalid(format!("is not base64: {error}")))?;
        }
        Ok(File {
            name: self.filename,
            content: Bytes::from(content),
            changed_lines: self.changed_lines.map(BTreeSet::from_iter),
            metadata: self.file_metadata,
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn files(list: Value) -> Result<Vec<File>, String> {
        let text = list.to_string();
        let read = file_list().read(&Field::parse(text.as_bytes()).unwrap());
        read.map_err(|invalid| invalid.to_string())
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
