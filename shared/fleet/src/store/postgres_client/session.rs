//! Runs statements on one borrowed connection, each within a time limit.

use std::sync::Arc;
use std::time::{Duration, Instant};

use sqlx::postgres::{PgArguments, PgRow};
use sqlx::{PgConnection, Postgres};
use tokio::sync::OwnedSemaphorePermit;

use super::spares::{Connection, Spares};
use super::{SERVER, command_failed};
use crate::store::StoreError;

/// Work that could take longer is done in batches.
pub(super) const STATEMENT_TIMEOUT: Duration = Duration::from_secs(20);
/// PostgreSQL's code for a full disk.
const DISK_FULL: &str = "53100";
/// The codes for a broken constraint start with this.
const VIOLATION: &str = "23";

pub type Query<'a> = sqlx::query::Query<'a, Postgres, PgArguments>;

/// A borrowed connection. If it is dropped after a failure, in mid-statement or in a transaction,
/// it is closed. That rolls the transaction back, and leaves a server that has turned read-only.
pub struct Session {
    /// This is `None` only while the session is being dropped.
    connection: Option<Connection>,
    spares: Arc<Spares>,
    in_transaction: bool,
    is_sound: bool,
    _permit: OwnedSemaphorePermit,
}

impl Session {
    pub(super) fn new(
        connection: Connection,
        spares: Arc<Spares>,
        permit: OwnedSemaphorePermit,
    ) -> Self {
        let connection = Some(connection);
        Self { connection, spares, in_transaction: false, is_sound: true, _permit: permit }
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
        let (connection, health) = self.parts();
        let done = health.watch(query.execute(connection)).await?;
        Ok(done.rows_affected())
    }

    pub async fn rows(&mut self, query: Query<'_>) -> Result<Vec<PgRow>, StoreError> {
        let (connection, health) = self.parts();
        health.watch(query.fetch_all(connection)).await
    }

    /// Runs a statement that returns at most one row.
    pub async fn optional_row(&mut self, query: Query<'_>) -> Result<Option<PgRow>, StoreError> {
        Ok(self.rows(query).await?.pop())
    }

    /// Works like [`Self::optional_row`] outside a transaction, except that a statement that breaks
    /// a constraint returns no row. It has then changed nothing.
    pub async fn row_unless_violation(
        &mut self,
        query: Query<'_>,
    ) -> Result<Option<PgRow>, StoreError> {
        let (connection, health) = self.parts();
        let fetch = async {
            match query.fetch_all(connection).await {
                Err(error) if has_code(&error, VIOLATION) => Ok(None),
                rows => rows.map(|mut rows| rows.pop()),
            }
        };
        health.watch(fetch).await
    }

    /// Runs a statement that returns exactly one row.
    pub async fn row(&mut self, query: Query<'_>) -> Result<PgRow, StoreError> {
        self.optional_row(query).await?.ok_or_else(|| command_failed(sqlx::Error::RowNotFound))
    }

    fn parts(&mut self) -> (&mut PgConnection, Health<'_>) {
        let Connection { pooled, last_answer } =
            self.connection.as_mut().expect("a session has its connection until it is dropped");
        (&mut **pooled, Health { is_sound: &mut self.is_sound, last_answer })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let Some(mut connection) = self.connection.take() else { return };
        if self.in_transaction || !self.is_sound {
            connection.pooled.close_on_drop();
            // The spares lead to the same server, which may have gone.
            self.spares.distrust();
        } else {
            self.spares.keep(connection);
        }
    }
}

/// What a session notes about each call.
struct Health<'a> {
    is_sound: &'a mut bool,
    last_answer: &'a mut Instant,
}

impl Health<'_> {
    /// Runs a call, and leaves `is_sound` false unless the call succeeds in time.
    async fn watch<T>(self, call: impl Future<Output = sqlx::Result<T>>) -> Result<T, StoreError> {
        *self.is_sound = false;
        let answer = tokio::time::timeout(STATEMENT_TIMEOUT, call).await;
        let answer = answer.map_err(|_| command_failed("it did not answer in time"))?;
        (*self.is_sound, *self.last_answer) = (answer.is_ok(), Instant::now());
        answer.map_err(|error| {
            if has_code(&error, DISK_FULL) {
                StoreError::Full { server: SERVER }
            } else {
                command_failed(error)
            }
        })
    }
}

fn has_code(error: &sqlx::Error, prefix: &str) -> bool {
    let code = error.as_database_error().and_then(|error| error.code());
    code.is_some_and(|code| code.starts_with(prefix))
}
