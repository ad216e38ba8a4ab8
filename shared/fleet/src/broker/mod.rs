//! Publishes messages to RabbitMQ.
//!
//! A method that publishes returns `Ok` only after RabbitMQ has confirmed the message.

mod alarm;
mod depth;
mod link;
mod mark;
mod nodes;
mod route;
mod topology;

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use lapin::options::{BasicConsumeOptions, BasicPublishOptions, ConfirmSelectOptions};
use lapin::{BasicProperties, Channel, Confirmation};

pub use self::alarm::Alarm;
pub use self::link::Link;
use self::link::SharedLink;
use self::nodes::Nodes;
pub use self::route::Route;
pub use self::topology::Topology;
use crate::request::RequestId;
use crate::settings::Settings;

/// The AMQP reply code for closing a connection or channel normally.
pub const REPLY_SUCCESS: u16 = 200;
const TIMEOUT: Duration = Duration::from_secs(15);
/// RabbitMQ's pseudo-queue for replies. It needs no declaring and lasts as long as its channel.
const DIRECT_REPLY: &str = "amq.rabbitmq.reply-to";
/// A dead letter's reason is cut to this length, because the broker closes the connection if a
/// message's headers do not fit in one frame.
const MAX_REASON_BYTES: usize = 2000;

#[derive(Debug, thiserror::Error)]
pub enum BrokerError {
    #[error("amqp.url is not an AMQP address")]
    Address,
    #[error("RabbitMQ failed: {0}")]
    Amqp(lapin::Error),
    #[error("RabbitMQ did not answer within {} s", TIMEOUT.as_secs())]
    Timeout,
    #[error("a RabbitMQ node did not answer in time")]
    SilentNode,
    #[error("RabbitMQ did not take the message for {0}")]
    NotTaken(String),
    #[error("RabbitMQ has an alarm, and takes no messages while it is {0}")]
    Blocked(String),
}

impl From<lapin::Error> for BrokerError {
    fn from(error: lapin::Error) -> Self {
        Self::Amqp(error)
    }
}

pub struct Broker {
    pub topology: Topology,
    /// RabbitMQ reports an alarm only to a connection that has published something.
    pub alarm: Alarm,
    nodes: Nodes,
    publisher: SharedLink,
    /// Messages are counted on a connection that never publishes, so that no alarm blocks it.
    counter: SharedLink,
}

impl Broker {
    /// Checks the address without connecting. The broker connects when it is first used, and again
    /// after any failure. RabbitMQ shows `name` in its list of connections.
    pub fn new(settings: &Settings, name: &'static str) -> Result<Self, BrokerError> {
        let topology = Topology { namespace: settings.namespace.clone() };
        Ok(Self {
            topology,
            alarm: Alarm::default(),
            nodes: Nodes::new(settings.amqp.url.expose(), name)?,
            publisher: SharedLink::default(),
            counter: SharedLink::default(),
        })
    }

    /// Opens a new connection and declares the queues. A consumer needs its own, because RabbitMQ
    /// blocks connections that publish when it is short of memory or disk.
    pub async fn connect(&self) -> Result<Link, BrokerError> {
        with_timeout(async {
            let connection = Box::pin(self.nodes.connect()).await?;
            let channel = connection.create_channel().await?;
            self.topology.declare(&channel).await?;
            Ok::<_, BrokerError>(Link { connection, channel })
        })
        .await
    }

    /// If `amqp.url` names several nodes, lists those that cannot be reached, with the reasons.
    pub async fn absent_nodes(&self) -> Vec<(String, BrokerError)> {
        self.nodes.absent().await
    }

    pub async fn publish(&self, route: &Route, message: &[u8]) -> Result<(), BrokerError> {
        self.with_publisher(async |channel| {
            let exchange = self.topology.exchange();
            send(channel, &exchange, route.lane.name(), route.properties(&[]), message).await
        })
        .await
    }

    /// Publishes a message that no queue takes, to learn whether RabbitMQ has an alarm.
    pub async fn probe(&self) -> Result<(), BrokerError> {
        self.with_publisher(async |channel| {
            let exchange = self.topology.exchange().into();
            // The probe needs a body. RabbitMQ blocks a connection only after reading a header, so
            // it would confirm an empty message even during an alarm.
            let (options, properties) = Default::default();
            channel
                .basic_publish(exchange, "probe".into(), options, b"{}", properties)
                .await?
                .await?;
            Ok(())
        })
        .await?;
        with_timeout(self.publisher().await?.close()).await
    }

