//! Keeps regrades in PostgreSQL.
//!
//! A regrade's runs are stored in batches, so that no transaction is long, and then the regrade is
//! sealed. Its progress is counted from its runs.

use async_trait::async_trait;
use chrono::Utc;
use sqlx::Row;
use sqlx::postgres::PgRow;

use super::import::Wanted;
use super::rows::{insert_run, record_id};
use super::{Database, unless_redis_fails};
use crate::broker::Route;
use crate::listing::SubmissionRow;
use crate::regrade::{Regrade, RegradeStatus, SkippedSubmission, WITHOUT_FILES};
use crate::reply::SubmissionState;
use crate::request::{Lane, RequestId};
use crate::store::StoreError;
use crate::store::postgres_client::Session;
use crate::store::postgres_client::columns::{Columns, bigint, lookup_key};
use crate::store::records::{NewRegrade, Page, RegradeRecords, Run, to_json};

const RUNS_PER_BATCH: usize = 200;

/// Makes a query for the regrades that the rest of a statement selects.
macro_rules! select_regrades {
    ($rest:literal) => {
        sqlx::query(concat!(
            "SELECT g.*, counts.*, (
                 SELECT '[' || string_agg(description, ',' ORDER BY position) || ']'
                 FROM skipped_submissions WHERE regrade_id = g.id
             ) AS skipped
             FROM regrades g, LATERAL (
                 SELECT count(*) AS total, count(graded_at) AS finished
                 FROM runs WHERE regrade_id = g.id
             ) counts ",
            $rest
        ))
    };
}

#[async_trait]
impl RegradeRecords for Database {
    async fn start_regrade(&self, mut new: NewRegrade<'_>) -> Result<u64, StoreError> {
        let mut session = self.session().await?;
        let create = sqlx::query(
            "INSERT INTO regrades (external_assignment_id, config_version, attempts, is_sealed,
                                   created_at)
             VALUES ($1, $2, $3, false, now()) RETURNING id",
        );
        let create = create.bind(lookup_key(new.external_assignment_id));
        let create = create.bind(bigint(new.config.version)).bind(to_json(&new.attempts));
        let id = session.row(create).await?.number("id");
        let mut skipped = std::mem::take(&mut new.skipped);
        for batch in new.submissions.chunks(RUNS_PER_BATCH) {
            session.begin().await?;
            for row in batch {
                if !add_run(&mut session, id, &new, row).await? {
                    skipped.push(SkippedSubmission::new(row, WITHOUT_FILES));
                }
            }
            session.commit().await?;
        }
        seal(&mut session, id, &skipped).await?;
        drop(session);
        unless_redis_fails(self.stage_heads().await);
        Ok(id)
    }

    async fn regrade(&self, id: u64) -> Result<Option<Regrade>, StoreError> {
        self.import_first(Wanted::OfRegrade(id)).await?;
        self.catch_up().await;
        let select = select_regrades!("WHERE g.id = $1").bind(bigint(id));
        self.session().await?.optional_row(select).await?.as_ref().map(regrade).transpose()
    }

    async fn regrades(&self, assignment: &str, page: Page) -> Result<Vec<Regrade>, StoreError> {
        self.import_first(Wanted::OfAssignment(assignment)).await?;
        self.catch_up().await;
        let select = select_regrades!(
            "WHERE g.external_assignment_id = $1 ORDER BY g.id DESC OFFSET $2 LIMIT $3"
        );
        let select = select.bind(lookup_key(assignment)).bind(bigint(page.offset));
        let rows = self.session().await?.rows(select.bind(bigint(page.limit))).await?;
        rows.iter().map(regrade).collect()
    }

    async fn regrade_runs(&self, id: u64, page: Page) -> Result<Vec<RequestId>, StoreError> {
        self.import_first(Wanted::OfRegrade(id)).await?;
        let select = sqlx::query(
            "SELECT request_id FROM runs WHERE regrade_id = $1
             ORDER BY regrade_position, id OFFSET $2 LIMIT $3",
        );
        let select = select.bind(bigint(id)).bind(bigint(page.offset)).bind(bigint(page.limit));
        let rows = self.session().await?.rows(select).await?;
        rows.iter().map(|row| row.request_id("request_id")).collect()
    }

    async fn apply_run(&self, run: &Run, current: &Run) -> Result<bool, StoreError> {
        // Resending the replaced run's dead letter must not bring back the old version of the
        // assignment, so that run counts as resent.
        let apply = sqlx::query(
            "WITH submission AS (
                 UPDATE submissions s SET (current_run, status) = (r.request_id, r.status)
                 FROM runs r WHERE r.id = $1 AND r.applied_over IS NULL
                 AND s.id = r.submission_id AND s.current_run = $2
                 RETURNING r.id, r.request_id, r.webhooks
             ), applied AS (
                 UPDATE runs r SET applied_over = $2 FROM submission WHERE r.id = submission.id
             ), replaced AS (
                 UPDATE runs r SET resent_as = submission.request_id FROM submission
                 WHERE r.request_id = $2 AND r.given_up IS NOT NULL AND r.resent_as IS NULL
             ), calls AS (
                 INSERT INTO webhook_calls (run_id, webhook)
                 SELECT DISTINCT id, unnest(webhooks) FROM submission
             )
             INSERT INTO unpublished_results SELECT id FROM submission",
        );
        let (id, replaces) = (record_id(run)?, current.submission.request_id.as_str());
        let mut session = self.session().await?;
        if session.execute(apply.bind(id).bind(replaces)).await? == 0 {
            let applied =
                sqlx::query("SELECT FROM runs WHERE id = $1 AND applied_over IS NOT NULL");
            return Ok(session.optional_row(applied.bind(id)).await?.is_some());
        }
        drop(session);
        unless_redis_fails(self.publish_owed_results().await);
        Ok(true)
    }

    async fn mark_applied(&self, regrade: u64) -> Result<(), StoreError> {
        let mark = sqlx::query(
            "UPDATE regrades SET applied_at = coalesce(applied_at, now()) WHERE id = $1",
        );
        self.session().await?.execute(mark.bind(bigint(regrade))).await.map(drop)
    }
}

