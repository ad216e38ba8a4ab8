//! Turns trail entries into a response of server-sent events.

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
    // The data is put on one line, because simple clients read only one `data` line and a caller's
    // metadata may contain line breaks.
    event.data(data.replace(['\r', '\n'], " "))
}

pub(super) fn respond(
    app: &Dispatcher,
    events: impl Stream<Item = Event> + Send + 'static,
) -> Response {
    // The stream ends when the dispatcher stops. The client then reconnects with its last id.
    let events = events.take_until(app.stop.clone().cancelled_owned());
    let events = Sse::new(events.map(Ok::<_, std::convert::Infallible>));
    let unbuffered_by_proxies = [("x-accel-buffering", "no")];
    (unbuffered_by_proxies, events.keep_alive(KeepAlive::default())).into_response()
}
