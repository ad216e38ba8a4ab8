//! The dashboard's files. They hold no data, so they need no token.

use std::sync::LazyLock;

use axum::Router;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, ETAG, IF_NONE_MATCH, REFERRER_POLICY,
    X_CONTENT_TYPE_OPTIONS, X_FRAME_OPTIONS,
};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use sha2::{Digest, Sha256};

use super::ApiError;
use super::extract::Name;

/// The pages show students' text beside a staff token. With Trusted Types required and no policy
/// allowed, the browser refuses to parse any string as markup or code.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! embedded {
    ($($name:literal,)+) => { &[$(($name, include_str!(concat!("../../dashboard/", $name)))),+] };
}

const FILES: &[(&str, &str)] = embedded![
    "api/http.js",
    "api/live.js",
    "api/outage.js",
    "api/sse.js",
    "api/token.js",
    "base/dom.js",
    "base/format.js",
    "base/routes.js",
    "base/timing.js",
    "base/untrusted.js",
    "icon.svg",
    "index.html",
    "main.js",
    "pages/assignment.js",
    "pages/assignments.js",
    "pages/fleet-plots.js",
    "pages/fleet-troubles.js",
    "pages/fleet.js",
    "pages/listing.js",
    "pages/sign-in.js",
    "pages/submission.js",
    "pages/submissions-filter.js",
    "pages/submissions.js",
    "styles/layout.css",
    "styles/pages.css",
    "styles/submission.css",
    "styles/theme.css",
    "styles/widgets.css",
    "submission/align.js",
    "submission/diff.js",
    "submission/files.js",
    "submission/progress.js",
    "submission/result.js",
    "submission/rubric.js",
    "submission/source.js",
    "submission/steps.js",
    "submission/summary.js",
    "submission/timeline.js",
    "submission/trail.js",
    "submission/tree.js",
    "widgets/chart.js",
    "widgets/lazy.js",
    "widgets/markdown.js",
    "widgets/parts.js",
    "widgets/standing.js",
    "widgets/visible.js",
];

/// The entity tag of every file, since they only work together.
static VERSION: LazyLock<String> = LazyLock::new(|| {
    let texts = FILES.iter().flat_map(|&(name, content)| [name, content]).chain([POLICY]);
    let digest = texts.fold(Sha256::new(), Sha256::chain_update).finalize();
    format!("\"{}\"", hex::encode(&digest[..16]))
});

pub(super) fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    Router::new()
        .route("/", get(async || Redirect::to("/dashboard")))
        .route("/dashboard", get(async |headers| file(Name("index.html".into()), headers).await))
        .route("/dashboard/{*name}", get(file))
}

async fn file(Name(name): Name, request: HeaderMap) -> Result<Response, ApiError> {
    let found = FILES.iter().find(|(known, _)| *known == name).zip(media_type(&name));
    let (&(_, content), media_type) = found.ok_or_else(|| ApiError::no_such("file"))?;
    let headers = [
        (CONTENT_TYPE, media_type),
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (X_FRAME_OPTIONS, "DENY"),
        (REFERRER_POLICY, "no-referrer"),
        // A copy may be kept, but is checked at each use, so an upgrade shows at once.
        (CACHE_CONTROL, "no-cache"),
        (ETAG, &VERSION),
    ];
    // A proxy that compresses puts `W/` before the tag.
    let kept = request.get(IF_NONE_MATCH).and_then(|tags| tags.to_str().ok());
    Ok(if kept.is_some_and(|tags| tags.contains(&*VERSION)) {
        (StatusCode::NOT_MODIFIED, headers).into_response()
    } else {
        (headers, content).into_response()
    })
}

fn media_type(name: &str) -> Option<&'static str> {
    match name.rsplit_once('.')?.1 {
        "html" => Some("text/html; charset=utf-8"),
        "css" => Some("text/css; charset=utf-8"),
        "js" => Some("text/javascript; charset=utf-8"),
        "svg" => Some("image/svg+xml"),
        _ => None,
    }
}
