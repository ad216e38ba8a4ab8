//! Handles the routes that start, preview and apply regrades.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use gradefleet_engine::input::format::*;
use gradefleet_engine::json::Field;
use gradefleet_fleet::regrade::{Attempts, Regrade, RegradeChange, RegradeStatus};
use serde_json::json;

use super::body::Body;
use super::caller::Caller;
use super::extract::{Id, Name, Paged};
use super::{ApiError, App, uninterrupted};

type Answer = Result<Json<Regrade>, ApiError>;

json_object! {
    pub(super) struct NewRegrade {
        attempts: Attempts = required(deserialized::<Attempts>("'all', 'latest' or 'best'")),
    }
    .example(|| json!({"attempts": "latest"}))
}

pub(super) async fn start(
    State(app): App,
    caller: Caller,
    Name(assignment): Name,
    Body(body): Body,
) -> Answer {
    let NewRegrade { attempts } = NewRegrade::format().read(&Field::parse(&body)?)?;
    let id = uninterrupted(&app, app.clone().start_regrade(assignment, attempts)).await?;
    caller.note_detail(format!("regrade {id}"));
    read(State(app), Id(id)).await
}

pub(super) async fn list(
    State(app): App,
    Name(assignment): Name,
    Paged(page): Paged,
) -> Result<Json<Vec<Regrade>>, ApiError> {
    Ok(Json(app.records.regrades(&assignment, page).await?))
}

pub(super) async fn read(State(app): App, Id(id): Id) -> Answer {
    let unknown = || ApiError::no_such("regrade");
    app.records.regrade(id).await?.map(Json).ok_or_else(unknown)
}

pub(super) async fn changes(
    app: App,
    Id(id): Id,
    Paged(page): Paged,
) -> Result<Json<Vec<RegradeChange>>, ApiError> {
    let Json(regrade) = read(app.clone(), Id(id)).await?;
    Ok(Json(app.regrade_changes(regrade.id, page).await?))
}

pub(super) async fn apply(State(app): App, Id(id): Id) -> Answer {
    let Json(regrade) = read(State(app.clone()), Id(id)).await?;
    if matches!(regrade.status, RegradeStatus::Starting | RegradeStatus::Running) {
        return Err(ApiError::new(StatusCode::CONFLICT, "the regrade has not finished"));
    }
    uninterrupted(&app, app.clone().apply_regrade(id)).await?;
    read(State(app), Id(id)).await
}
