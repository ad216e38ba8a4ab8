//! Tells the student why a run did not pass.

use std::sync::LazyLock;

use fancy_regex::Regex;

use super::compare::{Matcher, Mode};
use super::mismatch::common_start;
use crate::checker::Ruling;
use crate::limits::Limits;
use crate::locale::{Locale, text};
use crate::markdown::{fenced, labelled_excerpt, spelled_out};
use crate::pipeline::limit_reached;
use crate::platform::{End, Execution};
use crate::results::Verdict;

/// How much of a long line is shown on each side of its difference.
const CHARS_AROUND: usize = 40;

pub fn mismatch(headline: String, matcher: &Matcher, actual: &str, locale: Locale) -> String {
    let expected = &matcher.expected;
    let (label, offsets) = match matcher.mode {
        Mode::Exact => {
            let same = common_start(expected, actual).len();
            ("label-expected", Some((same, same)))
        }
        Mode::Tokens(rules) => ("label-expected", rules.first_difference(expected, actual)),
        Mode::Contains => ("label-expected-part", None),
        Mode::Pattern(_) => ("label-expected-pattern", None),
    };
    let difference = offsets.map(|offsets| first_difference(expected, actual, offsets, locale));
    let headline = difference.into_iter().fold(headline, |start, rest| format!("{start} {rest}"));
    let expected = labelled_excerpt(locale, &text!(locale, label), expected);
    let actual = labelled_excerpt(locale, &text!(locale, "label-actual"), actual);
    [headline, expected, actual].join("\n\n")
}

fn first_difference(
    expected: &str,
    actual: &str,
    (mut in_expected, mut in_actual): (usize, usize),
    locale: Locale,
) -> String {
    // The two blocks of the report look the same in this case.
    if expected.strip_suffix('\n') == Some(actual) || actual.strip_suffix('\n') == Some(expected) {
        return text!(locale, "final-newline-differs");
    }
    // Where one text ends with a whole line, the difference is the other's next line.
    let rests = [&expected[in_expected..], &actual[in_actual..]];
    let line = 1 + actual[..in_actual].matches('\n').count();
    let past_the_end = rests.contains(&"") && rests.iter().any(|rest| rest.starts_with('\n'));
    if past_the_end {
        (in_expected, in_actual) = (in_expected + 1, in_actual + 1);
    }
    let labels = ["label-expected", "label-actual"].map(|label| text!(locale, label));
    let width = labels.iter().map(|label| label.chars().count()).max().unwrap_or_default();
    let show = |label: &str, whole, offset| {
        let line = line_around(whole, offset).unwrap_or_else(|| text!(locale, "empty-text"));
        format!("{label:width$} {line}")
    };
    let lines = [show(&labels[0], expected, in_expected), show(&labels[1], actual, in_actual)];
    let sentence = text!(locale, "first-difference", line = line + usize::from(past_the_end));
    format!("{sentence}\n\n{}", fenced(&lines.join("\n")))
}

/// `None` for a line that is empty or not there.
fn line_around(text: &str, offset: usize) -> Option<String> {
    let (before, after) = text.split_at_checked(offset)?;
    let (before, after) = (before.rsplit('\n').next()?, after.split('\n').next()?);
    let start = before.char_indices().rev().nth(CHARS_AROUND).map(|(at, _)| at);
    let end = after.char_indices().nth(CHARS_AROUND).map(|(at, _)| at);
    let shown = [&before[start.unwrap_or(0)..], &after[..end.unwrap_or(after.len())]].concat();
    let [opening, closing] = [start, end].map(|cut| if cut.is_some() { "…" } else { "" });
    (!shown.is_empty()).then(|| format!("{opening}{}{closing}", spelled_out(&shown)))
}

pub fn ruling(ruling: &Ruling, output: &str, locale: Locale) -> String {
    let headline = if ruling.is_accepted { "checker-accepts" } else { "checker-rejects" };
    let mut parts = vec![text!(locale, headline)];
    let message = Some(ruling.student_message.as_str()).filter(|it| !it.is_empty());
    for (label, content) in [
        ("label-details", message),
        ("label-actual", Some(output).filter(|_| ruling.score < 100.0)),
    ] {
        parts.extend(content.map(|it| labelled_excerpt(locale, &text!(locale, label), it)));
    }
    parts.join("\n\n")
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
