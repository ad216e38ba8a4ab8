//! Handles the routes that erase submissions.
//!
//! Each erases in a task of its own, so that a client that hangs up cannot leave it half done. That
//! also keeps the request's path, which may name a user, out of what the erasure logs.

use axum::Json;
use axum::extract::State;
use gradefleet_fleet::erasure::{Erasure, Prune};
use gradefleet_fleet::store::StoreError;

use super::body::Body;
use super::extract::{Id, Name};
use super::{ApiError, App};
use crate::Dispatcher;

type Answer = Result<Json<Erasure>, ApiError>;

pub(super) async fn submission(State(app): App, Id(id): Id) -> Answer {
    let database = app.database()?.clone();
    let erasure = carry_out(&app, async move { database.erase_submission(id).await }).await?;
    if erasure.submissions == 0 { Err(ApiError::no_such("submission")) } else { Ok(erasure) }
}

pub(super) async fn user(State(app): App, Name(user): Name) -> Answer {
    let database = app.database()?.clone();
    carry_out(&app, async move { database.erase_user(&user).await }).await
}

pub(super) async fn prune(State(app): App, Body(body): Body) -> Answer {
    let (database, prune) = (app.database()?.clone(), Prune::parse(&body)?);
    if prune.dry_run {
        return Ok(Json(database.prune(&prune).await?));
    }
    carry_out(&app, async move { database.prune(&prune).await }).await
}

async fn carry_out(
    app: &Dispatcher,
    erase: impl Future<Output = Result<Erasure, StoreError>> + Send + 'static,
) -> Answer {
    let erased = app.background.spawn(async {
        erase
            .await
            .inspect(|erasure| tracing::info!(count = erasure.submissions, "erased submissions"))
    });
    Ok(Json(erased.await.map_err(ApiError::internal)??))
}
