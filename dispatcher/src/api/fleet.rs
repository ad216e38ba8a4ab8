//! Serves the fleet's status, and an assignment's statistics.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use gradefleet_fleet::status::FleetStatus;
use gradefleet_fleet::store::Owned;

use super::caller::Caller;
use super::extract::Name;
use super::{ApiError, App};
use crate::statistics::Statistics;

pub(super) async fn status(State(app): App, caller: Caller) -> Result<Json<FleetStatus>, ApiError> {
    let mut status =
        FleetStatus::clone(&*app.status().await.map_err(|error| ApiError::from(&*error))?);
    for run in std::mem::take(&mut status.dead_letters.newest) {
        if caller.reaches(&app, Owned::Submission(run.submission_id)).await? {
            status.dead_letters.newest.push(run);
        }
    }
    Ok(Json(status))
}

pub(super) async fn statistics(
    State(app): App,
    Name(assignment): Name,
) -> Result<Json<Arc<Statistics>>, ApiError> {
    Ok(Json(app.statistics(&assignment).await.map_err(|error| ApiError::from(&*error))?))
}
