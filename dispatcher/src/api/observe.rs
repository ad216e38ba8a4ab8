//! Gives every request an id and a tracing span, and counts it for the metrics.

use axum::extract::{MatchedPath, Request, State};
use axum::http::HeaderValue;
use axum::middleware::Next;
use axum::response::Response;
use gradefleet_fleet::telemetry::{self, TRACEPARENT};
use tracing::Instrument;
use tracing::field::Empty;

use super::{App, METHODS};

pub(super) const REQUEST_ID: &str = "x-request-id";

pub(super) async fn observe(State(app): App, request: Request, next: Next) -> Response {
    let new_id = || HeaderValue::try_from(uuid::Uuid::new_v4().to_string()).expect("it is ASCII");
    let id = request.headers().get(REQUEST_ID).cloned().unwrap_or_else(new_id);
    // Unknown routes and methods count as "other", so that a caller cannot create new metric series
    // or span names.
    let route = request.extensions().get().map_or("other", MatchedPath::as_str).to_owned();
    let is_known_method = METHODS.contains(request.method());
    let method = if is_known_method { request.method().as_str() } else { "other" }.to_owned();
    let span = tracing::info_span!(
        "http",
        method = %request.method(),
        path = request.uri().path(),
        http_request_id = &*String::from_utf8_lossy(id.as_bytes()),
        request_id = Empty,
        trace_id = Empty,
        status = Empty,
        otel.name = format!("{method} {route}"),
        otel.kind = "server",
    );
    let given = request.headers().get(TRACEPARENT).and_then(|value| value.to_str().ok());
    // Probes and polling would bury the traces of submissions.
    let unsampled = request.method().is_safe().then(telemetry::unsampled_traceparent);
    telemetry::continue_trace(&span, given.or(unsampled.as_deref()));

    let mut response = next.run(request).instrument(span.clone()).await;
    let status = response.status();
    span.record("status", i64::from(status.as_u16()));
    if status.is_server_error() {
        telemetry::mark_failed(&span, status.as_str());
    }
    span.in_scope(|| tracing::debug!("answered"));
    let labels = [("method", method), ("route", route), ("status", status.as_str().to_owned())];
    app.requests.get_or_create(&labels).inc();
    response.headers_mut().insert(REQUEST_ID, id);
    response
}
