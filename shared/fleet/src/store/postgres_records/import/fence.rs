//! Makes sure that only PostgreSQL gives out ids, and none that Redis has seen.

use std::sync::atomic::Ordering;

use sqlx::{AssertSqlSafe, Row};

use super::catalog;
use crate::store::StoreError;
use crate::store::postgres_client::Session;
use crate::store::postgres_client::columns::bigint;
use crate::store::postgres_records::Database;
use crate::store::redis_records::export::{Catalog, Mark};

const NOT_MOVED: &str =
    "this fleet's records are still in Redis: start a dispatcher with database.url to move them";

impl Database {
    /// Fails until the database may be used. Only its very first use depends on Redis.
    pub async fn pass_fence(&self) -> Result<(), StoreError> {
        if self.import.is_fenced.load(Ordering::Acquire) {
            return Ok(());
        }
        let was_importing = recorded_state(&mut self.postgres.session().await?).await?;
        let Err(error) = Box::pin(self.check_in()).await else { return Ok(()) };
        let is_catalog_due = self.import.is_catalog_due.load(Ordering::Relaxed);
        let Some(is_importing) = was_importing.filter(|_| !is_catalog_due) else {
            return Err(error);
        };
        tracing::debug!("going on without Redis: {error}");
        self.import.is_running.fetch_or(is_importing, Ordering::Relaxed);
        self.import.is_fenced.store(true, Ordering::Release);
        Ok(())
    }

    /// Fences a Redis that is new, was wiped or has gone back in time, and learns whether it has
    /// records to import.
    pub(in crate::store::postgres_records) async fn check_in(&self) -> Result<(), StoreError> {
        let old = &self.import.old;
        let was_importing = recorded_state(&mut self.postgres.session().await?).await?;
        let (mark, is_importing) = loop {
            match old.mark().await? {
                (Some(mark), has_records) => break (mark, has_records),
                (None, false) => {}
                // The fence cannot be undone, so a wrong database is refused before it.
                (None, true) => {
                    let found = self.due_catalog().await?;
                    catalog::check(&mut self.postgres.session().await?, &found).await?;
                    if !self.import.is_allowed.load(Ordering::Relaxed) {
                        return Err(StoreError::Misplaced(NOT_MOVED.into()));
                    }
                }
            }
            old.fence().await?;
        };
        raise_sequences(&mut self.postgres.session().await?, &mark).await?;
        if mark.has_catalog_to_import() {
            let found = self.due_catalog().await?;
            catalog::copy(&mut self.postgres.session().await?, &found).await?;
            old.drop_catalog(&found).await?;
        }
        if was_importing != Some(is_importing) {
            record_state(&mut self.postgres.session().await?, is_importing).await?;
        }
        self.import.is_running.store(is_importing, Ordering::Relaxed);
        self.import.is_catalog_due.store(false, Ordering::Relaxed);
        self.import.is_fenced.store(true, Ordering::Release);
        Ok(())
    }

    /// Reads the catalog. Nothing is answered until it has been copied, because the database may
    /// lack it, or be another fleet's.
    async fn due_catalog(&self) -> Result<Catalog, StoreError> {
        self.import.is_catalog_due.store(true, Ordering::Relaxed);
        self.import.is_fenced.store(false, Ordering::Release);
        Ok(self.import.old.catalog().await?.unwrap_or_default())
    }
}

/// Says whether an import was running at the last check. Returns `None` before the first fence.
async fn recorded_state(session: &mut Session) -> Result<Option<bool>, StoreError> {
    let row = session.optional_row(sqlx::query("SELECT is_importing FROM import_state")).await?;
    Ok(row.map(|row| row.get(0)))
}

async fn record_state(session: &mut Session, is_importing: bool) -> Result<(), StoreError> {
    // The skips that are left at the end belong to submissions that had expired.
    let save = sqlx::query(
        "WITH skips AS (DELETE FROM unimported_skips WHERE NOT $1)
         INSERT INTO import_state (is_importing) VALUES ($1)
         ON CONFLICT (is_only_row) DO UPDATE SET is_importing = $1",
    );
    session.execute(save.bind(is_importing)).await.map(drop)
}

async fn raise_sequences(session: &mut Session, mark: &Mark) -> Result<(), StoreError> {
    for (table, last_id) in [
        ("submissions", mark.last_submission),
        ("assignments", mark.last_config),
        ("regrades", mark.last_regrade),
    ] {
        let if_behind =
            format!("FROM {table}_id_seq WHERE last_value - (NOT is_called)::integer < $1");
        let select = |columns: &str| {
            sqlx::query(AssertSqlSafe(format!("SELECT {columns} {if_behind}")))
                .bind(bigint(last_id))
        };
        if session.optional_row(select("")).await?.is_some() {
            // Without the lock, an id could be taken between the comparison and the change.
            let lock = format!("LOCK {table} IN SHARE ROW EXCLUSIVE MODE");
            session.begin().await?;
            session.execute(sqlx::query(AssertSqlSafe(lock))).await?;
            session.execute(select(&format!("setval('{table}_id_seq', $1)"))).await?;
            session.commit().await?;
        }
    }
    Ok(())
}
