//! Handles the routes that outline assignments for students and staff, and that release hidden results.

use std::sync::Arc;

use axum::Json;
use axum::extract::{FromRequestParts, State};
use axum::http::request::Parts;
use gradefleet_fleet::grades::AssignmentOutline;
use gradefleet_fleet::store::Page;

use super::caller::Caller;
use super::extract::{Name, Paged, Query};
use super::{ApiError, App};
use crate::Dispatcher;
use crate::grades::CurrentAssignment;

const MAX_PAGE: u64 = 1000;

type Answer = Result<Json<AssignmentOutline>, ApiError>;

/// Finds the assignment that a route's path names first.
impl FromRequestParts<Arc<Dispatcher>> for CurrentAssignment {
    type Rejection = ApiError;

    async fn from_request_parts(
        parts: &mut Parts,
        app: &Arc<Dispatcher>,
    ) -> Result<Self, ApiError> {
        let Name(id) = Name::from_request_parts(parts, app).await?;
        app.current_assignment(&id).await?.ok_or_else(|| ApiError::no_such("config"))
    }
}

pub(super) async fn list(
    State(app): App,
    caller: Caller,
    Paged(page): Paged,
    query: Query,
) -> Result<Json<Vec<AssignmentOutline>>, ApiError> {
    let (courses, mut outlines) = (caller.courses_asked_for(&app, &query)?, Vec::new());
    let page = Page { limit: page.limit.min(MAX_PAGE), ..page };
    for entry in app.database()?.assignment_entries(&courses, caller.role.is_staff(), page).await? {
        outlines.push(outline(app.with_policy(entry).await?).await.0);
    }
    Ok(Json(outlines))
}

pub(super) async fn outline(
    CurrentAssignment { entry, policy }: CurrentAssignment,
) -> Json<AssignmentOutline> {
    Json(AssignmentOutline::of(entry, &policy))
}

pub(super) async fn release(State(app): App, assignment: CurrentAssignment) -> Answer {
    set_released(&app, assignment, true).await
}

pub(super) async fn withdraw(State(app): App, assignment: CurrentAssignment) -> Answer {
    set_released(&app, assignment, false).await
}

async fn set_released(
    app: &Dispatcher,
    mut assignment: CurrentAssignment,
    is_released: bool,
) -> Answer {
    app.database()?.set_released(&assignment.entry.external_id, is_released).await?;
    assignment.entry.is_released = is_released;
    Ok(outline(assignment).await)
}
