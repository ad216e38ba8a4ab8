//! Derives the parts in which every store keeps a submission and its result.

use gradefleet_engine::results::Outcome;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::store::StoreError;

/// A submission's body, reduced to its metadata. This is the whole stored body of a submission
/// that no worker will grade.
#[derive(Serialize, Deserialize)]
pub struct MetadataOnly {
    pub metadata: Option<Box<RawValue>>,
}

impl MetadataOnly {
    pub fn of(body: &str) -> Result<Self, StoreError> {
        serde_json::from_str(body).map_err(|_| StoreError::Damaged("body"))
    }
}

/// Returns a submission's body without its files, and the files. They are parted because files are
/// stored once for all identical submissions, and have a retention of their own.
pub fn split_files(submission: &RawValue) -> Result<(String, &str), StoreError> {
    let mut members: IndexMap<String, &RawValue> =
        serde_json::from_str(submission.get()).map_err(|_| StoreError::Damaged("submission"))?;
    let files = members.shift_remove("files").ok_or(StoreError::Damaged("files"))?.get();
    Ok((to_json(&members), files))
}

/// Lists the paths of the tests that did not pass, so that statistics need not read the outcome.
/// Returns `None` if no tests were run.
pub fn missed_tests(outcome: &Outcome) -> Option<Vec<&String>> {
    let scores = outcome.score_vector.as_ref()?;
    Some(scores.iter().filter(|&(_, &score)| score < 100.0).map(|(path, _)| path).collect())
}

pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("stored values hold only JSON")
}
