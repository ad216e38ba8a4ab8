//! Findings as the workflow commands of GitHub Actions.

use std::path::Path;

use gradefleet_engine::results::{Finding, TestResult};
use gradefleet_fleet::request::RequestId;

use super::Shown;
use crate::handin::git;
use crate::handin::notes::Summary;

pub fn annotations(name: &str, path: &Path, shown: &Shown) -> Vec<String> {
    let Some(tree) = &shown.result_tree else {
        return vec![general(name, shown.feedback.as_deref().unwrap_or(shown.failure()))];
    };
    // GitHub places a file by its path from the top of the repository.
    let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
    let prefix = git::prefix(&Path::new(".").join(folder)).unwrap_or_default()
        + &Summary::within(&shown.submission_metadata).folder;
    let of_test = |test: &TestResult| {
        // Whoever opened the pull request reads these.
        let findings = if test.hidden { Vec::new() } else { test.findings() };
        if findings.is_empty() {
            let report = if test.hidden { "A hidden test failed." } else { &test.report };
            return vec![general(&test.name, report)];
        }
        let placed = |Finding { file, line, message }| {
            let (file, title) = (property(&format!("{prefix}{file}")), property(&test.name));
            format!("::error file={file},line={line},title={title}::{}", data(&message))
        };
        findings.into_iter().map(placed).collect()
    };
    tree.tests().into_iter().filter(|test| !test.passed()).flat_map(of_test).collect()
}

pub fn general(title: &str, message: &str) -> String {
    format!("::error title={}::{}", property(title), data(message.trim_end()))
}

/// The runner obeys commands anywhere in a log, and this text is partly a student's.
pub fn as_plain_text(text: &str) -> String {
    let unguessable = RequestId::random();
    format!("::stop-commands::{unguessable}\n{text}\n::{unguessable}::")
}

/// Breaks up whatever the runner would take for a command in one line of a student's text.
pub fn defused(line: &str) -> String {
    line.replace("::", ": :").replace("##[", "## [")
}

fn data(text: &str) -> String {
    super::one_line(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A"))
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
