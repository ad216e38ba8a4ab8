//! Computes the score of a run of unit tests, and writes the student's report of it.

use indexmap::IndexMap;
use serde_json::json;

use super::cases::{CaseResult, MatchedCases};
use super::hints::without_advice_on_options;
use super::reported::{Kind, Outcome, ReportedCase, Results, Stop};
use crate::check::Mark;
use crate::input::limits::Limits;
use crate::platform::End;
use crate::text::locale::{Locale, text};
use crate::text::markdown::{code, labelled_excerpt, labelled_excerpt_of};
use crate::verdict::{CaseStatus, Verdict};
use crate::workspace::ending::{abnormal_end, has_compiler_error, limit_reached};

const EXPLAINED_CASES: usize = 20;
const EXPLAINED_FILES: usize = 3;
const EXPLANATION_BYTES: usize = 1024;

pub fn mark(
    MatchedCases { cases, has_unlisted_failures }: MatchedCases,
    Results { reported, run, hints, .. }: &Results,
    limits: Limits,
    locale: Locale,
) -> Mark {
    let passed = Vec::from_iter(cases.iter().filter(|case| case.status == CaseStatus::Passed));
    let earned: f64 = passed.iter().map(|case| case.weight).sum();
    let total: f64 = cases.iter().map(|case| case.weight).sum();
    let score = if total > 0.0 { 100.0 * (earned / total) + 0.0 } else { 0.0 };
    let lacks_cases =
        cases.is_empty() || cases.iter().any(|case| case.status == CaseStatus::Missing);
    let unloaded = if lacks_cases { unloaded_files(reported) } else { Vec::new() };
    let has_report = reported.iter().any(|entry| entry.outcome.status != CaseStatus::Missing);
    let was_stopped = lacks_cases && !matches!(run.end, End::Exited(_) | End::CaseLimit);

    let mut parts = vec![text!(locale, "cases-passed", passed = passed.len(), total = cases.len())];
    parts.extend(hints.iter().cloned());
    let outcomes =
        cases.iter().map(|case| &case.outcome).chain(unloaded.iter().map(|file| &file.outcome));
    let verdict = match (verdict_of_stops(outcomes), run.end) {
        _ if score == 100.0 => Verdict::Accepted,
        (Some(verdict), _) => verdict,
        _ if has_report && !was_stopped => Verdict::WrongAnswer,
        (_, End::Exited(0)) => {
            parts.push(text!(locale, "no-test-report"));
            Verdict::RuntimeError
        }
        _ => {
            let (verdict, report) = abnormal_end(run, limits, locale);
            parts.push(without_advice_on_options(&report));
            verdict
        }
    };
    parts.push(Vec::from_iter(cases.iter().map(|case| list_item(case, locale))).join("\n"));
    let explained = |label: String, outcome: &Outcome| explained(&label, outcome, limits, locale);
    parts.extend(unloaded.iter().filter_map(|file| {
        let is_compiled = has_compiler_error(&file.outcome.details);
        let key = if is_compiled { "file-not-compiled" } else { "file-not-loaded" };
        explained(text!(locale, key, name = code(&file.name)), &file.outcome)
    }));
    let of_case = |case: &CaseResult| explained(format!("{}:", code(&case.name)), &case.outcome);
    parts.extend(cases.iter().filter_map(of_case).take(EXPLAINED_CASES));
    // A command tells only in its output of an import that failed and left cases out.
    let is_unexplained = lacks_cases && unloaded.is_empty() && verdict == Verdict::WrongAnswer;
    if is_unexplained && !has_unlisted_failures && !run.stderr.is_empty() {
        let output = without_advice_on_options(&String::from_utf8_lossy(&run.stderr));
        parts.push(labelled_excerpt(locale, &text!(locale, "label-stdout"), &output));
    }

    let mut metadata = run.metadata(verdict);
    metadata.insert(CaseStatus::KEY.into(), json!(cases));
    Mark { score, report: parts.join("\n\n"), metadata, ..Mark::default() }
}

