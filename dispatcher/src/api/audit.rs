//! Logs each change that staff make, and serves that log.

use std::sync::{Arc, Mutex};

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use gradefleet_fleet::audit::{AuditEntry, AuditLog, AuditSubject};
use gradefleet_fleet::clock;
use tracing::Instrument;

use super::caller::Caller;
use super::extract::{Paged, Query};
use super::{ApiError, App, uninterrupted};
use crate::Dispatcher;

/// A handler adds this to a reply for which it has changed nothing, as in a dry run.
#[derive(Clone)]
pub(super) struct Unchanged;

/// Until more is known, a change concerns all of its caller's courses.
pub(super) fn blank_subject(caller: &Caller) -> Arc<Mutex<AuditSubject>> {
    let courses = caller.courses.listed().unwrap_or_default().to_vec();
    Arc::new(Mutex::new(AuditSubject { courses, ..Default::default() }))
}

/// A client that hangs up cannot come between its change and the entry.
pub(super) async fn run_and_log(
    app: Arc<Dispatcher>,
    caller: Caller,
    action: &'static str,
    handler: impl Future<Output = Response> + Send + 'static,
) -> Result<Response, ApiError> {
    let database = app.database()?.clone();
    let work = async move {
        let response = handler.await;
        let status = response.status();
        let is_refused = status.is_client_error() || status == StatusCode::NOT_IMPLEMENTED;
        if !is_refused && response.extensions().get::<Unchanged>().is_none() {
            let mut subject = AuditSubject::default();
            caller.note(|noted| subject = noted.clone());
            let (actor, role) = (caller.actor.unwrap_or_default(), caller.role);
            let (at, status) = (clock::now(), status.as_u16());
            let entry = AuditEntry {
                id: 0,
                at,
                actor: actor.clone(),
                role,
                action: action.into(),
                status,
                subject,
            };
            // The change is made, so its caller must get the reply whatever becomes of the entry.
            if let Err(error) = database.add_to_audit_log(entry).await {
                tracing::error!(actor, action, status, "the audit log lacks this change: {error}");
            }
        }
        Ok::<_, ApiError>(response)
    };
    uninterrupted(&app, work.in_current_span()).await
}

pub(super) async fn list(
    State(app): App,
    caller: Caller,
    query: Query,
) -> Result<Json<AuditLog>, ApiError> {
    let courses = caller.courses_asked_for(&app, &query)?;
    let (before, limit) =
        (query.count("before")?, query.count("limit")?.unwrap_or(Paged::DEFAULT.limit));
    Ok(Json(app.database()?.audit_log(&courses, before, limit).await?))
}
