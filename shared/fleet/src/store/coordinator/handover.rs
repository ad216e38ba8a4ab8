//! Hands committed runs over to the database, and then keeps their streams within the window that
//! `retention.history_mb` allows.

use std::time::Duration;

use strum::IntoStaticStr;

use super::streams::{RawEntries, decode_entries};
use super::{Coordinator, StagedRun};
use crate::request::RequestId;
use crate::store::StoreError;
use crate::store::records::Run;
use crate::store::redis_client::{RunReply, ScriptCall, days_to_seconds, request_ids, script};
use crate::trail::{Entry, EntryId};

/// With the staged runs and the `events` stream, this fits a Redis of 64 MiB.
const DEFAULT_HISTORY_MB: u32 = 16;
const BATCH_SIZE: usize = 64;
/// Another dispatcher takes a run that has not been recorded within this time.
const LEASE: Duration = Duration::from_secs(3);

/// A staged run that has its result. The trail's last entry lacks its data, which is that result.
pub struct CommittedRun {
    pub run: Run,
    pub trail: Vec<Entry>,
    /// The id of the run's entry in the results stream. A regrade's run has none yet.
    pub result_id: Option<EntryId>,
}

/// What becomes of a run's trail and of its entry in the results stream when the run is retired.
#[derive(Clone, Copy, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Streams {
    Keep,
    Remove,
    /// A run that has been committed meanwhile is left whole, for its recording to decide.
    RemoveUnlessCommitted,
}

impl Coordinator {
    /// Takes a batch of the committed runs that no other dispatcher has taken lately.
    pub(in crate::store) async fn take_unrecorded(&self) -> Result<Vec<RequestId>, StoreError> {
        let call = self.redis.call(script!("take_unrecorded", "allow-oom"));
        let call = call.with("count", BATCH_SIZE).with("lease_ms", LEASE.as_millis() as u64);
        call.run().await.map(request_ids)
    }

    /// Lists all the committed runs that the database may not have yet.
    pub async fn unrecorded(&self) -> Result<Vec<RequestId>, StoreError> {
        let all = redis::Cmd::zrange(self.redis.key(&["unrecorded"]), 0, -1);
        self.redis.query(&all).await.map(request_ids)
    }

    pub(in crate::store) async fn committed_run(
        &self,
        request_id: &RequestId,
    ) -> Result<Option<CommittedRun>, StoreError> {
        let call = self.redis.call(script!("read_committed", "no-writes"));
        let reply: Option<(RunReply, RawEntries, Option<String>)> =
            call.with("request_id", request_id.as_str()).run().await?;
        let Some((run, trail, result_id)) = reply else { return Ok(None) };
        let result_id = result_id.as_deref().and_then(EntryId::parse);
        Ok(Some(CommittedRun { run: run.into_run()?, trail: decode_entries(trail)?, result_id }))
    }

    /// Removes a staged run. A worker that is grading it loses its lease.
    pub(in crate::store) async fn retire(
        &self,
        run: &StagedRun,
        streams: Streams,
    ) -> Result<(), StoreError> {
        self.call_with_window(script!("retire", "allow-oom"))
            .with("request_id", run.request_id.as_str())
            .with("record_id", run.record_id)
            .with("streams", <&str>::from(streams))
            .run()
            .await
    }

    /// Writes a recorded result to the streams, and returns its id in the results stream.
    pub(in crate::store) async fn publish_recorded(
        &self,
        run: &Run,
    ) -> Result<EntryId, StoreError> {
        let id: String = self
            .call_with_window(script!("publish_recorded"))
            .with_result_to_publish(&run.submission)
            .with_optional("at", run.submission.graded_at.as_ref())
            .with("request_id", run.submission.request_id.as_str())
            .with("record_id", StagedRun::of(run)?.record_id)
            .with("submission", run.submission.id)
            .with("attempt", run.attempt)
            .with_optional("regrade", run.submission.regrade)
            .run()
            .await?;
        EntryId::parse(&id).ok_or(StoreError::Damaged("result"))
    }

    /// Frees the memory that finished work takes beyond its share.
    pub(in crate::store) async fn shed_history(&self) -> Result<(), StoreError> {
        self.call_with_window(script!("shed_history", "allow-oom")).run().await
    }

    /// Returns an id that every entry of the results stream so far is at or before, and that every
    /// later entry will be after.
    pub(in crate::store) async fn results_end(&self) -> Result<EntryId, StoreError> {
        let mut query = redis::pipe();
        query.atomic().get(self.redis.key(&["last-result"])).cmd("TIME");
        let (last, (seconds, microseconds)): (Option<String>, (u64, u64)) =
            self.redis.query_pipeline(&query).await?;
        // A Redis that has lost entries does not know the last one, but its clock is past them.
        let just_now = EntryId::last_before(seconds * 1000 + microseconds / 1000);
        Ok(last.as_deref().and_then(EntryId::parse).unwrap_or_default().max(just_now))
    }

    pub(in crate::store) fn call_with_window(
        &self,
        script: &'static redis::Script,
    ) -> ScriptCall<'_> {
        let retention = self.redis.retention();
        let history_mb = retention.history_mb.unwrap_or(DEFAULT_HISTORY_MB);
        (self.redis.call(script))
            .with("history_bytes", u64::from(history_mb) << 20)
            .with("trails_s", days_to_seconds(retention.trails_days))
    }
}
