//! Applies the retention settings, and runs the further duties that a dispatcher has when a
//! database is the record.

use std::convert::Infallible;
use std::time::Duration;

use gradefleet_fleet::store::{Database, StoreError};

use crate::duty::repeat;
use crate::{Dispatcher, referrals};

/// Whoever asks for a result has it recorded at once, so this delays only webhooks. Results that
/// are recorded together share their writes to disk.
const RECORD_EVERY: Duration = Duration::from_millis(250);
const PACK_EVERY: Duration = Duration::from_millis(250);
const RETENTION_EVERY: Duration = Duration::from_secs(300);
const CHECK_EVERY: Duration = Duration::from_secs(1);

pub(crate) async fn run(dispatcher: &Dispatcher) -> Infallible {
    let retain = repeat("retention cannot be applied", RETENTION_EVERY, || {
        dispatcher.records.apply_retention(&dispatcher.settings.retention)
    });
    let Some(database) = &dispatcher.database else {
        let pack = repeat("trails cannot be packed", PACK_EVERY, || pack_trails(dispatcher));
        return tokio::select! {
            never = retain => never,
            never = pack => never,
            never = unmark_broker(dispatcher) => never,
        };
    };
    let reconcile_every = dispatcher.settings.delivery.rescue_after() / 5;
    tokio::select! {
        never = repeat("results cannot be recorded", RECORD_EVERY, || record(database)) => never,
        never = repeat("Redis cannot be checked against the record", reconcile_every, || {
            database.reconcile()
        }) => never,
        never = retain => never,
        never = repeat("the records cannot be moved from Redis", CHECK_EVERY, || {
            database.import()
        }) => never,
        never = repeat("assignments' courses cannot be noted", CHECK_EVERY, || {
            database.note_missing_courses()
        }) => never,
        never = repeat("RabbitMQ cannot be marked", CHECK_EVERY, || {
            mark_broker(dispatcher, database)
        }) => never,
        never = Box::pin(referrals::run(dispatcher, database)) => never,
    }
}

/// Tells workers that the fleet has a database, in case Redis loses its own mark. If Redis holds
/// records, that is true only once it has been fenced: until then the operator may take
/// `database.url` out again. An empty Redis may have been wiped, even while PostgreSQL is away.
async fn mark_broker(dispatcher: &Dispatcher, database: &Database) -> anyhow::Result<()> {
    // Other duties report why a server cannot be used yet.
    let is_empty = matches!(dispatcher.coordinator.has_database().await, Ok(None));
    if is_empty || database.pass_fence().await.is_ok() {
        dispatcher.broker.set_database_mark(true).await?;
    }
    Ok(())
}

/// Removes the mark once, unless Redis knows of a database, as after restoring a backup from before
/// the move. Workers would otherwise refer requests that no dispatcher answers.
async fn unmark_broker(Dispatcher { coordinator, broker, .. }: &Dispatcher) -> Infallible {
    let unmark = || async {
        if coordinator.has_database().await? != Some(true) {
            broker.set_database_mark(false).await?;
        }
        anyhow::Ok(())
    };
    // The rescuer already reports a server that is away.
    while unmark().await.is_err() {
        tokio::time::sleep(CHECK_EVERY).await;
    }
    std::future::pending().await
}

async fn pack_trails(
    Dispatcher { settings, coordinator, .. }: &Dispatcher,
) -> Result<(), StoreError> {
    while settings.retention.history_mb.is_some() && coordinator.pack_next_trail().await? {}
    Ok(())
}

async fn record(database: &Database) -> Result<(), StoreError> {
    while database.record_batch().await? > 0 {}
    Ok(())
}

/// Returns only if this dispatcher has no database, and the fleet's records have moved to one.
pub(crate) async fn until_records_move(dispatcher: &Dispatcher) -> StoreError {
    while dispatcher.database.is_none() {
        if let Err(error @ StoreError::Misplaced(_)) = dispatcher.records.check().await {
            return error;
        }
        tokio::time::sleep(CHECK_EVERY).await;
    }
    std::future::pending().await
}
