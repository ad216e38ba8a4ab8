//! Explains why the tests could not reach a beginner's code. Hints never decide a result.

use indexmap::IndexSet;

use super::cases::MatchedCases;
use super::framework::Framework;
use super::java_sources::{JavaFile, Sources};
use super::reported::{Kind, Outcome, Results, Stop};
use crate::hints::{GradingFiles, MAX_HINTS, labelled};
use crate::input::files::file_name;
use crate::platform::End;
use crate::text::locale::{Locale, text};
use crate::text::markdown::code;
use crate::verdict::CaseStatus;

/// What pytest says when the tested code reads input, and the advice that it adds.
const PYTEST_READ_INPUT: &str = "pytest: reading from stdin while output is captured!";
const PYTEST_ADVICE: &str = "  Consider using `-s`.";
/// Later failures mostly repeat the first ones.
const MAX_FAILURES_READ: usize = 5;
const MAX_CLASSES_NAMED: usize = 10;

/// Removes pytest's advice to pass an option, which a student cannot follow.
pub fn without_advice_on_options(text: &str) -> String {
    text.replace(PYTEST_ADVICE, "")
}

/// Returns a paragraph of Markdown for each mistake that may explain the cases that did not pass.
pub fn for_failures(
    framework: Framework,
    MatchedCases { cases, .. }: &MatchedCases,
    Results { reported, run, .. }: &Results,
    grading_files: GradingFiles,
    locale: Locale,
) -> Vec<String> {
    let lacks_cases = cases.iter().any(|case| case.status == CaseStatus::Missing);
    let files = reported
        .iter()
        .filter(|entry| entry.kind == Kind::File && entry.has_failed() && lacks_cases);
    let of_files = files.map(|file| (&file.outcome, true));
    let failed = cases.iter().filter(|case| case.status == CaseStatus::Failed);
    let of_cases = failed.map(|case| (&case.outcome, false));

    let mut hints = IndexSet::new();
    for (outcome, is_loading) in of_files.chain(of_cases).take(MAX_FAILURES_READ) {
        let own = code_run_at_import_hint(framework, outcome, is_loading, locale);
        hints.extend(own.map(|hint| labelled(hint, locale)));
        hints.extend(grading_files.hints("", &[], outcome.details.as_bytes(), locale));
    }
    if lacks_cases && hints.is_empty() {
        if String::from_utf8_lossy(&run.stderr).contains(PYTEST_READ_INPUT) {
            hints.insert(labelled(text!(locale, "hint-python-guard"), locale));
        }
        hints.extend(grading_files.hints("", &[], &run.stderr, locale));
    }
    hints.into_iter().take(MAX_HINTS).collect()
}

fn code_run_at_import_hint(
    framework: Framework,
    outcome: &Outcome,
    is_loading: bool,
    locale: Locale,
) -> Option<String> {
    let details = &outcome.details;
    // A test may import the module itself, and then the traceback shows that.
    let module = details.lines().rev().find_map(|line| line.strip_suffix(": in <module>"));
    let module = module.and_then(|place| place.rsplit_once(':')).map(|(file, _)| file);
    let is_stopped = match outcome.stop {
        Some(Stop::Ended(End::MemoryLimit | End::Cutoff)) | None => false,
        Some(_) => is_loading,
    };
    if details.contains(PYTEST_READ_INPUT) {
        Some(match module {
            Some(file) => text!(locale, "hint-input-at-import", file = code(file)),
            None if is_loading => text!(locale, "hint-python-guard"),
            None => text!(locale, "hint-input-in-case"),
        })
    } else if framework == Framework::Node {
        let is_waiting = outcome.wanted_input && outcome.stop == Some(Stop::Stuck);
        match is_stopped || is_loading && outcome.wanted_input {
            true => Some(text!(locale, "hint-node-guard")),
            false => is_waiting.then(|| text!(locale, "hint-input-in-case")),
        }
    } else if framework == Framework::Jest {
        is_stopped.then(|| text!(locale, "hint-node-guard"))
    } else if matches!(framework, Framework::Go | Framework::Cargo) {
        None
    } else {
        let has_exited = module.is_some() && details.contains("SystemExit");
        (is_stopped || has_exited).then(|| text!(locale, "hint-python-guard"))
    }
}

/// Explains the classes that the tests use and that the compiler did not find.
pub fn for_java(sources: &Sources, errors: &str, locale: Locale) -> Vec<String> {
    let mut hints = IndexSet::new();
    for test in sources.tests.iter().filter(|test| errors.contains(&format!("{}:", test.path))) {
        if test
            .wildcards()
            .any(|package| errors.contains(&format!("package {package} does not exist")))
        {
            for file in &sources.students {
                let used = file.types.iter().find(|&class| test.words.contains(class));
                hints.extend(used.map(|class| package_hint(test, file, class, locale)));
            }
        }
        let unseen = unknown_symbols(errors).filter(|name| test.words.contains(*name));
        let imported = test.imports.iter().filter_map(|import| import.name.rsplit('.').next());
        let imported = imported.filter(|name| errors.contains(&format!(".{name};")));
        for class in IndexSet::<_>::from_iter(unseen.chain(imported)) {
            let declares = |file: &&JavaFile| file.types.iter().any(|name| name == class);
            let is_visible = |file: &JavaFile| test.can_see(&file.package, class);
            if sources.all().filter(declares).any(is_visible) {
                continue;
            } else if let Some(file) = sources.students.iter().find(declares) {
                hints.insert(package_hint(test, file, class, locale));
            } else if unknown_symbols(errors).any(|name| name == class) {
                hints.extend(missing_class_hint(sources, class, errors, locale));
            }
        }
    }
    hints.into_iter().take(MAX_HINTS).map(|hint| labelled(hint, locale)).collect()
}

/// Returns the class names in the compiler's lines such as `symbol:   variable Calc`.
fn unknown_symbols(errors: &str) -> impl Iterator<Item = &str> {
    let symbols = errors.lines().filter_map(|line| line.trim().strip_prefix("symbol:"));
    let names = symbols.map(str::trim).filter_map(|symbol| {
        symbol.strip_prefix("class ").or_else(|| symbol.strip_prefix("variable "))
    });
    // A name in capitals alone is more likely a constant.
    let is_class =
        |name: &&str| name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
    names.filter(is_class).take(100)
}

fn package_hint(test: &JavaFile, file: &JavaFile, class: &str, locale: Locale) -> String {
    let (key, package) = match test.package_for(class) {
        "" => ("hint-remove-package", &*file.package),
        wanted => ("hint-add-package", wanted),
    };
    let line = code(&format!("package {package};"));
    text!(locale, key, file = code(&file.path), class = code(class), line = line)
}

fn missing_class_hint(
    sources: &Sources,
    class: &str,
    errors: &str,
    locale: Locale,
) -> Option<String> {
    let name = format!("{class}.java");
    let misnamed = sources.students.iter().find(|file| file_name(&file.path) == name);
    if let Some(file) = misnamed.filter(|_| errors.contains("is public, should be declared")) {
        let (file, found) = (code(&file.path), code(file.types.first()?));
        let hint =
            text!(locale, "hint-rename-class", file = file, class = found, name = code(class));
        return Some(hint);
    }
    let classes = sources.students.iter().flat_map(|file| &file.types).take(MAX_CLASSES_NAMED);
    let found = classes.map(|name| code(name)).reduce(|all, name| format!("{all}, {name}"))?;
    Some(text!(locale, "hint-class-missing", class = code(class), found = found))
}
