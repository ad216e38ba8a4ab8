//! Formats findings as the workflow commands with which GitHub Actions annotates a pull request.

use std::path::Path;

use gradefleet_engine::results::{Finding, TestResult};
use gradefleet_fleet::request::RequestId;

use super::SubmissionView;
use crate::handin::git;
use gradefleet_handin::notes::Summary;

pub fn annotations(name: &str, path: &Path, view: &SubmissionView) -> Vec<String> {
    let Some(tree) = &view.result_tree else {
        return vec![general(name, view.feedback.as_deref().unwrap_or(view.failure()))];
    };
    // GitHub places a file by its path from the top of the repository.
    let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
    let prefix = git::prefix(&Path::new(".").join(folder)).unwrap_or_default()
        + &Summary::within(&view.submission_metadata).folder;
    let of_test = |test: &TestResult| {
        // A hidden test shows no findings, because whoever opened the pull request reads them.
        let findings = if test.hidden { Vec::new() } else { test.findings() };
        if findings.is_empty() {
            let report = if test.hidden { "A hidden test failed." } else { &test.report };
            return vec![general(&test.name, report)];
        }
        let placed = |Finding { file, cell, line, message }| {
            // A cell's lines are not those of the notebook's file.
            let (line, message) = match cell {
                Some(cell) => (1, format!("Cell {cell}, line {line}: {message}")),
                None => (line, message),
            };
            let (file, title) =
                (escape_property(&format!("{prefix}{file}")), escape_property(&test.name));
            format!("::error file={file},line={line},title={title}::{}", escape_data(&message))
        };
        findings.into_iter().map(placed).collect()
    };
    tree.tests().into_iter().filter(|test| !test.passed()).flat_map(of_test).collect()
}

pub fn general(title: &str, message: &str) -> String {
    format!("::error title={}::{}", escape_property(title), escape_data(message.trim_end()))
}

/// Turns workflow commands off around a text. The runner obeys commands anywhere in a log, and the
/// text is partly a student's.
pub fn as_plain_text(text: &str) -> String {
    let unguessable = RequestId::random();
    format!("::stop-commands::{unguessable}\n{text}\n::{unguessable}::")
}

/// Breaks up whatever the runner would take for a command in one line of a student's text.
pub fn defused(line: &str) -> String {
    line.replace("::", ": :").replace("##[", "## [")
}

fn escape_data(text: &str) -> String {
    super::one_line(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A"))
}

fn escape_property(text: &str) -> String {
    escape_data(text).replace(':', "%3A").replace(',', "%2C")
}
