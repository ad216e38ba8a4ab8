//! Makes Redis agree with the record again, whatever has happened to Redis.
//!
//! A pass compares what the two hold now. It needs no memory of what went wrong, so it mends a
//! wipe, a step back in time and a dispatcher's crash alike.

use std::collections::HashSet;

use sqlx::Row;

use super::Database;
use super::positions::STAGED_PER_COURSE;
use crate::request::Lane;
use crate::store::StoreError;
use crate::store::coordinator::{Occasion, Staging, Streams};
use crate::store::postgres_client::columns::{Columns, bigint};

/// This many of each lane's runs are staged however crowded Redis is, because the rescuer watches
/// only staged runs.
const ALWAYS_STAGED: usize = 16;

impl Database {
    /// Runs one pass. Dispatchers may do so at the same time.
    pub async fn reconcile(&self) -> Result<(), StoreError> {
        self.check_in().await?;
        self.sweep_redis().await?;
        self.coordinator.shed_history().await?;
        self.retire_stale().await?;
        self.stage_heads().await?;
        self.publish_owed_results().await
    }

    /// Removes the staged runs that the record has finished or has erased. A worker that is grading
    /// one loses its lease.
    async fn retire_stale(&self) -> Result<(), StoreError> {
        // Redis is read first. A run is staged only after its acceptance has been committed, so one
        // that the record then lacks is really gone.
        let staged = self.coordinator.staged_runs().await?;
        let select = sqlx::query(
            "SELECT r.id, r.request_id FROM unfinished_runs u JOIN runs r ON r.id = u.run_id
             WHERE u.run_id = ANY($1)",
        );
        let ids = Vec::from_iter(staged.iter().map(|run| bigint(run.record_id)));
        let rows = self.session().await?.rows(select.bind(ids)).await?;
        let unfinished: HashSet<(u64, &str)> =
            rows.iter().map(|row| (row.number("id"), row.get("request_id"))).collect();
        for run in &staged {
            if !unfinished.contains(&(run.record_id, run.request_id.as_str())) {
                self.coordinator.retire(run, Streams::RemoveUnlessCommitted).await?;
            }
        }
        Ok(())
    }

    /// Stages what Redis lacks of each course's first runs, for as long as it has room.
    pub(super) async fn stage_heads(&self) -> Result<(), StoreError> {
        let staged = self.coordinator.staged_runs().await?;
        let staged: HashSet<u64> = staged.iter().map(|run| run.record_id).collect();
        for lane in Lane::ALL {
            let select = sqlx::query(
                "SELECT run_id FROM waiting_courses($1) waiting, LATERAL (
                     SELECT run_id, row_number() OVER (ORDER BY round, ticket) AS place
                     FROM unfinished_runs WHERE lane = $1 AND course = waiting
                     ORDER BY round, ticket LIMIT $2
                 ) head ORDER BY place",
            );
            let select = select.bind(lane.name()).bind(bigint(STAGED_PER_COURSE));
            let head = self.session().await?.rows(select).await?;
            let ids = head.iter().map(|row| row.number("run_id")).enumerate();
            for (place, id) in Vec::from_iter(ids.filter(|(_, id)| !staged.contains(id))) {
                let occasion = if place < ALWAYS_STAGED { Occasion::Urgent } else { Occasion::Due };
                match self.stage_recorded(bigint(id), occasion).await {
                    Ok(Staging::NoRoom) => break,
                    // A worker of format 1 commits without telling the dispatchers.
                    Ok(Staging::Committed(request_id)) => self.record(&[request_id]).await?,
                    Ok(_) => {}
                    Err(error @ StoreError::Damaged(_)) => {
                        tracing::error!(id, "a run cannot be staged: {error}");
                    }
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(())
    }
}
