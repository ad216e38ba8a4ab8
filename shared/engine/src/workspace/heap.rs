//! Recognises a program that its own runtime has ended for filling the heap.
//!
//! Java and Node keep their heaps below the memory limit, so the kernel never has to kill them. Any
//! program can print what they then print, so the message counts only beside other evidence.

use crate::input::language::Language;
use crate::input::limits::Limits;
use crate::platform::{End, Execution};

/// Only the end of the error output is searched, which is where a runtime's last words are.
const SEARCHED_BYTES: usize = 128 * 1024;
/// The exit codes of SIGTRAP and SIGABRT, by which Node ends itself.
const NODE_ABORTS: [i32; 2] = [133, 134];
const NODE_MESSAGES: [&str; 3] =
    ["JavaScript heap out of memory", "Fatal JavaScript out of memory", "Fatal javascript OOM"];
const JAVA_ERROR: &str = "java.lang.OutOfMemoryError";
const JAVA_CAUSES: [&str; 3] =
    [": Java heap space", ": GC overhead limit exceeded", ": Requested array size exceeds"];

pub(crate) fn was_exhausted(run: &Execution, language: Language, limits: Limits) -> bool {
    if !matches!(run.end, End::Exited(1..) | End::Signalled(_)) {
        return false;
    }
    let stderr = &run.stderr[run.stderr.len().saturating_sub(SEARCHED_BYTES)..];
    let stderr = String::from_utf8_lossy(stderr);
    match language {
        Language::Node => {
            NODE_ABORTS.contains(&run.end.exit_code())
                && NODE_MESSAGES.iter().any(|message| stderr.contains(message))
        }
        Language::Java => {
            let used_much = run.memory_kb >= limits.memory_mb * 1024 / 2;
            stderr.split(JAVA_ERROR).skip(1).any(|rest| used_much || is_refused_allocation(rest))
        }
        _ => false,
    }
}

/// One huge array is refused before any of it is used, and then the error has a stack trace.
fn is_refused_allocation(after_error: &str) -> bool {
    JAVA_CAUSES.iter().any(|cause| after_error.starts_with(cause))
        && after_error.lines().nth(1).is_some_and(|line| line.starts_with("\tat "))
}
