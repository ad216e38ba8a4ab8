//! Handles the routes that read a class's grades, and one student's.

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use gradefleet_engine::assignment::schedule::Counts;
use gradefleet_engine::grades::Grade;
use gradefleet_fleet::grades::GradeList;

use super::caller::Caller;
use super::extract::{Query, User};
use super::replies::{self, to_json};
use super::{ApiError, App};
use crate::grades::CurrentAssignment;

pub(super) async fn of_class(
    State(app): App,
    assignment: CurrentAssignment,
    query: Query,
) -> Result<Response, ApiError> {
    let counts = query.choice("counts", Counts::NAMES)?;
    let read =
        || async { to_json(&GradeList { grades: app.class_grades(&assignment, counts).await? }) };
    replies::whole(&app, read).await
}

pub(super) async fn of_student(
    State(app): App,
    caller: Caller,
    assignment: CurrentAssignment,
    User(user): User,
) -> Result<Json<Grade>, ApiError> {
    if !caller.may_act_for(&user) {
        return Err(ApiError::no_such("grade"));
    }
    let (grade, is_withheld) = app.student_grade(&assignment, &user).await?;
    Ok(Json(if caller.role.is_staff() { grade } else { grade.into_student_view(is_withheld) }))
}
