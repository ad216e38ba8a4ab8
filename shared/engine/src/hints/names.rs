//! Gives hints on files that were submitted under another name than the one that is needed.

use std::collections::HashSet;
use std::sync::LazyLock;

use fancy_regex::Regex;

use super::near_miss::{NameMistake, nearest};
use super::{FailedRun, GradingFiles, labelled, pattern};
use crate::input::files::file_name;
use crate::text::locale::{Locale, text};
use crate::text::markdown::code;

/// Each missing file is compared with every submitted one, so only this many get a hint.
const MAX_EXPLAINED_FILES: usize = 20;

/// This pattern captures the path that a tool or a program could not open.
static FILE_NOT_FOUND: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"can't open file '(.+)': \[Errno 2\]",
        r"[Nn]o such file or directory(?::|, open) '(.+)'",
        r"FileNotFoundException: (.+) \(No such file",
        r"NoSuchFileException: (.+)$",
        r"file not found: (.+)$",
        r"No rule to make target '([^']+)'",
        r"cannot open (.+): No such file",
        r": ([^:\n]+): (?:No such file or directory|not found)",
    ])
});
static PYTHON_MODULE_NOT_FOUND: LazyLock<Regex> =
    LazyLock::new(|| pattern(&[r"No module named '?([^'\s]+)"]));
static NODE_MODULE_NOT_FOUND: LazyLock<Regex> =
    LazyLock::new(|| pattern(&[r"Cannot find module '([./][^']+)'"]));

/// Returns a paragraph for each missing required file that has a near miss among the files.
pub(crate) fn for_missing_files(
    missing: &[String],
    files: GradingFiles,
    locale: Locale,
) -> Vec<String> {
    let explain = |wanted: &String| {
        let (mistake, found) = nearest(wanted, spare_names(files))?;
        Some(labelled(describe(wanted, mistake, &found, locale), locale))
    };
    missing.iter().take(MAX_EXPLAINED_FILES).filter_map(explain).collect()
}

/// A file that the assignment requires under its own name does not stand for another one.
fn spare_names(files: GradingFiles<'_>) -> impl Iterator<Item = &str> {
    let required = HashSet::<_>::from_iter(files.required);
    let spare = files.submitted.iter().filter(move |file| !required.contains(&file.name));
    spare.map(|file| file.name.as_str())
}

pub(super) fn hints(run: &FailedRun) -> Vec<String> {
    if run.stderr.is_empty() {
        return Vec::new();
    }
    let mut wanted =
        Vec::from_iter(run.errors(&FILE_NOT_FOUND).iter().map(|captures| captures[0].to_owned()));
    for error in run.errors(&PYTHON_MODULE_NOT_FOUND) {
        wanted.push(error[0].replace('.', "/") + ".py");
    }
    for error in run.errors(&NODE_MODULE_NOT_FOUND) {
        let extension = if file_name(error[0]).contains('.') { "" } else { ".js" };
        wanted.push(format!("{}{extension}", error[0]));
    }
    wanted.extend(run.stderr.contains("no makefile found").then(|| "Makefile".to_owned()));
    wanted.iter().filter(|path| path.len() <= 255).filter_map(|path| explain(run, path)).collect()
}

fn explain(run: &FailedRun, path: &str) -> Option<String> {
    let wanted = path.trim_start_matches("/app/").trim_start_matches("./");
    let names = || run.files.submitted.iter().map(|file| file.name.as_str());
    if names().any(|name| name == wanted) {
        return None;
    }
    // A pattern such as `*.c` reaches the compiler as it is when no file matches it.
    if let Some((_, ending)) = wanted.rsplit_once("*.") {
        let ending = format!(".{}", ending.to_lowercase());
        let is_meant =
            |name: &&str| name.to_lowercase().trim_end_matches(".txt").ends_with(&ending);
        let found = names().find(is_meant)?;
        return Some(describe(wanted, NameMistake::OtherName, &[found], run.locale));
    }
    let (mut mistake, mut found) = nearest(wanted, names())?;
    if mistake > NameMistake::Folder {
        (mistake, found) = nearest(wanted, spare_names(run.files))?;
    }
    // An import names a file from its own folder, so the folder need not be what is wrong.
    if mistake == NameMistake::Folder && !found[0].ends_with(wanted.rsplit(['/', '\\']).next()?) {
        mistake = NameMistake::Case;
    }
    // A program that was never built, such as `main`, is not a misspelling of `main.c`.
    let is_program = !file_name(wanted).contains('.') && wanted != "Makefile";
    let is_likely = match mistake {
        NameMistake::Case | NameMistake::Folder => true,
        _ if is_program => false,
        NameMistake::OtherName => run.command.contains(wanted),
        _ => !wanted.ends_with(".o"),
    };
    is_likely.then(|| describe(wanted, mistake, &found, run.locale))
}

fn describe(wanted: &str, mistake: NameMistake, found: &[&str], locale: Locale) -> String {
    let advice = match mistake {
        NameMistake::Case => "hint-name-case",
        NameMistake::Folder => "hint-name-folder",
        NameMistake::AddedExtension => "hint-name-added-extension",
        NameMistake::Extension => "hint-name-extension",
        NameMistake::AddedWords | NameMistake::Spelling | NameMistake::OtherName => {
            "hint-name-other"
        }
    };
    let found = Vec::from_iter(found.iter().map(|name| code(name))).join(", ");
    let fact = text!(locale, "hint-near-miss", wanted = code(wanted), found = found);
    format!("{fact} {}", text!(locale, advice))
}
