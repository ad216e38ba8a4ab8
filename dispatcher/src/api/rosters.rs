//! Handles the routes that read and replace a course's roster.

use axum::Json;
use axum::extract::State;
use gradefleet_engine::json::Field;
use gradefleet_fleet::grades::{Roster, RosterInput};

use super::body::Body;
use super::caller::Caller;
use super::extract::Name;
use super::{ApiError, App};

type Answer = Result<Json<Roster>, ApiError>;

pub(super) async fn read(State(app): App, Name(course): Name) -> Answer {
    Ok(Json(Roster { students: app.database()?.roster(&course).await? }))
}

pub(super) async fn save(
    State(app): App,
    caller: Caller,
    Name(course): Name,
    Body(body): Body,
) -> Answer {
    let RosterInput { students } = RosterInput::format().read(&Field::parse(&body)?)?;
    app.database()?.save_roster(&course, &students).await?;
    caller.note_detail(format!("students: {}", students.len()));
    Ok(Json(Roster { students }))
}
