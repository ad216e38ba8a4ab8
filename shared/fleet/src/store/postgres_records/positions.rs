//! Works out from the record how many runs are graded before one that Redis does not have.

use super::{Database, unless_redis_fails};
use crate::request::Lane;
use crate::store::StoreError;
use crate::store::postgres_client::columns::{Columns, bigint};
use crate::store::records::Run;

/// How many of a course's unfinished runs are staged in each lane. Workers can grade that many while
/// PostgreSQL is away.
pub(super) const STAGED_PER_COURSE: u64 = 1000;

/// The unfinished runs that come before a run in its lane.
#[derive(Clone, Copy)]
pub(super) struct Ahead {
    /// Those of its own course. They are counted no further than [`STAGED_PER_COURSE`].
    pub in_course: u64,
    /// Those of all courses. Beyond the staged ones, this is an estimate.
    pub in_lane: u64,
}

impl Database {
    pub(super) async fn queue_position(&self, run: &Run) -> Result<u64, StoreError> {
        self.position_behind(self.runs_ahead(run).await?, run.route.lane).await
    }

    /// Bulk work also waits behind all interactive work. The record cannot tell which of the runs
    /// ahead are being graded, so their number comes from Redis.
    pub(super) async fn position_behind(
        &self,
        ahead: Ahead,
        lane: Lane,
    ) -> Result<u64, StoreError> {
        let unfinished = match lane {
            Lane::Interactive => ahead.in_lane,
            Lane::Bulk => ahead.in_lane + self.length_of(Lane::Interactive).await?,
        };
        let running = unless_redis_fails(self.coordinator.running().await).unwrap_or(0);
        Ok(1 + unfinished.saturating_sub(running))
    }

    /// Each other course has a turn for each of the run's own. Counting all of a long backlog would
    /// make accepting it quadratic. So beyond the head, the distance in tickets stands for a crowd's
    /// runs, and the distance in rounds for one sender's.
    pub(super) async fn runs_ahead(&self, run: &Run) -> Result<Ahead, StoreError> {
        let count = sqlx::query(
            "SELECT head.count AS in_course, head.count + others.count + CASE
                        WHEN head.count < $2 THEN 0
                        ELSE greatest(own.ticket - last[2], (own.round - last[1]) / 2, 1) - 1
                    END AS in_lane
             FROM unfinished_runs own, LATERAL (
                 SELECT count(*), max(ARRAY[round, ticket]) AS last FROM (
                     SELECT round, ticket FROM unfinished_runs
                     WHERE lane = own.lane AND course = own.course
                       AND (round, ticket) < (own.round, own.ticket)
                     ORDER BY round, ticket LIMIT $2
                 ) earlier
             ) head, LATERAL (
                 SELECT count(*) FROM waiting_courses(own.lane) other, LATERAL (
                     SELECT FROM unfinished_runs WHERE lane = own.lane AND course = other
                     ORDER BY round LIMIT head.count + 1
                 ) earlier WHERE other <> own.course
             ) others WHERE own.run_id = $1",
        );
        let count = count.bind(run.record_id.map(bigint)).bind(bigint(STAGED_PER_COURSE));
        let row = self.session().await?.optional_row(count).await?;
        let number = |column| row.as_ref().map_or(0, |row| row.number(column));
        Ok(Ahead { in_course: number("in_course"), in_lane: number("in_lane") })
    }

    /// Counts a lane's unfinished runs. Beyond the head, a subtraction of tickets replaces the counting.
    async fn length_of(&self, lane: Lane) -> Result<u64, StoreError> {
        let count = sqlx::query(
            "SELECT CASE WHEN count(*) < $2 THEN count(*) ELSE
                        $2 + (SELECT max(ticket) FROM unfinished_runs WHERE lane = $1) - max(ticket)
                    END AS length
             FROM (SELECT ticket FROM unfinished_runs WHERE lane = $1 ORDER BY ticket LIMIT $2) head",
        );
        let count = count.bind(lane.name()).bind(bigint(STAGED_PER_COURSE));
        Ok(self.session().await?.row(count).await?.number("length"))
    }
}
