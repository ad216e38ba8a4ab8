//! Handles the routes that accept submissions and read their results.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use gradefleet_engine::json::Field;
use gradefleet_engine::results::Status;
use gradefleet_fleet::broker::Route;
use gradefleet_fleet::listing::SubmissionList;
use gradefleet_fleet::reply::SubmissionState;
use gradefleet_fleet::request::{GradingRequest, RequestId, SubmissionInput};
use gradefleet_fleet::store::{Acceptance, NewRun, Run, SubmissionFilter};
use gradefleet_fleet::telemetry;
use tracing::{Instrument, Span};

use super::auth::Role;
use super::extract::{Body, Id, Name, Paged, Query, header};
use super::{ApiError, App};
use crate::Dispatcher;

pub(super) async fn create(
    State(app): App,
    Extension(role): Extension<Role>,
    headers: HeaderMap,
    Body(body): Body,
) -> Result<Response, ApiError> {
    let key = header(&headers, "Idempotency-Key", RequestId::RULE, RequestId::new)?;
    let request_id = key.unwrap_or_else(RequestId::random);
    Span::current().record("request_id", request_id.as_str());
    // A client that hangs up must not stop the work between storing a run and publishing it.
    let accepted = app.background.spawn(accept(app.clone(), request_id, body).in_current_span());
    let run = accepted.await.map_err(ApiError::internal)??;
    Ok(Json(role.view_of(run.submission).summary()).into_response())
}

async fn accept(app: Arc<Dispatcher>, request_id: RequestId, body: Bytes) -> Result<Run, ApiError> {
    let request_id = &request_id;
    let submission = Field::parse(&body)?;
    let lane = SubmissionInput::format().read(&submission)?.lane;
    let request = GradingRequest::new(request_id, submission.raw(), None);
    let (info, content) = app.admission.admit(&request).await?;

    let route = &Route { lane, traceparent: telemetry::traceparent(), ..Route::default() };
    let new =
        NewRun { request_id, digest: &request.digest(), route, info, content, replaces: None };
    match app.records.accept(new).await? {
        Acceptance::New(run) => {
            tracing::info!(submission_id = run.submission.id, "accepted");
            app.publish_later(&run, request.to_bytes());
            // The new submission is accepted whatever becomes of the old ones.
            if let Err(error) = app.cancel_replaced_by(&run).await {
                tracing::warn!("the user's earlier submissions go on waiting: {error}");
            }
            Ok(run)
        }
        Acceptance::Repeated(run) => Ok(run),
        Acceptance::Conflict => {
            let reused = "this Idempotency-Key was used for another submission";
            Err(ApiError::new(StatusCode::CONFLICT, reused))
        }
    }
}

pub(super) async fn detail(
    State(app): App,
    Extension(role): Extension<Role>,
    Id(id): Id,
    query: Query,
) -> Result<Response, ApiError> {
    let with_files = match query.text("without") {
        None => true,
        Some("files") => false,
        Some(_) => return Err(ApiError::unusable("query", "without", "files")),
    };
    let run = current_run(&app, id).await?;
    if !with_files {
        return Ok(Json(role.view_of(run.submission).detail_without_files()).into_response());
    }
    let files = app.records.files(&run).await?;
    let state = role.view_of(run.submission);
    Ok(Json(state.detail(&files).map_err(ApiError::internal)?).into_response())
}

pub(super) async fn runs(State(app): App, Id(id): Id) -> Result<Response, ApiError> {
    let runs = app.records.runs(current_run(&app, id).await?.submission.id).await?;
    Ok(Json(Vec::from_iter(runs.iter().map(|run| run.submission.summary()))).into_response())
}

pub(super) async fn of_user(
    State(app): App,
    Extension(role): Extension<Role>,
    Name(user): Name,
    Paged(page): Paged,
) -> Result<Response, ApiError> {
    let runs = app.records.runs_of_user(&user, page).await?;
    let views = Vec::from_iter(runs.into_iter().map(|run| role.view_of(run.submission)));
    Ok(Json(Vec::from_iter(views.iter().map(SubmissionState::summary))).into_response())
}

pub(super) async fn list(State(app): App, query: Query) -> Result<Json<SubmissionList>, ApiError> {
    let status = query.text("status").map(|name| {
        let status = Status::ALL.into_iter().find(|status| status.name() == name);
        status.ok_or_else(|| {
            ApiError::unusable("query", "status", "pending, processing, completed or failed")
        })
    });
    let selection = SubmissionFilter {
        assignment: query.text("assignment").map(Into::into),
        user: query.text("user").map(Into::into),
        status: status.transpose()?,
        before: query.count("before")?,
        limit: query.count("limit")?.unwrap_or(Paged::DEFAULT.limit),
    };
    let mut list = app.records.list_submissions(&selection).await?;
    app.records.mark_cancelled(&mut list.submissions).await?;
    Ok(Json(list))
}

pub(super) async fn current_run(app: &Dispatcher, submission_id: u64) -> Result<Run, ApiError> {
    let run = app.records.current_run(submission_id).await?;
    run.ok_or_else(|| ApiError::no_such("submission"))
}
