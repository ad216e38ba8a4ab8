//! Follows the stream of all events on one Redis connection, on behalf of all of a dispatcher's
//! viewers.
//!
//! A viewer of one trail is told when that trail has grown, and reads it for itself. A viewer of
//! all events is handed the entries. While there are no viewers, nothing is read.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use gradefleet_fleet::request::RequestId;
use gradefleet_fleet::store::{Coordinator, EventPage, Records, StoreError};
use tokio::sync::{Notify, broadcast, watch};

const RECONNECT_AFTER: Duration = Duration::from_secs(1);
/// How long the connection stays open after the last viewer has left, so that the next can use it.
const LINGER: Duration = Duration::from_secs(10);
/// A viewer that falls behind by more pages than this catches up from Redis.
const PAGES_KEPT: usize = 256;

#[derive(Clone)]
pub(crate) struct EventHub {
    /// The signal for each watched trail, by its request id.
    trails: Arc<Mutex<HashMap<String, watch::Sender<()>>>>,
    pages: broadcast::Sender<Arc<EventPage>>,
    viewer_arrived: Arc<Notify>,
}

/// Tells one viewer when a trail has grown.
pub(crate) struct TrailWatcher {
    event_hub: EventHub,
    request_id: String,
    signal: watch::Receiver<()>,
}

impl EventHub {
    pub fn new() -> Self {
        let pages = broadcast::Sender::new(PAGES_KEPT);
        Self { trails: Arc::default(), pages, viewer_arrived: Arc::default() }
    }

    /// Subscribes to the entries of all trails.
    pub fn subscribe(&self) -> broadcast::Receiver<Arc<EventPage>> {
        let pages = self.pages.subscribe();
        self.viewer_arrived.notify_one();
        pages
    }

    pub fn watch_trail(&self, request_id: &RequestId) -> TrailWatcher {
        let signal = self.watched_trails().entry(request_id.to_string()).or_default().subscribe();
        self.viewer_arrived.notify_one();
        TrailWatcher { event_hub: self.clone(), request_id: request_id.to_string(), signal }
    }

    pub async fn run(&self, coordinator: &Coordinator, records: &dyn Records) -> Infallible {
        loop {
            if !self.has_viewers() {
                self.viewer_arrived.notified().await;
            }
            if let Err(error) = self.follow(coordinator, records).await {
                tracing::debug!("the event stream was lost: {error}");
                tokio::time::sleep(RECONNECT_AFTER).await;
            }
        }
    }

    /// Passes events on to viewers, and returns a while after the last viewer has left.
    async fn follow(
        &self,
        coordinator: &Coordinator,
        records: &dyn Records,
    ) -> Result<(), StoreError> {
        let mut tail = coordinator.tail_events().await?;
        // Any trail may have grown while nobody listened.
        self.watched_trails().values().for_each(|signal| signal.send_replace(()));
        self.broadcast(EventPage { after: tail.position, entries: Vec::new() });
        let mut last_viewed = Instant::now();
        while last_viewed.elapsed() < LINGER {
            let mut page = tail.next().await?;
            self.wake_trail_watchers(&page);
            // If a page is left out, viewers notice the gap and read it for themselves.
            if self.pages.receiver_count() > 0 {
                records.confirm_results(&mut page.entries).await?;
                self.broadcast(page);
            }
            if self.has_viewers() {
                last_viewed = Instant::now();
            }
        }
        Ok(())
    }

    fn has_viewers(&self) -> bool {
        self.pages.receiver_count() > 0 || !self.watched_trails().is_empty()
    }

    fn wake_trail_watchers(&self, page: &EventPage) {
        let watched = self.watched_trails();
        let signals = page.entries.iter().filter_map(|entry| watched.get(&entry.request_id));
        signals.for_each(|signal| signal.send_replace(()));
    }

    fn broadcast(&self, page: EventPage) {
        // Sending fails if nobody has subscribed, which does no harm.
        let _ = self.pages.send(page.into());
    }

    fn watched_trails(&self) -> MutexGuard<'_, HashMap<String, watch::Sender<()>>> {
        self.trails.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl TrailWatcher {
    /// Waits until the trail grows. Returns at once if it has grown since the last call.
    pub async fn changed(&mut self) {
        // This cannot fail, because the hub keeps the sender for as long as it has a watcher.
        let _ = self.signal.changed().await;
    }
}

impl Drop for TrailWatcher {
    fn drop(&mut self) {
        let mut watched = self.event_hub.watched_trails();
        // The receiver is dropped under the lock. If two watchers are dropped together, the second
        // then sees that none is left, and removes the sender.
        self.signal = watch::channel(()).1;
        if watched.get(&self.request_id).is_some_and(watch::Sender::is_closed) {
            watched.remove(&self.request_id);
        }
    }
}
