//! Compares a result with an earlier one, which is called the baseline.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::rounded;
use crate::assignment::paths::UniquePaths;
use crate::check::MAX_NAME_CHARS;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Comparison {
    pub score_delta: f64,
    pub improved: bool,
    pub test_deltas: Vec<TestDelta>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TestDelta {
    pub path: String,
    pub status: Change,
    pub baseline_score: Option<f64>,
    pub head_score: Option<f64>,
    pub delta: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Change {
    Improved,
    Regressed,
    Unchanged,
    Introduced,
    Removed,
}

impl Comparison {
    /// Returns `None` if the baseline is not a result tree.
    pub(crate) fn new(
        baseline: &RawValue,
        final_score: f64,
        scores: &IndexMap<String, f64>,
    ) -> Option<Self> {
        let (baseline_final, before) = read_baseline(baseline)?;
        let score_delta = rounded(final_score - baseline_final, 2);
        let test_deltas = TestDelta::since(&before, scores);
        Some(Self { score_delta, improved: score_delta > 0.0, test_deltas })
    }
}

impl TestDelta {
    /// Returns a delta for each path that is in either score vector.
    pub fn between(before: &IndexMap<String, f64>, after: &IndexMap<String, f64>) -> Vec<Self> {
        let as_in_a_tree = before.iter().map(|(path, &score)| (path.clone(), rounded(score, 2)));
        Self::since(&as_in_a_tree.collect(), after)
    }

    fn since(baseline: &IndexMap<String, f64>, scores: &IndexMap<String, f64>) -> Vec<Self> {
        let removed = baseline.keys().filter(|path| !scores.contains_key(*path));
        // A result tree holds rounded scores, so the new ones are rounded to match.
        let delta = |path: &String| {
            Self::new(
                path,
                baseline.get(path).copied(),
                scores.get(path).map(|&score| rounded(score, 2)),
            )
        };
        scores.keys().chain(removed).map(delta).collect()
    }

    fn new(path: &str, baseline_score: Option<f64>, head_score: Option<f64>) -> Self {
        let delta = baseline_score.zip(head_score).map(|(old, new)| rounded(new - old, 2));
        let status = match delta {
            Some(delta) if delta > 0.0 => Change::Improved,
            Some(delta) if delta < 0.0 => Change::Regressed,
            Some(_) => Change::Unchanged,
            None if head_score.is_some() => Change::Introduced,
            None => Change::Removed,
        };
        Self { path: path.to_owned(), status, baseline_score, head_score, delta }
    }
}

/// Returns the baseline's final score, and the score of each test by its path.
fn read_baseline(baseline: &RawValue) -> Option<(f64, IndexMap<String, f64>)> {
    let outer: Value = serde_json::from_str(baseline.get()).ok()?;
    let mut wrapped = ["root", "tree", "children"].into_iter().map(|key| &outer[key]);
    let root = wrapped.find(|value| value.is_object()).unwrap_or(&outer);
    root["base"].as_object()?;

    let (mut paths, mut scores) = (UniquePaths::default(), IndexMap::new());
    for category in ["base", "bonus", "penalty"] {
        collect(&root[category], category, &mut paths, &mut scores);
    }
    Some((outer["final_score"].as_f64().unwrap_or_else(|| score(root)), scores))
}

fn collect(node: &Value, path: &str, paths: &mut UniquePaths, scores: &mut IndexMap<String, f64>) {
    let children = |key: &str| node[key].as_array().into_iter().flatten();
    let path_of = |child: &Value| {
        // No rubric has longer names, and each one is copied into every path below it.
        let name = child["name"].as_str().unwrap_or_default().chars().take(MAX_NAME_CHARS);
        format!("{path}/{}", name.collect::<String>())
    };
    children("subjects").for_each(|subject| collect(subject, &path_of(subject), paths, scores));
    scores.extend(children("tests").map(|test| (paths.claim(path_of(test)), score(test))));
}

fn score(node: &Value) -> f64 {
    node["score"].as_f64().unwrap_or(0.0)
}
