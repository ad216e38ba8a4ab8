//! Copies one submission with its runs, in one transaction, and then has Redis let it go.
//!
//! A copy only adds what the record lacks. So it can be repeated, as it is when a worker commits
//! between the reading and the release.

use chrono::DateTime;
use sqlx::Row;
use sqlx::postgres::PgRow;

use crate::store::StoreError;
use crate::store::postgres_client::Session;
use crate::store::postgres_client::columns::{Columns, bigint};
use crate::store::postgres_records::rows::{finish_run, insert_run, record_id, save_submission};
use crate::store::postgres_records::trails::pack_trail;
use crate::store::postgres_records::{Database, blobs, tombstones};
use crate::store::records::Run;
use crate::store::redis_records::export::{Fate, OldRun, OldSubmission};
use crate::trail::{Entry, EntryId};

/// What a transaction did with a submission that the record now has.
struct Copied {
    fates: Vec<Fate>,
    has_files: bool,
}

impl Database {
    /// Moves a submission. Returns false if Redis does not have it, or the record does not want it.
    pub(super) async fn import_submission(&self, id: u64) -> Result<bool, StoreError> {
        while let Some(old) = self.import.old.old_submission(id).await? {
            let mut session = self.session().await?;
            session.begin().await?;
            let copied = self.copy_submission(&mut session, &old).await?;
            match copied {
                Some(_) => session.commit().await?,
                None => session.rollback().await?,
            }
            drop(session);
            let is_kept = copied.is_some();
            let unwanted =
                || Copied { fates: vec![Fate::Remove; old.runs.len()], has_files: false };
            let Copied { fates, has_files } = copied.unwrap_or_else(unwanted);
            if self.import.old.release(&old, &fates, has_files).await? {
                return Ok(is_kept);
            }
        }
        Ok(false)
    }

    /// Returns `None` if the submission has expired, has been erased, or repeats another.
    async fn copy_submission(
        &self,
        session: &mut Session,
        old: &OldSubmission,
    ) -> Result<Option<Copied>, StoreError> {
        let Some(mut current) = old.current().cloned() else { return Ok(None) };
        // Another dispatcher that copies the same submission waits here.
        let name = format!("submission {} {}", old.id, current.submission.info.submitted_at);
        let note = sqlx::query(
            "INSERT INTO imported_records VALUES ($1) ON CONFLICT (name) DO UPDATE SET name = $1
             RETURNING submission_id",
        );
        let earlier = session.row(note.bind(&name)).await?;
        let (id, has_files) = match earlier.optional_number("submission_id") {
            None => {
                if is_duplicate(session, &current).await? {
                    return Ok(None);
                }
                let id = add_submission(session, old, &mut current, &name).await?;
                (id, current.files_hash.is_some())
            }
            Some(id) => {
                let select = sqlx::query("SELECT current_run FROM submissions WHERE id = $1");
                let Some(row) = session.optional_row(select.bind(bigint(id))).await? else {
                    return Ok(None);
                };
                // A service without the database may have resent or regraded it meanwhile.
                let applied_over = current.applied_over.as_ref().map(ToString::to_string);
                if applied_over.or(current.submission.resent_from.clone()) == Some(row.get(0)) {
                    current.submission.id = id;
                    save_with_files(session, old, &mut current).await?;
                }
                (id, false)
            }
        };
        let mut fates = Vec::new();
        for run in &old.runs {
            let fate = self.copy_run(session, id, run).await?;
            // What Redis has of the run names the old id, which is another student's now.
            fates.push(if id == old.id { fate } else { Fate::Remove });
        }
        let show = sqlx::query(
            "UPDATE submissions s SET status = r.status FROM runs r
             WHERE s.id = $1 AND r.request_id = s.current_run AND s.status <> r.status",
        );
        session.execute(show.bind(bigint(id))).await?;
        Ok(Some(Copied { fates, has_files }))
    }

    async fn copy_run(
        &self,
        session: &mut Session,
        submission_id: u64,
        old: &OldRun,
    ) -> Result<Fate, StoreError> {
        let mut run = old.run.clone();
        run.submission.id = submission_id;
        let (record_id, graded_at, was_applied) = match recorded_run(session, &run).await? {
            Some(row) if row.number("submission_id") != submission_id => {
                return Err(StoreError::Damaged("request id, which another submission has,"));
            }
            Some(row) => (row.number("id"), row.optional_time("graded_at"), row.get("is_applied")),
            None => (self.add_run(session, &mut run, old).await?, None, false),
        };
        run.record_id = Some(record_id);
        if graded_at.is_some() && graded_at != run.submission.graded_at {
            return Ok(Fate::Remove);
        } else if !run.is_finished() {
            let note = sqlx::query("UPDATE runs SET regrade_position = $2 WHERE id = $1");
            session.execute(note.bind(bigint(record_id)).bind(old.regrade_position)).await?;
            return Ok(Fate::Stage(record_id));
        }
        let with_id = |entry: &Entry| Entry { submission_id, ..entry.clone() };
        let trail = old.trail.as_ref().map(|trail| pack_trail(trail.iter().map(with_id).collect()));
        let is_new = finish_run(session, &run, trail, old.result_id).await?;
        add_history(session, &run, old).await?;
        if is_new || run.applied_over.is_some() && !was_applied {
            replace_calls(session, &run, old).await?;
        }
        Ok(Fate::KeepStreams)
    }

