//! Finds the tests in a template repository. On GitHub each student has a copy and can change it, so the
//! assignment brings its own.

use std::collections::HashMap;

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
    // These are the classes that pytest collects, with the tests that they pass on.
    let mut classes = HashMap::<&str, Vec<&str>>::new();
    let code = String::from_iter(
        text.split("\"\"\"").step_by(2).flat_map(|it| it.split("'''").step_by(2)),
    );
    for line in code.lines().filter(|line| !line.trim().is_empty()) {
        let name_after = |keyword| {
            line.trim_start().strip_prefix(keyword)?.split(['(', ':']).next().map(str::trim)
        };
        let is_indented = line.starts_with([' ', '\t']);
        if !is_indented && !line.starts_with(['#', '@', ')']) {
            let mut words = line.split(|it: char| !it.is_alphanumeric() && it != '_');
            let inherited = words.find_map(|word| classes.get(word)).cloned();
            class = name_after("class ").filter(|name| {
                name.starts_with("Test") || line.contains("TestCase") || inherited.is_some()
            });
            classes.extend(class.map(|name| (name, inherited.unwrap_or_default())));
        }
        match (name_after("def ").filter(|name| name.starts_with("test")), class) {
            (Some(name), Some(class)) if is_indented => {
                classes.entry(class).or_default().push(name)
            }
            (Some(name), _) if !is_indented => cases.push(format!("{file}::{name}")),
            _ => {}
        }
    }
    for (class, names) in classes {
        cases.extend(names.iter().map(|name| format!("{file}::{class}::{name}")));
    }
    cases.sort();
    cases.dedup();
    cases
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cases_are_those_that_pytest_would_collect() {
        let text = "\"\"\"\ndef test_old(): pass\n\"\"\"\nclass Base(unittest.TestCase):\n  def test_a(self): pass\n\
                    class More(Base):\n  def test_b(self): pass\nclass Helper:\n  def test_c(self): pass\ndef test_d(): pass";
        assert_eq!(
            pytest_cases("t.py", text),
            ["t.py::Base::test_a", "t.py::More::test_a", "t.py::More::test_b", "t.py::test_d"]
        );
    }
}
