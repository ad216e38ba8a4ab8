//! The keys that every test has, whatever its type.

use crate::input::json::{Field, Invalid, Object};

/// The keys of a test that are not inline parameters.
pub(crate) const TEST_KEYS: [&str; 7] =
    ["name", "type", "weight", "file", "parameters", "hidden", "limits"];
/// What a test receives when it runs. Parameters with these names are dropped.
pub(crate) const RUNTIME_NAMES: [&str; 8] = [
    "evaluation_scope",
    "file_metadata",
    "submission_language",
    "locale",
    "files",
    "sandbox",
    "structural_analysis",
    "pre_computed_results",
];

/// Whether a parameter of this name would not reach its test.
pub(crate) fn is_reserved(name: &str) -> bool {
    TEST_KEYS.contains(&name) || RUNTIME_NAMES.contains(&name)
}

/// The one file that a test is about, if it names one.
pub(crate) fn target_file(test: &Object) -> Result<Option<String>, Invalid> {
    Ok(test.optional("file", Field::string)?.filter(|file| !file.is_empty() && file != "all"))
}
