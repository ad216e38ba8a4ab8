//! Stores new submissions in PostgreSQL. A submission is accepted once its transaction commits.

use chrono::{DateTime, Utc};
use sqlx::Row;

use super::rows::{finish_run, insert_run, record_id, save_submission};
use super::{Database, blobs, tombstones, unless_redis_fails};
use crate::broker::Route;
use crate::reply::SubmissionState;
use crate::request::RequestId;
use crate::store::StoreError;
use crate::store::postgres_client::Session;
use crate::store::postgres_client::columns::Columns;
use crate::store::records::{
    Acceptance, MetadataOnly, NewRun, PinnedAssignment, Run, RunContent, SubmissionRecords,
    split_files, to_json,
};

/// What a transaction did with a new run.
enum Stored {
    New(Box<Run>),
    /// Nothing was stored, because the run with this request id came first.
    Preceded(RequestId),
    /// Nothing was stored, because the run that this one was to replace has just been erased.
    Erased,
}

impl Database {
    pub(super) async fn accept_run(&self, new: NewRun<'_>) -> Result<Acceptance, StoreError> {
        let (digest, accepted_at) = (new.digest, Utc::now());
        let earlier = match self.run(new.request_id).await? {
            Some(earlier) => earlier,
            None => {
                let mut session = self.session().await?;
                session.begin().await?;
                match store_pending(&mut session, new, accepted_at).await? {
                    Stored::New(mut run) => {
                        session.commit().await?;
                        drop(session);
                        self.stage_accepted(&mut run, accepted_at).await;
                        return Ok(Acceptance::New(*run));
                    }
                    Stored::Preceded(request_id) => self.give_way(session, &request_id).await?,
                    Stored::Erased => return Ok(Acceptance::Conflict),
                }
            }
        };
        Ok(if earlier.digest == digest {
            Acceptance::Repeated(earlier)
        } else {
            Acceptance::Conflict
        })
    }

    /// Stores a submission that no worker will grade, together with its result. If its request id
    /// is in use, this returns the run that has it.
    pub(super) async fn accept_finished(
        &self,
        result: SubmissionState,
        digest: &str,
    ) -> Result<Run, StoreError> {
        let body = to_json(&MetadataOnly { metadata: result.metadata.clone() });
        let mut run = Run::new(SubmissionState { id: 0, ..result }, Route::default(), digest, body);
        let mut session = self.session().await?;
        session.begin().await?;
        run.submission.id = save_submission(&mut session, &run).await?;
        run.record_id = insert_run(&mut session, &run, Utc::now()).await?;
        if run.record_id.is_none() {
            return self.give_way(session, &run.submission.request_id).await;
        }
        finish_run(&mut session, &run, None, None).await?;
        let owe = sqlx::query("INSERT INTO unpublished_results VALUES ($1)");
        session.execute(owe.bind(record_id(&run)?)).await?;
        session.commit().await?;
        drop(session);
        unless_redis_fails(self.publish_owed_results().await);
        Ok(run)
    }

    /// Rolls back, and reads the run that came first.
    async fn give_way(&self, mut session: Session, earlier: &RequestId) -> Result<Run, StoreError> {
        session.rollback().await?;
        drop(session);
        self.run(earlier).await?.ok_or(StoreError::Damaged("run"))
    }
}

async fn store_pending(
    session: &mut Session,
    NewRun { request_id, digest, route, info, content, replaces }: NewRun<'_>,
    accepted_at: DateTime<Utc>,
) -> Result<Stored, StoreError> {
    let submission = SubmissionState {
        resent_from: replaces.map(RequestId::to_string),
        ..SubmissionState::pending(0, request_id.clone(), info)
    };
    let mut run = Run::new(submission, route.clone(), digest, String::new());
    if let Some(replaced) = replaces {
        // The submission is locked before its run, as applying a regrade does.
        let lock = sqlx::query(
            "SELECT FROM submissions s JOIN runs r ON r.submission_id = s.id
             WHERE r.request_id = $1 FOR NO KEY UPDATE OF s",
        );
        session.execute(lock.bind(replaced.as_str())).await?;
        let replace = sqlx::query(
            "UPDATE runs SET resent_as = coalesce(resent_as, $2) WHERE request_id = $1
             RETURNING submission_id, resent_as",
        );
        let replace = replace.bind(replaced.as_str()).bind(request_id.as_str());
        if let Some(row) = session.optional_row(replace).await? {
            if row.get::<&str, _>("resent_as") != request_id.as_str() {
                return row.request_id("resent_as").map(Stored::Preceded);
            }
            run.submission.id = row.number("submission_id");
        } else if tombstones::exists(session, replaced, digest).await? {
            return Ok(Stored::Erased);
        }
    }
    store_content(session, &mut run, content).await?;
    run.submission.id = save_submission(session, &run).await?;
    run.record_id = insert_run(session, &run, accepted_at).await?;
    Ok(match run.record_id {
        Some(_) => Stored::New(run.into()),
        None => Stored::Preceded(request_id.clone()),
    })
}

/// Stores a request's files and its own assignment, and puts the rest of its content in `run`.
async fn store_content(
    session: &mut Session,
    run: &mut Run,
    content: RunContent<'_>,
) -> Result<(), StoreError> {
    match content {
        RunContent::Refused { reason, metadata } => {
            run.submission.refusal = Some(reason);
            run.body = to_json(&MetadataOnly { metadata });
        }
        RunContent::Admitted { submission, assignment, webhooks } => {
            let (body, files) = split_files(submission)?;
            (run.body, run.webhooks) = (body, webhooks);
            (run.assignment_hash, run.config_version) = match assignment {
                PinnedAssignment::Stored { hash, version } => (Some(hash), Some(version)),
                PinnedAssignment::Inline { text, .. } => {
                    (Some(blobs::save(session, text.get()).await?), None)
                }
            };
            run.files_hash = Some(blobs::save(session, files).await?);
        }
    }
    run.submission.metadata = MetadataOnly::of(&run.body)?.metadata;
    Ok(())
}
