//! Answers the liveness, readiness and startup probes.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use gradefleet_fleet::clock;
use schemars::JsonSchema;
use serde::Serialize;

use super::App;

#[derive(Serialize, JsonSchema)]
pub(super) struct Health {
    status: &'static str,
    timestamp: String,
    version: &'static str,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Readiness {
    ready: bool,
    timestamp: String,
}

pub(super) async fn health() -> Json<Health> {
    Json(Health { status: "healthy", timestamp: now(), version: env!("CARGO_PKG_VERSION") })
}

/// Readiness does not depend on the broker, because a submission is accepted as soon as it is
/// stored.
pub(super) async fn ready(State(app): App) -> (StatusCode, Json<Readiness>) {
    let ready = app.records.has_room().await.unwrap_or(false);
    let status = if ready { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    (status, Json(Readiness { ready, timestamp: now() }))
}

/// A full Redis still has results to serve, so it must not keep a dispatcher from starting.
pub(super) async fn started(State(app): App) -> StatusCode {
    app.records.check().await.map_or(StatusCode::SERVICE_UNAVAILABLE, |()| StatusCode::OK)
}

fn now() -> String {
    clock::now() + "+00:00"
}
