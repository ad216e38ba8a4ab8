//! Tells the student why a run did not pass.

use std::sync::LazyLock;

use fancy_regex::Regex;

use super::compare::{Matcher, Mode};
use crate::limits::Limits;
use crate::locale::{Locale, text};
use crate::markdown::labelled_excerpt;
use crate::pipeline::limit_reached;
use crate::platform::{End, Execution};
use crate::results::Verdict;

pub fn mismatch(mut headline: String, matcher: &Matcher, actual: &str, locale: Locale) -> String {
    let expected = &matcher.expected;
    let label = match matcher.mode {
        Mode::Exact => {
            headline = format!("{headline} {}", first_difference(expected, actual, locale));
            "label-expected"
        }
        Mode::Contains => "label-expected-part",
        Mode::Pattern(_) => "label-expected-pattern",
    };
    let expected = labelled_excerpt(locale, &text!(locale, label), expected);
    let actual = labelled_excerpt(locale, &text!(locale, "label-actual"), actual);
    [headline, expected, actual].join("\n\n")
}

fn first_difference(expected: &str, actual: &str, locale: Locale) -> String {
    // The two blocks of the report look the same in this case.
    if expected.strip_suffix('\n') == Some(actual) || actual.strip_suffix('\n') == Some(expected) {
        return text!(locale, "final-newline-differs");
    }
    let pairs = expected.split('\n').zip(actual.split('\n'));
    let equal_lines = pairs.take_while(|(expected, actual)| expected == actual).count();
    text!(locale, "first-difference", line = equal_lines + 1)
}

pub fn abnormal_end(execution: &Execution, limits: Limits, locale: Locale) -> (Verdict, String) {
    let stderr = String::from_utf8_lossy(&execution.stderr);
    let code = execution.end.exit_code();
    let verdict = match execution.end {
        End::Exited(_) | End::Signalled(_) => Verdict::RuntimeError,
        End::CpuLimit | End::WallLimit | End::Cutoff => Verdict::TimeLimit,
        End::MemoryLimit => Verdict::MemoryLimit,
        End::OutputLimit => Verdict::OutputLimit,
    };
    let mut report = match (limit_reached(execution.end, limits, locale), signal_name(code)) {
        (Some(limit), _) if verdict == Verdict::TimeLimit => {
            text!(locale, "timeout", limit = limit)
        }
        (Some(limit), _) => text!(locale, "stopped", limit = limit, code = code),
        (None, _) if has_compiler_error(&stderr) => text!(locale, "compilation-error", code = code),
        (None, Some(signal)) => text!(locale, "runtime-signal", code = code, signal = signal),
        (None, None) => text!(locale, "runtime-error", code = code),
    };
    if !stderr.is_empty() {
        report += "\n\n";
        report += &labelled_excerpt(locale, &text!(locale, "label-stderr"), &stderr);
    }
    (verdict, report)
}

/// The shell reports a child's fatal signal as 128 plus its number.
fn signal_name(exit_code: i32) -> Option<&'static str> {
    match exit_code - 128 {
        4 => Some("SIGILL"),
        6 => Some("SIGABRT"),
        7 => Some("SIGBUS"),
        8 => Some("SIGFPE"),
        11 => Some("SIGSEGV"),
        _ => None,
    }
}

/// This only words the report; the verdict is the same either way.
pub fn has_compiler_error(stderr: &str) -> bool {
    static DIAGNOSTIC: LazyLock<Regex> = LazyLock::new(|| {
        let in_source = r".+\.(?:c|cc|cpp|cxx|h|hpp|java):\d+(?::\d+)?";
        let from_tool = r"gcc|g\+\+|cc1|cc1plus|collect2";
        let pattern = format!("(?m)^(?:{in_source}|{from_tool}): (?:fatal )?error: ");
        Regex::new(&pattern).expect("a valid pattern")
    });
    DIAGNOSTIC.is_match(&stderr[..stderr.floor_char_boundary(256 * 1024)]).unwrap_or(false)
}
