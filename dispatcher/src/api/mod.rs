//! Builds the dispatcher's HTTP API from the table in `routes`, and adds the checks of tokens, CORS
//! and logging.

mod adjustments;
mod assets;
mod assignments;
mod audit;
mod auth;
mod body;
mod budget;
mod caller;
mod cancelling;
mod configs;
mod dashboard;
mod erasing;
mod error;
mod events;
mod execute;
mod extensions;
mod external;
mod extract;
mod feed;
mod fleet;
mod gradebooks;
mod grades;
mod guard;
mod health;
mod identities;
mod manual;
mod manual_scores;
mod metrics;
mod observe;
mod openapi;
mod pace;
mod quotas;
mod regrades;
mod replies;
mod results;
mod rosters;
mod route;
mod routes;
mod saved;
mod server;
mod sse;
mod students;
mod submissions;
mod templates;
mod unreadable;
mod uploads;

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::header::RETRY_AFTER;
use axum::http::{HeaderName, Method, StatusCode};
use axum::middleware;
use axum::routing::{MethodRouter, get};
use gradefleet_fleet::settings::Http;
use tower_http::cors::{AllowHeaders, CorsLayer};

pub(crate) use self::budget::Budget;
use self::error::ApiError;
pub(crate) use self::feed::FeedCourses;
use self::guard::{Access, Rule, Scope};
pub(crate) use self::metrics::Requests;
use self::observe::{REQUEST_ID, observe};
pub(crate) use self::quotas::QuotaLocks;
pub(crate) use self::server::serve;
use crate::Dispatcher;

const PREFIX: &str = "/api/v1";
const METHODS: [Method; 4] = [Method::GET, Method::POST, Method::PUT, Method::DELETE];

type App = State<Arc<Dispatcher>>;

fn router(dispatcher: Arc<Dispatcher>) -> Router {
    let mut router = manual::router().merge(dashboard::router());
    for route in routes::all() {
        // Two methods of one path must give its first variable one name.
        let path = route
            .variables()
            .next()
            .map_or(route.path.into(), |name| route.path.replace(&format!("{{{name}}}"), "{id}"));
        let handler = guarded(route.rule(), route.handler, &dispatcher);
        router = router.route(&format!("{PREFIX}{path}"), handler);
    }
    let for_admins = Rule { access: Access::Admin, scope: Scope::Fleet, action: None };
    router = router
        .route("/metrics", guarded(for_admins, get(metrics::scrape), &dispatcher))
        .fallback(async || ApiError::no_such("route"))
        .method_not_allowed_fallback(async || {
            ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "this route does not take that method")
        });
    if !dispatcher.settings.http.cors_origins.is_empty() {
        router = router.layer(cors(&dispatcher.settings.http));
    }
    router.layer(middleware::from_fn_with_state(dispatcher.clone(), observe)).with_state(dispatcher)
}

/// Builds the routes that `telemetry.listen` serves. They need no token.
pub(crate) fn monitor(dispatcher: Arc<Dispatcher>) -> Router {
    Router::new()
        .route("/metrics", get(metrics::scrape))
        .route("/health", get(health::health))
        .route("/ready", get(health::ready))
        .route("/started", get(health::started))
        .with_state(dispatcher)
}

fn guarded(
    rule: Rule,
    handler: MethodRouter<Arc<Dispatcher>>,
    dispatcher: &Arc<Dispatcher>,
) -> MethodRouter<Arc<Dispatcher>> {
    match rule.access {
        Access::Open => handler,
        _ => handler
            .route_layer(middleware::from_fn_with_state((dispatcher.clone(), rule), guard::guard)),
    }
}

/// Does work in a task of its own, so that a client that hangs up cannot leave it half done.
async fn uninterrupted<T: Send + 'static, E: Into<ApiError> + Send + 'static>(
    app: &Dispatcher,
    work: impl Future<Output = Result<T, E>> + Send + 'static,
) -> Result<T, ApiError> {
    app.background.spawn(work).await.map_err(ApiError::internal)?.map_err(Into::into)
}

fn cors(settings: &Http) -> CorsLayer {
    let origins = settings.cors_origins.iter().map(|url| url.origin().ascii_serialization());
    CorsLayer::new()
        .allow_origin(Vec::from_iter(origins.filter_map(|origin| origin.parse().ok())))
        .allow_methods(METHODS)
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers([RETRY_AFTER, HeaderName::from_static(REQUEST_ID)])
}
