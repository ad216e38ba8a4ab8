//! Defines the list of submissions that `GET /submissions` returns.

use std::collections::HashSet;

use gradefleet_engine::results::{Fault, Status};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::reply::SubmissionInfo;
use crate::request::Lane;

/// One page of a list of submissions.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SubmissionList {
    /// The newest submission comes first.
    pub submissions: Vec<SubmissionRow>,
    /// Pass this as `before` to get the next page. Even a short page may have a next one.
    pub next_before: Option<u64>,
    /// Following `GET /events` from this id gives every later change to the list.
    pub last_event_id: String,
}

/// A submission and the state of its current run, without its files or its full result.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SubmissionRow {
    pub id: u64,
    pub request_id: String,
    #[serde(flatten)]
    pub info: SubmissionInfo,
    pub lane: Lane,
    pub attempt: u32,
    pub status: Status,
    pub fault: Option<Fault>,
    /// An older fleet leaves this out.
    #[serde(default)]
    pub cancelled: bool,
    pub final_score: Option<f64>,
    pub graded_at: Option<String>,
}

/// Drops each cancelled submission whose user has another, so that it displaces no grade.
pub fn drop_cancelled(rows: &mut Vec<SubmissionRow>) {
    let user = |row: &SubmissionRow| row.info.external_user_id.clone();
    let with_others = HashSet::<_>::from_iter(rows.iter().filter(|row| !row.cancelled).map(user));
    rows.retain(|row| !row.cancelled || !with_others.contains(&row.info.external_user_id));
}
