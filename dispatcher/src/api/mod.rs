//! The HTTP API.

mod auth;
mod configs;
mod error;
mod events;
mod execute;
mod external;
mod extract;
mod health;
mod manual;
mod openapi;
mod routes;
mod submissions;
mod templates;

use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::header::RETRY_AFTER;
use axum::http::{HeaderName, HeaderValue, Method, StatusCode};
use axum::middleware::{self, Next};
use axum::response::Response;
use gradefleet_fleet::request::MAX_REQUEST_BYTES;
use gradefleet_fleet::settings::Http;
use gradefleet_fleet::telemetry::{self, TRACEPARENT};
use tower_http::cors::{AllowHeaders, CorsLayer};
use tracing::Instrument;

use self::error::ApiError;
use self::routes::Access;
use crate::Dispatcher;

const PREFIX: &str = "/api/v1";
const REQUEST_ID: &str = "x-request-id";

type App = State<Arc<Dispatcher>>;

pub(crate) fn router(dispatcher: Arc<Dispatcher>) -> Router {
    let mut router = manual::router();
    for route in routes::all() {
        // Two methods of one path must give its variable one name.
        let path = route.variable().map_or(route.path.into(), |name| {
            route.path.replace(&format!("{{{name}}}"), "{variable}")
        });
        let mut handler = route.handler;
        if route.access == Access::Staff {
            handler = handler.route_layer(middleware::from_fn(auth::require_staff));
        }
        if route.access != Access::Open {
            handler = handler
                .route_layer(middleware::from_fn_with_state(dispatcher.clone(), auth::identify));
        }
        router = router.route(&format!("{PREFIX}{path}"), handler);
    }
    router = router
        .fallback(async || ApiError::new(StatusCode::NOT_FOUND, "there is no such route"))
        .method_not_allowed_fallback(async || {
            ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "this route does not take that method")
        })
        .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES));
    if !dispatcher.settings.http.cors_origins.is_empty() {
        router = router.layer(cors(&dispatcher.settings.http));
    }
    router.layer(middleware::from_fn(trace)).with_state(dispatcher)
}

fn cors(settings: &Http) -> CorsLayer {
    let origins = settings.cors_origins.iter().map(|url| url.origin().ascii_serialization());
    CorsLayer::new()
        .allow_origin(Vec::from_iter(origins.filter_map(|origin| origin.parse().ok())))
        .allow_methods([Method::GET, Method::POST, Method::PUT])
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers([RETRY_AFTER, HeaderName::from_static(REQUEST_ID)])
}

async fn trace(request: Request, next: Next) -> Response {
    let made_up = || HeaderValue::try_from(uuid::Uuid::new_v4().to_string()).expect("it is ASCII");
    let id = request.headers().get(REQUEST_ID).cloned().unwrap_or_else(made_up);
    let span = tracing::info_span!(
        "http",
        method = %request.method(),
        path = request.uri().path(),
        ?id,
        trace_id = tracing::field::Empty
    );
    let traceparent = request.headers().get(TRACEPARENT).and_then(|value| value.to_str().ok());
    telemetry::continue_trace(&span, traceparent);
    let mut response = next.run(request).instrument(span.clone()).await;
    tracing::debug!(parent: &span, status = response.status().as_u16(), "answered");
    response.headers_mut().insert(REQUEST_ID, id);
    response
}
