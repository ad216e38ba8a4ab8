//! Represents a folder of test data, and checks the keys of its settings.

use anyhow::bail;
use serde_json::{Map, Value};

use super::problem::{LEGACY_SCORING_KEYS, Problem, words};

/// These mean the same in every version of the format, or change no grade.
const COMMON_KEYS: &[&str] = &[
    "args",
    "full_feedback",
    "output_validator_args",
    "output_validator_flags",
    "input_validator_args",
    "input_validator_flags",
    "input_visualizer_args",
    "output_visualizer_args",
    "hint",
    "description",
];
const LATER_SCORING_KEYS: &[&str] = &["scoring", "max_score", "score_aggregation"];

/// A folder under `data`.
#[derive(Default)]
pub struct Group {
    /// The path under `data`, such as `secret/large`. It is empty for `data` itself.
    pub path: String,
    pub settings: Map<String, Value>,
    /// Whether the folder only keeps cases in order, so that they are scored as its parent's.
    pub is_plain_folder: bool,
    pub cases: usize,
    pub tests: Vec<Value>,
    pub groups: Vec<Group>,
}

impl Group {
    pub fn flattened(mut self) -> Self {
        for inner in std::mem::take(&mut self.groups) {
            self.absorb(inner);
        }
        self
    }

    /// Moves all cases of an inner folder into this group.
    pub fn absorb(&mut self, inner: Self) {
        let inner = inner.flattened();
        self.cases += inner.cases;
        self.tests.extend(inner.tests);
    }
}

/// Refuses a key that would change a grade and is not honoured. Returns the keys that are unknown.
pub fn check_keys<'a>(
    settings: &'a Map<String, Value>,
    problem: &Problem,
) -> anyhow::Result<Vec<&'a str>> {
    let is_set = |&(_, value): &(&String, &Value)| *value != false && !words(value).is_empty();
    let of_scoring = settings.get("scoring").and_then(Value::as_object).into_iter().flatten();
    for (key, _) in of_scoring.filter(is_set) {
        if !["score", "aggregation"].contains(&key.as_str()) {
            bail!("'{key}' under 'scoring' is not supported");
        }
    }
    let mut unknown = Vec::new();
    for key in settings.iter().filter(is_set).map(|(key, _)| key.as_str()) {
        if key.starts_with("static_validat") {
            bail!("static validators, which '{key}' asks for, are not supported");
        } else if ["require_pass", "require-pass"].contains(&key) {
            bail!("'{key}' is not supported");
        } else if key == "grading" && settings[key].is_object() {
            bail!("a map under 'grading' is not supported");
        } else if problem.is_scored
            && problem.has_legacy_scoring
            && LATER_SCORING_KEYS.contains(&key)
        {
            bail!(
                "'{key}' is not supported in a package that is scored by the legacy format's rules"
            );
        } else if ![COMMON_KEYS, LEGACY_SCORING_KEYS, LATER_SCORING_KEYS].concat().contains(&key) {
            unknown.push(key);
        }
    }
    Ok(unknown)
}
