//! Handles the routes that say who a caller is, and that revoke a user's tokens.

use axum::Json;
use axum::extract::State;
use gradefleet_fleet::clock;
use gradefleet_fleet::identity::{Courses, Identity, Revocation};

use super::caller::Caller;
use super::extract::{Query, User};
use super::{ApiError, App};

type Answer = Result<Json<Revocation>, ApiError>;

pub(super) async fn me(Caller { role, courses, claims, .. }: Caller) -> Json<Identity> {
    let external_user_id = claims.map(|claims| claims.user.clone());
    Json(Identity { role, external_user_id, courses: courses.listed().map(Vec::from) })
}

pub(super) async fn revoke(
    State(app): App,
    caller: Caller,
    User(user): User,
    query: Query,
) -> Answer {
    let courses = courses_concerned(&caller, &user, &query)?;
    // A token's time is in whole seconds, so the ban covers all of this one.
    let issued_before = clock::unix_seconds() + 1;
    app.database()?.revoke(&user, &courses, issued_before).await?;
    // A token that is made after the reply must be valid.
    tokio::time::sleep(clock::until(issued_before as f64)).await;
    Ok(Json(Revocation {
        courses: courses.listed().map(Vec::from),
        issued_before: Some(issued_before),
    }))
}

pub(super) async fn lift(
    State(app): App,
    caller: Caller,
    User(user): User,
    query: Query,
) -> Answer {
    let courses = courses_concerned(&caller, &user, &query)?;
    app.database()?.lift_revocation(&user, &courses).await?;
    Ok(Json(Revocation { courses: courses.listed().map(Vec::from), issued_before: None }))
}

fn courses_concerned(caller: &Caller, user: &str, query: &Query) -> Result<Courses, ApiError> {
    caller.note_user(user);
    caller.courses_to_change(query)
}
