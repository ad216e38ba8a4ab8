//! Computes how a class did on an assignment. Each user counts once, with their latest score.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use gradefleet_fleet::store::UserScore;
use schemars::JsonSchema;
use serde::Serialize;

const BIN_WIDTH: u32 = 10;
const BINS: u32 = 100 / BIN_WIDTH;
const MAX_FAILED_TESTS: usize = 20;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "AssignmentStatistics")]
pub(crate) struct Statistics {
    submissions: u64,
    users: usize,
    /// The number of users who have a score.
    scored: usize,
    mean: Option<f64>,
    median: Option<f64>,
    histogram: Vec<Bin>,
    /// The number of users whose score came from running tests.
    with_tests: u64,
    most_failed: Vec<FailedTest>,
}

/// The number of scores from `from` up to `to`. Only the last bin includes its upper end.
#[derive(Serialize, JsonSchema)]
struct Bin {
    from: u32,
    to: u32,
    count: usize,
}

#[derive(Serialize, JsonSchema)]
struct FailedTest {
    path: String,
    failed: u64,
}

/// Collects scores one at a time, and then computes their statistics.
#[derive(Default)]
pub(crate) struct Tally {
    submissions: u64,
    latest: HashMap<String, Option<f64>>,
    with_tests: u64,
    failures: BTreeMap<String, u64>,
}

impl Tally {
    /// Counts a submission. They must be added newest first, because a user's first score is kept.
    pub fn add(&mut self, UserScore { user, score, missed }: UserScore) {
        self.submissions += 1;
        let latest = self.latest.entry(user).or_default();
        if latest.is_none() && score.is_some() {
            *latest = score;
            self.with_tests += u64::from(missed.is_some());
            for path in missed.unwrap_or_default() {
                *self.failures.entry(path).or_default() += 1;
            }
        }
    }

    pub fn finish(self) -> Statistics {
        let mut scores = Vec::from_iter(self.latest.values().flatten().copied());
        scores.sort_by(f64::total_cmp);
        let scored = scores.len();
        let mean_of = |part: &[f64]| part.iter().map(|score| score / part.len() as f64).sum();
        // Scores are shown with two decimals, so 69.999 belongs in the same bin as 70.
        let bin_of = |score: f64| ((score + 0.005) as u32 / BIN_WIDTH).min(BINS - 1);
        let bin = |index| Bin {
            from: index * BIN_WIDTH,
            to: (index + 1) * BIN_WIDTH,
            count: scores.iter().filter(|&&score| bin_of(score) == index).count(),
        };
        let failed = |(path, failed)| FailedTest { path, failed };
        let mut most_failed = Vec::from_iter(self.failures.into_iter().map(failed));
        most_failed.sort_by_key(|test| Reverse(test.failed));
        most_failed.truncate(MAX_FAILED_TESTS);
        Statistics {
            submissions: self.submissions,
            users: self.latest.len(),
            scored,
            mean: (scored > 0).then(|| mean_of(&scores)),
            median: (scored > 0).then(|| mean_of(&scores[(scored - 1) / 2..=scored / 2])),
            histogram: (0..BINS).map(bin).collect(),
            with_tests: self.with_tests,
            most_failed,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    type Paths<'a> = Option<&'a [&'a str]>;

    fn statistics(newest_first: &[(&str, Option<f64>, Paths)]) -> Value {
        let mut tally = Tally::default();
        for &(user, score, missed) in newest_first {
            let missed = missed.map(|paths| paths.iter().map(|&path| path.into()).collect());
            tally.add(UserScore { user: user.into(), score, missed });
        }
        json!(tally.finish())
    }

    #[test]
    fn a_user_counts_by_their_latest_score_and_no_score_is_no_zero() {
        let found = statistics(&[
            ("1", None, None),
            ("1", Some(100.0), Some(&[])),
            ("1", Some(20.0), Some(&["a", "b"])),
            ("2", Some(60.0), Some(&["a", "b"])),
            ("3", Some(80.0), Some(&["b"])),
            ("4", Some(0.0), None),
            ("5", None, None),
        ]);

        let counts = ["submissions", "users", "scored", "with_tests"].map(|name| &found[name]);
        assert_eq!(counts, [7, 5, 4, 3]);
        assert_eq!([&found["mean"], &found["median"]], [60.0, 70.0]);
        assert_eq!(
            found["most_failed"],
            json!([{"path": "b", "failed": 2}, {"path": "a", "failed": 1}])
        );
    }

    #[test]
    fn a_score_falls_in_the_bin_of_its_shown_value() {
        for (score, bin) in [(0.0, 0), (9.99, 0), (69.999_999, 7), (100.0, 9), (1e300, 9)] {
            let found = statistics(&[("1", Some(score), None)]);
            assert_eq!(found["histogram"][bin]["count"], 1, "{score}");
        }
        assert_eq!(statistics(&[])["median"], Value::Null);
    }
}
