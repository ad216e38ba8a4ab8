//! Hand-ins that a client could not read.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use gradefleet_engine::json::Field;
use gradefleet_fleet::admission::{AdmissionError, Refusal};
use gradefleet_fleet::request::RequestId;
use gradefleet_fleet::{digest, unreadable};

use super::extract::{Body, header};
use super::{ApiError, App};

pub(super) async fn record(
    State(app): App,
    headers: HeaderMap,
    Body(body): Body,
) -> Result<Response, ApiError> {
    let key = header(&headers, "Idempotency-Key", RequestId::RULE, RequestId::new)?;
    let body = Field::parse(&body)?;
    let mut graded = unreadable::read(&body)?;
    let assignment = &graded.facts.external_assignment_id;
    let unknown = || AdmissionError::from(Refusal::UnknownAssignment(assignment.clone()));
    let config = app.store.active_config(assignment).await?.ok_or_else(unknown)?;
    graded.facts.grading_config_id = Some(config.id);
    graded.request_id = key.unwrap_or(graded.request_id);

    let digest = digest::of_values([body.raw()]);
    let run = app.store.record_unreadable(graded, &digest).await?;
    if run.digest != digest {
        let reused = "this Idempotency-Key was used for another submission";
        return Err(ApiError::new(StatusCode::CONFLICT, reused));
    }
    tracing::info!(submission_id = run.graded.id, "recorded an unreadable hand-in");
    Ok(Json(run.graded.summary()).into_response())
}
