//! Stream entries as server-sent events.

use axum::http::HeaderMap;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures::{Stream, StreamExt};
use gradefleet_fleet::trail::{Entry, EntryId};

use super::ApiError;
use super::extract::header;
use crate::Dispatcher;

pub(super) fn last_event_id(headers: &HeaderMap) -> Result<Option<EntryId>, ApiError> {
    header(headers, "Last-Event-ID", "the id of an event", EntryId::parse)
}

pub(super) fn event(entry: &Entry) -> Event {
    let data = serde_json::to_string(entry).expect("an entry holds only JSON");
    let event = Event::default().event(entry.event.name());
    let event = entry.id.iter().fold(event, |event, id| event.id(id.to_string()));
    // A caller's metadata keeps its spacing, and simple clients read only one `data` line.
    event.data(data.replace(['\r', '\n'], " "))
}

pub(super) fn respond(
    app: &Dispatcher,
    events: impl Stream<Item = Event> + Send + 'static,
) -> Response {
    // A client that is cut off by a restart comes back with its last id.
    let events = events.take_until(app.stop.clone().cancelled_owned());
    let events = Sse::new(events.map(Ok::<_, std::convert::Infallible>));
    let unbuffered_by_proxies = [("x-accel-buffering", "no")];
    (unbuffered_by_proxies, events.keep_alive(KeepAlive::default())).into_response()
}
