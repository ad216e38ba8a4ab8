//! Fetches messages for a worker's slots. A slot grades one submission at a time.
//!
//! A slot never holds a message that it is not working on, so nothing waits behind a long job
//! while another worker is idle. It subscribes to the interactive lane for one message at a time,
//! and gives up that subscription for as long as it does bulk work. A worker that has only one
//! lane keeps its subscription.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures::StreamExt;
use gradefleet_fleet::broker::{BrokerError, Link, REPLY_SUCCESS, with_timeout};
use gradefleet_fleet::request::Lane;
use lapin::message::Delivery;
use lapin::{Channel, Consumer};
use tokio::sync::{Mutex, Semaphore};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::{Worker, delivery};

const BULK_POLL_EVERY: Duration = Duration::from_millis(250);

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

impl Intake {
    pub fn new(worker: Arc<Worker>, link: Link, ending: CancellationToken) -> Self {
        let [interactive, bulk] =
            Lane::ALL.map(|lane| worker.settings.worker.lanes.contains(&lane));
        let lane = if interactive { Lane::Interactive } else { Lane::Bulk };
        let next_bulk_poll = Mutex::new(Instant::now());
        Self { ending, worker, link, lane, also_takes_bulk: interactive && bulk, next_bulk_poll }
    }

    /// Keeps one slot busy until `ending` is cancelled.
    pub async fn fill(self: Arc<Self>, slots: Arc<Semaphore>) -> anyhow::Result<()> {
        let Some(_slot) = self.ending.run_until_cancelled(slots.acquire()).await else {
            return Ok(());
        };
        while !self.ending.is_cancelled() {
            match self.next_bulk().await? {
                Some(message) => delivery::handle(&self.worker, Lane::Bulk, message).await,
                None => self.serve_lane().await?,
            }
        }
        Ok(())
    }

    pub async fn close(&self) -> lapin::Result<()> {
        self.link.close().await
    }

    /// Handles the subscribed lane's messages until `ending` is cancelled or only bulk work is left.
    async fn serve_lane(&self) -> anyhow::Result<()> {
        let (channel, mut messages) = with_timeout(self.subscribe()).await?;
        loop {
            let message = tokio::select! {
                biased;
                () = self.ending.cancelled() => break,
                next = messages.next() => Some(next.context("RabbitMQ hung up")?.map_err(BrokerError::from)?),
                found = self.until_bulk_is_due(), if self.also_takes_bulk => found.map(|()| None)?,
            };
            let Some(message) = message else {
                with_timeout(channel.basic_cancel(messages.tag(), Default::default())).await?;
                // A message may have been on its way when the subscription ended.
                if let Some(message) = messages.next().await {
                    delivery::handle(&self.worker, self.lane, message?).await;
                }
                break;
            };
            delivery::handle(&self.worker, self.lane, message).await;
        }
        // The broker takes back whatever a closed channel was sent.
        Ok(with_timeout(channel.close(REPLY_SUCCESS, "".into())).await?)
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
            *next_bulk_poll = Instant::now() + BULK_POLL_EVERY;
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
        let queue = self.worker.broker.topology.lane_queue(Lane::Bulk).into();
        Ok(with_timeout(self.link.channel.basic_get(queue, Default::default()))
            .await?
            .map(|got| got.delivery))
    }

    async fn is_bulk_due(&self) -> Result<bool, BrokerError> {
        let waiting = |lane| with_timeout(self.worker.broker.waiting_on(&self.link.channel, lane));
        Ok(waiting(Lane::Bulk).await? > 0 && waiting(Lane::Interactive).await? == 0)
    }
}
