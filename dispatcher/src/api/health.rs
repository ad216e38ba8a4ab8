//! Probes.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use gradefleet_fleet::clock;
use serde_json::{Value, json};

use super::App;

pub(super) async fn health() -> Json<Value> {
    Json(json!({"status": "healthy", "timestamp": now(), "version": env!("CARGO_PKG_VERSION")}))
}

/// A submission is accepted once it is stored, so the broker has no say in this.
pub(super) async fn ready(State(app): App) -> (StatusCode, Json<Value>) {
    let ready = app.store.has_room().await.unwrap_or(false);
    let status = if ready { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    (status, Json(json!({"ready": ready, "timestamp": now()})))
}

fn now() -> String {
    clock::now() + "+00:00"
}
