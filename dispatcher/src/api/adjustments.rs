//! Handles the routes by which staff correct a student's grade.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use gradefleet_engine::grades::{Adjustment, AdjustmentInput};
use gradefleet_fleet::erasure::without_unknown_keys;
use gradefleet_fleet::grades::{AdjustmentList, OfUser};

use super::body::Body;
use super::caller::Caller;
use super::extract::User;
use super::{ApiError, App};
use crate::grades::CurrentAssignment;

type Answer = Result<Json<OfUser<Adjustment>>, ApiError>;

pub(super) async fn list(
    State(app): App,
    assignment: CurrentAssignment,
) -> Result<Json<AdjustmentList>, ApiError> {
    let history = app.database()?.adjustment_history(&assignment.entry.external_id).await?;
    let mut newest = BTreeMap::new();
    newest.extend(history.iter().map(|it| (&it.external_user_id, it)));
    let adjustments = newest.into_values().filter(|it| !it.entry.is_removal()).cloned().collect();
    Ok(Json(AdjustmentList { adjustments, history }))
}

pub(super) async fn save(
    State(app): App,
    caller: Caller,
    assignment: CurrentAssignment,
    User(user): User,
    Body(body): Body,
) -> Answer {
    let body = without_unknown_keys(&body, &AdjustmentInput::keys().names())?.whole;
    caller.note_user(&user);
    let new =
        OfUser { external_user_id: user, entry: Adjustment::read(&body, caller.actor.clone())? };
    app.database()?.add_adjustment(&assignment.entry.external_id, &new).await?;
    Ok(Json(new))
}

pub(super) async fn remove(
    State(app): App,
    caller: Caller,
    CurrentAssignment { entry, .. }: CurrentAssignment,
    User(user): User,
) -> Answer {
    caller.note_user(&user);
    let old = app.database()?.class(&entry, Some(&user)).await?.adjustments.remove(&user);
    let old = old.ok_or_else(|| ApiError::no_such("adjustment"))?;
    let removal = OfUser { external_user_id: user, entry: Adjustment::removal(caller.actor) };
    app.database()?.add_adjustment(&entry.external_id, &removal).await?;
    Ok(Json(OfUser { entry: old, ..removal }))
}
