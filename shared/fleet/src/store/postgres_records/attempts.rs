//! Reads submissions as the attempts that grades are computed from, and counts them against a limit.

use chrono::{DateTime, Utc};
use gradefleet_engine::grades::{Attempt, AttemptState, LmsRecord};
use gradefleet_engine::input::time::Time;
use sqlx::postgres::PgRow;
use sqlx::{Postgres, QueryBuilder, Row};

use super::Database;
use super::import::Wanted;
use super::rows::{RunDetails, lms_in};
use crate::reply::SubmissionInfo;
use crate::store::StoreError;
use crate::store::postgres_client::Session;
use crate::store::postgres_client::columns::{Columns, lookup_key};
use crate::store::records::NewRun;

const ATTEMPTS_PER_QUERY: usize = 500;
/// A larger body is read on its own, since its metadata may be most of a request.
const SMALL_BODY_BYTES: i32 = 8 << 10;

/// How many attempts some users may have between them.
#[derive(Clone, Copy)]
pub struct AttemptLimit<'a> {
    pub users: &'a [&'a str],
    pub most: u64,
}

impl AttemptLimit<'_> {
    /// The answer holds until the session's transaction ends, because others who ask wait for that.
    pub(super) async fn has_room_for(
        self,
        new: &NewRun<'_>,
        session: &mut Session,
    ) -> Result<bool, StoreError> {
        let assignment = lookup_key(&new.info.external_assignment_id);
        let users = Vec::from_iter(self.users.iter().map(|user| lookup_key(user)));
        let lock = sqlx::query(
            "SELECT pg_advisory_xact_lock('submissions'::regclass::oid::integer, hashtext($1 || $2))",
        );
        session.execute(lock.bind(&assignment).bind(users.iter().min())).await?;
        // The request itself is left out, so that a repeat of it is not taken for one too many.
        let count = sqlx::query(
            "SELECT count(*) FROM submissions s JOIN runs r ON r.request_id = s.current_run
             WHERE external_user_id = ANY($2) AND external_assignment_id = $1 AND r.request_id <> $3
             AND (r.graded_at IS NULL OR r.score IS NOT NULL)",
        );
        let count = count.bind(&assignment).bind(&users).bind(new.request_id.as_str());
        Ok(session.row(count.persistent(false)).await?.number("count") < self.most)
    }
}

impl Database {
    /// Lists the attempts at an assignment, oldest first: everyone's, or only those of some users.
    pub async fn attempts(
        &self,
        assignment: &str,
        users: Option<&[&str]>,
    ) -> Result<Vec<Attempt>, StoreError> {
        self.import_first(Wanted::OfAssignment(assignment)).await?;
        self.catch_up().await;
        let mut attempts = Vec::<Attempt>::new();
        loop {
            let after = attempts.last().map_or(0, |last| last.submission_id.cast_signed());
            let mut select = select_page(assignment, users, after);
            let rows = self.session().await?.rows(select.build().persistent(false)).await?;
            for row in &rows {
                attempts.push(self.read_attempt(row).await?);
            }
            if rows.len() < ATTEMPTS_PER_QUERY {
                return Ok(attempts);
            }
        }
    }

    async fn read_lms(&self, row: &PgRow) -> Result<LmsRecord, StoreError> {
        if let Some(stored) = row.json("lms")? {
            return Ok(stored);
        }
        if let Some(body) = row.unpacked("body")? {
            return lms_in(&body);
        }
        let select = sqlx::query("SELECT body FROM submissions WHERE id = $1");
        let whole =
            self.session().await?.optional_row(select.bind(row.get::<i64, _>("id"))).await?;
        let body = whole.map(|row| row.unpacked("body")).transpose()?.flatten();
        body.map_or(Ok(LmsRecord::default()), |body| lms_in(&body))
    }

    async fn read_attempt(&self, row: &PgRow) -> Result<Attempt, StoreError> {
        let SubmissionInfo { external_user_id, username, .. } = row.json("info")?;
        let (RunDetails { refusal, .. }, raw_score) = (row.json("details")?, row.get("score"));
        Ok(Attempt {
            submission_id: row.number("id"),
            user: external_user_id,
            username,
            accepted_at: Time::from_unix_micros(
                row.get::<DateTime<Utc>, _>("submitted_at").timestamp_micros(),
            ),
            lms: self.read_lms(row).await?,
            state: AttemptState::of(
                row.variant("status")?,
                raw_score,
                row.variant("fault")?,
                refusal.is_some(),
            ),
            raw_score,
            refusal,
            manual_scores: row.json::<Option<_>>("manual_scores")?.unwrap_or_default(),
        })
    }
}

/// Orders by the filter's own index, for the reason that `lists` gives.
fn select_page(assignment: &str, users: Option<&[&str]>, after: i64) -> QueryBuilder<Postgres> {
    let mut select = QueryBuilder::new(
        "SELECT s.id, s.info, s.submitted_at, s.lms, r.status, r.fault, r.score, r.details,
                (SELECT '[' || string_agg(entry, ',') || ']' FROM manual_scores WHERE submission_id = s.id)
                    AS manual_scores,
                CASE WHEN lms IS NULL AND length(body) <= ",
    );
    select
        .push_bind(SMALL_BODY_BYTES)
        .push(" THEN body END AS body FROM (SELECT * FROM submissions WHERE id > ");
    select.push_bind(after).push(" AND external_assignment_id = ANY(ARRAY[");
    select.push_bind(lookup_key(assignment)).push("])");
    if let Some(users) = users {
        let keys = Vec::from_iter(users.iter().map(|user| lookup_key(user)));
        select.push(" AND external_user_id = ANY(").push_bind(keys).push(")");
    }
    select.push(" ORDER BY external_assignment_id, id LIMIT ").push_bind(ATTEMPTS_PER_QUERY as i64);
    select.push(") s JOIN runs r ON r.request_id = s.current_run ORDER BY s.id");
    select
}
