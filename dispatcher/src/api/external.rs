//! Stores results that were graded elsewhere.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use gradefleet_engine::json::Field;
use gradefleet_engine::language::Language;
use gradefleet_engine::results::Status;
use gradefleet_fleet::external;
use gradefleet_fleet::reply::SubmissionState;
use gradefleet_fleet::store::Owned;
use schemars::JsonSchema;
use serde::Serialize;

use super::body::Body;
use super::caller::Caller;
use super::{ApiError, App, configs};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ExternalReceipt")]
pub(super) struct Reply {
    submission_id: u64,
    grading_config_id: u64,
    external_user_id: String,
    username: String,
    status: Status,
    final_score: f64,
    graded_at: String,
    execution_time_ms: u64,
}

pub(super) async fn record(
    State(app): App,
    caller: Caller,
    Body(body): Body,
) -> Result<Json<Reply>, ApiError> {
    let mut state = external::read(&Field::parse(&body)?.knowing(app.settings.languages))?;
    let grading_config_id = state.info.grading_config_id.unwrap_or_default();
    if !caller.reaches(&app, Owned::Config(grading_config_id)).await? {
        return Err(ApiError::no_such("config"));
    }
    let saved = configs::reply(&app, app.records.config(grading_config_id).await?).await?.saved;
    Language::choose(state.info.language, &saved.languages)
        .map_err(|refusal| ApiError::new(StatusCode::BAD_REQUEST, refusal))?;
    state.info.external_assignment_id = saved.external_assignment_id;

    let SubmissionState { id, info, outcome, external, .. } =
        app.records.record_external(state).await?;
    caller.note_submission(id, &info);
    tracing::info!(submission_id = id, "recorded an external result");
    Ok(Json(Reply {
        submission_id: id,
        grading_config_id,
        external_user_id: info.external_user_id,
        username: info.username,
        status: outcome.status,
        final_score: outcome.final_score.unwrap_or_default(),
        graded_at: info.submitted_at,
        execution_time_ms: external.map_or(0, |external| external.execution_time_ms),
    }))
}
