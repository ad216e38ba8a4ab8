//! Pauses a worker from the moment that Redis has no room for a message, until there is room.
//!
//! Without the pause, the worker would send every waiting message round the delay queue.

use gradefleet_fleet::admission::AdmissionError;
use gradefleet_fleet::store::{Coordinator, StoreError};
use tokio::sync::watch;

const REASON: &str = "Redis has no room for more results: raise its `maxmemory`, \
                      or bring back the database if the fleet has one and it is away";

#[derive(Default)]
pub(crate) struct RoomWatch {
    is_full: watch::Sender<bool>,
}

impl RoomWatch {
    /// Starts a pause if Redis had no room for one message, and has none for any other.
    pub async fn note_failure(&self, error: &anyhow::Error, coordinator: &Coordinator) {
        let cause = match error.downcast_ref() {
            Some(AdmissionError::Store(cause)) => Some(cause),
            _ => error.downcast_ref(),
        };
        if matches!(cause, Some(StoreError::Full { .. }))
            && coordinator.room().await.is_ok_and(|room| !room.allows_work)
        {
            self.is_full.send_replace(true);
        }
    }

    /// Waits until the worker must pause, and returns the reason.
    pub async fn until_full(&self) -> anyhow::Error {
        let _ = self.is_full.subscribe().wait_for(|&is_full| is_full).await;
        anyhow::anyhow!(REASON)
    }

    /// Fails for as long as the pause must last.
    pub async fn check(&self, coordinator: &Coordinator) -> anyhow::Result<()> {
        if *self.is_full.borrow() {
            anyhow::ensure!(coordinator.room().await?.allows_work, REASON);
            self.is_full.send_replace(false);
        }
        Ok(())
    }
}
