//! Streams the entries of all trails as server-sent events.
//!
//! A viewer that keeps up shares the pages that this dispatcher reads anyway, and costs Redis
//! nothing. Only a viewer that falls behind reads from Redis itself.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use axum::response::sse::Event;
use futures::{StreamExt, stream};
use gradefleet_fleet::store::{EventPage, StoreError};
use gradefleet_fleet::trail::{self, Entry, EntryId};
use tokio::sync::broadcast::Receiver;

use super::extract::Query;
use super::{ApiError, App, sse};
use crate::Dispatcher;

const RETRY_AFTER: Duration = Duration::from_secs(1);

pub(super) async fn follow(
    State(app): App,
    query: Query,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let only =
        query.text("only").map(|names| names.split(',').map(|name| name.trim().into()).collect());
    let after = sse::last_event_id(&headers)?;
    let pages = app.event_hub.subscribe();
    let position = match after {
        Some(position) => position,
        None => app.coordinator.newest_event().await?,
    };
    let viewer = Viewer { app: app.clone(), pages, only, position, is_behind: true };
    let batches = stream::unfold(viewer, async |mut viewer| {
        let events = viewer.next().await;
        Some((stream::iter(events), viewer))
    });
    // An event with only an id is not shown to a client, but tells it where to resume.
    let start = stream::iter([Event::default().id(position.to_string())]);
    Ok(sse::respond(&app, start.chain(batches.flatten())))
}

/// One client's position in the stream of all events.
struct Viewer {
    app: Arc<Dispatcher>,
    pages: Receiver<Arc<EventPage>>,
    only: Option<Vec<trail::Event>>,
    position: EntryId,
    is_behind: bool,
}

impl Viewer {
    async fn next(&mut self) -> Vec<Event> {
        while self.is_behind {
            match self.catch_up().await {
                Ok(events) => return events,
                Err(_) => tokio::time::sleep(RETRY_AFTER).await,
            }
        }
        match self.pages.recv().await {
            Ok(page) if page.after <= self.position => self.advance_over(&page.entries),
            _ => {
                self.is_behind = true;
                Vec::new()
            }
        }
    }

    async fn catch_up(&mut self) -> Result<Vec<Event>, StoreError> {
        let Some(mut entries) = self.app.coordinator.events_after(self.position).await? else {
            self.position = self.app.coordinator.newest_event().await?;
            let gap = Event::default().event("gap").id(self.position.to_string());
            return Ok(vec![gap.data(r#"{"event":"gap"}"#)]);
        };
        let last_read = entries.last().and_then(|last| last.id);
        self.app.records.confirm_results(&mut entries).await?;
        let events = self.advance_over(&entries);
        self.is_behind = last_read.is_some();
        self.position = last_read.unwrap_or(self.position);
        Ok(events)
    }

    /// Moves past the entries, and returns as events those that are new and wanted.
    fn advance_over(&mut self, entries: &[Entry]) -> Vec<Event> {
        let new = &entries[entries.partition_point(|entry| entry.id <= Some(self.position))..];
        self.position = new.last().and_then(|last| last.id).unwrap_or(self.position);
        let is_wanted =
            |entry: &&Entry| self.only.as_ref().is_none_or(|only| only.contains(&entry.event));
        new.iter().filter(is_wanted).map(sse::event).collect()
    }
}
