//! A regrade as the API shows it.

use std::collections::hash_map::{Entry, HashMap};

use gradefleet_engine::results::TestDelta;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::store::SubmissionRow;

/// Which of each user's submissions are meant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Attempts {
    All,
    Latest,
    /// The one with the highest score, and of those the latest.
    Best,
}

impl Attempts {
    /// Takes them newest first, and gives them oldest first.
    pub fn select<T>(self, all: Vec<T>, describe: impl Fn(&T) -> (&str, Option<f64>)) -> Vec<T> {
        let mut is_chosen = vec![self == Self::All; all.len()];
        let mut by_user = HashMap::new();
        for (place, (user, score)) in all.iter().map(describe).enumerate() {
            match by_user.entry(user) {
                Entry::Vacant(first) => drop(first.insert((place, score))),
                Entry::Occupied(mut best) if self == Self::Best && score > best.get().1 => {
                    best.insert((place, score));
                }
                Entry::Occupied(_) => {}
            }
        }
        by_user.into_values().for_each(|(place, _)| is_chosen[place] = true);
        all.into_iter()
            .zip(is_chosen)
            .rev()
            .filter_map(|(it, chosen)| chosen.then_some(it))
            .collect()
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Regrade {
    pub id: u64,
    pub external_assignment_id: String,
    /// The version of the assignment that it grades with.
    pub config_version: u64,
    pub attempts: Attempts,
    pub status: RegradeStatus,
    /// The submissions that it grades.
    pub total: u64,
    pub finished: u64,
    pub skipped: Vec<SkippedSubmission>,
    pub created_at: String,
    pub applied_at: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RegradeStatus {
    /// It stays so if the request that started it failed.
    Starting,
    Running,
    Ready,
    Applied,
}

/// A submission that cannot be graded again.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Skipped")]
pub struct SkippedSubmission {
    pub submission_id: u64,
    pub username: String,
    pub reason: String,
}

impl SkippedSubmission {
    pub fn new(row: &SubmissionRow, reason: impl ToString) -> Self {
        let username = row.info.username.clone();
        Self { submission_id: row.id, username, reason: reason.to_string() }
    }
}

/// What a regrade does to one submission.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct RegradeChange {
    pub submission_id: u64,
    /// Of the new run.
    pub request_id: String,
    pub external_user_id: String,
    pub username: String,
    pub old_score: Option<f64>,
    pub new_score: Option<f64>,
    /// Those whose score differs, or that only one of the two results has.
    pub tests: Vec<TestDelta>,
    pub applied: bool,
    /// Why applying leaves the old result in place, if it does.
    pub kept_because: Option<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_counts_even_without_a_score_and_the_best_is_the_latest_of_equals() {
        let newest_first = vec![
            (6, "a", None),
            (5, "b", None),
            (4, "a", Some(0.0)),
            (3, "c", Some(9.0)),
            (2, "c", Some(9.0)),
            (1, "b", None),
        ];
        for (attempts, expected) in [
            (Attempts::All, &[1, 2, 3, 4, 5, 6][..]),
            (Attempts::Latest, &[3, 5, 6]),
            (Attempts::Best, &[3, 4, 5]),
        ] {
            let chosen = attempts.select(newest_first.clone(), |it| (it.1, it.2));
            assert_eq!(Vec::from_iter(chosen.iter().map(|it| it.0)), expected);
        }
    }
}
