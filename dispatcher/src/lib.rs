//! The dispatcher serves the HTTP API, and runs the background tasks that keep accepted work
//! moving.
//!
//! A dispatcher never grades, and keeps all lasting state in the store, so any number may run.

mod api;
mod cancelling;
pub mod dead_letters;
mod duty;
mod event_hub;
mod grades;
mod publishing;
mod referrals;
mod regrade;
mod rescuer;
mod schedule;
mod statistics;
mod status_cache;
mod tokens;
mod upkeep;
mod webhooks;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, ensure};
use futures::FutureExt;
use gradefleet_engine::assignment::Rules;
use gradefleet_fleet::admission::Admission;
use gradefleet_fleet::broker::Broker;
use gradefleet_fleet::settings::Settings;
use gradefleet_fleet::store::{Coordinator, Database, Records, Store, StoreError};
use gradefleet_fleet::telemetry::metrics;
use object_store::ObjectStore;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use crate::event_hub::EventHub;
use crate::status_cache::StatusCache;
use crate::tokens::TokenVerifier;
use crate::webhooks::Webhooks;

/// Each `POST /execute` in progress takes one of the 2,047 channels of a RabbitMQ connection.
const MAX_EXECUTIONS: usize = 1000;
/// How long a stopping dispatcher waits for open requests. A client that has stopped reading must
/// not keep it running.
const LONGEST_DRAIN: Duration = Duration::from_secs(90);

/// The state that the routes and the background tasks share.
struct Dispatcher {
    settings: Settings,
    records: Arc<dyn Records>,
    database: Option<Database>,
    coordinator: Coordinator,
    broker: Broker,
    admission: Admission,
    policies: grades::Policies,
    tokens: TokenVerifier,
    budget: api::Budget,
    quota_locks: api::QuotaLocks,
    feed_courses: api::FeedCourses,
    assets: OnceLock<Arc<dyn ObjectStore>>,
    event_hub: EventHub,
    status_cache: StatusCache,
    requests: api::Requests,
    /// Tracks work that outlives its HTTP request, such as publishing to a slow broker.
    background: TaskTracker,
    executions: Semaphore,
    stop: CancellationToken,
}

impl Dispatcher {
    /// Returns the database, for a feature that a fleet without one does not have.
    fn database(&self) -> Result<&Database, StoreError> {
        self.database.as_ref().ok_or(StoreError::NoDatabase)
    }
}

/// Serves until `stop` is cancelled, then finishes the requests in progress.
pub async fn serve(
    listener: TcpListener,
    settings: Settings,
    rules: Rules,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    let Store { records, coordinator, database } = Store::new(&settings)?;
    database.iter().for_each(Database::allow_import);
    let webhooks = Webhooks::new(&settings, &records)?;
    let dispatcher = Arc::new(Dispatcher {
        broker: Broker::new(&settings, "gradefleet dispatcher")?,
        admission: Admission::new(records.clone(), rules, &settings),
        policies: grades::Policies::new(),
        tokens: TokenVerifier::new(&settings.auth)?,
        budget: api::Budget::new(&settings.http),
        quota_locks: api::QuotaLocks::new(),
        feed_courses: api::FeedCourses::new(),
        assets: OnceLock::new(),
        event_hub: EventHub::new(),
        status_cache: StatusCache::new(),
        requests: api::Requests::default(),
        background: TaskTracker::new(),
        executions: Semaphore::new(MAX_EXECUTIONS),
        stop: stop.clone(),
        settings,
        records,
        database,
        coordinator,
    });
    let _monitor = metrics::listen(&dispatcher.settings).await?.map(|listener| {
        let server = axum::serve(listener, api::monitor(dispatcher.clone()));
        AbortOnDropHandle::new(tokio::spawn(server.into_future()))
    });
    tracing::info!(address = %listener.local_addr()?, "listening");
    let server = Box::pin(api::serve(listener, dispatcher.clone()));
    let background_tasks = async {
        let Dispatcher { records, coordinator, event_hub, .. } = &*dispatcher;
        tokio::join!(
            coordinator.warn_unless_durable(dispatcher.database.is_some()),
            Box::pin(rescuer::run(&dispatcher)),
            event_hub.run(coordinator, &**records),
            Box::pin(upkeep::run(&dispatcher))
        )
    };
    tokio::select! {
        _ = futures::future::join(server, Box::pin(webhooks.run(&stop))) => {}
        () = stop.cancelled().then(|()| tokio::time::sleep(LONGEST_DRAIN)) => {}
        error = upkeep::until_records_move(&dispatcher) => return Err(error.into()),
        (_, never, ..) = background_tasks => match never {},
    }
    dispatcher.background.close();
    dispatcher.background.wait().await;
    Ok(())
}

/// Binds the API's address. Without tokens, it refuses an address that other machines can reach,
/// unless the settings explicitly allow that.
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
