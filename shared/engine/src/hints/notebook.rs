//! Names the cells of a notebook that failed, as `pipeline/run_notebook.py` reports them.

use std::sync::LazyLock;

use fancy_regex::Regex;

use super::{FailedRun, both_ends_of, pattern};
use crate::text::locale::text;
use crate::text::markdown::code;

static FAILED_CELL: LazyLock<Regex> =
    LazyLock::new(|| pattern(&[r"^([^:]+\.(?i:ipynb)), cell (\d+) failed: (.*)$"]));

pub(crate) fn has_failed_cell(stderr: &[u8]) -> bool {
    !stderr.is_empty() && FAILED_CELL.is_match(&both_ends_of(stderr)).unwrap_or(false)
}

pub(super) fn hints(run: &FailedRun) -> Vec<String> {
    let hint = |found: Vec<&str>| {
        let [file, cell, reason] = found[..] else { return None };
        Some(text!(
            run.locale,
            "hint-cell-failed",
            file = code(file),
            cell = cell,
            reason = code(reason)
        ))
    };
    run.errors(&FAILED_CELL).into_iter().filter_map(hint).collect()
}
