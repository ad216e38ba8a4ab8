//! Handles the routes by which staff score a submission's manual items.

use axum::Json;
use axum::extract::State;
use gradefleet_engine::grades::{ManualScore, ManualScoreInput};
use gradefleet_engine::json::quote;
use gradefleet_fleet::erasure::without_unknown_keys;
use gradefleet_fleet::store::Owned;

use super::body::Body;
use super::caller::Caller;
use super::extract::{Id, LastName};
use super::{ApiError, App};

type Answer = Result<Json<ManualScore>, ApiError>;

pub(super) async fn save(
    State(app): App,
    caller: Caller,
    Id(id): Id,
    LastName(name): LastName,
    Body(body): Body,
) -> Answer {
    let database = app.database()?;
    let unknown = || ApiError::no_such("submission");
    let assignment =
        database.owner_of(Owned::Submission(id)).await?.assignment.ok_or_else(unknown)?;
    let policy = app.current_assignment(&assignment).await?.map(|it| it.policy).unwrap_or_default();
    let item = policy.manual_items.iter().find(|item| item.name == name);
    let item =
        item.ok_or_else(|| ApiError::no_such(&format!("manual item as {}", quote(&name))))?;
    let body = without_unknown_keys(&body, &ManualScoreInput::keys().names())?.whole;
    let score = ManualScore::read(&body, item)?;
    caller.note_detail(format!("submission {id}, {name}: {} of {}", score.points, score.out_of));
    database.save_manual_score(id, &score).await?.then_some(Json(score)).ok_or_else(unknown)
}

pub(super) async fn remove(
    State(app): App,
    caller: Caller,
    Id(id): Id,
    LastName(name): LastName,
) -> Answer {
    caller.note_detail(format!("submission {id}, {name}"));
    let removed = app.database()?.remove_manual_score(id, &name).await?;
    removed.map(Json).ok_or_else(|| ApiError::no_such("manual score"))
}
