//! Follows the stream of all events for every viewer, on one Redis connection. Those who watch a
//! trail are told that it has grown, and those who watch everything are handed the entries.
//! Without viewers nothing is read.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use gradefleet_fleet::request::RequestId;
use gradefleet_fleet::store::{EventPage, Store, StoreError};
use tokio::sync::{Notify, broadcast, watch};

const RECONNECT_AFTER: Duration = Duration::from_secs(1);
/// Viewers that come one after another share a connection.
const LINGER: Duration = Duration::from_secs(10);
/// A viewer that is further behind reads from Redis.
const PAGES_KEPT: usize = 256;

#[derive(Clone)]
pub(crate) struct EventHub {
    bells: Arc<Mutex<HashMap<String, watch::Sender<()>>>>,
    pages: broadcast::Sender<Arc<EventPage>>,
    newcomer: Arc<Notify>,
}

pub(crate) struct TrailWatcher {
    event_hub: EventHub,
    request_id: String,
    rung: watch::Receiver<()>,
}

impl EventHub {
    pub fn new() -> Self {
        let pages = broadcast::Sender::new(PAGES_KEPT);
        Self { bells: Arc::default(), pages, newcomer: Arc::default() }
    }

    pub fn subscribe(&self) -> broadcast::Receiver<Arc<EventPage>> {
        let pages = self.pages.subscribe();
        self.newcomer.notify_one();
        pages
    }

    pub fn watch_trail(&self, request_id: &RequestId) -> TrailWatcher {
        let rung = self.watched().entry(request_id.to_string()).or_default().subscribe();
        self.newcomer.notify_one();
        TrailWatcher { event_hub: self.clone(), request_id: request_id.to_string(), rung }
    }

    pub async fn run(&self, store: &Store) -> Infallible {
        loop {
            if !self.has_viewers() {
                self.newcomer.notified().await;
            }
            if let Err(error) = self.follow(store).await {
                tracing::debug!("the event stream was lost: {error}");
                tokio::time::sleep(RECONNECT_AFTER).await;
            }
        }
    }

    /// Returns some time after the last viewer has left.
    async fn follow(&self, store: &Store) -> Result<(), StoreError> {
        let mut tail = store.tail_events().await?;
        // Any trail may have grown while nobody listened.
        self.watched().values().for_each(|bell| bell.send_replace(()));
        self.spread(EventPage { after: tail.position, entries: Vec::new() });
        let mut last_viewed = Instant::now();
        while last_viewed.elapsed() < LINGER {
            self.spread(tail.next().await?);
            if self.has_viewers() {
                last_viewed = Instant::now();
            }
        }
        Ok(())
    }

    fn has_viewers(&self) -> bool {
        self.pages.receiver_count() > 0 || !self.watched().is_empty()
    }

    fn spread(&self, page: EventPage) {
        let watched = self.watched();
        let bells = page.entries.iter().filter_map(|entry| watched.get(&entry.request_id));
        bells.for_each(|bell| bell.send_replace(()));
        // There may be no viewer.
        let _ = self.pages.send(page.into());
    }

    fn watched(&self) -> MutexGuard<'_, HashMap<String, watch::Sender<()>>> {
        self.bells.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl TrailWatcher {
    /// Returns at once if the trail has grown since the last call.
    pub async fn changed(&mut self) {
        // The sender stays as long as any alarm does.
        let _ = self.rung.changed().await;
    }
}

impl Drop for TrailWatcher {
    fn drop(&mut self) {
        let mut watched = self.event_hub.watched();
        // Let go under the lock, so that of two alarms dropped together one sees none left.
        self.rung = watch::channel(()).1;
        if watched.get(&self.request_id).is_some_and(watch::Sender::is_closed) {
            watched.remove(&self.request_id);
        }
    }
}