    /// Publishes a request and waits for its reply, however long that takes.
    pub async fn call(&self, route: Route, message: &[u8]) -> Result<Vec<u8>, BrokerError> {
        let link = self.publisher().await?;
        let route = Route { reply_to: Some(DIRECT_REPLY.into()), ..route };
        let asked = self.alarm.guard(async {
            let channel = link.connection.create_channel().await?;
            channel.confirm_select(ConfirmSelectOptions::default()).await?;
            let no_ack = BasicConsumeOptions { no_ack: true, ..Default::default() };
            let replies =
                channel.basic_consume(DIRECT_REPLY.into(), "".into(), no_ack, Default::default());
            let (replies, exchange) = (replies.await?, self.topology.exchange());
            send(&channel, &exchange, route.lane.name(), route.properties(&[]), message).await?;
            Ok::<_, BrokerError>((channel, replies))
        });
        let (_channel, mut replies) = self.publisher.drop_if_failed(&link, asked.await).await?;
        Ok(replies.next().await.ok_or(BrokerError::Timeout)??.data)
    }

    /// Publishes a message that reaches its lane after `delay`, which is cut to whole seconds.
    pub async fn publish_after(
        &self,
        delay: Duration,
        route: &Route,
        message: &[u8],
    ) -> Result<(), BrokerError> {
        if delay.is_zero() {
            return self.publish(route, message).await;
        }
        self.with_publisher(async |channel| {
            let queue = self.topology.declare_delay(channel, route.lane, delay).await?;
            // RabbitMQ 3.10 takes messages into a new queue just before its time to live applies.
            // Without one of its own, such a message would block the queue for ever.
            let expiration = (delay.as_secs() * 1000).to_string();
            let properties = route.properties(&[]).with_expiration(expiration.into());
            send(channel, "", &queue, properties, message).await
        })
        .await
    }

    /// Puts a message in the dead-letter queue, with the reason and its lane in its headers.
    pub async fn dead_letter(
        &self,
        reason: &str,
        route: &Route,
        message: &[u8],
    ) -> Result<(), BrokerError> {
        let reason = &reason[..reason.floor_char_boundary(MAX_REASON_BYTES)];
        let headers = [(route::REASON, reason), (route::LANE, route.lane.name())];
        self.with_publisher(async |channel| {
            send(channel, "", &self.topology.dead_queue(), route.properties(&headers), message)
                .await
        })
        .await
    }

    /// Sends a result to the route's `reply_to`, if it has one that still exists.
    pub async fn reply(
        &self,
        route: &Route,
        request_id: &RequestId,
        result: &str,
    ) -> Result<(), BrokerError> {
        let Some(queue) = &route.reply_to else { return Ok(()) };
        let correlation_id = route.correlation_id.clone().or(Some(request_id.to_string()));
        let properties = Route { reply_to: None, correlation_id, ..route.clone() }.properties(&[]);
        self.with_publisher(async |channel| {
            // The reply is not mandatory, because lapin would report a returned reply as the
            // failure of whichever publish is confirmed next.
            let (options, body) = (BasicPublishOptions::default(), result.as_bytes());
            let sent =
                channel.basic_publish("".into(), queue.as_str().into(), options, body, properties);
            if sent.await?.await?.is_nack() {
                tracing::warn!(queue, "the reply queue is full");
            }
            Ok(())
        })
        .await
    }

    async fn with_publisher<T>(
        &self,
        work: impl AsyncFnOnce(&Channel) -> Result<T, BrokerError>,
    ) -> Result<T, BrokerError> {
        let link = self.publisher().await?;
        self.publisher.drop_if_failed(&link, self.alarm.guard(work(&link.channel)).await).await
    }

    async fn publisher(&self) -> Result<Arc<Link>, BrokerError> {
        let open = async {
            let link = self.connect().await?;
            link.channel.confirm_select(ConfirmSelectOptions::default()).await?;
            self.alarm.listen_on(&link.connection);
            Ok(link)
        };
        self.publisher.get_or_open(open).await
    }
}

async fn send(
    channel: &Channel,
    exchange: &str,
    routing_key: &str,
    properties: BasicProperties,
    message: &[u8],
) -> Result<(), BrokerError> {
    let mandatory = BasicPublishOptions { mandatory: true, ..Default::default() };
    let sent =
        channel.basic_publish(exchange.into(), routing_key.into(), mandatory, message, properties);
    // RabbitMQ also confirms a message that no queue took, but then returns it with the
    // confirmation.
    match sent.await?.await? {
        Confirmation::Ack(None) => Ok(()),
        _ => Err(BrokerError::NotTaken(routing_key.to_owned())),
    }
}

/// Limits how long a call to RabbitMQ may take. Heartbeats are not enough, because a queue that has
/// lost its leader leaves calls unanswered on a healthy connection.
pub async fn with_timeout<T, E: Into<BrokerError>>(
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, BrokerError> {
    tokio::time::timeout(TIMEOUT, work).await.map_err(|_| BrokerError::Timeout)?.map_err(Into::into)
}
