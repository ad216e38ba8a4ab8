//! Takes messages from the two lanes while there is a free slot and the worker can grade.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures::StreamExt;
use gradefleet_fleet::broker::Link;
use gradefleet_fleet::request::Lane;
use lapin::message::Delivery;
use lapin::options::{BasicConsumeOptions, BasicGetOptions, BasicNackOptions, BasicQosOptions};
use lapin::{Channel, Consumer};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::{Worker, delivery};

const HEALTH_CHECK_EVERY: Duration = Duration::from_secs(2);
const BULK_POLL_EVERY: Duration = Duration::from_millis(250);
const GOODBYE_WITHIN: Duration = Duration::from_secs(5);
const REPLY_SUCCESS: u16 = 200;

/// Returns once `stop` is cancelled and every job in hand has ended.
pub(crate) async fn consume(worker: &Arc<Worker>, stop: &CancellationToken) {
    let slots = Arc::new(Semaphore::new(worker.settings.worker.slots.get()));
    let closing = TaskTracker::new();
    let mut last_complaint = String::new();
    while let Some(subscribed) = stop.run_until_cancelled(Subscription::open(worker)).await {
        let Err(error) = async {
            let mut subscription = subscribed?;
            last_complaint.clear();
            tracing::info!(slots = worker.settings.worker.slots, "ready for work");
            let ended: anyhow::Result<Infallible> = tokio::select! {
                ended = subscription.feed(worker, &slots) => ended,
                ended = stay_healthy(worker) => ended,
                () = stop.cancelled() => Err(anyhow::anyhow!("finishing the jobs in hand")),
            };
            closing.spawn(subscription.close());
            ended
        }
        .await;
        let complaint = format!("{error:#}");
        if stop.is_cancelled() {
            tracing::info!("stopping: {complaint}");
        } else if complaint != last_complaint {
            tracing::warn!("taking no work: {complaint}");
            last_complaint = complaint;
        }
        stop.run_until_cancelled(sleep(HEALTH_CHECK_EVERY)).await;
    }
    closing.close();
    closing.wait().await;
}

async fn check_health(worker: &Worker) -> anyhow::Result<()> {
    worker.store.check().await?;
    Ok(worker.sandboxes.check().await?)
}

async fn stay_healthy(worker: &Worker) -> anyhow::Result<Infallible> {
    loop {
        sleep(HEALTH_CHECK_EVERY).await;
        check_health(worker).await?;
    }
}

/// One connection, and the jobs whose messages must be acknowledged on it.
struct Subscription {
    link: Link,
    interactive: Consumer,
    jobs: TaskTracker,
}

impl Subscription {
    async fn open(worker: &Worker) -> anyhow::Result<Self> {
        check_health(worker).await?;
        worker.store.warn_unless_durable().await;
        let link = worker.broker.connect().await?;
        let prefetch = worker.settings.worker.slots.get().try_into().unwrap_or(u16::MAX);
        link.channel.basic_qos(prefetch, BasicQosOptions::default()).await?;
        let queue = worker.broker.topology.lane_queue(Lane::Interactive).into();
        let (options, arguments) = (BasicConsumeOptions::default(), Default::default());
        let interactive = link.channel.basic_consume(queue, "".into(), options, arguments).await?;
        Ok(Self { link, interactive, jobs: TaskTracker::new() })
    }

    async fn feed(
        &mut self,
        worker: &Arc<Worker>,
        slots: &Arc<Semaphore>,
    ) -> anyhow::Result<Infallible> {
        let mut patience = Duration::ZERO;
        loop {
            let slot = slots.clone().acquire_owned().await?;
            let next = match timeout(patience, self.interactive.next()).await {
                Ok(next) => Some((Lane::Interactive, next.context("RabbitMQ hung up")??)),
                Err(_) => next_bulk(worker, &self.link.channel).await?.map(|it| (Lane::Bulk, it)),
            };
            let in_bulk = matches!(next, Some((Lane::Bulk, _)));
            patience = if in_bulk { Duration::ZERO } else { BULK_POLL_EVERY };
            if let Some((lane, message)) = next {
                let worker = worker.clone();
                self.jobs.spawn(async move {
                    delivery::handle(&worker, lane, message).await;
                    drop(slot);
                });
            }
        }
    }

    /// Closing the connection returns whatever an error here leaves unacknowledged.
    async fn close(mut self) {
        let _ = timeout(GOODBYE_WITHIN, self.return_unstarted()).await;
        self.jobs.close();
        self.jobs.wait().await;
        let _ = timeout(GOODBYE_WITHIN, self.link.connection.close(REPLY_SUCCESS, "".into())).await;
    }

    async fn return_unstarted(&mut self) -> lapin::Result<()> {
        self.link.channel.basic_cancel(self.interactive.tag(), Default::default()).await?;
        while let Some(message) = self.interactive.next().await {
            message?.nack(BasicNackOptions { requeue: true, ..Default::default() }).await?;
        }
        Ok(())
    }
}

/// Bulk work is fetched one message at a time, so that none is held while a student waits.
async fn next_bulk(worker: &Worker, channel: &Channel) -> lapin::Result<Option<Delivery>> {
    if worker.broker.waiting_on(channel, Lane::Interactive).await? > 0 {
        return Ok(None);
    }
    let queue = worker.broker.topology.lane_queue(Lane::Bulk).into();
    Ok(channel.basic_get(queue, BasicGetOptions::default()).await?.map(|got| got.delivery))
}
