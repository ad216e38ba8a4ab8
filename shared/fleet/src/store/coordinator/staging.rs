//! Keeps the copies of unfinished runs that workers use when a database is the record.

use chrono::{DateTime, Utc};
use gradefleet_engine::results::Status;
use serde_json::value::RawValue;
use strum::IntoStaticStr;

use super::Coordinator;
use crate::request::RequestId;
use crate::store::StoreError;
use crate::store::records::{MetadataOnly, Run, Sender, to_json};
use crate::store::redis_client::script;

/// Names a staged run. A request id alone is not enough, because it can be used again once its run
/// has been erased.
pub struct StagedRun {
    pub request_id: RequestId,
    pub record_id: u64,
}

/// Where the record has put a run in the order of turns.
pub struct Place {
    pub course: String,
    pub round: u64,
}

/// Why a run is being staged.
#[derive(Clone, Copy, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Occasion {
    /// The run is new, and its message is yet to be published.
    Accepted,
    /// The run is new, and too far back in its lane. It is only announced in the `events` stream.
    AcceptedIntoBacklog,
    /// The run is near the head of its lane, and Redis lacks it.
    Due,
    /// A worker holds the run's message, or the run is among the very first of its lane.
    Urgent,
}

/// What came of staging a run.
pub enum Staging {
    /// The run is in Redis. It has a place in the queue unless a worker holds it.
    Staged {
        queue_position: Option<u64>,
    },
    /// The run is in Redis with its result, which is to be recorded.
    Committed(RequestId),
    /// The run has finished or was erased meanwhile.
    Retired,
    NoRoom,
    /// Nothing was done, because Redis lacks the assignment's text.
    NeedsAssignment,
}

/// How far a staged run has got.
pub struct Progress {
    /// A committed run is still `processing`, because its result does not count until recorded.
    pub status: Status,
    pub is_committed: bool,
    pub attempt: u32,
    pub failures: u32,
    pub queue_position: Option<u64>,
}

impl StagedRun {
    /// Names a run that was read from the record, or from its staged copy.
    pub fn of(run: &Run) -> Result<Self, StoreError> {
        let record_id = run.record_id.ok_or(StoreError::Damaged("run"))?;
        Ok(Self { request_id: run.submission.request_id.clone(), record_id })
    }
}

impl Coordinator {
    /// Says whether a database is the record. Returns `None` if Redis has never accepted anything
    /// and has no mark either, because it may have been wiped.
    pub async fn has_database(&self) -> Result<Option<bool>, StoreError> {
        let mut query = redis::pipe();
        query.exists(self.redis.key(&["database"]));
        query.exists(self.redis.key(&["last-id", "submission"]));
        let (is_marked, has_accepted): (bool, bool) = self.redis.query_pipeline(&query).await?;
        Ok((is_marked || has_accepted).then_some(is_marked))
    }

    /// Copies a run to Redis, without its files: a worker has those in the run's message.
    pub(in crate::store) async fn stage(
        &self,
        run: &Run,
        accepted_at: DateTime<Utc>,
        place: &Place,
        occasion: Occasion,
        assignment: Option<&RawValue>,
    ) -> Result<Staging, StoreError> {
        let (submission, queued) = (&run.submission, run.first_trail_entry(accepted_at));
        let place = run.route.takes_turns().then_some(place);
        let (verdict, queue_position): (String, _) = self
            .redis
            .call(script!("stage"))
            .with("occasion", <&str>::from(occasion))
            .with("request_id", submission.request_id.as_str())
            .with("record_id", StagedRun::of(run)?.record_id)
            .with("submission", submission.id)
            .with("digest", &run.digest)
            .with("lane", run.route.lane.name())
            .with_optional("course", place.map(|place| &place.course))
            .with_optional("round", place.map(|place| place.round))
            .with_optional("sender", place.map(|_| Sender::of(submission).name()))
            .with("facts", to_json(&submission.info))
            .with("body", to_json(&MetadataOnly { metadata: submission.metadata.clone() }))
            .with_optional("assignment", run.assignment_hash.as_ref())
            .with_optional("assignment_text", assignment.map(RawValue::get))
            .with_optional("config_version", run.config_version)
            .with_optional("refusal", submission.refusal.as_ref())
            .with_optional("resent_from", submission.resent_from.as_ref())
            .with_optional("regrade", submission.regrade)
            .with("accepted_ms", accepted_at.timestamp_millis())
            .with("accepted_at", &queued.at)
            .with("queued", queued.data.get())
            .with("queued_id", queued.id.unwrap_or_default().to_string())
            .run()
            .await?;
        Ok(match verdict.as_str() {
            "staged" => Staging::Staged { queue_position },
            "committed" => Staging::Committed(submission.request_id.clone()),
            "retired" => Staging::Retired,
            "needs_assignment" => Staging::NeedsAssignment,
            _ => Staging::NoRoom,
        })
    }

    /// Returns the progress of each run in turn, or `None` for one that is not staged.
    pub(in crate::store) async fn progress(
        &self,
        runs: &[StagedRun],
    ) -> Result<Vec<Option<Progress>>, StoreError> {
        let runs = runs.iter().map(|run| (&run.request_id, run.record_id.to_string()));
        let call = self.redis.call(script!("read_progress", "no-writes"));
        let replies: Vec<Option<(String, _, _, _)>> =
            call.with("runs", to_json(&Vec::from_iter(runs))).run().await?;
        let progress = |(state, attempt, failures, queue_position): (String, _, _, _)| Progress {
            status: if state == "pending" { Status::Pending } else { Status::Processing },
            is_committed: state == "finished",
            attempt,
            failures,
            queue_position,
        };
        Ok(replies.into_iter().map(|reply| reply.map(progress)).collect())
    }

    /// Lists the staged runs that have not been committed.
    pub(in crate::store) async fn staged_runs(&self) -> Result<Vec<StagedRun>, StoreError> {
        let staged = |(request_id, record_id, _): (String, _, _)| {
            Some(StagedRun { request_id: RequestId::new(&request_id)?, record_id })
        };
        Ok(self.list_staged(false).await?.into_iter().filter_map(staged).collect())
    }

    /// Lists the ids of the submissions that have a run in a worker's hands.
    pub(in crate::store) async fn claimed_submissions(&self) -> Result<Vec<u64>, StoreError> {
        Ok(self.list_staged(true).await?.into_iter().map(|(.., submission)| submission).collect())
    }

    /// Counts the runs that live workers hold.
    pub(in crate::store) async fn running(&self) -> Result<u64, StoreError> {
        self.redis.call(script!("count_running", "no-writes")).run().await
    }

    async fn list_staged(&self, claimed: bool) -> Result<Vec<(String, u64, u64)>, StoreError> {
        let call = self.redis.call(script!("list_staged", "no-writes"));
        call.with_optional("claimed", claimed.then_some(1)).run().await
    }
}
