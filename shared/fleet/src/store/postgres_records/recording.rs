//! Moves the results that workers have committed from Redis to the record.
//!
//! A run leaves Redis only after the record has it, and the record takes a run's result once. So
//! any dispatcher can repeat the work of one that died.

use futures::{StreamExt, TryStreamExt, stream};

use super::rows::{finish_run, parse_time, record_id};
use super::trails::pack_trail;
use super::{Database, take_turn, unless_redis_fails};
use crate::request::RequestId;
use crate::store::StoreError;
use crate::store::coordinator::{CommittedRun, StagedRun, Streams};
use crate::store::records::Run;

/// PostgreSQL writes commits that arrive together to its disk at once.
const CONCURRENT_RECORDS: usize = 4;

impl Database {
    /// Records a batch of the committed runs that no other dispatcher is recording. Returns their
    /// number.
    pub async fn record_batch(&self) -> Result<usize, StoreError> {
        let taken = self.coordinator.take_unrecorded().await?;
        self.record(&taken).await.map(|()| taken.len())
    }

    /// Records one committed run, and returns it if this very call has given it its result.
    pub async fn record_result(&self, request_id: &RequestId) -> Result<Option<Run>, StoreError> {
        let _turn = take_turn(&self.recording).await?;
        self.record_one(request_id).await
    }

    /// Records every run that has been committed so far, so that a query shows them finished.
    pub(super) async fn record_all(&self) -> Result<(), StoreError> {
        self.record(&self.coordinator.unrecorded().await?).await
    }

    /// Works like [`Self::record_all`], for a query that can be answered without Redis.
    pub(super) async fn catch_up(&self) {
        unless_redis_fails(self.record_all().await);
    }

    /// Records those of the runs that are committed in Redis.
    pub(super) async fn record(&self, request_ids: &[RequestId]) -> Result<(), StoreError> {
        for batch in request_ids.chunks(4 * CONCURRENT_RECORDS) {
            let _turn = take_turn(&self.recording).await?;
            let runs = stream::iter(batch).map(Ok);
            runs.try_for_each_concurrent(CONCURRENT_RECORDS, |id| self.record_or_skip(id)).await?;
        }
        Ok(())
    }

    /// One unreadable run must not hold up the others. It stays in Redis.
    async fn record_or_skip(&self, request_id: &RequestId) -> Result<(), StoreError> {
        match self.record_one(request_id).await {
            Err(error @ StoreError::Damaged(_)) => {
                tracing::error!(%request_id, "a result cannot be recorded: {error}");
                Ok(())
            }
            recorded => recorded.map(drop),
        }
    }

    async fn record_one(&self, request_id: &RequestId) -> Result<Option<Run>, StoreError> {
        let Some(committed) = self.coordinator.committed_run(request_id).await? else {
            return Ok(None);
        };
        let CommittedRun { run, trail, result_id } = committed;
        let mut session = self.session().await?;
        let is_first = finish_run(&mut session, &run, Some(pack_trail(trail)), result_id).await?;
        let mut is_recorded = is_first;
        if !is_recorded {
            // Either another dispatcher has recorded this very result, or it does not count: the
            // run was erased, or was graded again by a Redis that had gone back in time.
            let graded_at = parse_time(run.submission.graded_at.as_deref().unwrap_or_default())?;
            let same = sqlx::query("SELECT FROM runs WHERE id = $1 AND graded_at = $2");
            let same = same.bind(record_id(&run)?).bind(graded_at);
            is_recorded = session.optional_row(same).await?.is_some();
        }
        drop(session);
        let streams = if is_recorded { Streams::Keep } else { Streams::Remove };
        self.coordinator.retire(&StagedRun::of(&run)?, streams).await?;
        Ok(is_first.then_some(run))
    }
}
