//! Finds the tests in a template repository. On GitHub each student has a copy and can change it, so the
//! assignment brings its own.

use gradefleet_engine::language::Language;

use crate::author::import::package::Package;

/// Returns the text files that are tests, or that say how the tests are run.
pub fn find<'a>(
    repository: &'a Package,
    commands: &str,
    language: Language,
) -> Vec<(&'a str, &'a [u8])> {
    let is_the_assignments = |&(name, content): &(&str, &[u8])| {
        let Ok(text) = str::from_utf8(content) else { return false };
        let is_a_script =
            name.ends_with(".sh") && !language.is_source(name) && commands.contains(name);
        let runs_tests = match name {
            "Makefile" | "makefile" => {
                text.lines().any(|line| line.starts_with("test") && line.contains(':'))
            }
            "package.json" => commands.contains("npm"),
            _ => name.ends_with("conftest.py"),
        };
        !name.starts_with(".github/") && (is_a_test(name) || is_a_script || runs_tests)
    };
    repository.files().filter(is_the_assignments).collect()
}

/// A word of the path must say so, which `contest.py` and `inspect.js` do not.
fn is_a_test(path: &str) -> bool {
    let is_a_word = |word: &str| {
        let word = word.trim_end_matches(|it: char| it.is_ascii_digit());
        ["test", "tests", "spec", "specs"].contains(&&*word.to_lowercase())
            || word.ends_with("Test")
            || word.ends_with("Tests")
            || word.strip_prefix("Test").is_some_and(|rest| rest.starts_with(char::is_uppercase))
    };
    path.split(|it: char| !it.is_alphanumeric()).any(is_a_word)
}

/// Lists the test functions in a file as pytest names them, such as `test_a.py::TestSum::test_empty`.
pub fn pytest_cases(file: &str, text: &str) -> Vec<String> {
    let (mut cases, mut class) = (Vec::new(), None);
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        let name_after = |keyword| {
            line.trim_start().strip_prefix(keyword)?.split(['(', ':']).next().map(str::trim)
        };
        let is_indented = line.starts_with([' ', '\t']);
        if !is_indented && !line.starts_with(['#', '@', ')']) {
            class = name_after("class ")
                .filter(|name| name.starts_with("Test") || line.contains("TestCase"));
        }
        match (name_after("def ").filter(|name| name.starts_with("test")), class) {
            (Some(name), Some(class)) if is_indented => {
                cases.push(format!("{file}::{class}::{name}"))
            }
            (Some(name), _) if !is_indented => cases.push(format!("{file}::{name}")),
            _ => {}
        }
    }
    cases.sort();
    cases.dedup();
    cases
}
