//! Plays an upstream service, which publishes requests to RabbitMQ and knows only the documented
//! names.

use futures::StreamExt;
use gradefleet_fleet::broker::Broker;
use lapin::message::Delivery;
use lapin::options::{BasicConsumeOptions, QueueDeclareOptions};
use lapin::{BasicProperties, Channel, Connection, ConnectionProperties, Consumer};
use serde_json::{Value, json};

use crate::support::fleet::Fleet;
use crate::support::{eventually, server_variable};

pub struct Upstream {
    _connection: Connection,
    channel: Channel,
    namespace: String,
    replies: Consumer,
    dead_letters: Option<Consumer>,
}

pub fn request(id: &str, submission: Value, assignment: Value) -> Value {
    json!({"schema_version": 1, "request_id": id, "submission": submission, "assignment": assignment})
}

impl Upstream {
    /// Connects to the fleet's broker. A worker must have started, so that the queues exist.
    pub async fn of(fleet: &Fleet) -> Self {
        Self::at(&server_variable("GRADEFLEET_AMQP__URL"), fleet).await
    }

    pub async fn at(url: &str, fleet: &Fleet) -> Self {
        let connection = Connection::connect(url, ConnectionProperties::default()).await.unwrap();
        let channel = connection.create_channel().await.unwrap();
        channel.confirm_select(Default::default()).await.unwrap();
        let exclusive = QueueDeclareOptions { exclusive: true, ..Default::default() };
        let own = channel.queue_declare("".into(), exclusive, Default::default()).await.unwrap();
        Self {
            replies: consume(&channel, own.name().as_str()).await,
            dead_letters: None,
            namespace: fleet.namespace.clone(),
            _connection: connection,
            channel,
        }
    }

    pub async fn publish(&self, lane: &str, message: impl ToString) {
        self.send(&format!("{}.requests", self.namespace), lane, message.to_string()).await;
    }

    pub async fn publish_to_dead_letters(&self, message: impl ToString) {
        self.send("", &format!("{}.dead", self.namespace), message.to_string()).await;
    }

    async fn send(&self, exchange: &str, key: &str, body: String) {
        let properties = BasicProperties::default().with_reply_to(self.replies.queue());
        let sent = self.channel.basic_publish(
            exchange.into(),
            key.into(),
            Default::default(),
            body.as_bytes(),
            properties,
        );
        assert!(sent.await.unwrap().await.unwrap().is_ack());
    }

    pub fn reply_queue(&self) -> String {
        self.replies.queue().to_string()
    }

    pub async fn reply(&mut self) -> Value {
        let reply = next(&mut self.replies).await;
        let result: Value = serde_json::from_slice(&reply.data).unwrap();
        assert_eq!(
            result["resent_from"].as_str().or(result["request_id"].as_str()).unwrap(),
            reply.properties.correlation_id().as_ref().unwrap().as_str()
        );
        result
    }

    pub async fn without_consumers(self, fleet: &Fleet) -> Self {
        self.channel.close(200, "".into()).await.unwrap();
        Self::of(fleet).await
    }

    pub async fn depth(&self, lane: &str) -> u32 {
        Broker::depth(&self.channel, &format!("{}.{lane}", self.namespace)).await.unwrap()
    }

    /// Empties the interactive queue, and returns how many messages it held.
    pub async fn purge(&self) -> u32 {
        let queue = format!("{}.interactive", self.namespace);
        self.channel.queue_purge(queue.into(), Default::default()).await.unwrap()
    }

    pub async fn delete_queue(&self) {
        let queue = format!("{}.interactive", self.namespace);
        self.channel.queue_delete(queue.into(), Default::default()).await.unwrap();
    }

    /// Waits for the next dead letter, and returns its reason and its body.
    pub async fn dead_letter(&mut self) -> (String, String) {
        if self.dead_letters.is_none() {
            self.dead_letters =
                Some(consume(&self.channel, &format!("{}.dead", self.namespace)).await);
        }
        let letter = next(self.dead_letters.as_mut().unwrap()).await;
        let reason = &letter.properties.headers().as_ref().unwrap().inner()["gradefleet-reason"];
        (reason.as_long_string().unwrap().to_string(), String::from_utf8(letter.data).unwrap())
    }
}

async fn next(consumer: &mut Consumer) -> Delivery {
    eventually("a message", consumer.next()).await.unwrap().unwrap()
}

async fn consume(channel: &Channel, queue: &str) -> Consumer {
    let options = BasicConsumeOptions { no_ack: true, ..Default::default() };
    channel.basic_consume(queue.into(), "".into(), options, Default::default()).await.unwrap()
}
