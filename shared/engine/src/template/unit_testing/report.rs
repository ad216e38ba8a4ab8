//! The score of a run of unit tests, and what the student reads of it.

use serde_json::json;

use super::cases::{CaseResult, Settled};
use crate::ending::abnormal_end;
use crate::limits::Limits;
use crate::locale::{Locale, text};
use crate::markdown::{code, labelled_excerpt, labelled_excerpt_of};
use crate::platform::{End, Execution};
use crate::results::{CaseStatus, Verdict};
use crate::template::Mark;

const EXPLAINED_CASES: usize = 20;
const EXPLANATION_BYTES: usize = 1024;

pub fn mark(
    Settled { cases, has_report, has_unlisted_failures }: Settled,
    run: &Execution,
    limits: Limits,
    locale: Locale,
) -> Mark {
    let passed = Vec::from_iter(cases.iter().filter(|case| case.status == CaseStatus::Passed));
    let earned: f64 = passed.iter().map(|case| case.weight).sum();
    let score = 100.0 * (earned / cases.iter().map(|case| case.weight).sum::<f64>()) + 0.0;

    let mut parts = vec![text!(locale, "cases-passed", passed = passed.len(), total = cases.len())];
    let verdict = match run.end {
        _ if has_report && score == 100.0 => Verdict::Accepted,
        _ if has_report => Verdict::WrongAnswer,
        End::Exited(0) => {
            parts.push(text!(locale, "no-test-report"));
            Verdict::RuntimeError
        }
        _ => {
            let (verdict, report) = abnormal_end(run, limits, locale);
            parts.push(report);
            verdict
        }
    };
    parts.push(Vec::from_iter(cases.iter().map(|case| listed(case, locale))).join("\n"));
    let explained = cases.iter().filter(|case| !case.explanation.is_empty()).take(EXPLAINED_CASES);
    parts.extend(explained.map(|case| {
        let label = format!("{}:", code(&case.name));
        labelled_excerpt_of(EXPLANATION_BYTES, locale, &label, &case.explanation)
    }));
    // An import that failed leaves its cases out, and is told of only here.
    let lacks_cases = cases.iter().any(|case| case.status == CaseStatus::Missing);
    if has_report && lacks_cases && !has_unlisted_failures {
        let output = String::from_utf8_lossy(&run.stderr);
        parts.push(labelled_excerpt(locale, &text!(locale, "label-stdout"), &output));
    }

    let mut metadata = verdict.with_usage(run);
    metadata.insert(CaseStatus::KEY.into(), json!(cases));
    Mark { score, report: parts.join("\n\n"), metadata, ..Mark::default() }
}

fn listed(case: &CaseResult, locale: Locale) -> String {
    let key = match case.status {
        CaseStatus::Passed => "case-passed",
        CaseStatus::Skipped => "case-skipped",
        CaseStatus::Missing => "case-missing",
        CaseStatus::Failed => "case-failed",
    };
    format!("- {}", text!(locale, key, name = code(&case.name)))
}
