//! Stores new submissions in PostgreSQL. A submission is accepted once its transaction commits.

use chrono::{DateTime, Utc};
use sqlx::Row;

use super::import::Wanted;
use super::rows::{finish_run, insert_run, insert_unseen, read_place, record_id, save_submission};
use super::{AttemptLimit, Database, blobs, tombstones, unless_redis_fails};
use crate::broker::Route;
use crate::digest;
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

/// A new run, and the large texts that it names by their hashes.
struct Pending<'a> {
    run: Run,
    files: Option<&'a str>,
    inline_assignment: Option<&'a str>,
}

impl Database {
    /// Accepts and stages a request whose message a worker holds, if the record has never seen it.
    /// Returns true if the worker can claim it. Otherwise the caller must look the request up.
    pub async fn accept_for_worker(&self, new: &NewRun<'_>) -> Result<bool, StoreError> {
        Ok(self.accept_unseen(new).await?.is_some_and(|(_, is_staged)| is_staged))
    }

    pub(super) async fn accept_run(&self, new: NewRun<'_>) -> Result<Acceptance, StoreError> {
        if let Some((run, _)) = self.accept_unseen(&new).await? {
            return Ok(Acceptance::New(run));
        }
        Ok(self.accept_within(new, None).await?.expect("there was no limit"))
    }

    /// Accepts a request in a transaction. Returns `None`, and stores nothing, if it is past the limit.
    pub async fn accept_within(
        &self,
        new: NewRun<'_>,
        limit: Option<AttemptLimit<'_>>,
    ) -> Result<Option<Acceptance>, StoreError> {
        let (digest, accepted_at) = (new.digest, Utc::now());
        let earlier = match self.run(new.request_id).await? {
            Some(earlier) => earlier,
            None => {
                let mut session = self.session().await?;
                session.begin().await?;
                if let Some(limit) = limit
                    && !limit.has_room_for(&new, &mut session).await?
                {
                    return session.rollback().await.map(|()| None);
                }
                match store_pending(&mut session, &new, accepted_at).await? {
                    Stored::New(mut run) => {
                        let select = sqlx::query("SELECT * FROM unfinished_runs WHERE run_id = $1");
                        let place = read_place(&session.row(select.bind(record_id(&run)?)).await?);
                        session.commit().await?;
                        drop(session);
                        self.stage_accepted(&mut run, accepted_at, &place, None).await;
                        return Ok(Some(Acceptance::New(*run)));
                    }
                    Stored::Preceded(request_id) => self.give_way(session, &request_id).await?,
                    Stored::Erased => return Ok(Some(Acceptance::Conflict)),
                }
            }
        };
        Ok(Some(if earlier.digest == digest {
            Acceptance::Repeated(earlier)
        } else {
            Acceptance::Conflict
        }))
    }

    /// Accepts the usual request in one statement, and says whether it is staged. Returns `None`,
    /// and stores nothing, if the request needs a closer look.
    async fn accept_unseen(&self, new: &NewRun<'_>) -> Result<Option<(Run, bool)>, StoreError> {
        self.pass_fence().await?;
        if new.replaces.is_some() || self.import_first(Wanted::Run(new.request_id)).await.is_err() {
            return Ok(None);
        }
        let (Pending { mut run, files, .. }, accepted_at) = (Pending::of(new)?, Utc::now());
        let inserted =
            insert_unseen(&mut self.session().await?, &mut run, files, accepted_at).await?;
        let Some((place, most_ahead)) = inserted else { return Ok(None) };
        let is_staged = self.stage_accepted(&mut run, accepted_at, &place, Some(most_ahead)).await;
        Ok(Some((run, is_staged)))
    }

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
    new: &NewRun<'_>,
    accepted_at: DateTime<Utc>,
) -> Result<Stored, StoreError> {
    let NewRun { request_id, digest, replaces, .. } = *new;
    let Pending { mut run, files, inline_assignment } = Pending::of(new)?;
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
    for text in [inline_assignment, files].into_iter().flatten() {
        blobs::save(session, text).await?;
    }
    run.submission.id = save_submission(session, &run).await?;
    run.record_id = insert_run(session, &run, accepted_at).await?;
    Ok(match run.record_id {
        Some(_) => Stored::New(run.into()),
        None => Stored::Preceded(request_id.clone()),
    })
}

impl<'a> Pending<'a> {
    fn of(new: &NewRun<'a>) -> Result<Self, StoreError> {
        let submission = SubmissionState {
            resent_from: new.replaces.map(RequestId::to_string),
            ..SubmissionState::pending(0, new.request_id.clone(), new.info.clone())
        };
        let mut run = Run::new(submission, new.route.clone(), new.digest, String::new());
        let (mut files, mut inline_assignment) = (None, None);
        match &new.content {
            RunContent::Refused { reason, metadata } => {
                run.submission.refusal = Some(reason.clone());
                run.body = to_json(&MetadataOnly { metadata: metadata.clone() });
            }
            &RunContent::Admitted { submission, ref assignment, ref webhooks } => {
                let (body, text) = split_files(submission)?;
                (run.body, run.webhooks, files) = (body, webhooks.clone(), Some(text));
                match *assignment {
                    PinnedAssignment::Stored { ref hash, version } => {
                        (run.assignment_hash, run.config_version) =
                            (Some(hash.clone()), Some(version));
                    }
                    PinnedAssignment::Inline { text, .. } => {
                        inline_assignment = Some(text.get());
                        run.assignment_hash = inline_assignment.map(digest::of_text);
                    }
                }
            }
        }
        run.files_hash = files.map(digest::of_text);
        run.submission.metadata = MetadataOnly::of(&run.body)?.metadata;
        Ok(Self { run, files, inline_assignment })
    }
}
