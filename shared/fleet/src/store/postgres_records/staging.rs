//! Copies unfinished runs from the record to Redis, where workers can claim them.
//!
//! Only the head of each lane is staged, so a backlog of any length fits a small Redis. A worker
//! whose message is for a run further back asks for that run to be staged.

use chrono::{DateTime, Utc};
use sqlx::Row;

use super::rows::{read_run, record_id, select_runs};
use super::{Database, unless_redis_fails};
use crate::request::Lane;
use crate::store::StoreError;
use crate::store::coordinator::{Occasion, StagedRun, Staging};
use crate::store::postgres_client::columns::{Columns, bigint};
use crate::store::records::{AssignmentRecords, Run};

/// How many of each lane's unfinished runs are staged. Workers can grade that many while
/// PostgreSQL is away.
pub(super) const STAGED_PER_LANE: u64 = 1000;

impl Database {
    /// Stages a run whose message a worker holds. Returns false if the worker cannot claim it yet.
    pub async fn stage_for_worker(&self, run: &Run) -> Result<bool, StoreError> {
        let is_staged = self.coordinator.progress(&[StagedRun::of(run)?]).await?.pop().flatten();
        if is_staged.is_some_and(|progress| !progress.is_committed) {
            return Ok(true);
        }
        let staged = self.stage_recorded(record_id(run)?, Occasion::Urgent).await?;
        Ok(matches!(staged, Staging::Staged { .. }))
    }

    /// Announces a run that has just been accepted, stages it if it is near the head of its lane,
    /// and sets its place in the queue. The run is safe already, so a failure only delays it.
    /// Returns true if it is staged. A low `most_ahead` spares counting the runs before it.
    pub(super) async fn stage_accepted(
        &self,
        run: &mut Run,
        accepted_at: DateTime<Utc>,
        most_ahead: Option<u64>,
    ) -> bool {
        let counted = match most_ahead {
            Some(..STAGED_PER_LANE) => None,
            _ => Some(
                self.runs_ahead(run.route.lane, run.record_id).await.unwrap_or(STAGED_PER_LANE),
            ),
        };
        let occasion = match counted {
            Some(STAGED_PER_LANE..) => Occasion::AcceptedIntoBacklog,
            _ => Occasion::Accepted,
        };
        let staged = unless_redis_fails(self.stage(run, accepted_at, occasion).await);
        run.submission.queue_position = match (&staged, counted) {
            (Some(Staging::Staged { queue_position: Some(position) }), _) => Some(*position),
            (_, Some(ahead)) => self.position_behind(ahead, run.route.lane).await.ok(),
            (_, None) => self.queue_position(run).await.ok(),
        };
        matches!(staged, Some(Staging::Staged { .. }))
    }

    pub(super) async fn stage_recorded(
        &self,
        record_id: i64,
        occasion: Occasion,
    ) -> Result<Staging, StoreError> {
        let select = select_runs!("WHERE r.id = $1 AND r.graded_at IS NULL").bind(record_id);
        let row = self.session().await?.optional_row(select).await?;
        match row {
            Some(row) => self.stage(&read_run(&row)?, row.get("accepted_at"), occasion).await,
            None => Ok(Staging::Retired),
        }
    }

    /// Estimates the place in the queue of a run that is not staged.
    pub(super) async fn queue_position(&self, run: &Run) -> Result<u64, StoreError> {
        let ahead = self.runs_ahead(run.route.lane, run.record_id).await?;
        self.position_behind(ahead, run.route.lane).await
    }

    /// Bulk work also waits behind all interactive work. The record cannot tell which of the runs
    /// ahead are being graded, so their number comes from Redis.
    async fn position_behind(&self, ahead: u64, lane: Lane) -> Result<u64, StoreError> {
        let unfinished = match lane {
            Lane::Interactive => ahead,
            Lane::Bulk => ahead + self.runs_ahead(Lane::Interactive, None).await?,
        };
        let running = unless_redis_fails(self.coordinator.running().await).unwrap_or(0);
        Ok(1 + unfinished.saturating_sub(running))
    }

    /// Counts a lane's unfinished runs that came before a run, or all of them. Runs leave from the
    /// head, so beyond it their tickets are consecutive and a subtraction replaces the counting.
    async fn runs_ahead(&self, lane: Lane, record_id: Option<u64>) -> Result<u64, StoreError> {
        let count = sqlx::query(
            "WITH own AS (
                 SELECT coalesce((SELECT ticket FROM unfinished_runs WHERE run_id = $2),
                                 max(ticket) + 1) AS ticket
                 FROM unfinished_runs WHERE lane = $1
             ), head AS (
                 SELECT ticket FROM unfinished_runs
                 WHERE lane = $1 AND ticket < (SELECT ticket FROM own) ORDER BY ticket LIMIT $3
             )
             SELECT CASE WHEN count(*) < $3 THEN count(*)
                         ELSE $3 - 1 + (SELECT ticket FROM own) - max(ticket) END AS ahead
             FROM head",
        );
        let count = count.bind(lane.name()).bind(record_id.map(bigint));
        Ok(self.session().await?.row(count.bind(bigint(STAGED_PER_LANE))).await?.number("ahead"))
    }

    /// The assignment's text is sent only if Redis lacks it, because most runs share theirs.
    async fn stage(
        &self,
        run: &Run,
        accepted_at: DateTime<Utc>,
        occasion: Occasion,
    ) -> Result<Staging, StoreError> {
        let staged = self.coordinator.stage(run, accepted_at, occasion, None).await?;
        match (&staged, &run.assignment_hash) {
            (Staging::NeedsAssignment, Some(hash)) => {
                let text = self.assignment(hash).await?;
                self.coordinator.stage(run, accepted_at, occasion, Some(&text)).await
            }
            _ => Ok(staged),
        }
    }
}
