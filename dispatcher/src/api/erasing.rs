//! Handles the routes that erase submissions.
//!
//! Neither the service's log nor the audit log is told whose they were. So the erasing is done outside
//! the request's span, whose path may name a user.

use std::collections::BTreeSet;

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use gradefleet_fleet::erasure::{Erasure, Prune};
use gradefleet_fleet::store::{Owned, StoreError};

use super::audit::Unchanged;
use super::body::Body;
use super::caller::Caller;
use super::extract::{Id, Name};
use super::{ApiError, App, uninterrupted};
use crate::Dispatcher;

type Answer = Result<Json<Erasure>, ApiError>;

pub(super) async fn submission(State(app): App, caller: Caller, Id(id): Id) -> Answer {
    let database = app.database()?.clone();
    caller.note(|subject| subject.external_user_id = None);
    let erasure = carry_out(&app, async move { database.erase_submission(id).await }).await?;
    if erasure.submissions == 0 { Err(ApiError::no_such("submission")) } else { Ok(erasure) }
}

pub(super) async fn user(State(app): App, caller: Caller, Name(user): Name) -> Answer {
    let (database, courses) = (app.database()?.clone(), caller.courses.clone());
    let erasure = carry_out(&app, async move { database.erase_user(&user, courses).await }).await?;
    note_erasure(&app, &caller, &erasure).await;
    Ok(erasure)
}

pub(super) async fn prune(
    State(app): App,
    caller: Caller,
    Body(body): Body,
) -> Result<Response, ApiError> {
    let (database, prune, courses) =
        (app.database()?.clone(), Prune::parse(&body)?, caller.courses.clone());
    if prune.dry_run {
        return Ok(
            (Extension(Unchanged), Json(database.prune(&prune, courses).await?)).into_response()
        );
    }
    caller.note_selection(&app, prune.external_assignment_id.as_deref(), None).await?;
    let erasure = carry_out(&app, async move { database.prune(&prune, courses).await }).await?;
    note_erasure(&app, &caller, &erasure).await;
    Ok(erasure.into_response())
}

/// Each course that has lost submissions can read of it, also if an admin has erased them.
async fn note_erasure(app: &Dispatcher, caller: &Caller, erasure: &Erasure) {
    let Some(database) = app.database.as_ref().filter(|_| caller.audited.is_some()) else { return };
    let mut courses = BTreeSet::new();
    for erased in &erasure.assignments {
        let owner = database.owner_of(Owned::Assignment(&erased.external_assignment_id)).await;
        courses.insert(owner.unwrap_or_default().course);
    }
    // A total would tell each course of the others' submissions.
    if courses.len() <= 1 {
        caller.note_detail(format!("submissions erased: {}", erasure.submissions));
    }
    if courses.iter().any(Option::is_some) {
        caller.note(|subject| subject.courses = courses.into_iter().flatten().collect());
    }
}

async fn carry_out(
    app: &Dispatcher,
    erase: impl Future<Output = Result<Erasure, StoreError>> + Send + 'static,
) -> Answer {
    let log = |erasure: &Erasure| tracing::info!(count = erasure.submissions, "erased submissions");
    uninterrupted(app, async move { erase.await.inspect(log) }).await.map(Json)
}
