//! Defines the rows in which PostgreSQL holds a run and its submission, and reads and writes them.

use std::borrow::Cow;

use chrono::{DateTime, Utc};
use gradefleet_engine::grades::LmsRecord;
use gradefleet_engine::results::{Fault, Outcome, Status};
use serde::{Deserialize, Serialize};
use sqlx::Row;
use sqlx::postgres::PgRow;

use super::tombstones::message_hash;
use crate::broker::Route;
use crate::clock;
use crate::external_parts::ExternalParts;
use crate::reply::SubmissionState;
use crate::store::StoreError;
use crate::store::coordinator::Place;
use crate::store::postgres_client::columns::{Columns, bigint, lookup_key, pack, pack_json};
use crate::store::postgres_client::{Query, Session};
use crate::store::records::{MetadataOnly, Run, Sender, missed_tests, to_json};
use crate::trail::EntryId;

/// Makes a query whose rows [`read_run`] takes. The rest of the statement calls the run `r` and
/// its submission `s`. `with` names further columns.
macro_rules! select_runs {
    ($(with $columns:literal,)? $rest:literal) => {
        sqlx::query(concat!(
            "SELECT r.*, s.info, s.body, s.files_hash, results.outcome", $(", ", $columns,)?
            " FROM runs r
             JOIN submissions s ON s.id = r.submission_id
             LEFT JOIN results ON results.run_id = r.id ",
            $rest
        ))
    };
}
pub(super) use select_runs;

/// The parts of a run that no query looks at. They are callers' text, so JSON holds them.
#[derive(Serialize, Deserialize)]
pub struct RunDetails {
    route: Route,
    pub refusal: Option<String>,
    resent_from: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct StoredOutcome<'a> {
    outcome: Cow<'a, Outcome>,
    external: Cow<'a, Option<ExternalParts>>,
}

/// Reads a run as the record has it, which is `pending` until its result is recorded.
pub fn read_run(row: &PgRow) -> Result<Run, StoreError> {
    let RunDetails { route, refusal, resent_from } = row.json("details")?;
    let body = row.unpacked("body")?.unwrap_or_default();
    let (outcome, external) = match row.unpacked_json("outcome")? {
        Some(StoredOutcome { outcome, external }) => (outcome.into_owned(), external.into_owned()),
        None => (Outcome::empty(Status::Pending), None),
    };
    let given_up: Option<String> = row.json("given_up")?;
    Ok(Run {
        submission: SubmissionState {
            id: row.number("submission_id"),
            request_id: row.request_id("request_id")?,
            info: row.json("info")?,
            metadata: MetadataOnly::of(&body)?.metadata,
            refusal,
            resent_from,
            regrade: row.optional_number("regrade_id"),
            queue_position: None,
            graded_at: row.optional_time("graded_at"),
            outcome,
            external,
        },
        record_id: Some(row.number("id")),
        route,
        digest: row.get("digest"),
        assignment_hash: row.get("assignment_hash"),
        config_version: row.optional_number("config_version"),
        webhooks: row.get("webhooks"),
        attempt: row.get::<i32, _>("attempt").cast_unsigned(),
        failures: row.get::<i32, _>("failures").cast_unsigned(),
        dead_letter_due: given_up.clone().filter(|_| row.get("is_dead_letter_due")),
        given_up,
        applied_over: row.variant("applied_over")?,
        files_hash: row.get("files_hash"),
        body,
    })
}

/// Returns a run's key in the record. Every run that was read from it, or staged, has one.
pub fn record_id(run: &Run) -> Result<i64, StoreError> {
    run.record_id.map(bigint).ok_or(StoreError::Damaged("run"))
}

/// Stores a run's submission with that run as its current one, and returns the submission's id.
/// An id of zero asks for a new one. Any other is kept, and replaces the submission that has it.
pub async fn save_submission(session: &mut Session, run: &Run) -> Result<u64, StoreError> {
    let save = sqlx::query(
        "INSERT INTO submissions
         VALUES (coalesce(nullif($1, 0), nextval('submissions_id_seq')),
                 $2, $3, $4, $5, 'pending', $6, $7, $8, $9)
         ON CONFLICT (id) DO UPDATE SET
             (external_assignment_id, external_user_id, current_run, status, info, body, files_hash,
              lms) = ($2, $3, $5, 'pending', $6, $7, $8, $9)
             WHERE $1 <> 0
         RETURNING id",
    );
    Ok(session
        .row(bind_submission(save, run)?.bind(to_json(&lms_in(&run.body)?)))
        .await?
        .number("id"))
}

