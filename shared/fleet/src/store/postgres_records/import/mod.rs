//! Moves the records of a fleet that had no database from Redis to PostgreSQL, while it runs.
//!
//! 1. Before anything is answered, Redis is *fenced*, so that only PostgreSQL gives out ids, and
//!    the assignments, templates and regrades are copied.
//! 2. Each submission is copied in one transaction, and then removed from Redis. A query first
//!    moves the submissions that it is about, so its answer comes from PostgreSQL alone.
//! 3. What is left in Redis is swept away.
//!
//! Redis says how far the import has got, and no step overwrites what PostgreSQL has. So any
//! dispatcher may repeat any step, after a crash or after Redis has gone back in time.

mod catalog;
mod copying;
mod fence;
mod on_demand;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};

pub(super) use self::on_demand::Wanted;
use super::Database;
use crate::store::StoreError;
use crate::store::redis_records::RedisRecords;

/// PostgreSQL writes commits that arrive together to its disk at once.
const CONCURRENT_IMPORTS: usize = 4;
const BATCH_SIZE: usize = 64;
const LOG_EVERY: Duration = Duration::from_secs(10);

/// What one process knows of the import.
pub(super) struct Import {
    old: RedisRecords,
    /// Only a dispatcher begins an import, because it cannot be undone.
    is_allowed: AtomicBool,
    /// The database may be used once this is set.
    is_fenced: AtomicBool,
    /// Redis has been seen to hold a catalog that the database lacks.
    is_catalog_due: AtomicBool,
    is_running: AtomicBool,
}

impl Import {
    pub fn new(old: RedisRecords) -> Self {
        let [is_allowed, is_fenced, is_catalog_due, is_running] = [false; 4].map(AtomicBool::new);
        Self { old, is_allowed, is_fenced, is_catalog_due, is_running }
    }
}

impl Database {
    /// Lets this process begin to move the records that Redis has from before the database.
    pub fn allow_import(&self) {
        self.import.is_allowed.store(true, Ordering::Relaxed);
    }

    /// Says whether Redis still has records from before the database.
    pub async fn is_importing(&self) -> Result<bool, StoreError> {
        self.pass_fence().await?;
        Ok(self.import.is_running.load(Ordering::Relaxed))
    }

    /// Counts the submissions that have yet to move. Returns `None` if no import is running.
    pub async fn left_to_import(&self) -> Result<Option<u64>, StoreError> {
        let Some(old) = self.old_records().await? else { return Ok(None) };
        old.count_submissions().await.map(Some)
    }

    /// Moves whatever is left to move. Dispatchers may do so at the same time.
    pub async fn import(&self) -> Result<(), StoreError> {
        let Some(old) = self.old_records().await? else { return Ok(()) };
        let submissions = old.count_submissions().await?;
        tracing::info!(submissions, "moving the records from Redis to the database");
        let started = Instant::now();
        let mut pass = Pass { database: self, logged: started, failure: None };

        let mut urgent = old.unfinished_ids().await?;
        for webhook in old.webhooks_owed_calls().await? {
            urgent.extend(old.ids_owing_calls_to(&webhook).await?);
        }
        for batch in urgent.chunks(BATCH_SIZE) {
            pass.import(batch).await?;
        }
        // The newest go first, because they are the ones that people ask for.
        let mut before = u64::MAX;
        loop {
            let batch = old.ids_before(before, BATCH_SIZE).await?;
            let Some(&oldest) = batch.last() else { break };
            pass.import(&batch).await?;
            before = oldest;
        }
        pass.failure.map_or(Ok(()), Err)?;
        self.end_import(started).await
    }

    async fn end_import(&self, started: Instant) -> Result<(), StoreError> {
        self.import.old.sweep().await?;
        self.check_in().await?;
        if !self.is_importing().await? {
            let seconds = started.elapsed().as_secs_f64();
            tracing::info!(seconds, "the records have moved to the database");
        }
        Ok(())
    }

    /// Returns the records in Redis while an import is running.
    async fn old_records(&self) -> Result<Option<&RedisRecords>, StoreError> {
        Ok(self.is_importing().await?.then_some(&self.import.old))
    }

    /// Moves submissions, and returns how many of them this call has stored. After a failure that
    /// concerns only one, it still moves the others.
    async fn import_each(&self, ids: &[u64]) -> Result<u64, StoreError> {
        let imports = stream::iter(Vec::from(ids)).map(|id| self.import_or_set_aside(id));
        let mut imports = imports.buffer_unordered(CONCURRENT_IMPORTS);
        let (mut count, mut failure) = (0, None);
        while let Some(imported) = imports.next().await {
            match imported {
                Err(error @ StoreError::Command { .. }) => failure = Some(error),
                imported => count += u64::from(imported?),
            }
        }
        failure.map_or(Ok(count), Err)
    }

    async fn import_or_set_aside(&self, id: u64) -> Result<bool, StoreError> {
        match Box::pin(self.import_submission(id)).await {
            Err(error @ StoreError::Damaged(_)) => {
                tracing::error!(id, "a submission cannot be moved, and stays in Redis: {error}");
                self.import.old.set_aside(id).await.map(|()| false)
            }
            imported => imported,
        }
    }
}

/// One walk through the submissions in Redis.
struct Pass<'a> {
    database: &'a Database,
    logged: Instant,
    failure: Option<StoreError>,
}

impl Pass<'_> {
    /// A submission that fails holds up no other, and is tried again in the next pass.
    async fn import(&mut self, ids: &[u64]) -> Result<(), StoreError> {
        match self.database.import_each(ids).await {
            Ok(_) => {}
            Err(error @ StoreError::Command { .. }) => self.failure = Some(error),
            Err(error) => return Err(error),
        }
        if self.logged.elapsed() >= LOG_EVERY {
            let left = self.database.left_to_import().await?;
            tracing::info!(left, "still moving the records");
            self.logged = Instant::now();
        }
        Ok(())
    }
}
