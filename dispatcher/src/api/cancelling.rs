//! Handles the routes that cancel work.
//!
//! Each cancels in a task of its own, so that a client that hangs up cannot leave a run half ended.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use gradefleet_fleet::cancellation::{Cancellation, WaitingWork};
use gradefleet_fleet::regrade::RegradeStatus;
use gradefleet_fleet::store::SubmissionFilter;
use tracing::Instrument;

use super::body::Body;
use super::extract::Id;
use super::submissions::current_run;
use super::{ApiError, App, regrades};
use crate::cancelling::Reach;

pub(super) async fn submission(State(app): App, Id(id): Id) -> Result<Response, ApiError> {
    let (request_id, own) = (current_run(&app, id).await?.submission.request_id, app.clone());
    let cancel = async move { own.cancel(&request_id, Reach::WaitingOrRunning).await };
    app.background.spawn(cancel.in_current_span()).await.map_err(ApiError::internal)??;
    let run = current_run(&app, id).await?;
    if run.submission.outcome.cancelled {
        Ok(Json(run.submission.summary()).into_response())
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
    Body(body): Body,
) -> Result<Json<Cancellation>, ApiError> {
    let WaitingWork { external_assignment_id: assignment, external_user_id: user } =
        WaitingWork::parse(&body)?;
    let (filter, own) = (SubmissionFilter { assignment, user, ..Default::default() }, app.clone());
    let cancel = async move { own.cancel_waiting(filter).await };
    Ok(Json(app.background.spawn(cancel.in_current_span()).await.map_err(ApiError::internal)??))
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
    Ok(Json(app.background.spawn(cancel.in_current_span()).await.map_err(ApiError::internal)??))
}
