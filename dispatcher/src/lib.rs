//! The HTTP API, and the duties that keep accepted work moving.
//!
//! A dispatcher never grades and keeps nothing that matters, so any number may run.

mod api;
pub mod dead_letters;
mod event_hub;
mod overview;
mod publishing;
mod regrade;
mod rescuer;
mod statistics;
mod webhooks;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use axum::ServiceExt;
use axum::extract::Request;
use axum::serve::ListenerExt;
use futures::FutureExt;
use gradefleet_engine::assignment::Rules;
use gradefleet_fleet::admission::Admission;
use gradefleet_fleet::broker::Broker;
use gradefleet_fleet::settings::Settings;
use gradefleet_fleet::store::Store;
use gradefleet_fleet::telemetry::metrics;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};
use tower_http::normalize_path::NormalizePath;

use crate::event_hub::EventHub;
use crate::overview::Overview;
use crate::webhooks::Webhooks;

/// Each takes one of the 2,047 channels of a connection.
const MAX_EXECUTIONS: usize = 1000;
/// A client that has stopped reading must not keep a dispatcher from ending.
const LONGEST_DRAIN: Duration = Duration::from_secs(90);

struct Dispatcher {
    settings: Settings,
    records: Store,
    coordinator: Store,
    broker: Broker,
    admission: Admission,
    event_hub: EventHub,
    overview: Overview,
    requests: api::Requests,
    /// Work that goes on without its client, such as publishing to a slow broker.
    background: TaskTracker,
    executions: Semaphore,
    stop: CancellationToken,
}

/// Serves until `stop` is cancelled, then finishes the requests in hand.
pub async fn serve(
    listener: TcpListener,
    settings: Settings,
    rules: Rules,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    let store = Store::new(&settings)?;
    let webhooks = Webhooks::new(&settings, &store)?;
    let dispatcher = Arc::new(Dispatcher {
        broker: Broker::new(&settings, "gradefleet dispatcher")?,
        admission: Admission::new(store.clone(), rules, &settings),
        event_hub: EventHub::new(),
        overview: Overview::new(),
        requests: api::Requests::default(),
        background: TaskTracker::new(),
        executions: Semaphore::new(MAX_EXECUTIONS),
        stop: stop.clone(),
        settings,
        records: store.clone(),
        coordinator: store,
    });
    let _monitor = metrics::listen(&dispatcher.settings).await?.map(|listener| {
        let server = axum::serve(listener, api::monitor(dispatcher.clone()));
        AbortOnDropHandle::new(tokio::spawn(server.into_future()))
    });
    tracing::info!(address = %listener.local_addr()?, "listening");
    // Events are small, and must not wait for each other.
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    // Routing comes before a router's own layers.
    let routes = NormalizePath::trim_trailing_slash(api::router(dispatcher.clone()));
    let server = axum::serve(listener, ServiceExt::<Request>::into_make_service(routes));
    let server = server.with_graceful_shutdown(stop.clone().cancelled_owned()).into_future();
    let duties = async {
        let Dispatcher { coordinator, event_hub, .. } = &*dispatcher;
        tokio::join!(
            coordinator.warn_unless_durable(),
            rescuer::run(&dispatcher),
            event_hub.run(coordinator)
        )
    };
    tokio::select! {
        (served, ()) = futures::future::join(server, webhooks.run(&stop)) => served?,
        () = stop.cancelled().then(|()| tokio::time::sleep(LONGEST_DRAIN)) => {}
        (_, never, _) = duties => match never {},
    }
    dispatcher.background.close();
    dispatcher.background.wait().await;
    Ok(())
}

/// Refuses an address that would open the API to others unasked.
pub async fn listen(settings: &Settings) -> anyhow::Result<TcpListener> {
    let address = &settings.http.listen;
    let listener = TcpListener::bind(address).await;
    let listener = listener.with_context(|| format!("http.listen: cannot listen on {address}"))?;
    ensure!(
        settings.auth.has_tokens()
            || settings.http.allow_unauthenticated
            || listener.local_addr()?.ip().is_loopback(),
        "anyone who reaches {address} could read and submit: \
         set auth.staff_tokens, or http.allow_unauthenticated"
    );
    Ok(listener)
}
