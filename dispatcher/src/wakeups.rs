//! Tells those who watch a trail that it has grown. One Redis connection serves all of them.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use gradefleet_fleet::request::RequestId;
use gradefleet_fleet::store::{Store, StoreError};
use tokio::sync::watch;

const RECONNECT_AFTER: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub(crate) struct Wakeups(Arc<Mutex<HashMap<String, watch::Sender<()>>>>);

pub(crate) struct Alarm {
    wakeups: Wakeups,
    request_id: String,
    rung: watch::Receiver<()>,
}

impl Wakeups {
    pub fn alarm_for(&self, request_id: &RequestId) -> Alarm {
        let rung = self.watched().entry(request_id.to_string()).or_default().subscribe();
        Alarm { wakeups: self.clone(), request_id: request_id.to_string(), rung }
    }

    pub async fn run(&self, store: &Store) -> Infallible {
        loop {
            let Err(error) = self.follow(store).await;
            tracing::debug!("the event stream was lost: {error}");
            tokio::time::sleep(RECONNECT_AFTER).await;
        }
    }

    async fn follow(&self, store: &Store) -> Result<Infallible, StoreError> {
        let mut tail = store.tail_events().await?;
        // Any trail may have grown while nobody listened.
        self.watched().values().for_each(|bell| bell.send_replace(()));
        loop {
            let entries = tail.next().await?;
            let watched = self.watched();
            let bells = entries.iter().filter_map(|entry| watched.get(&entry.request_id));
            bells.for_each(|bell| bell.send_replace(()));
        }
    }

    fn watched(&self) -> MutexGuard<'_, HashMap<String, watch::Sender<()>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Alarm {
    /// Returns at once if the trail has grown since the last call.
    pub async fn rings(&mut self) {
        // The sender stays as long as any alarm does.
        let _ = self.rung.changed().await;
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        let mut watched = self.wakeups.watched();
        // Let go under the lock, so that of two alarms dropped together one sees none left.
        self.rung = watch::channel(()).1;
        if watched.get(&self.request_id).is_some_and(watch::Sender::is_closed) {
            watched.remove(&self.request_id);
        }
    }
}
