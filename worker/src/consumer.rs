//! Keeps a worker connected to RabbitMQ while it can grade, with one task for each slot.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::slot::Intake;
use crate::{Worker, docker};

const HEALTH_CHECK_EVERY: Duration = Duration::from_secs(2);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(5);

/// Returns once `stop` is cancelled and every job in hand has ended.
pub(crate) async fn consume(worker: &Arc<Worker>, stop: &CancellationToken) {
    // A job from a lost connection keeps its slot until it ends.
    let slots = Arc::new(Semaphore::new(worker.settings.worker.slots.get()));
    let closing = TaskTracker::new();
    while let Some(opened) = stop.run_until_cancelled(open(worker, stop)).await {
        let error = match opened {
            Err(error) => error,
            Ok(intake) => {
                let (error, slot_tasks) = take_work(worker, &intake, &slots).await;
                closing.spawn(close(intake, slot_tasks));
                error
            }
        };
        let complaint = format!("{error:#}");
        if stop.is_cancelled() {
            tracing::info!("stopping: finishing the jobs in hand");
        } else if worker.reporter.pause(&complaint) {
            tracing::warn!("taking no work: {complaint}");
        }
        stop.run_until_cancelled(sleep(HEALTH_CHECK_EVERY)).await;
    }
    closing.close();
    closing.wait().await;
}

async fn open(worker: &Arc<Worker>, stop: &CancellationToken) -> anyhow::Result<Arc<Intake>> {
    check_health(worker).await?;
    worker.room.check(&worker.coordinator).await?;
    // A daemon that was away may have come back with other cgroups.
    docker::require_limits(&worker.docker).await?;
    // A worker cannot tell what a new Redis is for, and leaves that warning to the dispatchers.
    worker.coordinator.warn_unless_durable(true).await;
    let link = worker.broker.connect().await?;
    Ok(Arc::new(Intake::new(worker.clone(), link, stop.child_token())))
}

/// Runs the slots until there is a reason to take no more work. Returns that reason, and the slots'
/// tasks, which may still hold jobs.
async fn take_work(
    worker: &Worker,
    intake: &Arc<Intake>,
    slots: &Arc<Semaphore>,
) -> (anyhow::Error, JoinSet<anyhow::Result<()>>) {
    let count = worker.settings.worker.slots.get();
    let mut slot_tasks = JoinSet::from_iter((0..count).map(|_| intake.clone().fill(slots.clone())));
    worker.reporter.resume();
    tracing::info!(slots = count, "ready for work");
    let error = tokio::select! {
        Err(error) = stay_healthy(worker) => Some(error),
        error = worker.room.until_full() => Some(error),
        Some(ended) = slot_tasks.join_next() => ended.unwrap_or_else(|panic| Err(panic.into())).err(),
        () = intake.ending.cancelled() => None,
    };
    intake.ending.cancel();
    (error.unwrap_or_else(|| anyhow::anyhow!("told to stop")), slot_tasks)
}

/// Closes the connection once its jobs have ended, because a job must be acknowledged on the
/// connection that brought it.
async fn close(intake: Arc<Intake>, mut slot_tasks: JoinSet<anyhow::Result<()>>) {
    while slot_tasks.join_next().await.is_some() {}
    let _ = timeout(CLOSE_TIMEOUT, intake.close()).await;
}

async fn check_health(worker: &Worker) -> anyhow::Result<()> {
    worker.coordinator.check().await?;
    worker.sandboxes.check().await?;
    Box::pin(worker.sandboxes.check_starts()).await
}

async fn stay_healthy(worker: &Worker) -> anyhow::Result<Infallible> {
    loop {
        sleep(HEALTH_CHECK_EVERY).await;
        check_health(worker).await?;
    }
}
