//! Regrades: further runs of stored submissions, which count only once they are applied.

use std::collections::HashMap;

use futures::{StreamExt, TryStreamExt, stream};

use super::runs::Queued;
use super::{
    Config, Fields, Page, READ_AHEAD, Run, Store, StoreError, SubmissionRow, script, seconds,
    to_json,
};
use crate::regrade::{Attempts, Regrade, RegradeStatus, SkippedSubmission};
use crate::request::{Lane, RequestId};

/// How many runs one script stores, which bounds how long it holds Redis.
const BATCH: usize = 200;

pub struct NewRegrade<'a> {
    pub external_assignment_id: &'a str,
    pub config: &'a Config,
    pub webhooks: Vec<String>,
    pub attempts: Attempts,
    pub submissions: Vec<SubmissionRow>,
    pub skipped: Vec<SkippedSubmission>,
}

impl Store {
    /// Gives its id. Its runs are safe from then on, but not yet published.
    pub async fn start_regrade(&self, mut new: NewRegrade<'_>) -> Result<u64, StoreError> {
        let create = self
            .call(script!("create_regrade"))
            .with("external_assignment_id", new.external_assignment_id)
            .with("config_version", new.config.version)
            .with("attempts", to_json(&new.attempts));
        let id: u64 = create.run().await?;
        for batch in new.submissions.chunks(BATCH) {
            let run = |row: &SubmissionRow| {
                let queued = to_json(&Queued { lane: Lane::Bulk, info: &row.info });
                (row.id.to_string(), RequestId::random(), queued)
            };
            let add = self
                .call(script!("add_regrade_runs"))
                .with("regrade", id)
                .with("runs", to_json(&Vec::from_iter(batch.iter().map(run))))
                .with("assignment", &new.config.assignment_hash)
                .with("config_version", new.config.version)
                .with("webhooks", to_json(&new.webhooks));
            let without_files: Vec<u64> = add.run().await?;
            let reason = "its files have expired, or it was graded elsewhere";
            let unfit = batch.iter().filter(|row| without_files.contains(&row.id));
            new.skipped.extend(unfit.map(|row| SkippedSubmission::new(row, reason)));
        }
        let seal = self
            .call(script!("seal_regrade", "allow-oom"))
            .with("regrade", id)
            .with("skipped", to_json(&new.skipped))
            .with("results_s", seconds(self.0.retention.results_days));
        seal.run().await.map(|()| id)
    }

    pub async fn regrade(&self, id: u64) -> Result<Option<Regrade>, StoreError> {
        let call = self.call(script!("read_regrade", "no-writes")).with("regrade", id);
        let found: Option<(HashMap<String, String>, u64)> = call.run().await?;
        let Some((fields, total)) = found else { return Ok(None) };
        let mut fields = Fields(fields);
        let (skipped, applied_at) = (fields.json("skipped")?, fields.optional("applied_at"));
        let unfinished: u64 = fields.required("unfinished")?;
        Ok(Some(Regrade {
            id,
            external_assignment_id: fields.required("external_assignment_id")?,
            config_version: fields.required("config_version")?,
            attempts: fields.json("attempts")?.ok_or(StoreError::Damaged("attempts"))?,
            status: match (&skipped, unfinished, &applied_at) {
                (None, _, _) => RegradeStatus::Starting,
                (_, 1.., _) => RegradeStatus::Running,
                (_, _, None) => RegradeStatus::Ready,
                (_, _, Some(_)) => RegradeStatus::Applied,
            },
            total,
            finished: total + u64::from(skipped.is_none()) - unfinished,
            skipped: skipped.unwrap_or_default(),
            created_at: fields.required("created_at")?,
            applied_at,
        }))
    }

    /// Newest first.
    pub async fn regrades(&self, assignment: &str, page: Page) -> Result<Vec<Regrade>, StoreError> {
        let ids = self.ids(&["regrades", assignment], page, true).await?;
        let regrades = stream::iter(ids).map(|id| self.regrade(id)).buffered(READ_AHEAD);
        regrades.try_filter_map(async |regrade| Ok(regrade)).try_collect().await
    }

    pub async fn regrade_runs(&self, id: u64, page: Page) -> Result<Vec<RequestId>, StoreError> {
        let Some(ranks) = page.ranks() else { return Ok(Vec::new()) };
        let mut range = redis::cmd("LRANGE");
        range.arg(self.key(&["regrade-runs", &id.to_string()])).arg(&ranks);
        let ids: Vec<String> = range.query_async(&mut self.connection().await?).await?;
        Ok(ids.iter().filter_map(|id| RequestId::new(id)).collect())
    }

    /// Gives `false` if `current` no longer is.
    pub async fn apply_run(&self, run: &Run, current: &Run) -> Result<bool, StoreError> {
        self.call(script!("apply_run"))
            .publishing(&run.submission)
            .with("request_id", run.submission.request_id.as_str())
            .with("replaces", current.submission.request_id.as_str())
            .run()
            .await
    }

    pub async fn mark_applied(&self, regrade: u64) -> Result<(), StoreError> {
        self.call(script!("mark_applied", "allow-oom")).with("regrade", regrade).run().await
    }
}
