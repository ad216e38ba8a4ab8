//! Answers the liveness, readiness and startup probes.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use gradefleet_fleet::clock;
use gradefleet_fleet::store::StoreError;
use schemars::JsonSchema;
use serde::Serialize;

use super::App;
use crate::Dispatcher;

#[derive(Serialize, JsonSchema)]
pub(super) struct Health {
    status: &'static str,
    timestamp: String,
    version: &'static str,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Readiness {
    ready: bool,
    /// Why no submission can be accepted. It is absent while the dispatcher is ready.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    timestamp: String,
}

pub(super) async fn health() -> Json<Health> {
    Json(Health { status: "healthy", timestamp: now(), version: env!("CARGO_PKG_VERSION") })
}

/// Readiness does not depend on the broker, because a submission is accepted as soon as it is
/// stored.
pub(super) async fn ready(State(app): App) -> (StatusCode, Json<Readiness>) {
    let reason = obstacle(&app).await.unwrap_or_else(|error| Some(without_details(&error)));
    let ready = reason.is_none();
    let status = if ready { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    (status, Json(Readiness { ready, reason, timestamp: now() }))
}

/// A full Redis still has results to serve, so it must not keep a dispatcher from starting.
pub(super) async fn started(State(app): App) -> StatusCode {
    app.records.check().await.map_or(StatusCode::SERVICE_UNAVAILABLE, |()| StatusCode::OK)
}

async fn obstacle(app: &Dispatcher) -> Result<Option<String>, StoreError> {
    app.coordinator.check().await?;
    Ok((!app.records.has_room().await?).then(|| "the store is too full for new work".into()))
}

/// The probe needs no token, so it leaves out a server's own words, which can name hosts and users.
fn without_details(error: &StoreError) -> String {
    match error {
        StoreError::Unwritable { .. } | StoreError::Full { .. } => error.to_string(),
        StoreError::Unreachable { server, .. } => format!("{server} cannot be reached"),
        StoreError::Command { server, .. } => format!("a {server} command failed"),
        _ => "the store is not available".into(),
    }
}

fn now() -> String {
    clock::now() + "+00:00"
}
