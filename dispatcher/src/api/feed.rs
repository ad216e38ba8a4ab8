//! Streams the entries of all trails as server-sent events.
//!
//! A viewer that keeps up shares the pages that this dispatcher reads anyway, and costs Redis
//! nothing. Only a viewer that falls behind reads from Redis itself.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use futures::{StreamExt, TryFutureExt, stream};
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
        Some((events, viewer))
    });
    // An event with only an id is not shown to a client, but tells it where to resume.
    let start = stream::iter([format!("id: {position}\n\n").into()]);
    Ok(sse::respond(&app, start.chain(batches)))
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
    async fn next(&mut self) -> Bytes {
        while self.is_behind {
            let read = || {
                self.catch_up()
                    .map_err(|error| ApiError::new(StatusCode::SERVICE_UNAVAILABLE, error))
            };
            match self.app.budget.events(read).await {
                Ok((events, reached)) => {
                    (self.position, self.is_behind) =
                        (reached.unwrap_or(self.position), reached.is_some());
                    return events;
                }
                Err(_) => tokio::time::sleep(RETRY_AFTER).await,
            }
        }
        match self.pages.recv().await {
            Ok(page) if page.after <= self.position => {
                let events = self.wanted_among(&page.entries);
                let last = page.entries.last().and_then(|last| last.id);
                self.position = self.position.max(last.unwrap_or_default());
                events.into()
            }
            _ => {
                self.is_behind = true;
                Bytes::new()
            }
        }
    }

    /// Returns the next events in Redis, and the position after them unless there are none.
    async fn catch_up(&self) -> Result<(Vec<u8>, Option<EntryId>), StoreError> {
        let Some(mut entries) = self.app.coordinator.events_after(self.position).await? else {
            let (newest, gap) = (self.app.coordinator.newest_event().await?, r#"{"event":"gap"}"#);
            return Ok((format!("event: gap\nid: {newest}\ndata: {gap}\n\n").into(), Some(newest)));
        };
        let last_read = entries.last().and_then(|last| last.id);
        self.app.records.confirm_results(&mut entries).await?;
        Ok((self.wanted_among(&entries).into(), last_read))
    }

    /// Returns as events the entries that are new and wanted.
    fn wanted_among(&self, entries: &[Entry]) -> String {
        let new = &entries[entries.partition_point(|entry| entry.id <= Some(self.position))..];
        let is_wanted =
            |entry: &&Entry| self.only.as_ref().is_none_or(|only| only.contains(&entry.event));
        new.iter().filter(is_wanted).map(sse::event).collect()
    }
}
