//! Handles the routes that accept submissions and read their results.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use gradefleet_engine::json::Field;
use gradefleet_engine::results::Status;
use gradefleet_engine::submission::Submission;
use gradefleet_fleet::admission::{AdmissionError, Refusal};
use gradefleet_fleet::broker::Route;
use gradefleet_fleet::identity::Courses;
use gradefleet_fleet::listing::SubmissionList;
use gradefleet_fleet::request::{GradingRequest, Lane, RequestId, SubmissionInput};
use gradefleet_fleet::store::{Acceptance, NewRun, Owned, Page, Run, SubmissionFilter};
use gradefleet_fleet::{clock, telemetry};
use tracing::{Instrument, Span};

use super::body::Body;
use super::budget::holding;
use super::caller::Caller;
use super::extract::{Id, Name, Paged, Query, header};
use super::replies::{self, ListPart, to_json};
use super::{ApiError, App, quotas, students, uninterrupted};
use crate::Dispatcher;

/// A page of results is read and sent in parts of this many.
const RESULTS_PER_PART: u64 = 8;

/// A submission that has arrived whole.
pub(super) struct Arrival {
    pub key: Option<RequestId>,
    pub body: Bytes,
    /// This is its time of acceptance, so that no wait inside the dispatcher makes it late.
    pub at: String,
    /// Whether the dispatcher has written the body itself, from an upload.
    pub is_upload: bool,
}

pub(super) fn idempotency_key(headers: &HeaderMap) -> Result<Option<RequestId>, ApiError> {
    header(headers, "Idempotency-Key", RequestId::RULE, RequestId::new)
}

pub(super) async fn create(
    State(app): App,
    caller: Caller,
    headers: HeaderMap,
    Body(body): Body,
) -> Result<Response, ApiError> {
    let arrival =
        Arrival { key: idempotency_key(&headers)?, body, at: clock::now(), is_upload: false };
    accept_and_reply(app, caller, arrival).await
}

pub(super) async fn accept_and_reply(
    app: Arc<Dispatcher>,
    caller: Caller,
    arrival: Arrival,
) -> Result<Response, ApiError> {
    let run =
        uninterrupted(&app, accept(app.clone(), caller.clone(), arrival).in_current_span()).await?;
    caller.note_submission(run.submission.id, &run.submission.info);
    Ok(Json(caller.view_of(&app, run.submission).await?.summary()).into_response())
}

/// Refuses a submission that is not the caller's to send, and returns its request id.
async fn authorise(
    app: &Dispatcher,
    caller: &Caller,
    arrival: &Arrival,
    body: &Field<'_>,
    lane: Lane,
) -> Result<RequestId, ApiError> {
    let key = arrival.key.clone().unwrap_or_else(RequestId::random);
    if caller.courses == Courses::All && caller.audited.is_none() {
        return Ok(key);
    }
    if let Some(student) = caller.student().filter(|_| !arrival.is_upload) {
        let submission = Submission::read(&body.clone().knowing(app.settings.languages))?;
        students::check_submission(student, &submission, lane)?;
    }
    let assignment = body.object()?.required("external_assignment_id")?.string()?;
    require_assignment(app, caller, &assignment).await?;
    Ok(caller.request_id_for(key, &assignment))
}

/// Refuses another course's assignment, in the words for one that does not exist.
pub(super) async fn require_assignment(
    app: &Dispatcher,
    caller: &Caller,
    id: &str,
) -> Result<(), ApiError> {
    match caller.reaches(app, Owned::Assignment(id)).await? {
        true => Ok(()),
        false => Err(AdmissionError::from(Refusal::UnknownAssignment(id.into())).into()),
    }
}

