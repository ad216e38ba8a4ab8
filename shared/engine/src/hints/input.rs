//! Gives hints on programs that read input at the wrong time, or read more of it than there is.

use std::collections::HashSet;

use super::{FailedRun, sources, words};
use crate::input::files::file_name;
use crate::text::locale::text;
use crate::text::markdown::code;

pub(super) fn hints(run: &FailedRun) -> Vec<String> {
    let stderr_has = |words: &str| run.stderr.contains(words);
    let ran_out = stderr_has("EOFError: EOF when reading a line");
    let module = module_in_traceback(run, ran_out).or_else(|| module_that_reads(run));
    let hint = if let Some(file) = module {
        text!(run.locale, "hint-input-at-import", file = code(file))
    } else if ran_out || stderr_has("ERR_USE_AFTER_CLOSE") {
        text!(run.locale, "hint-input-ran-out")
    } else if stderr_has("java.util.NoSuchElementException") && stderr_has("java.util.Scanner") {
        ["hint-input-ran-out", "hint-one-scanner"].map(|key| text!(run.locale, key)).join(" ")
    } else {
        return Vec::new();
    };
    vec![hint]
}

/// Returns the student's file that Python was importing when a call of `input()` failed.
fn module_in_traceback<'a>(run: &FailedRun<'a>, ran_out: bool) -> Option<&'a str> {
    let (_, traceback) = run.stderr.rsplit_once("Traceback (most recent call last):")?;
    let (_, last_frame) = traceback.rsplit_once("  File \"")?;
    if !ran_out && !last_frame.lines().nth(1)?.contains("input(") {
        return None;
    }
    // The first such frame is the program itself, and each later one is an import.
    let frames = traceback.lines().filter(|line| line.ends_with("in <module>"));
    let path = frames.skip(1).last()?.split('"').nth(1)?;
    let mut names = run.files.submitted.iter().map(|file| file.name.as_str());
    names.find(|name| file_name(name) == file_name(path))
}

/// Returns a student's file that calls `input()` while it is being imported. That call takes a line
/// that was meant for another one, so the run fails later and elsewhere.
fn module_that_reads<'a>(run: &FailedRun<'a>) -> Option<&'a str> {
    let own = sources(run.files.submitted, "py");
    let readers = Vec::from_iter(own.iter().filter(|(_, text)| reads_when_run(text)));
    if readers.is_empty() {
        return None;
    }
    let provided = sources(run.files.provided, "py");
    let lines = own.iter().chain(&provided).flat_map(|(_, text)| text.lines());
    let statements = lines.chain(run.command.split(['"', '\'', ';']));
    let imported = HashSet::<_>::from_iter(statements.flat_map(imported_modules));
    // The file that the command starts is meant to read, even if an unused file imports it.
    let is_imported = |name: &&str| {
        let name = file_name(name);
        imported.contains(name.trim_end_matches(".py")) && !run.command.contains(name)
    };
    readers.into_iter().map(|(name, _)| *name).find(is_imported)
}

/// Returns true if code outside functions and the `__name__` guard calls `input()`, or calls a
/// function above it that does.
fn reads_when_run(source: &str) -> bool {
    let mut readers = HashSet::from(["input"]);
    // This holds the first words of the unindented statement that the current line belongs to.
    let mut statement = Vec::new();
    for line in source.lines().map(|line| line.split('#').next().unwrap_or_default()) {
        if line.starts_with(|first: char| first.is_alphabetic() || first == '_') {
            statement = Vec::from_iter(words(line).take(8));
        }
        let before_brackets = line.rsplit('(').skip(1);
        let mut called = before_brackets.filter_map(|start| words(start).last());
        if !called.any(|name| readers.contains(name)) {
            continue;
        }
        match statement[..] {
            ["def", function, ..] | ["async", "def", function, ..] => readers.extend([function]),
            _ if statement.iter().any(|word| ["class", "lambda", "__name__"].contains(word)) => {}
            _ => return true,
        }
    }
    false
}

fn imported_modules(statement: &str) -> impl Iterator<Item = &str> {
    let statement = statement.split('#').next().unwrap_or_default().trim_start();
    let from = || statement.strip_prefix("from ")?.split_once(" import").map(|(module, _)| module);
    words(statement.strip_prefix("import ").or_else(from).unwrap_or_default())
}
