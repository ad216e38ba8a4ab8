//! Removes from the record what the `retention` settings no longer keep.
//!
//! No time of expiry is stored. Each pass counts from the results' times with the present settings,
//! so a changed setting applies to everything. Unfinished work has no such time, and is never due.

use async_trait::async_trait;
use chrono::{DateTime, TimeDelta, Utc};
use sqlx::Row;
use sqlx::postgres::PgRow;

use super::Database;
use super::removal::{BATCH_SIZE, release_blobs, remove_submissions};
use crate::settings::Retention;
use crate::store::StoreError;
use crate::store::records::RetentionRecords;

/// This is true of a run `r` unless a regrade's result that is not due at `$1` was applied over it.
macro_rules! is_not_held {
    () => {
        "NOT EXISTS (SELECT FROM runs later WHERE later.submission_id = r.submission_id
                     AND later.applied_over = r.request_id AND later.graded_at >= $1)"
    };
}

#[async_trait]
impl RetentionRecords for Database {
    async fn apply_retention(&self, retention: &Retention) -> Result<(), StoreError> {
        // Submissions that are still in Redis rely on files and regrades that have moved already.
        if self.is_importing().await? {
            return Ok(());
        }
        let [results, files, trails] =
            [retention.results_days, retention.files_days, retention.trails_days].map(cutoff);
        if let Some(cutoff) = results {
            self.expire_results(cutoff).await?;
        }
        if let Some(cutoff) = files {
            while self.expire_some_files(cutoff).await? {}
        }
        if let Some(cutoff) = trails {
            while self.expire_some_trails(cutoff).await? {}
        }
        self.coordinator.expire_history(results, trails.max(results)).await
    }
}

impl Database {
    async fn expire_results(&self, cutoff: DateTime<Utc>) -> Result<(), StoreError> {
        // A run that is due may have to stay, so each batch starts after the one before.
        let mut after = (DateTime::UNIX_EPOCH, 0_i64);
        loop {
            let due = sqlx::query(concat!(
                "SELECT id, submission_id, graded_at FROM runs r
                 WHERE graded_at < $1 AND (graded_at, id) > ($2, $3) AND ",
                is_not_held!(),
                " ORDER BY graded_at, id LIMIT $4"
            ));
            let due = due.bind(cutoff).bind(after.0).bind(after.1).bind(BATCH_SIZE as i64);
            let due = self.session().await?.rows(due).await?;
            let Some(last) = due.last() else { break };
            after = (last.get("graded_at"), last.get("id"));
            self.expire_runs(&due, cutoff).await?;
        }
        let regrades = sqlx::query(
            "DELETE FROM regrades g
             WHERE created_at < $1 AND NOT EXISTS (SELECT FROM runs WHERE regrade_id = g.id)",
        );
        self.session().await?.execute(regrades.bind(cutoff)).await.map(drop)
    }

    /// A submission goes with its current run, but not while another of its runs is unfinished.
    async fn expire_runs(&self, due: &[PgRow], cutoff: DateTime<Utc>) -> Result<(), StoreError> {
        let submissions = ids(due, "submission_id");
        let mut session = self.begin_removal(&submissions).await?;
        let whole = sqlx::query(
            "SELECT s.id FROM submissions s JOIN runs r ON r.request_id = s.current_run
             WHERE s.id = ANY($2) AND r.graded_at < $1
             AND NOT EXISTS (SELECT FROM runs WHERE submission_id = s.id AND graded_at IS NULL)",
        );
        let whole = session.rows(whole.bind(cutoff).bind(&submissions)).await?;
        remove_submissions(&mut session, &ids(&whole, "id")).await?;
        let earlier = sqlx::query(concat!(
            "DELETE FROM runs r USING submissions s
             WHERE r.id = ANY($2) AND s.id = r.submission_id AND r.request_id <> s.current_run AND ",
            is_not_held!(),
            " RETURNING assignment_hash AS hash"
        ));
        let earlier = session.rows(earlier.bind(cutoff).bind(ids(due, "id"))).await?;
        release_blobs(&mut session, &earlier).await?;
        session.commit().await
    }

    /// Lets a batch of runs release their files, which go once no run of their submission holds
    /// them. Returns false if none was due.
    async fn expire_some_files(&self, cutoff: DateTime<Utc>) -> Result<bool, StoreError> {
        let due = sqlx::query(
            "SELECT id, submission_id FROM runs WHERE holds_files AND graded_at < $1
             ORDER BY graded_at LIMIT $2",
        );
        let due = self.session().await?.rows(due.bind(cutoff).bind(BATCH_SIZE as i64)).await?;
        if due.is_empty() {
            return Ok(false);
        }
        let submissions = ids(&due, "submission_id");
        let mut session = self.begin_removal(&submissions).await?;
        let release = sqlx::query("UPDATE runs SET holds_files = false WHERE id = ANY($1)");
        session.execute(release.bind(ids(&due, "id"))).await?;
        let clear = sqlx::query(
            "UPDATE submissions s SET files_hash = NULL FROM submissions before
             WHERE s.id = ANY($1) AND before.id = s.id AND s.files_hash IS NOT NULL
             AND NOT EXISTS (SELECT FROM runs WHERE submission_id = s.id AND holds_files)
             RETURNING before.files_hash AS hash",
        );
        let cleared = session.rows(clear.bind(&submissions)).await?;
        release_blobs(&mut session, &cleared).await?;
        session.commit().await.map(|()| true)
    }

    /// Removes a batch of trails. Returns false if none was due.
    async fn expire_some_trails(&self, cutoff: DateTime<Utc>) -> Result<bool, StoreError> {
        let clear = sqlx::query(
            "WITH due AS (
                 UPDATE runs SET holds_trail = false WHERE id = ANY(ARRAY(
                     SELECT id FROM runs WHERE holds_trail AND graded_at < $1
                     ORDER BY graded_at LIMIT $2 FOR NO KEY UPDATE SKIP LOCKED
                 )) RETURNING id
             )
             UPDATE results SET trail = NULL FROM due WHERE run_id = due.id",
        );
        Ok(self.session().await?.execute(clear.bind(cutoff).bind(BATCH_SIZE as i64)).await? > 0)
    }
}

/// Returns the time before which results are due. Zero days means for ever, as does a time before
/// any result.
fn cutoff(days: u32) -> Option<DateTime<Utc>> {
    let cutoff = Utc::now().checked_sub_signed(TimeDelta::days(days.into()));
    cutoff.filter(|&cutoff| days > 0 && cutoff > DateTime::UNIX_EPOCH)
}

fn ids(rows: &[PgRow], column: &str) -> Vec<i64> {
    rows.iter().map(|row| row.get(column)).collect()
}
