//! Handles the routes that cancel work.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use gradefleet_fleet::cancellation::{Cancellation, WaitingWork};
use gradefleet_fleet::regrade::RegradeStatus;
use gradefleet_fleet::store::SubmissionFilter;
use tracing::Instrument;

use super::body::Body;
use super::caller::Caller;
use super::extract::Id;
use super::submissions::current_run;
use super::{ApiError, App, regrades, uninterrupted};
use crate::cancelling::Reach;

pub(super) async fn submission(
    State(app): App,
    caller: Caller,
    Id(id): Id,
) -> Result<Response, ApiError> {
    let (request_id, own) = (current_run(&app, id).await?.submission.request_id, app.clone());
    let cancel = async move { own.cancel(&request_id, Reach::WaitingOrRunning).await };
    uninterrupted(&app, cancel.in_current_span()).await?;
    let run = current_run(&app, id).await?;
    if run.submission.outcome.cancelled {
        Ok(Json(caller.view_of(run.submission).summary()).into_response())
    } else if run.is_finished() {
        Err(ApiError::new(StatusCode::CONFLICT, "the submission has its result already"))
    } else {
        Err(ApiError::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "it was not cancelled; try again shortly",
        ))
    }
}

pub(super) async fn waiting(
    State(app): App,
    caller: Caller,
    Body(body): Body,
) -> Result<Json<Cancellation>, ApiError> {
    let WaitingWork { external_assignment_id: assignment, external_user_id: user } =
        WaitingWork::parse(&body)?;
    caller.note_selection(&app, assignment.as_deref(), user.as_deref()).await?;
    let filter =
        SubmissionFilter { assignment, user, courses: caller.courses, ..Default::default() };
    let own = app.clone();
    let cancel = async move { own.cancel_waiting(filter).await };
    Ok(Json(uninterrupted(&app, cancel.in_current_span()).await?))
}

pub(super) async fn regrade(State(app): App, Id(id): Id) -> Result<Json<Cancellation>, ApiError> {
    if regrades::read(State(app.clone()), Id(id)).await?.status == RegradeStatus::Starting {
        return Err(ApiError::new(
            StatusCode::CONFLICT,
            "the regrade's runs are still being stored",
        ));
    }
    let own = app.clone();
    let cancel = async move { own.cancel_regrade(id).await };
    Ok(Json(uninterrupted(&app, cancel.in_current_span()).await?))
}
