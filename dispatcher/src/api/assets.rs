//! Handles the routes that store an asset under its hash, and keeps each course to its own assets.

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use gradefleet_engine::json::quote;
use gradefleet_fleet::assets::{self, PushedAsset};
use gradefleet_fleet::identity::Courses;
use object_store::buffered::BufWriter;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};
use sha2::{Digest, Sha256};
use tokio::io::AsyncWriteExt;

use super::body::Upload;
use super::caller::Caller;
use super::extract::{Name, Query};
use super::{ApiError, App};
use crate::Dispatcher;

/// An upload holds at most this many parts of 10 MiB in memory, beside the one that it is filling.
const PARTS_AT_ONCE: usize = 2;
const UPLOAD_BYTES: usize = (PARTS_AT_ONCE + 1) * (10 << 20);

/// Refuses an asset that is not the caller's to use, whether or not it exists. A course has those that
/// its staff have pushed, and those that the operator has put under `courses/<course>/` or `shared/`.
pub(super) async fn require_own(
    app: &Dispatcher,
    caller: &Caller,
    keys: BTreeSet<&str>,
) -> Result<(), ApiError> {
    match first_foreign(app, caller, keys).await? {
        Some(key) => Err(ApiError::forbidden(format!(
            "the asset {} is not this course's: push it, or have it put under courses/<course>/ or shared/",
            quote(key)
        ))),
        None => Ok(()),
    }
}

async fn first_foreign<'a>(
    app: &Dispatcher,
    caller: &Caller,
    mut keys: BTreeSet<&'a str>,
) -> Result<Option<&'a str>, ApiError> {
    keys.retain(|key| match Vec::from_iter(key.splitn(3, '/'))[..] {
        ["shared", _, ..] => false,
        ["courses", course, _] => !caller.courses.include(Some(course)),
        _ => caller.courses != Courses::All,
    });
    let pushed = Vec::from_iter(keys.iter().copied().filter(|key| assets::hash_in(key).is_some()));
    if !pushed.is_empty() {
        let granted = app.database()?.granted_assets(&pushed, &caller.courses).await?;
        keys.retain(|key| !granted.contains(*key));
    }
    Ok(keys.pop_first())
}

pub(super) async fn read(
    State(app): App,
    caller: Caller,
    Name(sha256): Name,
) -> Result<Json<PushedAsset>, ApiError> {
    let source = key_of(&sha256)?;
    let store = store_of(&app)?;
    if first_foreign(&app, &caller, [&*source].into()).await?.is_some() {
        return Err(ApiError::no_such("asset"));
    }
    match store.head(&Path::from(&*source)).await {
        Ok(found) => Ok(Json(PushedAsset { source, bytes: found.size })),
        Err(object_store::Error::NotFound { .. }) => Err(ApiError::no_such("asset")),
        Err(error) => Err(store_failed(error)),
    }
}

pub(super) async fn save(
    State(app): App,
    caller: Caller,
    Name(sha256): Name,
    query: Query,
    body: Body,
) -> Result<Json<PushedAsset>, ApiError> {
    let (source, courses) = (key_of(&sha256)?, caller.courses_to_change(&query)?);
    let database = courses.listed().map(|_| app.database()).transpose()?;
    caller.note_detail(format!("asset {source}"));
    let body = Upload::new(body, (app.settings.assets.max_mb << 20) as usize, &app);
    let _share = match app.budget.for_receiving(UPLOAD_BYTES).await {
        Ok(share) => share,
        Err(busy) => return Err(body.refuse(busy).await),
    };
    let upload = BufWriter::new(store_of(&app)?, Path::from(&*source));
    let mut upload = upload.with_max_concurrency(PARTS_AT_ONCE);
    let bytes = match receive(body, &sha256, app.settings.assets.max_mb, &mut upload).await {
        Ok(bytes) => bytes,
        Err(refusal) => {
            // If this fails too, the store keeps parts that belong to no asset.
            let _ = upload.abort().await;
            return Err(refusal);
        }
    };
    // Only now does the asset appear, so a key never names other content than its hash says.
    upload.shutdown().await.map_err(store_failed)?;
    if let Some(database) = database {
        database.grant_asset(&source, &courses).await?;
    }
    tracing::info!(source, bytes, "stored an asset");
    Ok(Json(PushedAsset { source, bytes }))
}

async fn receive(
    mut body: Upload,
    sha256: &str,
    max_mb: u64,
    upload: &mut BufWriter,
) -> Result<u64, ApiError> {
    let too_large = || {
        ApiError::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("it is larger than assets.max_mb, {max_mb} MiB"),
        )
    };
    let (mut hash, mut bytes) = (Sha256::new(), 0);
    while let Some(piece) = body.next().await? {
        bytes += piece.len() as u64;
        if bytes > max_mb << 20 {
            return Err(too_large());
        }
        hash.update(&piece);
        upload.put(piece).await.map_err(store_failed)?;
    }
    match hex::encode(hash.finalize()) == sha256 {
        true => Ok(bytes),
        false => Err(ApiError::unusable("path", "sha256", "the hash of the body")),
    }
}

fn key_of(sha256: &str) -> Result<String, ApiError> {
    let key = Some(assets::pushed_key(sha256)).filter(|key| assets::hash_in(key).is_some());
    key.ok_or_else(|| ApiError::unusable("path", "sha256", "64 hexadecimal digits in lower case"))
}

/// A dispatcher may share its settings with workers and yet lack their folder, so the store is opened
/// only when it is needed.
fn store_of(app: &Dispatcher) -> Result<Arc<dyn ObjectStore>, ApiError> {
    if let Some(store) = app.assets.get() {
        return Ok(store.clone());
    }
    let opened = assets::open(&app.settings.assets).inspect_err(|error| tracing::warn!("{error}"));
    let store =
        opened.ok().flatten().ok_or_else(|| cannot_store("the dispatcher has no asset store"))?;
    Ok(app.assets.get_or_init(|| store).clone())
}

fn store_failed(error: impl std::error::Error + 'static) -> ApiError {
    use std::io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};
    tracing::warn!("the asset store failed: {error}");
    let is_denial = |cause: &(dyn std::error::Error + 'static)| {
        // An I/O error does not give what it wraps as its source.
        let io = cause.downcast_ref::<std::io::Error>();
        let wrapped = io.and_then(|it| it.get_ref()?.downcast_ref()).or(cause.downcast_ref());
        matches!(wrapped, Some(object_store::Error::PermissionDenied { .. }))
            || io.is_some_and(|it| matches!(it.kind(), PermissionDenied | ReadOnlyFilesystem))
    };
    let first: &(dyn std::error::Error + 'static) = &error;
    match std::iter::successors(Some(first), |cause| cause.source()).any(is_denial) {
        true => cannot_store("the dispatcher may not write to the asset store"),
        false => ApiError::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "the asset store failed; try again shortly",
        ),
    }
}

fn cannot_store(cause: &str) -> ApiError {
    let remedy = "give it the workers' assets.dir or assets.s3, with the right to write";
    ApiError::new(StatusCode::NOT_IMPLEMENTED, format!("{cause}: {remedy}"))
}
