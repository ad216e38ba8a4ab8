//! Finds out whether the fleet has a database. A worker is not told so in its settings.
//!
//! Dispatchers leave a mark in Redis, and another in RabbitMQ because Redis may lose its own. A
//! fleet never gives up its database, so a mark that has been seen once is remembered.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use gradefleet_fleet::broker::Broker;
use gradefleet_fleet::store::Coordinator;

#[derive(Default)]
pub(crate) struct DatabaseWatch {
    is_seen: AtomicBool,
    has_asked_broker: AtomicBool,
}

impl DatabaseWatch {
    pub fn note_seen(&self) {
        self.is_seen.store(true, Relaxed);
    }

    pub async fn has_database(
        &self,
        coordinator: &Coordinator,
        broker: &Broker,
    ) -> anyhow::Result<bool> {
        if self.is_seen.load(Relaxed) {
            return Ok(true);
        }
        // RabbitMQ logs an error for a missing mark, so a Redis that has records of its own is
        // doubted only once. It may have gone back to before the fleet got its database.
        let has_database = match coordinator.has_database().await? {
            Some(true) => true,
            Some(false) if self.has_asked_broker.load(Relaxed) => false,
            _ => {
                let is_marked = broker.has_database_mark().await?;
                self.is_seen.fetch_or(is_marked, Relaxed);
                self.has_asked_broker.store(true, Relaxed);
                is_marked
            }
        };
        Ok(self.is_seen.fetch_or(has_database, Relaxed) || has_database)
    }
}