async fn accept(app: Arc<Dispatcher>, caller: Caller, arrival: Arrival) -> Result<Run, ApiError> {
    let submission = Field::parse(&arrival.body)?;
    let lane = SubmissionInput::format().read(&submission)?.lane;
    let request_id = &authorise(&app, &caller, &arrival, &submission, lane).await?;
    Span::current().record("request_id", request_id.as_str());
    let request = GradingRequest::new(request_id, submission.raw(), None);
    let (mut info, content) = app.admission.admit(&request).await?;
    info.submitted_at.clone_from(&arrival.at);

    let route = &Route { lane, traceparent: telemetry::traceparent(), ..Route::default() };
    let new =
        NewRun { request_id, digest: &request.digest(), route, info, content, replaces: None };
    let _quota = quotas::check(&app, &caller, &new).await?;
    let acceptance = match caller.role.is_staff() {
        true => app.records.accept(new).await?,
        false => app.accept_on_schedule(new).await?,
    };
    match acceptance {
        Acceptance::New(run) => {
            tracing::info!(submission_id = run.submission.id, "accepted");
            let message = request.to_bytes();
            // Only a broker that is far behind keeps a body's share, and so makes new requests wait.
            let share = app.budget.for_message(message.len()).ok_or_else(|| arrival.body.clone());
            app.publish_later(&run, holding(message, share));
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
    caller: Caller,
    Id(id): Id,
    query: Query,
) -> Result<Response, ApiError> {
    let with_files = query.choice("without", &[("files", false)])?.unwrap_or(true);
    replies::whole(&app, || async {
        let run = current_run(&app, id).await?;
        if !with_files {
            return to_json(&caller.view_of(&app, run.submission).await?.detail_without_files());
        }
        let files = app.records.files(&run).await?;
        let view = caller.view_of(&app, run.submission).await?;
        to_json(&view.detail(&files).map_err(ApiError::internal)?)
    })
    .await
}

pub(super) async fn runs(State(app): App, Id(id): Id) -> Result<Response, ApiError> {
    replies::whole(&app, || async {
        let runs = app.records.runs(current_run(&app, id).await?.submission.id).await?;
        to_json(&Vec::from_iter(runs.iter().map(|run| run.submission.summary())))
    })
    .await
}

pub(super) async fn of_user(
    State(app): App,
    caller: Caller,
    Name(user): Name,
    Paged(page): Paged,
    query: Query,
) -> Result<Response, ApiError> {
    if !caller.may_act_for(&user) {
        return Ok(replies::as_json("[]".into()));
    }
    let caller = Caller { courses: caller.courses_asked_for(&app, &query)?, ..caller };
    let read = |app: Arc<Dispatcher>, (caller, user, left, before): (Caller, String, Page, u64)| async move {
        let part = Page { limit: left.limit.min(RESULTS_PER_PART), ..left };
        // In Redis, expired submissions leave gaps, so a part may be short although more follow.
        let (mut runs, enough) = match &app.database {
            Some(database) => {
                (database.runs_of_user_in(&caller.courses, &user, part).await?, part.limit)
            }
            None => (app.records.runs_of_user(&user, part).await?, 1),
        };
        let found = runs.len();
        let has_more = found as u64 >= enough && left.limit > part.limit;
        // A submission that arrives meanwhile moves the others on, so one could be listed twice.
        runs.retain(|run| run.submission.id < before);
        let before = runs.last().map_or(before, |run| run.submission.id);
        let limit = left.limit - part.limit + (found - runs.len()) as u64;
        let left = Page { offset: left.offset.saturating_add(part.limit), limit };
        let mut items = Vec::new();
        for run in runs {
            items.push(to_json(&caller.view_of(&app, run.submission).await?.summary())?);
        }
        Ok(ListPart { items, next: has_more.then_some((caller, user, left, before)) })
    };
    replies::list(app, (caller, user, page, u64::MAX), read).await
}

pub(super) async fn list(
    State(app): App,
    caller: Caller,
    query: Query,
) -> Result<Json<SubmissionList>, ApiError> {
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
        courses: caller.courses_asked_for(&app, &query)?,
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
