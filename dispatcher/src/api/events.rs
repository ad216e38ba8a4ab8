//! Streams one submission's trail as server-sent events, until the submission has finished.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use futures::{StreamExt, stream};
use gradefleet_fleet::store::{Run, StoreError};
use gradefleet_fleet::trail::{Entry, EntryId, Event};
use tokio::time::{sleep, timeout};

use super::extract::Id;
use super::submissions::current_run;
use super::{ApiError, App, sse};
use crate::Dispatcher;
use crate::event_hub::TrailWatcher;

/// A viewer reads the trail this often even without a wake-up, because the stream of all events is
/// capped and a wake-up can be lost.
const POLL_INTERVAL: Duration = Duration::from_secs(5);
const RETRY_AFTER: Duration = Duration::from_secs(1);

pub(super) async fn follow(
    State(app): App,
    Id(id): Id,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let after = sse::last_event_id(&headers)?;
    let run = current_run(&app, id).await?;
    let watcher = app.event_hub.watch_trail(&run.submission.request_id);
    let viewer =
        Viewer { app: app.clone(), watcher, began_unfinished: !run.is_finished(), run, after };

    let pages = stream::unfold(Some(viewer), async |viewer| {
        let mut viewer = viewer?;
        let page = viewer.next_page().await;
        let has_more = page.last().is_some_and(|entry| entry.event != Event::Finished);
        Some((stream::iter(page), has_more.then_some(viewer)))
    });
    Ok(sse::respond(&app, pages.flatten().map(|entry| sse::event(&entry))))
}

/// One client's position in a trail.
struct Viewer {
    app: Arc<Dispatcher>,
    watcher: TrailWatcher,
    run: Run,
    began_unfinished: bool,
    after: Option<EntryId>,
}

impl Viewer {
    /// Waits for the next entries. An empty page means that no more will come.
    async fn next_page(&mut self) -> Vec<Entry> {
        loop {
            match self.poll().await {
                Ok(Some(page)) => return page,
                Ok(None) => {}
                Err(StoreError::Damaged(_)) => return Vec::new(),
                Err(_) => sleep(RETRY_AFTER).await,
            }
        }
    }

    /// Reads the trail once. Without new entries, it waits for a wake-up and returns `None`.
    async fn poll(&mut self) -> Result<Option<Vec<Entry>>, StoreError> {
        let trail = self.app.records.trail(&self.run, self.after).await?;
        // An erased run's request id can pass to a new submission, which this client must not see.
        let id = self.run.submission.id;
        if trail.iter().flatten().any(|entry| entry.submission_id != id) {
            return Ok(Some(Vec::new()));
        }
        if let Some(last) = trail.iter().flatten().last() {
            self.after = last.id;
            return Ok(trail);
        }
        if self.run.is_finished() {
            // A client that has watched the run is owed its result even if it has seen later ids,
            // which a Redis that went back in time can cause.
            let is_owed = trail.is_none() || self.began_unfinished;
            return Ok(Some(Vec::from_iter(is_owed.then(|| self.run.final_trail_entry()))));
        }
        let request_id = &self.run.submission.request_id;
        if timeout(POLL_INTERVAL, self.watcher.changed()).await.is_err() {
            match self.app.records.run(request_id).await? {
                Some(run) if run.submission.id == id => self.run = run,
                _ => return Ok(Some(Vec::new())),
            }
        }
        Ok(None)
    }
}
