//! Runs statements on one borrowed connection, each within a time limit.

use std::time::Duration;

use sqlx::Postgres;
use sqlx::pool::PoolConnection;
use sqlx::postgres::{PgArguments, PgRow};
use tokio::sync::OwnedSemaphorePermit;

use super::{SERVER, command_failed};
use crate::store::StoreError;

/// Work that could take longer is done in batches.
pub(super) const STATEMENT_TIMEOUT: Duration = Duration::from_secs(20);
/// PostgreSQL's code for a full disk.
const DISK_FULL: &str = "53100";

pub type Query<'a> = sqlx::query::Query<'a, Postgres, PgArguments>;

/// A borrowed connection. If it is dropped after a failure, in mid-statement or in a transaction,
/// it is closed. That rolls the transaction back, and leaves a server that has turned read-only.
pub struct Session {
    connection: PoolConnection<Postgres>,
    in_transaction: bool,
    is_sound: bool,
    _permit: OwnedSemaphorePermit,
}

impl Session {
    pub(super) fn new(connection: PoolConnection<Postgres>, permit: OwnedSemaphorePermit) -> Self {
        Self { connection, in_transaction: false, is_sound: true, _permit: permit }
    }

    pub async fn begin(&mut self) -> Result<(), StoreError> {
        self.in_transaction = true;
        self.execute(sqlx::query("BEGIN")).await.map(drop)
    }

    pub async fn commit(&mut self) -> Result<(), StoreError> {
        self.execute(sqlx::query("COMMIT")).await.map(|_| self.in_transaction = false)
    }

    pub async fn rollback(&mut self) -> Result<(), StoreError> {
        self.execute(sqlx::query("ROLLBACK")).await.map(|_| self.in_transaction = false)
    }

    /// Runs a statement, and returns the number of rows that it changed.
    pub async fn execute(&mut self, query: Query<'_>) -> Result<u64, StoreError> {
        let done = watch(&mut self.is_sound, query.execute(&mut *self.connection)).await?;
        Ok(done.rows_affected())
    }

    pub async fn rows(&mut self, query: Query<'_>) -> Result<Vec<PgRow>, StoreError> {
        watch(&mut self.is_sound, query.fetch_all(&mut *self.connection)).await
    }

    /// Runs a statement that returns at most one row.
    pub async fn optional_row(&mut self, query: Query<'_>) -> Result<Option<PgRow>, StoreError> {
        Ok(self.rows(query).await?.pop())
    }

    /// Runs a statement that returns exactly one row.
    pub async fn row(&mut self, query: Query<'_>) -> Result<PgRow, StoreError> {
        self.optional_row(query).await?.ok_or_else(|| command_failed(sqlx::Error::RowNotFound))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.in_transaction || !self.is_sound {
            self.connection.close_on_drop();
        }
    }
}

/// Runs a call, and leaves `is_sound` false unless the call succeeds in time.
async fn watch<T>(
    is_sound: &mut bool,
    call: impl Future<Output = sqlx::Result<T>>,
) -> Result<T, StoreError> {
    *is_sound = false;
    let answer = tokio::time::timeout(STATEMENT_TIMEOUT, call).await;
    let answer = answer.map_err(|_| command_failed("it did not answer in time"))?;
    *is_sound = answer.is_ok();
    answer.map_err(|error| match error.as_database_error().and_then(|error| error.code()) {
        Some(code) if code == DISK_FULL => StoreError::Full { server: SERVER },
        _ => command_failed(error),
    })
}
