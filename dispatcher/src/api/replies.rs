//! Sends the JSON replies that can be large, within the dispatcher's budget of memory.

use std::io;
use std::sync::Arc;

use axum::body::Body;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, TryFutureExt, stream};
use serde::Serialize;

use super::ApiError;
use crate::Dispatcher;

/// Some items of a list, and where the next ones start if there are more.
pub(super) struct ListPart<Cursor> {
    pub items: Vec<Vec<u8>>,
    pub next: Option<Cursor>,
}

pub(super) fn to_json(value: &impl Serialize) -> Result<Vec<u8>, ApiError> {
    serde_json::to_vec(value).map_err(ApiError::internal)
}

/// Replies with the JSON that `read` returns. It is called again if that must wait for memory.
pub(super) async fn whole<F>(app: &Dispatcher, read: impl Fn() -> F) -> Result<Response, ApiError>
where
    F: Future<Output = Result<Vec<u8>, ApiError>>,
{
    let with_nothing = || read().map_ok(|json| (json, ()));
    Ok(as_json(app.budget.reply(with_nothing).await?.0.into()))
}

/// Replies with a list of any length, of which only one part is in memory at a time. After the first
/// part it is too late for a status, so an error breaks the connection off.
pub(super) async fn list<Cursor, F>(
    app: Arc<Dispatcher>,
    start: Cursor,
    read: impl Fn(Arc<Dispatcher>, Cursor) -> F + Clone + Send + Sync + 'static,
) -> Result<Response, ApiError>
where
    Cursor: Clone + Send + Sync + 'static,
    F: Future<Output = Result<ListPart<Cursor>, ApiError>> + Send + 'static,
{
    // `separator` is what must come before the next item.
    let part = move |cursor: Cursor, separator: &'static str| {
        let (app, read) = (app.clone(), read.clone());
        async move {
            let written = || read(app.clone(), cursor.clone()).map_ok(|it| it.write(separator));
            app.budget.reply(written).await
        }
    };
    let (first, next) = part(start, "[").await?;
    if next.is_none() {
        return Ok(as_json(first.into()));
    }
    let rest = stream::try_unfold(next, move |next| {
        let read = next.map(|(cursor, separator)| part(cursor, separator));
        async move {
            let Some(read) = read else { return Ok(None) };
            read.await.map(Some).map_err(|_| io::Error::other("the rest of a list was not read"))
        }
    });
    Ok(as_json(Body::from_stream(stream::iter([Ok(first)]).chain(rest))))
}

impl<Cursor> ListPart<Cursor> {
    fn write(self, mut separator: &'static str) -> (Vec<u8>, Option<(Cursor, &'static str)>) {
        let mut json = Vec::with_capacity(self.items.iter().map(|item| item.len() + 2).sum());
        for item in self.items {
            json.extend(std::mem::replace(&mut separator, ",").bytes());
            json.extend(item);
        }
        if self.next.is_none() {
            json.extend(if separator == "[" { "[]" } else { "]" }.bytes());
        }
        (json, self.next.map(|cursor| (cursor, separator)))
    }
}

pub(super) fn as_json(body: Body) -> Response {
    ([(CONTENT_TYPE, "application/json")], body).into_response()
}
