//! Fetches messages for a worker's slots. A slot grades one submission at a time.
//!
//! A slot never holds a message that it is not working on, so nothing waits behind a long job
//! while another worker is idle. It subscribes to the interactive lane for one message at a time,
//! and gives up that subscription for as long as it does bulk work. A worker that has only one
//! lane keeps its subscription.
//!
//! A slot does not wait while a dispatcher records its last result and sends the reply. That message
//! is unacknowledged meanwhile, so the subscription brings no other. If others wait, the slot ends
//! its subscription and fetches them one at a time, until the lane is empty.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures::StreamExt;
use gradefleet_fleet::broker::{BrokerError, Link, REPLY_SUCCESS, with_timeout};
use gradefleet_fleet::request::Lane;
use lapin::message::Delivery;
use lapin::{Channel, Consumer};
use tokio::sync::{Mutex, Semaphore};
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::{Worker, delivery};

const POLL_EVERY: Duration = Duration::from_millis(250);

/// One connection to RabbitMQ, which all slots share.
pub(crate) struct Intake {
    /// It is cancelled when the slots are to take no more messages from this connection.
    pub ending: CancellationToken,
    worker: Arc<Worker>,
    link: Link,
    /// The lane that slots subscribe to.
    lane: Lane,
    also_takes_bulk: bool,
    /// Idle slots take turns to look for bulk work.
    next_bulk_poll: Mutex<Instant>,
}

/// The referral of a slot's last result. There is at most one, so a slot's replies keep their order,
/// and a slot stops if no dispatcher answers.
#[derive(Default)]
struct LastReferral(Option<AbortOnDropHandle<()>>);

impl LastReferral {
    fn is_running(&self) -> bool {
        self.0.as_ref().is_some_and(|task| !task.is_finished())
    }

    async fn finish(&mut self) {
        if let Some(task) = self.0.take() {
            let _ = task.await;
        }
    }
}

/// Why a slot ends its subscription.
enum Waiting {
    Bulk,
    OwnLane,
}

impl Intake {
    pub fn new(worker: Arc<Worker>, link: Link, ending: CancellationToken) -> Self {
        let [interactive, bulk] =
            Lane::ALL.map(|lane| worker.settings.worker.lanes.contains(&lane));
        let lane = if interactive { Lane::Interactive } else { Lane::Bulk };
        let next_bulk_poll = Mutex::new(Instant::now());
        Self { ending, worker, link, lane, also_takes_bulk: interactive && bulk, next_bulk_poll }
    }

    /// Keeps one slot busy until `ending` is cancelled, and all its messages are acknowledged.
    pub async fn fill(self: Arc<Self>, slots: Arc<Semaphore>) -> anyhow::Result<()> {
        let Some(_slot) = self.ending.run_until_cancelled(slots.acquire()).await else {
            return Ok(());
        };
        let mut referral = LastReferral::default();
        let served = self.serve(&mut referral).await;
        referral.finish().await;
        served
    }

    pub async fn close(&self) -> lapin::Result<()> {
        self.link.close().await
    }

    async fn serve(&self, referral: &mut LastReferral) -> anyhow::Result<()> {
        while !self.ending.is_cancelled() {
            match self.next_bulk().await? {
                Some(message) => self.handle(Lane::Bulk, message, None, referral).await,
                None => self.serve_lane(referral).await?,
            }
        }
        Ok(())
    }

