//! Serves the dashboard and the course pages from the binary. They hold no data, so they need no token.

use std::sync::LazyLock;

use axum::Router;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, ETAG, IF_NONE_MATCH, REFERRER_POLICY,
    X_CONTENT_TYPE_OPTIONS, X_FRAME_OPTIONS,
};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use rust_embed::Embed;
use sha2::{Digest, Sha256};

use super::ApiError;
use super::extract::Name;

/// The pages show students' text beside a staff token. With Trusted Types required and no policy
/// allowed, the browser refuses to parse any string as markup or code.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

/// The files that a browser needs. The folder's settings and type declarations are left out.
#[derive(Embed)]
#[folder = "dashboard"]
#[include = "*.{html,css,js,svg}"]
struct Files;

/// All files share one entity tag, because they only work together.
static VERSION: LazyLock<String> = LazyLock::new(|| {
    let mut digest = Sha256::new_with_prefix(POLICY);
    for name in Files::iter() {
        digest.update(name.as_bytes());
        digest.update(Files::get(&name).expect("it is listed").metadata.sha256_hash());
    }
    format!("\"{}\"", hex::encode(&digest.finalize()[..16]))
});

pub(super) fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    Router::new()
        .route("/", get(async || Redirect::to("/dashboard")))
        .route("/dashboard", get(async |headers| file(Name("index.html".into()), headers).await))
        .route("/course", get(async |headers| file(Name("course.html".into()), headers).await))
        .route("/dashboard/{*name}", get(file))
}

async fn file(Name(name): Name, request: HeaderMap) -> Result<Response, ApiError> {
    let file = Files::get(&name).ok_or_else(|| ApiError::no_such("file"))?;
    let media_type = file.metadata.mimetype();
    let charset = if media_type.starts_with("text/") { "; charset=utf-8" } else { "" };
    let content_type = format!("{media_type}{charset}");
    let headers = [
        (CONTENT_TYPE, content_type.as_str()),
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (X_FRAME_OPTIONS, "DENY"),
        (REFERRER_POLICY, "no-referrer"),
        // A copy may be kept, but is checked at each use, so an upgrade shows at once.
        (CACHE_CONTROL, "no-cache"),
        (ETAG, &VERSION),
    ];
    // A proxy that compresses puts `W/` before the tag.
    let cached = request.get(IF_NONE_MATCH).and_then(|tags| tags.to_str().ok());
    Ok(if cached.is_some_and(|tags| tags.contains(&*VERSION)) {
        (StatusCode::NOT_MODIFIED, headers).into_response()
    } else {
        (headers, file.data).into_response()
    })
}
