//! Copies unfinished runs from the record to Redis, where workers can claim them.
//!
//! Only the runs whose turns come first are staged, so a backlog of any length fits a small Redis. A
//! worker whose message is for a run further back asks for that run to be staged.

use chrono::{DateTime, Utc};
use sqlx::Row;

use super::positions::STAGED_PER_COURSE;
use super::rows::{read_place, read_run, record_id, select_runs};
use super::{Database, unless_redis_fails};
use crate::store::StoreError;
use crate::store::coordinator::{Occasion, Place, StagedRun, Staging};
use crate::store::records::{AssignmentRecords, Run};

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

    /// Announces a run that has just been accepted, stages it if it is near its turn,
    /// and sets its place in the queue. The run is safe already, so a failure only delays it.
    /// Returns true if it is staged. A low `most_ahead` spares counting the runs before it.
    pub(super) async fn stage_accepted(
        &self,
        run: &mut Run,
        accepted_at: DateTime<Utc>,
        place: &Place,
        most_ahead: Option<u64>,
    ) -> bool {
        let counted = match most_ahead {
            Some(..STAGED_PER_COURSE) => None,
            _ => self.runs_ahead(run).await.ok(),
        };
        let occasion = match counted {
            Some(ahead) if ahead.in_course >= STAGED_PER_COURSE => Occasion::AcceptedIntoBacklog,
            _ => Occasion::Accepted,
        };
        let staged = unless_redis_fails(self.stage(run, accepted_at, place, occasion).await);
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
        let select = select_runs!(
            with "u.course, u.round",
            "JOIN unfinished_runs u ON u.run_id = r.id WHERE r.id = $1"
        );
        let row = self.session().await?.optional_row(select.bind(record_id)).await?;
        let Some(row) = row else { return Ok(Staging::Retired) };
        self.stage(&read_run(&row)?, row.get("accepted_at"), &read_place(&row), occasion).await
    }

    /// The assignment's text is sent only if Redis lacks it, because most runs share theirs.
    async fn stage(
        &self,
        run: &Run,
        accepted_at: DateTime<Utc>,
        place: &Place,
        occasion: Occasion,
    ) -> Result<Staging, StoreError> {
        let staged = self.coordinator.stage(run, accepted_at, place, occasion, None).await?;
        match (&staged, &run.assignment_hash) {
            (Staging::NeedsAssignment, Some(hash)) => {
                let text = self.assignment(hash).await?;
                self.coordinator.stage(run, accepted_at, place, occasion, Some(&text)).await
            }
            _ => Ok(staged),
        }
    }
}