    /// Handles the subscribed lane's messages until `ending` is cancelled, or the lane is empty and
    /// the subscription has ended.
    async fn serve_lane(&self, referral: &mut LastReferral) -> anyhow::Result<()> {
        let (channel, mut messages) = with_timeout(self.subscribe()).await?;
        let channel = Arc::new(channel);
        let waiting = loop {
            let message = tokio::select! {
                biased;
                () = self.ending.cancelled() => return Ok(release(channel).await?),
                next = messages.next() => next.context("RabbitMQ hung up")?.map_err(BrokerError::from)?,
                found = self.until_held_up(referral) => break found.map(|()| Waiting::OwnLane)?,
                found = self.until_bulk_is_due(), if self.also_takes_bulk => break found.map(|()| Waiting::Bulk)?,
            };
            self.handle(self.lane, message, Some(&channel), referral).await;
        };
        with_timeout(channel.basic_cancel(messages.tag(), Default::default())).await?;
        // A message may have been on its way when the subscription ended.
        if let Some(message) = messages.next().await {
            self.handle(self.lane, message?, Some(&channel), referral).await;
        }
        while matches!(waiting, Waiting::OwnLane) && !self.ending.is_cancelled() {
            let Some(message) = self.fetch(&channel, self.lane).await? else { break };
            self.handle(self.lane, message, Some(&channel), referral).await;
        }
        Ok(release(channel).await?)
    }

    /// Returns when the slot is free. `channel` stays open until the message is acknowledged.
    async fn handle(
        &self,
        lane: Lane,
        message: Delivery,
        channel: Option<&Arc<Channel>>,
        referral: &mut LastReferral,
    ) {
        let Some(job) = Box::pin(delivery::handle(&self.worker, lane, message)).await else {
            return;
        };
        referral.finish().await;
        let (worker, channel) = (self.worker.clone(), channel.cloned());
        referral.0 = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            job.refer_result(&worker).await;
            if let Some(channel) = channel {
                // The slot finds out for itself if the connection has failed.
                let _ = release(channel).await;
            }
        })));
    }

    /// Returns once messages wait in the subscribed lane while the referral is still running.
    async fn until_held_up(&self, referral: &LastReferral) -> Result<(), BrokerError> {
        while referral.is_running() {
            if self.waiting(self.lane).await? > 0 {
                return Ok(());
            }
            sleep(POLL_EVERY).await;
        }
        std::future::pending().await
    }

    async fn subscribe(&self) -> lapin::Result<(Channel, Consumer)> {
        let channel = self.link.connection.create_channel().await?;
        channel.basic_qos(1, Default::default()).await?;
        let queue = self.worker.broker.topology.lane_queue(self.lane).into();
        let messages =
            channel.basic_consume(queue, "".into(), Default::default(), Default::default());
        let messages = messages.await?;
        Ok((channel, messages))
    }

    async fn until_bulk_is_due(&self) -> Result<(), BrokerError> {
        let mut next_bulk_poll = self.next_bulk_poll.lock().await;
        loop {
            sleep_until(*next_bulk_poll).await;
            // The time is set first, because a message for this slot may cancel the poll at any point.
            *next_bulk_poll = Instant::now() + POLL_EVERY;
            if self.is_bulk_due().await? {
                *next_bulk_poll = Instant::now();
                return Ok(());
            }
        }
    }

    async fn next_bulk(&self) -> Result<Option<Delivery>, BrokerError> {
        // Messages are counted before one is fetched, because a fetch from a broken bulk queue would
        // hold up the interactive lane too.
        if !(self.also_takes_bulk && self.is_bulk_due().await?) {
            return Ok(None);
        }
        self.fetch(&self.link.channel, Lane::Bulk).await
    }

    async fn fetch(&self, channel: &Channel, lane: Lane) -> Result<Option<Delivery>, BrokerError> {
        let queue = self.worker.broker.topology.lane_queue(lane).into();
        let fetched = with_timeout(channel.basic_get(queue, Default::default())).await?;
        Ok(fetched.map(|got| got.delivery))
    }

    async fn is_bulk_due(&self) -> Result<bool, BrokerError> {
        Ok(self.waiting(Lane::Bulk).await? > 0 && self.waiting(Lane::Interactive).await? == 0)
    }

    async fn waiting(&self, lane: Lane) -> Result<u32, BrokerError> {
        with_timeout(self.worker.broker.waiting_on(&self.link.channel, lane)).await
    }
}

/// Closes a channel if this is its last user. The broker takes back whatever it was sent.
async fn release(channel: Arc<Channel>) -> Result<(), BrokerError> {
    match Arc::into_inner(channel) {
        Some(channel) => with_timeout(channel.close(REPLY_SUCCESS, "".into())).await,
        None => Ok(()),
    }
}
