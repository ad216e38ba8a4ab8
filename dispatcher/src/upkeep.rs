//! Applies the retention settings, and runs the further duties that a dispatcher has when a
//! database is the record.

use std::convert::Infallible;
use std::time::Duration;

use gradefleet_fleet::store::{Database, StoreError};

use crate::duty::repeat;
use crate::{Dispatcher, referrals};

/// Whoever asks for a result has it recorded at once, so this delays only webhooks.
const RECORD_EVERY: Duration = Duration::from_millis(100);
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
        never = referrals::run(dispatcher, database) => never,
    }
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