/// Stores a run as unfinished, in its sender's next round, and returns its key. Returns `None` if its request
/// id is in use.
pub async fn insert_run(
    session: &mut Session,
    run: &Run,
    accepted_at: DateTime<Utc>,
) -> Result<Option<u64>, StoreError> {
    let insert = sqlx::query(
        "WITH run AS (
             INSERT INTO runs (request_id, submission_id, regrade_id, digest, lane, details,
                               assignment_hash, config_version, webhooks, accepted_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
             ON CONFLICT (request_id) DO NOTHING RETURNING id, lane
         )
         INSERT INTO unfinished_runs
         SELECT id, lane, nextval(lane || '_tickets'), course, $12,
                next_round(lane, course, $12, false)
         FROM run, coalesce((SELECT course FROM assignments WHERE external_id = $11), '') course
         RETURNING run_id",
    );
    let insert = bind_run(insert, run, accepted_at)
        .bind(lookup_key(&run.submission.info.external_assignment_id))
        .bind(Sender::of(&run.submission).name());
    let row = session.optional_row(insert).await?;
    Ok(row.map(|row| row.number("run_id")))
}

/// Stores a new submission with its files and its run in one statement, and gives `run` its ids.
/// Returns its place, and a number that the runs ahead of it in its lane do not exceed.
///
/// Returns `None`, and stores nothing, if the request id is in use, if the same request has been
/// erased, or if the record lacks the assignment's text. The constraints catch whatever happens at
/// the same moment.
pub async fn insert_unseen(
    session: &mut Session,
    run: &mut Run,
    files: Option<&str>,
    accepted_at: DateTime<Utc>,
) -> Result<Option<(Place, u64)>, StoreError> {
    let insert = sqlx::query(
        "WITH place AS MATERIALIZED (
             SELECT course, next_round($13, course, $21, $22) AS round
             FROM coalesce((SELECT course FROM assignments WHERE external_id = $2), '') course
         ), submission AS (
             INSERT INTO submissions
             SELECT nextval('submissions_id_seq'), $2, $3, $4, $5, 'pending', $6, $7, $8, $23
             FROM place
             WHERE NOT EXISTS (SELECT FROM runs WHERE request_id = $9)
               AND NOT EXISTS (SELECT FROM tombstones WHERE message_hash = $20)
               AND ($15 IS NULL OR EXISTS (SELECT FROM blobs WHERE hash = $15))
             RETURNING id
         ), files AS (
             INSERT INTO blobs SELECT $8, $19 FROM submission WHERE $8 IS NOT NULL
             ON CONFLICT DO NOTHING
         ), run AS (
             INSERT INTO runs (request_id, submission_id, regrade_id, digest, lane, details,
                               assignment_hash, config_version, webhooks, accepted_at)
             SELECT $9, id, $11, $12, $13, $14, $15, $16, $17, $18 FROM submission
             RETURNING id, lane
         ), queued AS (
             INSERT INTO unfinished_runs
             SELECT id, lane, nextval(lane || '_tickets'), course, $21, round FROM run, place
             RETURNING *
         )
         SELECT id, run_id, course, round, greatest(
             ticket - (SELECT min(ticket) FROM unfinished_runs WHERE lane = $13), 0
         ) AS most_ahead FROM submission, queued",
    );
    let insert = bind_run(bind_submission(insert, run)?, run, accepted_at)
        .bind(files.map(pack))
        .bind(message_hash(run.submission.request_id.as_str(), &run.digest))
        .bind(Sender::of(&run.submission).name())
        .bind(run.route.takes_turns())
        .bind(to_json(&lms_in(&run.body)?));
    let Some(row) = session.row_unless_violation(insert).await? else { return Ok(None) };
    (run.submission.id, run.record_id) = (row.number("id"), Some(row.number("run_id")));
    Ok(Some((read_place(&row), row.number("most_ahead"))))
}

