//! Describes in words how a run ended when it did not end well.

use std::sync::LazyLock;
use std::time::Duration;

use fancy_regex::Regex;

use crate::input::limits::Limits;
use crate::platform::{End, Execution};
use crate::text::locale::{Locale, text};
use crate::text::markdown::labelled_excerpt;
use crate::verdict::Verdict;

/// Returns the rest of a sentence whose subject is one of the assignment's own programs.
pub fn how_it_ended(end: End) -> String {
    match end {
        End::Exited(_) | End::Signalled(_) => format!("ended with exit code {}", end.exit_code()),
        End::CpuLimit | End::WallLimit | End::CaseLimit | End::Cutoff => "ran out of time".into(),
        End::MemoryLimit => "ran out of memory".into(),
        End::OutputLimit => "printed too much".into(),
    }
}

/// Says why a job was ended although its programs had not used up their own time.
pub(crate) fn out_of_real_time(allowed: Duration) -> String {
    format!("the machine was too busy to finish within limits.job_s, {} s", allowed.as_secs())
}

/// Returns a sentence that names the limit that stopped a run, if one did.
pub fn limit_reached(end: End, limits: Limits, locale: Locale) -> Option<String> {
    let cpu = limits.cpu.unwrap_or_default();
    Some(match end {
        End::Exited(_) | End::Signalled(_) => return None,
        End::CpuLimit => text!(locale, "limit-cpu", seconds = cpu.as_secs_f64()),
        End::WallLimit => text!(locale, "limit-wall", seconds = limits.wall.as_secs_f64()),
        End::CaseLimit => text!(locale, "limit-case"),
        End::Cutoff => text!(locale, "limit-submission"),
        End::MemoryLimit => text!(locale, "limit-memory", megabytes = limits.memory_mb),
        End::OutputLimit => text!(locale, "limit-output", kilobytes = limits.output_kb),
    })
}

/// Returns the verdict and the student's report for a run that did not exit with code 0.
pub fn abnormal_end(execution: &Execution, limits: Limits, locale: Locale) -> (Verdict, String) {
    let stderr = String::from_utf8_lossy(&execution.stderr);
    let code = execution.end.exit_code();
    let verdict = match execution.end {
        End::Exited(_) | End::Signalled(_) => Verdict::RuntimeError,
        End::CpuLimit | End::WallLimit | End::CaseLimit | End::Cutoff => Verdict::TimeLimit,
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

/// Returns true if the output holds a compiler's error. A program can print the same text, so this
/// only words reports and labels ungraded runs, and never decides a verdict.
pub fn has_compiler_error(stderr: &str) -> bool {
    static DIAGNOSTIC: LazyLock<Regex> = LazyLock::new(|| {
        let in_source = r".+\.(?:c|cc|cpp|cxx|h|hpp|java):\d+(?::\d+)?";
        let from_tool = r"gcc|g\+\+|cc1|cc1plus|collect2";
        let of_go_or_rust = r"\S+\.go:\d+:\d+: |error(?:\[E\d+\])?: .*\n +--> ";
        let pattern =
            format!("(?m)^(?:(?:{in_source}|{from_tool}): (?:fatal )?error: |{of_go_or_rust})");
        Regex::new(&pattern).expect("a valid pattern")
    });
    DIAGNOSTIC.is_match(&stderr[..stderr.floor_char_boundary(256 * 1024)]).unwrap_or(false)
}