/// Returns the test files that did not load, one for each distinct cause.
fn unloaded_files(reported: &[ReportedCase]) -> Vec<&ReportedCase> {
    let mut by_cause = IndexMap::new();
    for file in reported.iter().filter(|entry| entry.kind == Kind::File && entry.has_failed()) {
        by_cause.entry(file.outcome.details.lines().next_back()).or_insert(file);
    }
    by_cause.into_values().take(EXPLAINED_FILES).collect()
}

/// Returns the verdict for the first case that was stopped. Running out of memory outranks the
/// other causes.
fn verdict_of_stops<'a>(outcomes: impl Iterator<Item = &'a Outcome>) -> Option<Verdict> {
    let failed = outcomes.filter(|outcome| outcome.status == CaseStatus::Failed);
    let verdicts = failed.filter_map(|outcome| outcome.stop).map(|stop| match stop {
        Stop::Ended(End::MemoryLimit) => Verdict::MemoryLimit,
        Stop::Ended(End::OutputLimit) => Verdict::OutputLimit,
        Stop::Ended(End::Exited(_) | End::Signalled(_)) => Verdict::RuntimeError,
        Stop::Ended(_) | Stop::Timeout(_) | Stop::Stuck => Verdict::TimeLimit,
    });
    verdicts.min_by_key(|&verdict| verdict != Verdict::MemoryLimit)
}

fn list_item(case: &CaseResult, locale: Locale) -> String {
    let key = match case.status {
        CaseStatus::Passed => "case-passed",
        CaseStatus::Skipped => "case-skipped",
        CaseStatus::Missing => "case-missing",
        CaseStatus::Failed => "case-failed",
    };
    format!("- {}", text!(locale, key, name = code(&case.name)))
}

fn explained(label: &str, outcome: &Outcome, limits: Limits, locale: Locale) -> Option<String> {
    let stop = outcome.stop.filter(|_| outcome.status == CaseStatus::Failed);
    let label = match stop {
        Some(stop) => format!("{label} {}", describe_stop(stop, limits, locale)),
        None => label.to_owned(),
    };
    match relevant_details(outcome) {
        details if details.is_empty() => stop.map(|_| label),
        details => Some(labelled_excerpt_of(EXPLANATION_BYTES, locale, &label, &details)),
    }
}

fn describe_stop(stop: Stop, limits: Limits, locale: Locale) -> String {
    match stop {
        Stop::Timeout(time) => text!(locale, "stop-timeout", seconds = time.as_secs_f64()),
        Stop::Stuck => text!(locale, "stop-stuck"),
        Stop::Ended(End::OutputLimit) => text!(locale, "stop-output"),
        Stop::Ended(End::Exited(..=128)) => text!(locale, "stop-exit"),
        Stop::Ended(end) => match limit_reached(end, limits, locale) {
            Some(limit) if end == End::MemoryLimit => limit,
            Some(limit) => text!(locale, "timeout", limit = limit),
            None => text!(locale, "runtime-error", code = end.exit_code()),
        },
    }
}

/// Returns the part of a failure that is about the student's code and the test, without the
/// framework's own stack frames.
fn relevant_details(Outcome { message, details, .. }: &Outcome) -> String {
    const FOREIGN_FRAMES: [&str; 6] =
        ["org.junit.", "org.opentest4j.", "org.assertj.", "java.", "jdk.", "sun."];
    let is_foreign = |line: &&str| {
        let Some(frame) = line.trim_start().strip_prefix("at ") else { return false };
        frame.contains("node:") || FOREIGN_FRAMES.iter().any(|start| frame.starts_with(start))
    };
    // In Node's XML the details are its runner's own error object, around the message.
    let is_wrapped = details.contains("ERR_TEST_FAILURE") && !message.is_empty();
    let text = if is_wrapped || details.trim().is_empty() { message } else { details };
    let text = without_advice_on_options(text.trim());
    let mut lines = Vec::from_iter(text.lines().filter(|line| !is_foreign(line)));
    // Endless recursion leaves the same frame hundreds of times.
    lines.dedup_by(|line, previous| line == previous && line.trim_start().starts_with("at "));
    lines.join("\n")
}
