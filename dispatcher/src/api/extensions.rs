//! Handles the routes that give students more time or more attempts.

use axum::Json;
use axum::extract::State;
use gradefleet_engine::assignment::schedule::{Extension, ExtensionInput};
use gradefleet_fleet::erasure::without_unknown_keys;
use gradefleet_fleet::grades::{ExtensionList, OfUser};

use super::body::Body;
use super::caller::Caller;
use super::extract::User;
use super::{ApiError, App};
use crate::grades::CurrentAssignment;

type Answer = Result<Json<OfUser<Extension>>, ApiError>;

pub(super) async fn list(
    State(app): App,
    assignment: CurrentAssignment,
) -> Result<Json<ExtensionList>, ApiError> {
    Ok(Json(ExtensionList {
        extensions: app.database()?.extensions(&assignment.entry.external_id).await?,
    }))
}

pub(super) async fn save(
    State(app): App,
    caller: Caller,
    CurrentAssignment { entry, policy }: CurrentAssignment,
    User(user): User,
    Body(body): Body,
) -> Answer {
    let body = without_unknown_keys(&body, &ExtensionInput::keys().names())?.whole;
    let zone = policy.schedule.as_ref().and_then(|schedule| schedule.time_zone.as_ref());
    caller.note_user(&user);
    let new = OfUser { external_user_id: user, entry: Extension::read(&body, zone)? };
    app.database()?.save_extension(&entry.external_id, &new).await?;
    Ok(Json(new))
}

pub(super) async fn remove(
    State(app): App,
    caller: Caller,
    assignment: CurrentAssignment,
    User(user): User,
) -> Answer {
    caller.note_user(&user);
    let removed = app.database()?.remove_extension(&assignment.entry.external_id, &user).await?;
    removed.map(Json).ok_or_else(|| ApiError::no_such("extension"))
}