/// Reads a row of `unfinished_runs`.
pub fn read_place(row: &PgRow) -> Place {
    Place { course: row.get("course"), round: row.number("round") }
}

/// Reads what a submission's body says of the LMS that it came from.
pub fn lms_in(body: &str) -> Result<LmsRecord, StoreError> {
    Ok(LmsRecord::within(MetadataOnly::of(body)?.metadata.as_deref()))
}

/// Binds the first eight columns of `submissions` other than `status`, in their order.
fn bind_submission<'a>(query: Query<'a>, run: &'a Run) -> Result<Query<'a>, StoreError> {
    let SubmissionState { id, request_id, info, .. } = &run.submission;
    Ok(query
        .bind(bigint(*id))
        .bind(lookup_key(&info.external_assignment_id))
        .bind(lookup_key(&info.external_user_id))
        .bind(parse_time(&info.submitted_at)?)
        .bind(request_id.as_str())
        .bind(to_json(info))
        .bind(pack(&run.body))
        .bind(&run.files_hash))
}

/// Binds the ten columns that a new row of `runs` is given, in their order.
fn bind_run<'a>(query: Query<'a>, run: &'a Run, accepted_at: DateTime<Utc>) -> Query<'a> {
    let SubmissionState { id, request_id, refusal, resent_from, regrade, .. } = &run.submission;
    let details = RunDetails {
        route: run.route.clone(),
        refusal: refusal.clone(),
        resent_from: resent_from.clone(),
    };
    query
        .bind(request_id.as_str())
        .bind(bigint(*id))
        .bind(regrade.map(bigint))
        .bind(&run.digest)
        .bind(run.route.lane.name())
        .bind(to_json(&details))
        .bind(&run.assignment_hash)
        .bind(run.config_version.map(bigint))
        .bind(&run.webhooks)
        .bind(accepted_at)
}

/// Gives a run its result and owes its webhooks their calls, in one statement. Returns false, and
/// changes nothing, if the run has a result already or is not in the record.
pub async fn finish_run(
    session: &mut Session,
    run: &Run,
    packed_trail: Option<Vec<u8>>,
    result_id: Option<EntryId>,
) -> Result<bool, StoreError> {
    let SubmissionState { request_id, graded_at, outcome, external, .. } = &run.submission;
    let stored =
        StoredOutcome { outcome: Cow::Borrowed(outcome), external: Cow::Borrowed(external) };
    let finish = sqlx::query(
        "WITH run AS (
             UPDATE runs SET (attempt, failures, status, fault, score, graded_at, given_up,
                              is_dead_letter_due, result_position)
                           = ($3, $4, $5, $6, $7, $8, $9, $10, $11)
             WHERE id = $1 AND request_id = $2 AND graded_at IS NULL RETURNING *
         ), submission AS (
             UPDATE submissions s SET status = run.status FROM run
             WHERE s.id = run.submission_id AND s.current_run = run.request_id
         ), lane AS (
             DELETE FROM unfinished_runs USING run WHERE run_id = run.id
         ), calls AS (
             INSERT INTO webhook_calls (run_id, webhook)
             SELECT DISTINCT id, unnest(webhooks) FROM run WHERE regrade_id IS NULL
         )
         INSERT INTO results SELECT id, $12, $13, $14 FROM run",
    )
    .bind(record_id(run)?)
    .bind(request_id.as_str())
    .bind(run.attempt.cast_signed())
    .bind(run.failures.cast_signed())
    .bind(outcome.status.name())
    .bind(outcome.fault.map(Fault::name))
    .bind(outcome.final_score)
    .bind(parse_time(graded_at.as_deref().unwrap_or_default())?)
    .bind(run.given_up.as_ref().map(to_json))
    .bind(run.dead_letter_due.is_some())
    .bind(result_id.map(EntryId::position))
    .bind(missed_tests(outcome).as_ref().map(to_json))
    .bind(pack_json(&stored))
    .bind(packed_trail);
    Ok(session.execute(finish).await? > 0)
}

pub fn parse_time(text: &str) -> Result<DateTime<Utc>, StoreError> {
    clock::parse_time(text).ok_or(StoreError::Damaged("time"))
}
