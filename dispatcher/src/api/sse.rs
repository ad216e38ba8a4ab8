//! Turns trail entries into a response of server-sent events.

use std::convert::Infallible;
use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use futures::{Stream, StreamExt, stream};
use gradefleet_fleet::trail::{Entry, EntryId};
use tokio::time::timeout;

use super::caller::Caller;
use super::extract::header;
use super::{ApiError, auth};
use crate::Dispatcher;

/// An idle stream sends a comment this often, so that proxies and clients know that it is alive.
const LONGEST_SILENCE: Duration = Duration::from_secs(15);
const COMMENT: Bytes = Bytes::from_static(b":\n\n");

pub(super) fn last_event_id(headers: &HeaderMap) -> Result<Option<EntryId>, ApiError> {
    header(headers, "Last-Event-ID", "the id of an event", EntryId::parse)
}

pub(super) fn event(entry: &Entry) -> String {
    let data = serde_json::to_string(entry).expect("an entry holds only JSON");
    let id = entry.id.map(|id| format!("id: {id}\n")).unwrap_or_default();
    // The data is put on one line, because simple clients read only one `data` line and a caller's
    // metadata may contain line breaks.
    format!("event: {}\n{id}data: {}\n\n", entry.event.name(), data.replace(['\r', '\n'], " "))
}

/// Each piece of `events` is the text of some whole events.
pub(super) fn respond(
    app: &Arc<Dispatcher>,
    caller: Caller,
    events: impl Stream<Item = Bytes> + Send + 'static,
) -> Response {
    // The stream ends when the dispatcher stops. The client then reconnects with its last id.
    let events = events
        .filter(|piece| ready(!piece.is_empty()))
        .take_until(app.stop.clone().cancelled_owned())
        .take_until(auth::until_token_lapses(app.clone(), caller));
    let with_comments = stream::unfold(events.boxed(), async |mut events| {
        let next = timeout(LONGEST_SILENCE, events.next()).await.unwrap_or(Some(COMMENT))?;
        Some((Ok::<_, Infallible>(next), events))
    });
    let unbuffered_by_proxies = ("x-accel-buffering", "no");
    let headers = [
        ("content-type", "text/event-stream"),
        ("cache-control", "no-cache"),
        unbuffered_by_proxies,
    ];
    (headers, Body::from_stream(with_comments)).into_response()
}
