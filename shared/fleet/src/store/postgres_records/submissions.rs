//! Reads submissions and their runs from PostgreSQL, with their progress from Redis.

use async_trait::async_trait;
use sqlx::Row;
use sqlx::postgres::PgRow;

use super::import::Wanted;
use super::rows::{read_run, select_runs};
use super::{Database, blobs, unless_redis_fails};
use crate::identity::Courses;
use crate::reply::SubmissionState;
use crate::request::RequestId;
use crate::status::GivenUp;
use crate::store::StoreError;
use crate::store::coordinator::{Progress, StagedRun};
use crate::store::postgres_client::Query;
use crate::store::postgres_client::columns::{Columns, bigint, course_keys, lookup_key};
use crate::store::records::{Acceptance, NewRun, Page, Run, SubmissionFilter, SubmissionRecords};

#[async_trait]
impl SubmissionRecords for Database {
    async fn accept(&self, new: NewRun<'_>) -> Result<Acceptance, StoreError> {
        self.accept_run(new).await
    }

    async fn record_finished(
        &self,
        result: SubmissionState,
        digest: &str,
    ) -> Result<Run, StoreError> {
        self.accept_finished(result, digest).await
    }

    async fn run(&self, request_id: &RequestId) -> Result<Option<Run>, StoreError> {
        Ok(self.find_runs(Wanted::Run(request_id), by_request_id(request_id)).await?.pop())
    }

    async fn current_run(&self, submission_id: u64) -> Result<Option<Run>, StoreError> {
        let select = select_runs!("WHERE s.id = $1 AND r.request_id = s.current_run");
        let wanted = Wanted::Submission(submission_id);
        Ok(self.find_runs(wanted, select.bind(bigint(submission_id))).await?.pop())
    }

    async fn runs(&self, submission_id: u64) -> Result<Vec<Run>, StoreError> {
        let select = select_runs!("WHERE s.id = $1 ORDER BY r.id");
        self.find_runs(Wanted::Submission(submission_id), select.bind(bigint(submission_id))).await
    }

    async fn runs_of_user(&self, user: &str, page: Page) -> Result<Vec<Run>, StoreError> {
        self.runs_of_user_in(&Courses::All, user, page).await
    }

    async fn files(&self, run: &Run) -> Result<String, StoreError> {
        let files = match &run.files_hash {
            Some(hash) => blobs::read(&mut self.session().await?, hash).await?,
            None => None,
        };
        Ok(files.unwrap_or_else(|| "[]".into()))
    }

    async fn given_up(&self) -> Result<Vec<RequestId>, StoreError> {
        self.catch_up().await;
        let newest_first = self.newest_given_up(u64::MAX).await?.into_iter();
        Ok(newest_first.rev().filter_map(|run| RequestId::new(&run.request_id)).collect())
    }

    async fn dead_letter_sent(&self, request_id: &RequestId) -> Result<(), StoreError> {
        let clear = sqlx::query("UPDATE runs SET is_dead_letter_due = false WHERE request_id = $1");
        self.session().await?.execute(clear.bind(request_id.as_str())).await.map(drop)
    }
}

impl Database {
    pub async fn runs_of_user_in(
        &self,
        courses: &Courses,
        user: &str,
        page: Page,
    ) -> Result<Vec<Run>, StoreError> {
        let limit = page.offset.saturating_add(page.limit);
        let filter = SubmissionFilter { user: Some(user.into()), limit, ..Default::default() };
        self.import_first(Wanted::Listed(filter)).await?;
        let select = select_runs!(
            "WHERE r.request_id = s.current_run AND s.id IN (
                 SELECT id FROM submissions WHERE external_user_id = ANY(ARRAY[$1]) AND (
                     $4::text[] IS NULL OR external_assignment_id IN
                         (SELECT external_id FROM assignments WHERE course = ANY($4))
                 ) ORDER BY external_user_id DESC, id DESC OFFSET $2 LIMIT $3
             ) ORDER BY s.id DESC"
        );
        let select = select.bind(lookup_key(user)).bind(bigint(page.offset));
        self.live_runs(select.bind(bigint(page.limit)).bind(course_keys(courses))).await
    }

    /// Lists the valid requests that were given up and have not been resent, newest first.
    pub async fn newest_given_up(&self, count: u64) -> Result<Vec<GivenUp>, StoreError> {
        self.import_first(Wanted::NewestGivenUp(count)).await?;
        // Only a refused request has no assignment.
        let select = sqlx::query(
            "SELECT submission_id, request_id, info, given_up, graded_at
             FROM runs r JOIN submissions s ON s.id = r.submission_id
             WHERE given_up IS NOT NULL AND resent_as IS NULL AND assignment_hash IS NOT NULL
             ORDER BY graded_at DESC LIMIT $1",
        );
        let rows = self.session().await?.rows(select.bind(bigint(count))).await?;
        let given_up = |row: &PgRow| {
            let (request_id, at) = (row.get("request_id"), row.time("graded_at"));
            let (info, reason) = (row.json("info")?, row.json("given_up")?);
            Ok(GivenUp::new(row.number("submission_id"), request_id, info, reason, at))
        };
        rows.iter().map(given_up).collect()
    }

    pub(super) async fn recorded_runs(&self, select: Query<'_>) -> Result<Vec<Run>, StoreError> {
        let rows = self.session().await?.rows(select).await?;
        rows.iter().map(read_run).collect()
    }

    /// Reads the runs of one submission. During an import, only a miss needs Redis to be there.
    async fn find_runs(
        &self,
        wanted: Wanted<'_>,
        select: Query<'_>,
    ) -> Result<Vec<Run>, StoreError> {
        self.pass_fence().await?;
        let imported = self.import_first(wanted).await;
        let runs = self.live_runs(select).await?;
        if runs.is_empty() { imported.map(|()| runs) } else { Ok(runs) }
    }

    /// Reads runs, and brings the unfinished ones up to date. One that a worker has finished is
    /// recorded first, so that whoever saw its result in a stream finds it here too.
    async fn live_runs(&self, select: Query<'_>) -> Result<Vec<Run>, StoreError> {
        let mut runs = self.recorded_runs(select).await?;
        for run in runs.iter_mut().filter(|run| !run.is_finished()) {
            let staged = [StagedRun::of(run)?];
            let progress = unless_redis_fails(self.coordinator.progress(&staged).await);
            match progress.and_then(|mut progress| progress.pop()?) {
                None => run.submission.queue_position = Some(self.queue_position(run).await?),
                Some(Progress { status, attempt, failures, queue_position, is_committed }) => {
                    (run.attempt, run.failures) = (attempt, failures);
                    run.submission.outcome.status = status;
                    run.submission.queue_position = queue_position;
                    if !is_committed {
                        continue;
                    }
                    self.record(&staged.map(|staged| staged.request_id)).await?;
                }
            }
            // A run that Redis lacks may have been recorded, and retired, since it was read.
            let again = self.recorded_runs(by_request_id(&run.submission.request_id)).await?.pop();
            if let Some(recorded) = again.filter(Run::is_finished) {
                *run = recorded;
            }
        }
        Ok(runs)
    }
}

fn by_request_id(request_id: &RequestId) -> Query<'static> {
    select_runs!("WHERE r.request_id = $1").bind(request_id.to_string())
}
