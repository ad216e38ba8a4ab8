//! Many submissions at a glance. Nothing here reads a whole result.

use std::collections::HashMap;

use gradefleet_engine::results::{Fault, Status};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Fields, Store, StoreError, script};
use crate::reply::SubmissionInfo;
use crate::request::Lane;

/// How many submissions one script looks at, which bounds how long it holds Redis.
const REACH: usize = 500;

#[derive(Debug, Default)]
pub struct SubmissionFilter {
    pub assignment: Option<String>,
    pub user: Option<String>,
    pub status: Option<Status>,
    pub before: Option<u64>,
    pub limit: u64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SubmissionList {
    /// Newest first.
    pub submissions: Vec<SubmissionRow>,
    /// The `before` of the next page. A short page may have one too.
    pub next_before: Option<u64>,
    /// `GET /events` after this id has every change to the list.
    pub last_event_id: String,
}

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
    pub final_score: Option<f64>,
    pub graded_at: Option<String>,
}

pub struct UserScore {
    pub user: String,
    /// `None` while it is unfinished, or if the fault was not the student's.
    pub score: Option<f64>,
    /// The paths of the tests that did not pass, if tests were run.
    pub missed: Option<Vec<String>>,
}

/// Rows, where to go on, and the newest event.
type Found = (Vec<HashMap<String, String>>, Option<u64>, String);

impl Store {
    pub async fn list_submissions(
        &self,
        selection: &SubmissionFilter,
    ) -> Result<SubmissionList, StoreError> {
        let (rows, next_before, last_event_id) = self.find(selection, false).await?;
        let submissions =
            rows.into_iter().map(Fields).map(SubmissionRow::read).collect::<Result<_, _>>()?;
        Ok(SubmissionList { submissions, next_before, last_event_id })
    }

    /// Newest first.
    pub async fn all_submissions(
        &self,
        assignment: &str,
    ) -> Result<Vec<SubmissionRow>, StoreError> {
        let mut rows = Vec::new();
        self.each_row(assignment, false, |row| SubmissionRow::read(row).map(|row| rows.push(row)))
            .await?;
        Ok(rows)
    }

    /// Hands over each of an assignment's submissions, newest first.
    pub async fn each_score(
        &self,
        assignment: &str,
        mut take: impl FnMut(UserScore),
    ) -> Result<(), StoreError> {
        let read = |mut row: Fields| {
            let (score, missed) = (row.json("score")?, row.json("missed")?);
            row.required("user").map(|user| take(UserScore { user, score, missed }))
        };
        self.each_row(assignment, true, read).await
    }

    async fn each_row(
        &self,
        assignment: &str,
        with_missed: bool,
        mut take: impl FnMut(Fields) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        let (assignment, limit) = (Some(assignment.to_owned()), REACH as u64);
        let mut selection = SubmissionFilter { assignment, limit, ..SubmissionFilter::default() };
        loop {
            let (rows, next_before, _) = self.find(&selection, with_missed).await?;
            rows.into_iter().map(Fields).try_for_each(&mut take)?;
            selection.before = next_before;
            if next_before.is_none() {
                return Ok(());
            }
        }
    }

    async fn find(
        &self,
        selection: &SubmissionFilter,
        with_missed: bool,
    ) -> Result<Found, StoreError> {
        self.call(script!("list_submissions", "no-writes"))
            .with_any("assignment", selection.assignment.as_ref())
            .with_any("user", selection.user.as_ref())
            .with_any("status", selection.status.map(Status::name))
            .with_any("before", selection.before)
            .with_any("with_missed", with_missed.then_some(1))
            .with("limit", selection.limit)
            .with("reach", REACH)
            .run()
            .await
    }
}

impl SubmissionRow {
    fn read(mut row: Fields) -> Result<Self, StoreError> {
        Ok(Self {
            id: row.required("id")?,
            request_id: row.required("run")?,
            info: row.json("facts")?.ok_or(StoreError::Damaged("facts"))?,
            lane: row.word("lane")?.ok_or(StoreError::Damaged("lane"))?,
            attempt: row.required("attempt")?,
            status: row.word("status")?.ok_or(StoreError::Damaged("status"))?,
            fault: row.word("fault")?,
            final_score: row.json("score")?,
            graded_at: row.optional("graded_at"),
        })
    }
}
