//! Gives hints on Java classes that have the wrong package or name.

use std::sync::LazyLock;

use fancy_regex::Regex;

use super::{FailedRun, pattern, sources, words};
use crate::input::files::file_name;
use crate::text::locale::text;
use crate::text::markdown::code;

/// This pattern captures the class that `java`, or a test runner, was asked for.
static NOT_LOADED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"Could not find or load main class (\S{1,200})",
        r"ClassNotFoundException: (\S{1,200})",
    ])
});
/// This pattern captures the file that `javac` was compiling, and the class that this file uses.
static NOT_VISIBLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"^(.+\.java):[0-9]+: error: cannot access (\S+)",
        r"^(.+\.java):[0-9]+: error: cannot find symbol\n.*\n.*\n *symbol: +(?:class|variable) (\S+)",
    ])
});
/// This pattern captures the file and the public class in it.
static MISNAMED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[r"^(.{1,300}\.java):[0-9]+: error: [a-z]+ (\S{1,200}) is public, should be declared"])
});

/// What one of the student's files declares.
struct Source<'a> {
    file: &'a str,
    package: Option<&'a str>,
    classes: Vec<&'a str>,
    has_main: bool,
}

pub(super) fn hints(run: &FailedRun) -> Vec<String> {
    if !run.stderr.contains("java") {
        return Vec::new();
    }
    let texts = sources(run.files.submitted, "java");
    let sources = Vec::from_iter(texts.iter().map(|(file, text)| Source::read(file, text)));
    let mut hints = Vec::new();
    for error in run.errors(&MISNAMED) {
        let (file, class) = (file_name(error[0]), error[1]);
        let stem = file.trim_end_matches(".java");
        let is_required =
            |name: &str| run.files.required.iter().any(|path| file_name(path) == name);
        // The assignment decides which of the two names has to stay.
        let keeps_file_name = stem == "Main" || is_required(file) || run.command.contains(file);
        hints.push(text!(
            run.locale,
            if keeps_file_name { "hint-rename-class" } else { "hint-rename-file" },
            file = code(file),
            class = code(class),
            name = code(&if keeps_file_name { stem.to_owned() } else { format!("{class}.java") }),
        ));
    }
    for error in run.errors(&NOT_LOADED) {
        let hint = wrong_package(run, &sources, error[0]);
        hints.extend(hint.or_else(|| wrong_class_name(run, &sources, error[0])));
    }
    for error in run.errors(&NOT_VISIBLE) {
        // Between the student's own packages, what is missing is more likely an import.
        let user = sources.iter().find(|source| file_name(source.file) == file_name(error[0]));
        if user.is_none_or(|user| user.package.is_none()) {
            let hint = wrong_package(run, &sources, error[1]);
            hints.extend(hint.or_else(|| wrong_file_name(run, &sources, error[1])));
        }
    }
    hints
}

/// Explains a class that the student has, but in another package than that of the name `wanted`.
fn wrong_package(run: &FailedRun, sources: &[Source], wanted: &str) -> Option<String> {
    let (package, class) = wanted.rsplit_once('.').map_or((None, wanted), |(a, b)| (Some(a), b));
    let source = sources.iter().find(|source| source.classes.contains(&class))?;
    let (key, named) = match package {
        _ if package == source.package => return None,
        Some(package) => ("hint-add-package", package),
        None => ("hint-remove-package", source.package?),
    };
    let line = code(&format!("package {named};"));
    Some(text!(run.locale, key, file = code(source.file), class = code(class), line = line))
}

/// `javac` looks for a class that it was not given in the file of that name.
fn wrong_file_name(run: &FailedRun, sources: &[Source], class: &str) -> Option<String> {
    let name = format!("{class}.java");
    let is_misnamed =
        |source: &&Source| source.classes.first() == Some(&class) && file_name(source.file) != name;
    let file = code(sources.iter().find(is_misnamed)?.file);
    Some(text!(run.locale, "hint-class-file", class = code(class), file = file, name = code(&name)))
}

fn wrong_class_name(run: &FailedRun, sources: &[Source], wanted: &str) -> Option<String> {
    let class = wanted.rsplit('.').next()?;
    let is_started = words(run.command).any(|word| word == class);
    let is_provided =
        run.files.provided.iter().any(|file| words(&file.name).any(|word| word == class));
    if !is_started || is_provided || sources.iter().any(|source| source.classes.contains(&class)) {
        return None;
    }
    let source = sources.iter().find(|source| source.has_main)?;
    Some(text!(
        run.locale,
        "hint-main-class",
        class = code(class),
        file = code(source.file),
        name = code(&format!("{class}.java")),
    ))
}

impl<'a> Source<'a> {
    fn read(file: &'a str, text: &'a str) -> Self {
        let lines = text.lines().map(str::trim).filter(|line| !line.starts_with(['/', '*']));
        let package = lines.clone().find_map(|line| line.strip_prefix("package ")?.split_once(';'));
        let words = Vec::from_iter(lines.flat_map(words));
        let declarations = words
            .windows(2)
            .filter(|pair| ["class", "interface", "enum", "record"].contains(&pair[0]));
        Self {
            file,
            package: package.map(|(name, _)| name.trim()).filter(|name| name.len() <= 200),
            classes: declarations.map(|pair| pair[1]).collect(),
            has_main: words.windows(2).any(|pair| pair == ["void", "main"]),
        }
    }
}
