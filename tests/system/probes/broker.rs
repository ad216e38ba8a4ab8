//! An upstream service that knows only the public names.

use futures::StreamExt;
use lapin::message::Delivery;
use lapin::options::{BasicConsumeOptions, QueueDeclareOptions};
use lapin::{BasicProperties, Channel, Connection, ConnectionProperties, Consumer};
use serde_json::{Value, json};

use crate::support::fleet::Fleet;
use crate::support::{eventually, server_variable};

pub struct Upstream {
    _connection: Connection,
    channel: Channel,
    exchange: String,
    replies: Consumer,
    dead_letters: Consumer,
}

pub fn request(id: &str, submission: Value, assignment: Value) -> Value {
    json!({"schema_version": 1, "request_id": id, "submission": submission, "assignment": assignment})
}

impl Upstream {
    /// A worker must have started, so that the queues exist.
    pub async fn of(fleet: &Fleet) -> Self {
        let url = server_variable("GRADEFLEET_AMQP__URL");
        let connection = Connection::connect(&url, ConnectionProperties::default()).await.unwrap();
        let channel = connection.create_channel().await.unwrap();
        channel.confirm_select(Default::default()).await.unwrap();
        let exclusive = QueueDeclareOptions { exclusive: true, ..Default::default() };
        let own = channel.queue_declare("".into(), exclusive, Default::default()).await.unwrap();
        let consume = async |queue: &str| {
            let options = BasicConsumeOptions { no_ack: true, ..Default::default() };
            channel
                .basic_consume(queue.into(), "".into(), options, Default::default())
                .await
                .unwrap()
        };
        Self {
            replies: consume(own.name().as_str()).await,
            dead_letters: consume(&format!("{}.dead", fleet.namespace)).await,
            exchange: format!("{}.requests", fleet.namespace),
            _connection: connection,
            channel,
        }
    }

    pub async fn publish(&self, lane: &str, message: impl ToString) {
        let properties = BasicProperties::default().with_reply_to(self.replies.queue());
        let (exchange, body) = (self.exchange.as_str().into(), message.to_string().into_bytes());
        let sent = self.channel.basic_publish(
            exchange,
            lane.into(),
            Default::default(),
            &body,
            properties,
        );
        assert!(sent.await.unwrap().await.unwrap().is_ack());
    }

    pub async fn reply(&mut self) -> Value {
        let reply = next(&mut self.replies).await;
        let result: Value = serde_json::from_slice(&reply.data).unwrap();
        assert_eq!(
            result["request_id"],
            reply.properties.correlation_id().as_ref().unwrap().as_str()
        );
        result
    }

    /// The reason, and the message.
    pub async fn dead_letter(&mut self) -> (String, String) {
        let letter = next(&mut self.dead_letters).await;
        let reason = &letter.properties.headers().as_ref().unwrap().inner()["gradefleet-reason"];
        (reason.as_long_string().unwrap().to_string(), String::from_utf8(letter.data).unwrap())
    }
}

async fn next(consumer: &mut Consumer) -> Delivery {
    eventually("a message", consumer.next()).await.unwrap().unwrap()
}
