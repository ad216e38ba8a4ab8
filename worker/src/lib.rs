//! Takes requests from the queue and grades them in Docker sandboxes.
//!
//! A worker keeps nothing that matters: whatever it holds when it dies is done again by another.

pub mod assets;
mod attempt;
mod consumer;
mod database_watch;
mod delivery;
pub mod docker;
mod execution;
pub mod images;
mod lease_keeper;
mod metrics;
pub mod model;
mod room;
pub mod sandbox;
mod slot;
mod status;
mod turns;

use std::sync::Arc;
use std::time::Duration;

use backon::{ConstantBuilder, Retryable};
use bollard::Docker;
use gradefleet_engine::assignment::Rules;
use gradefleet_engine::language::Language;
use gradefleet_fleet::admission::Admission;
use gradefleet_fleet::broker::Broker;
use gradefleet_fleet::settings::Settings;
use gradefleet_fleet::store::{Coordinator, Records, Store};
use gradefleet_fleet::telemetry;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::assets::AssetStore;
use crate::database_watch::DatabaseWatch;
use crate::model::ModelClient;
use crate::room::RoomWatch;
use crate::sandbox::{NestingRefused, Pool};
use crate::status::StatusReporter;

const DOCKER_RETRY: Duration = Duration::from_secs(5);

struct Worker {
    settings: Settings,
    records: Arc<dyn Records>,
    coordinator: Coordinator,
    broker: Broker,
    admission: Admission,
    docker: Docker,
    sandboxes: Pool,
    assets: AssetStore,
    model: ModelClient,
    reporter: Arc<StatusReporter>,
    room: RoomWatch,
    /// A job whose last worker died is a suspect, and only the holder of this permit may run one.
    /// If this worker dies too, that job alone loses an attempt.
    suspect_permit: Semaphore,
    database: DatabaseWatch,
    failed_fetch: turns::LastFailure,
}

/// Grades until `stop` is cancelled, then finishes the jobs that it has begun.
pub async fn serve(
    settings: Settings,
    rules: Rules,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    let store = Store::in_redis(&settings)?;
    let coordinator = store.coordinator.clone();
    let reporter = Arc::new(StatusReporter::new(&settings.worker, &stop));
    let _monitor = telemetry::metrics::listen(&settings).await?.map(|listener| {
        let server = axum::serve(listener, reporter.clone().router());
        AbortOnDropHandle::new(tokio::spawn(server.into_future()))
    });
    let worked = tokio::select! {
        worked = Box::pin(work(settings, rules, store, reporter.clone(), stop)) => worked,
        never = reporter.keep_reporting(&coordinator) => match never {},
    };
    reporter.leave(&coordinator).await;
    worked
}

async fn work(
    settings: Settings,
    rules: Rules,
    Store { records, coordinator, .. }: Store,
    reporter: Arc<StatusReporter>,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    // A worker that has a key is meant to reach a model.
    if settings.ai.api_key.is_some() {
        settings.ai.endpoint().map_err(anyhow::Error::msg)?;
    }
    let broker = Broker::new(&settings, "gradefleet worker")?;
    let assets = AssetStore::new(&settings.assets)?;
    let model = ModelClient::new(&settings.ai);
    let opened = stop.run_until_cancelled(open_pool(&settings, &reporter)).await;
    let Some((docker, sandboxes)) = opened.transpose()? else { return Ok(()) };
    reporter.sandboxes.get_or_init(|| sandboxes.counts());
    reporter.isolation.get_or_init(|| sandboxes.chosen_isolation());
    reporter.alarm.get_or_init(|| broker.alarm.clone());
    let worker = Arc::new(Worker {
        admission: Admission::new(records.clone(), rules, &settings),
        room: RoomWatch::default(),
        suspect_permit: Semaphore::new(1),
        database: DatabaseWatch::default(),
        failed_fetch: turns::LastFailure::default(),
        settings,
        records,
        coordinator,
        broker,
        docker,
        sandboxes,
        assets,
        model,
        reporter,
    });
    // Handing a message back during an alarm would only use up its deliveries.
    let patience = worker.broker.alarm.wait_during_alarms_until(stop.cancelled());
    tokio::select! {
        _ = futures::future::join(patience, consumer::consume(&worker, &stop)) => {}
        never = worker.sandboxes.keep_sweeping() => match never {},
        never = worker.sandboxes.keep_evicting() => match never {},
    }
    worker.sandboxes.close().await;
    Ok(())
}

/// Waits for a Docker that enforces limits and runs a sandbox. In a pod, Docker may start after the worker.
async fn open_pool(
    settings: &Settings,
    reporter: &StatusReporter,
) -> anyhow::Result<(Docker, Pool)> {
    let patiently = ConstantBuilder::new().with_delay(DOCKER_RETRY).without_max_times();
    let complain = |error: &anyhow::Error, _| {
        if reporter.pause(&format!("{error:#}")) {
            tracing::warn!("{error:#}");
        }
    };
    let connect = async || anyhow::Ok(docker::connect_for_grading().await?);
    let docker = connect.retry(patiently).notify(complain).await?;
    let announce = |news: &str| {
        tracing::info!("{news}");
        reporter.pause(news);
    };
    let warm = settings.sandbox.warm.unwrap_or(settings.worker.slots.get());
    let pool = Pool::open(docker.clone(), settings, warm).await?;
    for language in Language::CORE {
        let image = images::for_language(&settings.sandbox, language);
        // The other languages can be graded without it.
        if let Err(error) = images::ensure(&docker, image, &announce).await {
            tracing::warn!("{error:#}");
        }
    }
    let proof = (|| Box::pin(pool.check_starts())).retry(patiently);
    let proof = proof.when(|error| !error.is::<NestingRefused>()).notify(complain);
    if let Err(error) = proof.await {
        pool.close().await;
        return Err(error);
    }
    pool.chosen_isolation().get().iter().for_each(|isolation| tracing::info!("{isolation}"));
    Ok((docker, pool))
}
