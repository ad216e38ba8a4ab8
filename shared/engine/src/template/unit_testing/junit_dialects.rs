//! Handles the ways in which frameworks report a failure in JUnit XML outside the case that failed.

use std::collections::{HashMap, HashSet};

use super::reported::{Kind, MAX_CASES, MAX_DEPTH, Outcome, ReportedCase};
use crate::platform::End;
use crate::verdict::CaseStatus;

/// Catch2 writes this in place of a host's name.
const CATCH2_HOSTNAME: &str = "tbd";
/// GoogleTest's suite for a failure of a global environment.
const GTEST_GLOBAL_SUITE: &str = "NonTestSuiteFailure";
/// jest-junit gives this name to the case that it makes up for a failed `afterAll` hook.
const JEST_HOOK_FAILURE: &str = "Test execution failure: could be caused by test hooks";
/// A failure that is copied to many cases is cut to this size, since there may be thousands.
const MAX_SHARED_BYTES: usize = 2048;

pub struct Suite {
    pub name: String,
    pub hostname: String,
    /// The index of the suite's first case among all that have been read.
    pub first_case: usize,
    /// What the suite's own `failure` or `error` says.
    pub outcome: Outcome,
}

/// The totals that Node's reporter writes as comments.
#[derive(Default)]
pub struct NodeTotals {
    failed: Option<usize>,
}

/// Reads the attribute `status` or `result` of a case, which GoogleTest and CTest write.
pub fn status(word: &str) -> CaseStatus {
    match &*word.to_ascii_lowercase() {
        "notrun" | "disabled" | "suppressed" | "skipped" | "ignored" | "pending" | "todo"
        | "untested" => CaseStatus::Skipped,
        "fail" | "failed" | "failure" | "error" => CaseStatus::Failed,
        _ => CaseStatus::Passed,
    }
}

impl Suite {
    /// Applies the suite's own failure to its cases. Returns that failure if it holds for all
    /// suites.
    pub fn finish(self, all: &mut Vec<ReportedCase>) -> Option<Outcome> {
        if self.hostname == CATCH2_HOSTNAME {
            gather_sections(all, self.first_case);
        }
        let cases = &mut all[self.first_case..];
        let stand_in = cases.iter().find(|case| case.has_failed() && stands_for_its_suite(case));
        let failure = match self.outcome.status {
            CaseStatus::Failed => self.outcome,
            _ => stand_in?.outcome.clone(),
        };
        fail_all(cases, &failure);
        (self.name == GTEST_GLOBAL_SUITE).then_some(failure)
    }
}

/// GoogleTest, gotestsum and jest-junit each make up a case for a failure around the real ones.
fn stands_for_its_suite(case: &ReportedCase) -> bool {
    case.name.is_empty()
        || case.name == "TestMain" && case.class.is_empty()
        || case.name.contains(JEST_HOOK_FAILURE)
}

pub fn fail_all<'a>(cases: impl IntoIterator<Item = &'a mut ReportedCase>, failure: &Outcome) {
    let failure = shortened(failure);
    for case in cases.into_iter().filter(|case| case.outcome.status == CaseStatus::Passed) {
        case.outcome = failure.clone();
    }
}

fn shortened(outcome: &Outcome) -> Outcome {
    let start = |text: &str| text[..text.floor_char_boundary(MAX_SHARED_BYTES)].to_owned();
    let (message, details) = (start(&outcome.message), start(&outcome.details));
    Outcome { message, details, ..Outcome::of(outcome.status) }
}

/// Catch2 reports a section as the case `name/section`. The case `name` holds only the assertions
/// outside its sections, and is left out if there are none.
fn gather_sections(all: &mut Vec<ReportedCase>, first: usize) {
    let place = |case: &ReportedCase, name: &str| (case.class.clone(), name.to_owned());
    let mut places: HashMap<_, _> =
        (first..all.len()).map(|index| (place(&all[index], &all[index].name), index)).collect();
    for index in first..all.len() {
        let section =
            ReportedCase { outcome: shortened(&all[index].outcome), ..all[index].clone() };
        for (end, _) in section.name.match_indices('/').take(MAX_DEPTH) {
            let name = &section.name[..end];
            if let Some(&whole) = places.get(&place(&section, name)) {
                let whole = &mut all[whole];
                let is_first_to_run =
                    whole.kind == Kind::Group && whole.outcome.status == CaseStatus::Skipped;
                if is_first_to_run || section.has_failed() && !whole.has_failed() {
                    whole.outcome = section.outcome.clone();
                }
            } else if all.len() < MAX_CASES {
                places.insert(place(&section, name), all.len());
                all.push(ReportedCase { name: name.into(), kind: Kind::Group, ..section.clone() });
            }
        }
    }
}

impl NodeTotals {
    pub fn note(&mut self, comment: &str) {
        let count = comment.trim().strip_prefix("fail ").and_then(|count| count.parse().ok());
        self.failed = count.or(self.failed);
    }

    /// Node's reporter writes a suite, or a test that has subtests, without its own failure. Its
    /// totals or its exit code show that one was dropped, but not where, so it is laid on each
    /// outermost suite that shows none.
    pub fn restore_dropped_failure(&self, cases: &mut [ReportedCase], end: End) {
        let Some(counted) = self.failed else { return };
        let failed = Vec::from_iter(cases.iter().filter(|case| case.has_failed()));
        let around =
            failed.iter().flat_map(|case| (1..=case.suites.len()).map(|n| &case.suites[..n]));
        let failed_suites = HashSet::<_>::from_iter(around.map(<[String]>::to_vec));
        let is_dropped = counted > failed.len() + failed_suites.len()
            || failed.is_empty() && end == End::Exited(1);
        if is_dropped {
            let is_suspect = |case: &&mut ReportedCase| {
                case.suites.get(..1).is_some_and(|suite| !failed_suites.contains(suite))
            };
            fail_all(cases.iter_mut().filter(is_suspect), &Outcome::of(CaseStatus::Failed));
        }
    }
}
