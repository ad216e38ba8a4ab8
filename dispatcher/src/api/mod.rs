//! The routes under `/api/v1`.

mod auth;
mod configs;
mod error;
mod events;
mod extract;
mod health;
mod submissions;

use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::{self, Next};
use axum::response::Response;
use axum::routing::{get, post};
use gradefleet_fleet::request::MAX_REQUEST_BYTES;
use gradefleet_fleet::telemetry::{self, TRACEPARENT};
use tracing::Instrument;

use self::error::ApiError;
use crate::Dispatcher;

const REQUEST_ID: &str = "x-request-id";

type App = State<Arc<Dispatcher>>;

pub(crate) fn router(dispatcher: Arc<Dispatcher>) -> Router {
    let for_staff = Router::new()
        .route("/configs", post(configs::create))
        .route("/configs/{external_id}", get(configs::by_external_id))
        .route("/configs/id/{id}", get(configs::by_id))
        .route_layer(middleware::from_fn(auth::require_staff));
    let api = Router::new()
        .route("/submissions", post(submissions::create))
        .route("/submissions/{id}", get(submissions::detail))
        .route("/submissions/{id}/events", get(events::follow))
        .merge(for_staff)
        .route_layer(middleware::from_fn_with_state(dispatcher.clone(), auth::identify))
        .route("/health", get(health::health))
        .route("/ready", get(health::ready));
    Router::new()
        .nest("/api/v1", api)
        .fallback(async || ApiError::new(StatusCode::NOT_FOUND, "there is no such route"))
        .method_not_allowed_fallback(async || {
            ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "this route does not take that method")
        })
        .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
        .layer(middleware::from_fn(trace))
        .with_state(dispatcher)
}

async fn trace(request: Request, next: Next) -> Response {
    let made_up = || HeaderValue::try_from(uuid::Uuid::new_v4().to_string()).expect("it is ASCII");
    let id = request.headers().get(REQUEST_ID).cloned().unwrap_or_else(made_up);
    let span = tracing::info_span!(
        "http",
        method = %request.method(),
        path = request.uri().path(),
        ?id,
        trace_id = tracing::field::Empty
    );
    let traceparent = request.headers().get(TRACEPARENT).and_then(|value| value.to_str().ok());
    telemetry::continue_trace(&span, traceparent);
    let mut response = next.run(request).instrument(span.clone()).await;
    tracing::debug!(parent: &span, status = response.status().as_u16(), "answered");
    response.headers_mut().insert(REQUEST_ID, id);
    response
}
