//! Handles `POST /execute`, which runs code on a worker while the client waits.

use std::time::Duration;

use axum::extract::State;
use axum::response::Response;
use gradefleet_engine::execute::{RunRequest, RunResult};
use gradefleet_engine::json::Field;
use gradefleet_fleet::broker::Route;
use gradefleet_fleet::execution::{ExecutionReply, ExecutionRequest};
use gradefleet_fleet::request::RequestId;
use gradefleet_fleet::{clock, telemetry};
use schemars::JsonSchema;
use serde::Serialize;

use super::body::Body;
use super::caller::Caller;
use super::replies::{as_json, to_json};
use super::{ApiError, App, assets};

/// A worker gets this long to start a sandbox and fetch assets.
const SETUP_TIME: Duration = Duration::from_secs(10);

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ExecutionResults")]
pub(super) struct Reply {
    results: Vec<RunResult>,
}

pub(super) async fn run(
    State(app): App,
    caller: Caller,
    Body(body): Body,
) -> Result<Response, ApiError> {
    let field = Field::parse(&body)?.knowing(app.settings.languages);
    let runs = RunRequest::read(&field, &app.settings.limits)?;
    assets::require_own(&app, &caller, runs.asset_keys().collect()).await?;
    let wait_s = u64::from(app.settings.http.execute_wait_s);
    let (id, not_after) = (RequestId::random(), clock::unix_seconds() + wait_s);
    let message = ExecutionRequest::new(&id, field.raw(), Some(not_after)).to_bytes();
    let route = Route { traceparent: telemetry::traceparent(), ..Route::default() };

    // The wait is long, so it must not keep the memory that other requests need. The runs are a second copy.
    drop(field);
    drop(body);
    let room = app.executions.try_acquire().ok().zip(app.budget.for_message(2 * message.len()));

    let results = async {
        room.as_ref().ok_or("too many programs are waiting")?;
        let time_limit = Duration::from_secs(wait_s) + SETUP_TIME + runs.longest();
        let reply = tokio::time::timeout(time_limit, app.broker.call(route, &message)).await;
        let reply = reply.map_err(|_| "no worker answered in time")?.map_err(|error| {
            tracing::warn!("a program was not executed: {error}");
            "the queue is not available"
        })?;
        let reply = serde_json::from_slice::<ExecutionReply>(&reply).ok();
        let reply = reply.filter(|reply| reply.refusal.is_none());
        reply.map(|reply| reply.results).ok_or("the worker did not understand the request")
    };
    let reply =
        to_json(&Reply { results: results.await.unwrap_or_else(|cause| runs.not_run(cause)) })?;
    Ok(as_json(app.budget.hold_reply(reply).await?.into()))
}