    /// Stores a run as unfinished, and returns its key.
    async fn add_run(
        &self,
        session: &mut Session,
        run: &mut Run,
        old: &OldRun,
    ) -> Result<u64, StoreError> {
        if let Some(hash) = &run.assignment_hash
            && !blobs::hold(session, hash).await?
        {
            run.assignment_hash = match self.import.old.assignment_text(hash).await? {
                Some(text) => Some(blobs::save(session, &text).await?),
                None if run.is_finished() => None,
                None => return Err(StoreError::Damaged("assignment")),
            };
        }
        if let Some(regrade) = run.submission.regrade {
            // An applied run can outlive its regrade.
            let select = sqlx::query("SELECT FROM regrades WHERE id = $1 FOR KEY SHARE");
            let exists = session.optional_row(select.bind(bigint(regrade))).await?.is_some();
            run.submission.regrade = exists.then_some(regrade);
        }
        insert_run(session, run, old.accepted_at).await?.ok_or(StoreError::Damaged("run"))
    }
}

async fn recorded_run(session: &mut Session, run: &Run) -> Result<Option<PgRow>, StoreError> {
    let select = sqlx::query(
        "SELECT id, submission_id, digest, graded_at, applied_over IS NOT NULL AS is_applied
         FROM runs WHERE request_id = $1",
    );
    session.optional_row(select.bind(run.submission.request_id.as_str())).await
}

/// A worker of format 1 takes a message that a wiped Redis does not know for a new request.
async fn is_duplicate(session: &mut Session, run: &Run) -> Result<bool, StoreError> {
    let recorded = recorded_run(session, run).await?;
    Ok(recorded.is_some_and(|row| row.get::<&str, _>("digest") == run.digest)
        || tombstones::exists(session, &run.submission.request_id, &run.digest).await?)
}

/// Stores a submission that has not been imported before, and returns its id in the record.
async fn add_submission(
    session: &mut Session,
    old: &OldSubmission,
    current: &mut Run,
    name: &str,
) -> Result<u64, StoreError> {
    let taken = sqlx::query(
        "SELECT FROM submissions WHERE id = $1
         UNION ALL SELECT FROM tombstones WHERE submission_id = $1 LIMIT 1",
    );
    if session.optional_row(taken.bind(bigint(old.id))).await?.is_some() {
        current.submission.id = 0;
    }
    let id = save_with_files(session, old, current).await?;
    if id != old.id {
        tracing::warn!(old_id = old.id, id, "a submission gets a new id, because its own is taken");
    }
    let note = sqlx::query(
        "WITH noted AS (UPDATE imported_records SET submission_id = $2 WHERE name = $3),
              skips AS (DELETE FROM unimported_skips WHERE submission_id = $1 RETURNING *)
         INSERT INTO skipped_submissions SELECT regrade_id, position, $2,
             replace(description, '{\"submission_id\":' || $1, '{\"submission_id\":' || $2)
         FROM skips ON CONFLICT DO NOTHING",
    );
    session.execute(note.bind(bigint(old.id)).bind(bigint(id)).bind(name)).await.map(|_| id)
}

async fn save_with_files(
    session: &mut Session,
    old: &OldSubmission,
    current: &mut Run,
) -> Result<u64, StoreError> {
    current.files_hash = match (&old.files, current.files_hash.take()) {
        (Some(files), _) => Some(blobs::save(session, files).await?),
        (None, Some(hash)) => blobs::hold(session, &hash).await?.then_some(hash),
        (None, None) => None,
    };
    save_submission(session, current).await
}

/// Adds what has happened to a run since it finished.
async fn add_history(session: &mut Session, run: &Run, old: &OldRun) -> Result<(), StoreError> {
    let update = sqlx::query(
        "UPDATE runs SET resent_as = coalesce(resent_as, $2), regrade_position = $5,
             applied_over = coalesce(applied_over, $3),
             result_position = coalesce(result_position, $4)
         WHERE id = $1 AND num_nonnulls($2, $3, $5) > 0",
    )
    .bind(record_id(run)?)
    .bind(&old.resent_as)
    .bind(run.applied_over.as_ref().map(ToString::to_string))
    .bind(old.result_id.map(EntryId::position))
    .bind(old.regrade_position);
    session.execute(update).await.map(drop)
}

/// Finishing a run owes all its webhooks a call, but Redis knows which have had theirs.
async fn replace_calls(session: &mut Session, run: &Run, old: &OldRun) -> Result<(), StoreError> {
    if run.webhooks.is_empty() {
        return Ok(());
    }
    let clear = sqlx::query("DELETE FROM webhook_calls WHERE run_id = $1");
    session.execute(clear.bind(record_id(run)?)).await?;
    for (webhook, failures, due_ms) in &old.calls {
        let owe =
            sqlx::query("INSERT INTO webhook_calls VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING");
        let owe = owe.bind(record_id(run)?).bind(webhook).bind(failures);
        session.execute(owe.bind(due_ms.and_then(DateTime::from_timestamp_millis))).await?;
    }
    Ok(())
}
