//! Exchanges the message in hand for that of the run whose turn it is.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::bail;
use gradefleet_fleet::broker::Route;
use gradefleet_fleet::request::RequestId;
use gradefleet_fleet::store::{NextRun, StoreError, Turn, Verdict};

use crate::Worker;
use crate::delivery::DeliveryOutcome;

/// After a message could not be fetched, the worker grades in the queue's own order for this long.
/// That needs no dispatcher and no database.
const PAUSE: Duration = Duration::from_secs(20);

/// When this worker last failed to fetch a message.
#[derive(Default)]
pub(crate) struct LastFailure(Mutex<Option<Instant>>);

/// The request that is graded in place of the one that was delivered.
pub(crate) struct Substitute {
    pub route: Route,
    pub message: Vec<u8>,
    /// Whether the delivered message is still needed, and must go back into its lane.
    pub keeps_delivered: bool,
}

/// Returns `None` if the worker is to handle the message's own run.
pub(crate) async fn give_way(
    worker: &Worker,
    route: &Route,
    request_id: &RequestId,
    digest: &str,
) -> Result<Option<DeliveryOutcome>, StoreError> {
    let last_failure = || worker.failed_fetch.0.lock().unwrap_or_else(PoisonError::into_inner);
    let Worker { coordinator, settings, .. } = worker;
    loop {
        let can_fetch = last_failure().is_none_or(|at| at.elapsed() > PAUSE);
        let (next, keeps_delivered) =
            match coordinator.take_turn(route, request_id, digest, can_fetch).await? {
                Turn::Own => return Ok(None),
                Turn::Spare => return Ok(Some(DeliveryOutcome::Settled)),
                Turn::Later => {
                    return Ok(Some(DeliveryOutcome::Postponed(
                        settings.delivery.delay_covering(PAUSE),
                    )));
                }
                Turn::Instead(next) => (next, false),
                Turn::First(next) => (next, true),
            };
        match fetch(worker, &next).await {
            Ok(Some((route, message))) => {
                let substitute = Substitute { route, message, keeps_delivered };
                return Ok(Some(DeliveryOutcome::GivesWay(substitute)));
            }
            Ok(None) => coordinator.return_turn(route, &next, true).await?,
            Err(error) => {
                tracing::warn!("grading in the queue's order for a while: {error}");
                *last_failure() = Some(Instant::now());
                coordinator.return_turn(route, &next, false).await?;
            }
        }
    }
}

/// Returns `None` if the run has been cancelled or erased meanwhile.
async fn fetch(worker: &Worker, next: &NextRun) -> anyhow::Result<Option<(Route, Vec<u8>)>> {
    if !next.is_in_database {
        return Ok(worker.records.message_if_unfinished(&next.request_id).await?);
    }
    match worker.coordinator.ask_for_message(&next.request_id).await? {
        Err(Verdict::Later(reason)) => bail!(reason),
        found => Ok(found.ok()),
    }
}
