//! Keeps a numbered log of the runs that have been erased.
//!
//! An erased run's message may still be in RabbitMQ, and Redis may go back to a time when it had
//! the run. A tombstone lets both be recognised, without saying whose the work was.

use std::collections::HashSet;

use super::Database;
use crate::digest;
use crate::request::RequestId;
use crate::store::StoreError;
use crate::store::postgres_client::columns::{Columns, bigint};

impl Database {
    /// Says whether a message with this request id and digest belongs to an erased run.
    pub async fn is_erased(&self, id: &RequestId, digest: &str) -> Result<bool, StoreError> {
        let select = sqlx::query("SELECT FROM tombstones WHERE message_hash = $1 LIMIT 1");
        let select = select.bind(message_hash(id.as_str(), digest));
        Ok(self.session().await?.optional_row(select).await?.is_some())
    }

    /// Returns those of the submissions' ids that have been erased.
    pub async fn erased_among(&self, ids: &[u64]) -> Result<HashSet<u64>, StoreError> {
        let select =
            sqlx::query("SELECT submission_id FROM tombstones WHERE submission_id = ANY($1)");
        let select = select.bind(Vec::from_iter(ids.iter().copied().map(bigint)));
        let rows = self.session().await?.rows(select).await?;
        Ok(rows.iter().map(|row| row.number("submission_id")).collect())
    }
}

/// A request id has no control characters, so the line break cannot be part of it.
fn message_hash(request_id: &str, digest: &str) -> String {
    digest::of_text(&format!("{request_id}\n{digest}"))
}
