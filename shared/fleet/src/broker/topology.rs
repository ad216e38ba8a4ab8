//! Names and declares the fleet's exchange and queues.
//!
//! RabbitMQ refuses to declare an existing queue with other arguments, so a change to any argument
//! here needs a new queue name.

use std::time::Duration;

use lapin::options::{ExchangeDeclareOptions, QueueBindOptions, QueueDeclareOptions};
use lapin::types::{AMQPValue, FieldTable};
use lapin::{Channel, ExchangeKind};

use crate::request::Lane;

/// Attempts are counted in Redis. This limit only stops a message that kills workers before they
/// can claim it. It is high because a crash counts against every message that the worker held.
const DELIVERY_LIMIT: i32 = 100;

#[derive(Debug, Clone)]
pub struct Topology {
    pub namespace: String,
}

impl Topology {
    pub fn exchange(&self) -> String {
        format!("{}.requests", self.namespace)
    }

    pub fn lane_queue(&self, lane: Lane) -> String {
        format!("{}.{}", self.namespace, lane.name())
    }

    pub fn dead_queue(&self) -> String {
        format!("{}.dead", self.namespace)
    }

    /// Nothing is published to this exchange. It exists to say that the fleet has a database, which
    /// a worker could not tell from a Redis that has been wiped.
    pub(super) fn database_mark(&self) -> String {
        format!("{}.database", self.namespace)
    }

    pub(super) async fn declare(&self, channel: &Channel) -> lapin::Result<()> {
        let durable = ExchangeDeclareOptions { durable: true, ..Default::default() };
        channel
            .exchange_declare(self.exchange().into(), ExchangeKind::Direct, durable, table([]))
            .await?;
        // Listing dead letters delivers and requeues them, which must never make RabbitMQ drop one.
        let unlimited = [("x-delivery-limit", AMQPValue::LongInt(i32::MAX))];
        declare_quorum(channel, &self.dead_queue(), table(unlimited)).await?;
        for lane in Lane::ALL {
            let queue = self.lane_queue(lane);
            let mut arguments = dead_letter_to("", &self.dead_queue());
            arguments.insert("x-delivery-limit".into(), AMQPValue::LongInt(DELIVERY_LIMIT));
            declare_quorum(channel, &queue, arguments).await?;
            let (exchange, options) = (self.exchange().into(), QueueBindOptions::default());
            channel
                .queue_bind(queue.into(), exchange, lane.name().into(), options, table([]))
                .await?;
        }
        Ok(())
    }

    /// Declares a queue whose messages move to `lane` after `delay`, and returns its name. Messages
    /// expire only at the head of a queue, so each delay and lane needs its own queue.
    pub(super) async fn declare_delay(
        &self,
        channel: &Channel,
        lane: Lane,
        delay: Duration,
    ) -> lapin::Result<String> {
        let queue = format!("{}.delay.{}s", self.lane_queue(lane), delay.as_secs());
        let mut arguments = dead_letter_to(&self.exchange(), lane.name());
        let ttl = AMQPValue::LongLongInt(delay.as_secs() as i64 * 1000);
        arguments.insert("x-message-ttl".into(), ttl);
        declare_quorum(channel, &queue, arguments).await?;
        Ok(queue)
    }
}

async fn declare_quorum(
    channel: &Channel,
    queue: &str,
    mut arguments: FieldTable,
) -> lapin::Result<()> {
    arguments.insert("x-queue-type".into(), text("quorum"));
    let durable = QueueDeclareOptions { durable: true, ..Default::default() };
    channel.queue_declare(queue.into(), durable, arguments).await.map(drop)
}

fn dead_letter_to(exchange: &str, routing_key: &str) -> FieldTable {
    table([
        ("x-dead-letter-exchange", text(exchange)),
        ("x-dead-letter-routing-key", text(routing_key)),
        ("x-dead-letter-strategy", text("at-least-once")),
        // Without this argument, RabbitMQ silently falls back to at-most-once dead-lettering.
        ("x-overflow", text("reject-publish")),
    ])
}

pub(super) fn text(value: &str) -> AMQPValue {
    AMQPValue::LongString(value.into())
}

pub(super) fn table<'a>(entries: impl IntoIterator<Item = (&'a str, AMQPValue)>) -> FieldTable {
    let mut table = FieldTable::default();
    for (name, value) in entries {
        table.insert(name.into(), value);
    }
    table
}
