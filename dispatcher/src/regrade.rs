//! Grades an assignment's submissions again, shows what would change, and applies it.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use gradefleet_engine::results::{self, TestDelta};
use gradefleet_fleet::admission::{AdmissionError, Refusal};
use gradefleet_fleet::regrade::{Attempts, RegradeChange, SkippedSubmission};
use gradefleet_fleet::request::RequestId;
use gradefleet_fleet::store::{NewRegrade, Page, Run, StoreError};
use gradefleet_fleet::{listing, unreadable};

use crate::Dispatcher;

/// How many runs are read at a time. The store's other connections stay free for submissions.
const CONCURRENT_READS: usize = 4;

/// A regrade's run, and the run that it would replace or has replaced.
struct RunPair {
    new: Run,
    old: Option<Run>,
}

impl Dispatcher {
    /// Stores a regrade and returns its id. Its runs are published in the background.
    pub async fn start_regrade(
        self: Arc<Self>,
        external_assignment_id: String,
        attempts: Attempts,
    ) -> Result<u64, AdmissionError> {
        let external_assignment_id = &*external_assignment_id;
        let config = self.records.active_config(external_assignment_id).await?;
        let unknown = || Refusal::UnknownAssignment(external_assignment_id.into());
        let config = &config.ok_or_else(unknown)?;
        let assignment = self.admission.assignment(&config.assignment_hash).await?;

        let mut all = self.records.all_submissions(external_assignment_id).await?;
        self.records.mark_cancelled(&mut all).await?;
        listing::drop_cancelled(&mut all);
        unreadable::drop_replaced(&mut all);
        let (mut submissions, mut skipped) = (Vec::new(), Vec::new());
        for row in attempts.select(all, |row| (&row.info.external_user_id, row.final_score)) {
            if row.info.grading_config_id.is_none() {
                skipped.push(SkippedSubmission::new(
                    &row,
                    "it was refused, or came with its own assignment",
                ));
            } else if row.cancelled {
                skipped.push(SkippedSubmission::new(&row, "it was cancelled"));
            } else if unreadable::is_unreadable(&row.info) {
                skipped.push(SkippedSubmission::new(&row, "its hand-in could not be read"));
            } else if let Err(reason) = assignment.language_for(row.info.language) {
                skipped.push(SkippedSubmission::new(&row, reason));
            } else {
                submissions.push(row);
            }
        }
        let webhooks = assignment.webhooks.iter().cloned().collect();
        let new =
            NewRegrade { external_assignment_id, config, webhooks, attempts, submissions, skipped };
        let id = self.records.start_regrade(new).await?;
        tracing::info!(id, external_assignment_id, "started a regrade");

        let dispatcher = self.clone();
        self.background.spawn(async move {
            let published = dispatcher.stop.run_until_cancelled(dispatcher.publish_regrade(id));
            if let Some(Err(error)) = published.await {
                tracing::warn!(id, "the rest of a regrade will be published later: {error}");
            }
        });
        Ok(id)
    }

    async fn publish_regrade(&self, id: u64) -> anyhow::Result<()> {
        self.publish_stored(&self.records.regrade_runs(id, Page::ALL).await?, |_| {}).await
    }

    pub async fn regrade_changes(
        &self,
        id: u64,
        page: Page,
    ) -> Result<Vec<RegradeChange>, StoreError> {
        let runs = stream::iter(self.records.regrade_runs(id, page).await?);
        let pairs = runs.map(|request_id| self.read_pair(request_id)).buffered(CONCURRENT_READS);
        pairs.try_filter_map(async |pair| Ok(pair.map(RunPair::into_change))).try_collect().await
    }

    /// Makes a regrade's results current. Calling this again finishes what an earlier call left
    /// undone.
    pub async fn apply_regrade(self: Arc<Self>, id: u64) -> Result<(), StoreError> {
        // Runs are applied in order, so that a receiver of results gets each user's latest last.
        for request_id in self.records.regrade_runs(id, Page::ALL).await? {
            // The pair is read again if the submission's current run changes before it is replaced.
            while let Some(pair) = self.read_pair(request_id.clone()).await?
                && let Ok(old) = pair.replaceable()
                && pair.new.applied_over.is_none()
                && !self.records.apply_run(&pair.new, old).await?
            {}
        }
        tracing::info!(id, "applied a regrade");
        self.records.mark_applied(id).await
    }

    async fn read_pair(&self, request_id: RequestId) -> Result<Option<RunPair>, StoreError> {
        let Some(new) = self.records.run(&request_id).await? else { return Ok(None) };
        let old = match &new.applied_over {
            Some(replaced) => self.records.run(replaced).await?,
            None => self.records.current_run(new.submission.id).await?,
        };
        Ok(Some(RunPair { new, old }))
    }
}

impl RunPair {
    /// Returns the old run if the new one may replace it, and otherwise the reason why it may not.
    fn replaceable(&self) -> Result<&Run, String> {
        let (new, outcome) = (&self.new, &self.new.submission.outcome);
        let old = self.old.as_ref().ok_or("its result has expired")?;
        if !new.is_finished() || !old.is_finished() {
            Err("it is still being graded".into())
        } else if old.submission.outcome.cancelled {
            Err("it was cancelled".into())
        } else if outcome.cancelled {
            Err("the new run was cancelled".into())
        } else if outcome.final_score.is_none() {
            let last_step =
                outcome.pipeline_execution.as_ref().and_then(|pipeline| pipeline.steps.last());
            let cause = last_step.map_or("", |step| &step.message);
            Err(format!("the new run has no score. {cause}").trim_end().into())
        } else if old.config_version > new.config_version {
            Err("its result is from a later version of the assignment".into())
        } else {
            Ok(old)
        }
    }

    fn into_change(self) -> RegradeChange {
        let applied = self.new.applied_over.is_some();
        let kept_because = self.replaceable().err().filter(|_| !applied);
        let (new, old) = (self.new.submission, self.old.map(|old| old.submission.outcome));
        let (old_score, old_scores) =
            old.map(|outcome| (outcome.final_score, outcome.score_vector)).unzip();
        let mut tests = match new.outcome.final_score {
            Some(_) => TestDelta::between(
                &old_scores.flatten().unwrap_or_default(),
                &new.outcome.score_vector.unwrap_or_default(),
            ),
            None => Vec::new(),
        };
        tests.retain(|test| test.status != results::Change::Unchanged);
        RegradeChange {
            submission_id: new.id,
            request_id: new.request_id.to_string(),
            external_user_id: new.info.external_user_id,
            username: new.info.username,
            old_score: old_score.flatten(),
            new_score: new.outcome.final_score,
            tests,
            applied,
            kept_because,
        }
    }
}
