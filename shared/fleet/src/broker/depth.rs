//! Counts the messages that wait in RabbitMQ's queues.

use lapin::Channel;
use lapin::options::QueueDeclareOptions;
use lapin::types::FieldTable;

use super::{Broker, BrokerError, with_timeout};
use crate::request::Lane;

impl Broker {
    /// Counts the messages in a lane that no worker holds.
    pub async fn waiting(&self, lane: Lane) -> Result<u32, BrokerError> {
        self.count(&self.topology.lane_queue(lane)).await
    }

    /// Counts the messages in the dead-letter queue.
    pub async fn dead_letters(&self) -> Result<u32, BrokerError> {
        self.count(&self.topology.dead_queue()).await
    }

    /// Counts like [`Broker::waiting`], but on the caller's own channel.
    pub async fn waiting_on(&self, channel: &Channel, lane: Lane) -> lapin::Result<u32> {
        Self::depth(channel, &self.topology.lane_queue(lane)).await
    }

    /// Counts the messages in a queue that no consumer holds.
    pub async fn depth(channel: &Channel, queue: &str) -> lapin::Result<u32> {
        let passive = QueueDeclareOptions { passive: true, ..Default::default() };
        Ok(channel
            .queue_declare(queue.into(), passive, FieldTable::default())
            .await?
            .message_count())
    }

    async fn count(&self, queue: &str) -> Result<u32, BrokerError> {
        let link = self.counter.get_or_open(self.connect()).await?;
        self.counter
            .drop_if_failed(&link, with_timeout(Self::depth(&link.channel, queue)).await)
            .await
    }
}