/// Gives a submission a run in a regrade. Returns false if it has no files to grade.
async fn add_run(
    session: &mut Session,
    regrade: u64,
    new: &NewRegrade<'_>,
    row: &SubmissionRow,
) -> Result<bool, StoreError> {
    // The lock keeps the files from expiring before the run is there to hold them.
    let select = sqlx::query(
        "SELECT r.digest FROM submissions s JOIN runs r ON r.request_id = s.current_run
         WHERE s.id = $1 AND s.files_hash IS NOT NULL FOR SHARE OF s",
    );
    let Some(current) = session.optional_row(select.bind(bigint(row.id))).await? else {
        return Ok(false);
    };
    let submission = SubmissionState {
        regrade: Some(regrade),
        ..SubmissionState::pending(row.id, RequestId::random(), row.info.clone())
    };
    let route = Route { lane: Lane::Bulk, ..Route::default() };
    let run = Run {
        assignment_hash: Some(new.config.assignment_hash.clone()),
        config_version: Some(new.config.version),
        webhooks: new.webhooks.clone(),
        ..Run::new(submission, route, current.get("digest"), String::new())
    };
    insert_run(session, &run, Utc::now()).await.map(|_| true)
}

/// Stores the submissions that a regrade leaves out, and lets it finish.
pub(super) async fn seal(
    session: &mut Session,
    regrade: u64,
    skipped: &[SkippedSubmission],
) -> Result<(), StoreError> {
    let seal = sqlx::query(
        "WITH sealed AS (UPDATE regrades SET is_sealed = true WHERE id = $1)
         INSERT INTO skipped_submissions
         SELECT $1, position, id, description
         FROM unnest($2::bigint[], $3::text[]) WITH ORDINALITY given (id, description, position)
         JOIN submissions USING (id) FOR KEY SHARE OF submissions ON CONFLICT DO NOTHING",
    );
    let ids = Vec::from_iter(skipped.iter().map(|skipped| bigint(skipped.submission_id)));
    let descriptions = Vec::from_iter(skipped.iter().map(to_json));
    session.execute(seal.bind(bigint(regrade)).bind(ids).bind(descriptions)).await.map(drop)
}

fn regrade(row: &PgRow) -> Result<Regrade, StoreError> {
    let (total, finished) = (row.number("total"), row.number("finished"));
    let applied_at = row.optional_time("applied_at");
    Ok(Regrade {
        id: row.number("id"),
        external_assignment_id: row.external_id("external_assignment_id"),
        config_version: row.number("config_version"),
        attempts: row.json("attempts")?,
        status: RegradeStatus::of(row.get("is_sealed"), total - finished, applied_at.is_some()),
        total,
        finished,
        skipped: row.json::<Option<_>>("skipped")?.unwrap_or_default(),
        created_at: row.time("created_at"),
        applied_at,
    })
}
