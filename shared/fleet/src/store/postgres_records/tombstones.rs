//! Keeps a numbered log of the runs that have been erased, and applies it to Redis.
//!
//! An erased run's message may still be in RabbitMQ, and Redis may go back to a time when it had
//! the run. A tombstone lets both be recognised, without saying whose the work was.

use std::collections::HashSet;

use super::Database;
use crate::digest;
use crate::request::RequestId;
use crate::store::StoreError;
use crate::store::postgres_client::Session;
use crate::store::postgres_client::columns::{Columns, bigint};
use crate::store::records::Run;

/// Each ban is a key in Redis for a minute, so the prune of a vast backlog must not ban it all.
const MOST_BANS: i64 = 10_000;

/// What is known of an erased run while its tombstone is written. Only a hash of its request id
/// and digest is kept.
pub(super) struct Tombstone {
    pub submission_id: u64,
    pub request_id: String,
    pub digest: String,
    pub was_unfinished: bool,
}

impl Database {
    /// Says whether a message with this request id and digest belongs to an erased run. `known` is
    /// the run that has the request id now, which may be the same work accepted anew. It must be
    /// read before this call, so that an erasure in between cannot pass for a new request.
    pub async fn is_of_erased_run(
        &self,
        id: &RequestId,
        digest: &str,
        known: Option<&Run>,
    ) -> Result<bool, StoreError> {
        let is_live = known.is_some_and(|run| run.digest == digest);
        Ok(!is_live && exists(&mut self.session().await?, id, digest).await?)
    }

    /// Returns those of the submissions' ids that have been erased.
    pub async fn erased_among(&self, ids: &[u64]) -> Result<HashSet<u64>, StoreError> {
        let select =
            sqlx::query("SELECT submission_id FROM tombstones WHERE submission_id = ANY($1)");
        let select = select.bind(Vec::from_iter(ids.iter().copied().map(bigint)));
        let rows = self.session().await?.rows(select).await?;
        Ok(rows.iter().map(|row| row.number("submission_id")).collect())
    }

    /// Returns a number that rises with every erasure. It is 0 before the first.
    pub async fn last_tombstone(&self) -> Result<u64, StoreError> {
        let select = sqlx::query("SELECT coalesce(max(number), 0) AS last FROM tombstones");
        Ok(self.session().await?.row(select).await?.number("last"))
    }

    /// Removes from Redis all that it has of erased submissions, unless it has been swept since the
    /// last erasure. This goes through what Redis holds, so a long log makes it no slower.
    pub(super) async fn sweep_redis(&self) -> Result<(), StoreError> {
        let last = self.last_tombstone().await?;
        while self.coordinator.swept_up_to().await? != last {
            let mut sweep = self.coordinator.start_sweep(&self.just_stopped().await?).await?;
            while let Some(mut found) = sweep.next_page().await? {
                let ids = Vec::from_iter(found.iter().map(|item| item.submission_id));
                let erased = self.erased_among(&ids).await?;
                found.retain(|item| erased.contains(&item.submission_id));
                sweep.remove(&found).await?;
            }
            // If Redis has gone back to before the import, the sweep must be repeated after it.
            if self.is_importing().await? || sweep.finish(last).await? {
                break;
            }
        }
        Ok(())
    }

    /// Lists the erased submissions that a dispatcher may be about to stage, having read them just
    /// before they were erased.
    async fn just_stopped(&self) -> Result<Vec<u64>, StoreError> {
        let select = sqlx::query(
            "SELECT submission_id FROM tombstones WHERE stopped_at > now() - interval '1 minute'
             ORDER BY stopped_at DESC LIMIT $1",
        );
        let rows = self.session().await?.rows(select.bind(MOST_BANS)).await?;
        Ok(rows.iter().map(|row| row.number("submission_id")).collect())
    }
}

/// Adds to the log. The caller's transaction must be a removal, because those take turns.
pub(super) async fn insert(session: &mut Session, all: &[Tombstone]) -> Result<(), StoreError> {
    let insert = sqlx::query(
        "INSERT INTO tombstones (submission_id, message_hash, stopped_at)
         SELECT id, hash, CASE WHEN was_unfinished THEN clock_timestamp() END
         FROM unnest($1::bigint[], $2::text[], $3::boolean[]) given (id, hash, was_unfinished)",
    )
    .bind(Vec::from_iter(all.iter().map(|it| bigint(it.submission_id))))
    .bind(Vec::from_iter(all.iter().map(|it| message_hash(&it.request_id, &it.digest))))
    .bind(Vec::from_iter(all.iter().map(|it| it.was_unfinished)));
    session.execute(insert).await.map(drop)
}

pub(super) async fn exists(
    session: &mut Session,
    id: &RequestId,
    digest: &str,
) -> Result<bool, StoreError> {
    let select = sqlx::query("SELECT FROM tombstones WHERE message_hash = $1 LIMIT 1");
    Ok(session.optional_row(select.bind(message_hash(id.as_str(), digest))).await?.is_some())
}

/// A request id has no control characters, so the line break cannot be part of it.
pub(super) fn message_hash(request_id: &str, digest: &str) -> String {
    digest::of_text(&format!("{request_id}\n{digest}"))
}
