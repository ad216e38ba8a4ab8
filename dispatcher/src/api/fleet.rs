//! Serves the fleet's status, and an assignment's statistics.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use gradefleet_fleet::status::FleetStatus;

use super::extract::Name;
use super::{ApiError, App};
use crate::statistics::Statistics;

pub(super) async fn status(State(app): App) -> Result<Json<Arc<FleetStatus>>, ApiError> {
    Ok(Json(app.status().await.map_err(|error| ApiError::from(&*error))?))
}

pub(super) async fn statistics(
    State(app): App,
    Name(assignment): Name,
) -> Result<Json<Arc<Statistics>>, ApiError> {
    Ok(Json(app.statistics(&assignment).await.map_err(|error| ApiError::from(&*error))?))
}
