//! Defines a regrade as the API shows it, and which of a user's submissions it selects.

use std::collections::hash_map::{Entry, HashMap};

use gradefleet_engine::results::TestDelta;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::listing::SubmissionRow;

/// Which of each user's submissions to select.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Attempts {
    All,
    Latest,
    /// The submission with the highest score. Of several with that score, the latest is selected.
    Best,
}

impl Attempts {
    /// Selects from submissions that are sorted newest first, and returns the selection oldest
    /// first. `user_and_score` reads a submission's user and score.
    pub fn select<T>(
        self,
        all: Vec<T>,
        user_and_score: impl Fn(&T) -> (&str, Option<f64>),
    ) -> Vec<T> {
        let mut is_selected = vec![self == Self::All; all.len()];
        let mut by_user = HashMap::new();
        for (place, (user, score)) in all.iter().map(user_and_score).enumerate() {
            match by_user.entry(user) {
                Entry::Vacant(first) => drop(first.insert((place, score))),
                Entry::Occupied(mut best) if self == Self::Best && score > best.get().1 => {
                    best.insert((place, score));
                }
                Entry::Occupied(_) => {}
            }
        }
        by_user.into_values().for_each(|(place, _)| is_selected[place] = true);
        all.into_iter()
            .zip(is_selected)
            .rev()
            .filter_map(|(submission, selected)| selected.then_some(submission))
            .collect()
    }
}

/// A new grading of an assignment's submissions. Its results count only once it is applied.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Regrade {
    pub id: u64,
    pub external_assignment_id: String,
    /// The version of the assignment that the regrade uses.
    pub config_version: u64,
    pub attempts: Attempts,
    pub status: RegradeStatus,
    /// The number of submissions that the regrade covers.
    pub total: u64,
    pub finished: u64,
    pub skipped: Vec<SkippedSubmission>,
    pub created_at: String,
    pub applied_at: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RegradeStatus {
    /// The regrade's runs are being stored. It keeps this status if the request that started it
    /// failed.
    Starting,
    Running,
    Ready,
    Applied,
}

impl RegradeStatus {
    /// A regrade is sealed once all its runs are stored.
    pub(crate) fn of(is_sealed: bool, unfinished_runs: u64, is_applied: bool) -> Self {
        match (is_sealed, unfinished_runs, is_applied) {
            (false, _, _) => Self::Starting,
            (true, 1.., _) => Self::Running,
            (true, 0, false) => Self::Ready,
            (true, 0, true) => Self::Applied,
        }
    }
}

/// The reason for skipping a submission whose files the store does not have.
pub(crate) const WITHOUT_FILES: &str = "its files have expired, or it was graded elsewhere";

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
    /// The request id of the new run.
    pub request_id: String,
    pub external_user_id: String,
    pub username: String,
    pub old_score: Option<f64>,
    pub new_score: Option<f64>,
    /// The tests whose score differs, or that only one of the two results has.
    pub tests: Vec<TestDelta>,
    pub applied: bool,
    /// Why applying the regrade leaves the old result in place, if it does.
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
            let chosen = attempts.select(newest_first.clone(), |&(_, user, score)| (user, score));
            assert_eq!(Vec::from_iter(chosen.iter().map(|&(id, ..)| id)), expected);
        }
    }
}
