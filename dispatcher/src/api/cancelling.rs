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
use crate::Dispatcher;
use crate::cancelling::Reach;

pub(super) async fn submission(
    State(app): App,
    caller: Caller,
    Id(id): Id,
) -> Result<Response, ApiError> {
    let (submission, own) = (current_run(&app, id).await?.submission, app.clone());
    let reach = reach_of(&app, &caller, &submission.info.external_assignment_id).await?;
    let cancel = async move { own.cancel(&submission.request_id, reach).await };
    uninterrupted(&app, cancel.in_current_span()).await?;
    let run = current_run(&app, id).await?;
    if run.submission.outcome.cancelled {
        Ok(Json(caller.view_of(&app, run.submission).await?.summary()).into_response())
    } else if run.is_finished() {
        Err(ApiError::new(StatusCode::CONFLICT, "the submission has its result already"))
    } else if reach == Reach::Waiting {
        Err(ApiError::new(StatusCode::CONFLICT, "grading has begun, so this attempt counts"))
    } else {
        Err(ApiError::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "it was not cancelled; try again shortly",
        ))
    }
}

/// Where attempts are limited, a student must not watch the tests and then take the attempt back.
async fn reach_of(app: &Dispatcher, caller: &Caller, assignment: &str) -> Result<Reach, ApiError> {
    let saved = match caller.student() {
        Some(_) => app.current_assignment(assignment).await?,
        None => None,
    };
    let limit = saved.and_then(|it| it.policy.schedule.as_ref()?.terms.max_attempts);
    Ok(if limit.is_some() { Reach::Waiting } else { Reach::WaitingOrRunning })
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
