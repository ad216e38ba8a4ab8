//! Records a hand-in that the client could not read, so that its student still has a row in the
//! gradebook.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use gradefleet_engine::json::Field;
use gradefleet_fleet::admission::{AdmissionError, Refusal};
use gradefleet_fleet::{digest, unreadable};

use super::body::Body;
use super::caller::Caller;
use super::submissions::{idempotency_key, require_assignment};
use super::{ApiError, App};

pub(super) async fn record(
    State(app): App,
    caller: Caller,
    headers: HeaderMap,
    Body(body): Body,
) -> Result<Response, ApiError> {
    let key = idempotency_key(&headers)?;
    let body = Field::parse(&body)?;
    let mut state = unreadable::read(&body)?;
    let assignment = &state.info.external_assignment_id;
    require_assignment(&app, &caller, assignment).await?;
    let unknown = || AdmissionError::from(Refusal::UnknownAssignment(assignment.clone()));
    let config = app.records.active_config(assignment).await?.ok_or_else(unknown)?;
    state.info.grading_config_id = Some(config.id);
    state.request_id = key.map_or(state.request_id, |key| caller.request_id_for(key, assignment));

    let digest = digest::of_values([body.raw()]);
    let run = app.records.record_unreadable(state, &digest).await?;
    if run.digest != digest {
        let reused = "this Idempotency-Key was used for another submission";
        return Err(ApiError::new(StatusCode::CONFLICT, reused));
    }
    caller.note_submission(run.submission.id, &run.submission.info);
    tracing::info!(submission_id = run.submission.id, "recorded an unreadable hand-in");
    Ok(Json(run.submission.summary()).into_response())
}
