//! Answers what an assignment says about a submission's files, as far as the client may see it.

use std::collections::{BTreeMap, HashSet};

use gradefleet_engine::assignment::Assignment;
use gradefleet_engine::language::Language;
use gradefleet_engine::template::BUILT_IN;
use serde_json::Value;

use crate::mentions::Mentions;
use crate::paths::{extension, is_build_file, is_program_source, is_source, stem};

/// The values of these keys are prose or answers, so a word in them names no file of the student's.
const NOT_ABOUT_FILES: [&str; 17] = [
    "image",
    "steps",
    "expected_query",
    "expected_rows",
    "external_assignment_id",
    "template_name",
    "languages",
    "name",
    "subject_name",
    "type",
    "description",
    "expected_output",
    "expected_content",
    "feedback_config",
    "cases",
    "checkers",
    "assets",
];
/// A longer input is data, and searching it would only take time.
const MAX_INPUT_BYTES: usize = 256;
/// A program usually starts in one of these, and `CMD` expects the first three.
const ENTRY_FILES: [&str; 11] = [
    "main.py",
    "Main.java",
    "index.js",
    "main.c",
    "main.cpp",
    "index.html",
    "Makefile",
    "main.go",
    "go.mod",
    "Cargo.toml",
    "main.R",
];

#[derive(Default)]
pub struct Layout<'a> {
    assignment: Option<&'a Assignment>,
    /// The assignment's JSON, which is empty if it cannot be read.
    json: &'a str,
    /// The required files of each language that has any.
    required: Vec<Vec<String>>,
    words: Mentions,
    commands: Mentions,
    /// The first part of each path in a command.
    command_tops: HashSet<String>,
    /// The first part of each path that the assignment names.
    folders: HashSet<String>,
    /// The files that the assignment brings itself, such as its unit tests.
    provided: HashSet<String>,
    /// The student's source files that commands run or compile, by name or as a pattern like `*.c`.
    run_sources: Vec<String>,
}

impl<'a> Layout<'a> {
    pub fn of(assignment: &'a Assignment, json: &'a str, language: Option<Language>) -> Self {
        let blocks = assignment.setup.blocks.iter();
        let required = blocks.map(|(&language, block)| (language, block.required_files.clone()));
        let mut layout = Self {
            assignment: Some(assignment),
            json,
            ..Self::requiring(required.collect(), language)
        };
        layout.search("", &serde_json::from_str(json).unwrap_or_default());
        if layout.commands.has_path("CMD") {
            layout.files_of_cmd().iter().for_each(|name| layout.words.add(name));
        }
        let first_parts = layout.words.paths().filter_map(|path| path.split('/').next());
        layout.folders.extend(first_parts.map(str::to_owned));
        let tops = layout.commands.paths().filter_map(|path| path.split('/').next());
        layout.command_tops = tops.map(str::to_owned).collect();
        layout.run_sources = layout.find_run_sources(json);
        layout
    }

    pub fn assignment(&self) -> Option<&'a Assignment> {
        self.assignment
    }

    fn find_run_sources(&self, assignment_json: &str) -> Vec<String> {
        let defaults = self.files_of_cmd();
        let defaults =
            defaults.iter().map(String::as_str).filter(|_| self.commands.has_path("CMD"));
        let words =
            self.commands.paths().chain(defaults).filter(|word| self.is_in_a_language(word));
        let run_source = |word: &str| {
            if !stem(word).is_empty() {
                let is_students = !word.starts_with('/') && !self.provided.contains(word);
                return is_students.then(|| word.to_owned());
            }
            // A pattern after a slash, or one that `find` is given, looks in other folders too.
            let follows = |start| assignment_json.contains(&format!("{start}*{word}"));
            (follows(" ") && !follows("/") && !follows("name ")).then(|| format!("*{word}"))
        };
        words.filter_map(run_source).collect()
    }

    /// Returns the source files that `CMD` may start by name.
    fn files_of_cmd(&self) -> Vec<String> {
        let others = self.languages().filter(|language| !language.is_core());
        let named = others.filter(|it| it.default_command().contains(&it.main_file()));
        ENTRY_FILES[..3]
            .iter()
            .map(|&name| name.into())
            .chain(named.map(Language::main_file))
            .collect()
    }

    fn languages(&self) -> impl Iterator<Item = Language> {
        self.assignment.into_iter().flat_map(|assignment| &assignment.languages).copied()
    }

    fn is_in_a_language(&self, path: &str) -> bool {
        self.languages().any(|language| language.is_source(path))
    }

    pub fn run_sources(&self) -> &[String] {
        &self.run_sources
    }

    /// Returns whether a command runs or compiles the student's source file at `path`.
    pub fn runs(&self, path: &str) -> bool {
        self.run_sources.iter().any(|source| match source.strip_prefix('*') {
            Some(ending) => !path.contains('/') && path.ends_with(ending),
            None => source == path,
        })
    }

    /// Returns whether the commands name source files of each kind that `names` has. If they do,
    /// work without any of those files cannot run.
    pub fn runs_each_kind_of(&self, names: &[&str]) -> bool {
        let is_kind_run =
            |name: &&str| self.run_sources.iter().any(|run| extension(run) == extension(name));
        names
            .iter()
            .copied()
            .filter(|name| self.is_in_a_language(name))
            .all(|name| is_kind_run(&name))
    }

    /// Builds a layout from the required files alone, for a client that may not read the
    /// assignment.
    pub fn requiring(
        mut required: BTreeMap<Language, Vec<String>>,
        language: Option<Language>,
    ) -> Self {
        required.retain(|&offered, names| {
            !names.is_empty() && language.is_none_or(|asked| asked == offered)
        });
        let parts = required.values().flatten().flat_map(|name| name.split('/'));
        let folders = parts.map(str::to_owned).collect();
        Self { required: required.into_values().collect(), folders, ..Self::default() }
    }

    /// Collects the words of `value`, which stands under `key` in the assignment.
    fn search(&mut self, key: &str, value: &Value) {
        match value {
            _ if NOT_ABOUT_FILES.contains(&key) => {}
            Value::String(text) if key == "inputs" && text.len() > MAX_INPUT_BYTES => {}
            Value::String(text) => {
                self.words.add(text);
                if key.contains("command") || key == "dir_path" {
                    self.commands.add(text);
                }
            }
            Value::Array(items) => items.iter().for_each(|item| self.search(key, item)),
            Value::Object(members) => {
                if key == "files" {
                    self.provided.extend(members.keys().cloned());
                }
                // A parameter may be written as `{name, value}`, and a command as a map of languages.
                let parameter = members.get("name").and_then(Value::as_str);
                for (name, member) in members {
                    let key = match name.as_str() {
                        "value" => parameter.unwrap_or(name),
                        _ if self.is_a_language(name) && member.is_string() => key,
                        _ => name,
                    };
                    self.search(key, member);
                }
            }
            _ => {}
        }
    }

    fn is_a_language(&self, name: &str) -> bool {
        name.parse::<Language>().is_ok()
            || self.languages().any(|language| language.name().eq_ignore_ascii_case(name))
    }

    /// Returns one list for each language that requires any file.
    pub fn required_files(&self) -> impl Iterator<Item = &Vec<String>> {
        self.required.iter()
    }

    pub fn requires_any(&self) -> bool {
        !self.required.is_empty()
    }

    pub fn is_complete(&self, has: impl Fn(&str) -> bool) -> bool {
        self.required.iter().any(|names| names.iter().all(|name| has(name)))
    }

    pub fn requires(&self, path: &str) -> bool {
        self.required.iter().flatten().any(|name| name == path)
    }

    /// Returns whether the assignment expects a student's file at `path`, in a command, a test or
    /// an input.
    pub fn names(&self, path: &str) -> bool {
        self.requires(path) || self.words.has_path(path) && !self.provided.contains(path)
    }

    /// Returns whether the assignment has this name anywhere, as a file, a module or the top of a
    /// path.
    pub fn has_word(&self, name: &str) -> bool {
        self.words.has_name(name) || self.folders.contains(name)
    }

    /// Returns whether a path in the assignment starts with `folder`, which ends in a slash.
    pub fn has_path_in(&self, folder: &str) -> bool {
        self.required.iter().flatten().any(|name| name.starts_with(folder))
            || mentions(self.json, folder)
    }

    /// Returns whether a command has this word, alone or at the start of a path, as `gcc src/*.c`
    /// has `src`.
    pub fn has_command_word(&self, word: &str) -> bool {
        self.command_tops.contains(word)
    }

    /// A project's folder is often named like its program, so `./sum` names no folder `sum`.
    pub fn has_command_folder(&self, name: &str) -> bool {
        self.has_command_word(name) && (!self.builds(name) || self.has_path_in(&format!("{name}/")))
    }

    pub fn command_words(&self) -> impl Iterator<Item = &str> {
        self.commands.paths()
    }

    /// Returns whether a command runs the tool that reads `path`, and the assignment brings no such
    /// file.
    pub fn needs_build_file(&self, path: &str) -> bool {
        let tool = match path {
            "Makefile" | "makefile" | "GNUmakefile" => "make",
            "CMakeLists.txt" => "cmake",
            "pom.xml" => "mvn",
            "build.gradle" | "build.gradle.kts" => "gradle",
            "package.json" => "npm",
            "go.mod" => "go",
            "Cargo.toml" => "cargo",
            _ => return false,
        };
        self.commands.has_path(tool) && !self.provided.iter().any(|name| is_build_file(name))
    }

    /// Returns whether one of the assignment's commands may build a program and run it as `path`.
    pub fn builds(&self, path: &str) -> bool {
        ["./", "-o "].iter().any(|before| self.json.contains(&format!("{before}{path}")))
    }

    pub fn has_setup_commands(&self) -> bool {
        self.assignment.is_some_and(|assignment| assignment.setup.has_commands())
    }

    /// Returns whether a sandbox may run the work as JavaScript.
    pub fn may_run_node(&self) -> bool {
        self.assignment.is_none_or(|assignment| {
            let mut templates = assignment.templates.iter();
            assignment.languages.contains(&Language::Node)
                && (self.has_setup_commands() || templates.any(|template| template.needs_sandbox()))
        })
    }

    /// Returns whether the client cannot read the assignment, so that only convention says where a
    /// program starts.
    pub fn is_unseen(&self) -> bool {
        self.assignment.is_none()
    }

    pub fn is_usual_entry_file(name: &str) -> bool {
        ENTRY_FILES.contains(&name)
    }

    /// Returns whether the file is source for this assignment. Unless that is about web pages, an
    /// HTML file is a report or data.
    pub fn is_source(&self, path: &str) -> bool {
        let grades_pages = |assignment: &Assignment| {
            let mut templates = assignment.templates.iter().map(|template| template.name());
            !templates.all(|name| {
                !["webdev", "api"].contains(&name) && BUILT_IN.iter().any(|it| it.name == name)
            })
        };
        is_program_source(path)
            || self.is_in_a_language(path)
            || extension(path) == "ipynb"
                && self.required_files().flatten().any(|it| extension(it) == "ipynb")
            || is_source(path) && (self.assignment.is_none_or(grades_pages) || self.requires(path))
    }

    /// Returns whether the file is source, or says how to build it.
    pub fn is_code(&self, path: &str) -> bool {
        self.is_source(path) || is_build_file(path)
    }
}

/// Returns whether a path in `text` starts with `folder`.
fn mentions(text: &str, folder: &str) -> bool {
    let starts_path = |before: &str| before.trim_end_matches("./").ends_with(['"', ' ']);
    text.match_indices(folder).any(|(at, _)| starts_path(&text[..at]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_path_that_starts_with_a_folder_mentions_it() {
        assert!(mentions(r#"{"program_command": "python3 ./src/main.py"}"#, "src/"));
        assert!(mentions(r#"{"required_files": ["src/main.py"]}"#, "src/"));
        assert!(!mentions(r#"{"source": "data/x.csv", "target": "/tmp/a/x"}"#, "a/"));
    }
}
