//! Reads and writes a request's route, which travels in the message's AMQP properties.

use lapin::BasicProperties;
use lapin::types::{AMQPValue, ShortString};
use serde::{Deserialize, Serialize};

use super::topology::{table, text};
use crate::request::Lane;
use crate::telemetry::TRACEPARENT;

/// The delivery mode that makes RabbitMQ write a message to disk.
const PERSISTENT: u8 = 2;
/// The header that says why a message was dead-lettered.
pub(super) const REASON: &str = "gradefleet-reason";
/// The header that names the lane from which a dead letter came.
pub(super) const LANE: &str = "gradefleet-lane";
/// RabbitMQ adds this header when it dead-letters a message itself.
const FIRST_QUEUE: &str = "x-first-death-queue";

// The database keeps this as JSON, so changing a field changes the stored format.
/// Where a request waits, where its reply goes, and which trace it belongs to.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Route {
    pub lane: Lane,
    pub reply_to: Option<String>,
    pub correlation_id: Option<String>,
    pub traceparent: Option<String>,
    /// Whether the route was read from a message, and not made by a dispatcher.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_from_queue: bool,
}

impl Route {
    pub fn read(lane: Lane, properties: &BasicProperties) -> Self {
        let given = |value: &Option<ShortString>| {
            value.as_ref().map(ToString::to_string).filter(|value| !value.is_empty())
        };
        Self {
            lane,
            reply_to: given(properties.reply_to()),
            correlation_id: given(properties.correlation_id()),
            traceparent: header(properties, TRACEPARENT),
            is_from_queue: true,
        }
    }

    /// Says whether a new run gets a place in the order of turns. One that an upstream service has
    /// published has done its waiting when the fleet first sees it, and may be owed a reply.
    pub fn takes_turns(&self) -> bool {
        !self.is_from_queue && self.reply_to.is_none()
    }

    /// Returns a dead letter's route and the reason why it was dead-lettered. A letter that has no
    /// reason was dead-lettered by RabbitMQ itself.
    pub fn of_dead_letter(properties: &BasicProperties) -> (Self, String) {
        let of_queue = || {
            let queue = header(properties, FIRST_QUEUE)?;
            queue.rsplit('.').find_map(Lane::named)
        };
        let lane = header(properties, LANE).and_then(|name| Lane::named(&name));
        let lane = lane.or_else(of_queue).unwrap_or_default();
        let reason = header(properties, REASON).unwrap_or("RabbitMQ delivered it too often".into());
        (Self::read(lane, properties), reason)
    }

    /// Builds new properties for every copy of a message. The sender's own are not reused, because
    /// an expiry among them could make RabbitMQ drop accepted work.
    pub(super) fn properties(&self, more_headers: &[(&str, &str)]) -> BasicProperties {
        let traceparent = self.traceparent.as_deref().map(|value| (TRACEPARENT, value));
        let headers = more_headers.iter().copied().chain(traceparent);
        let mut properties = BasicProperties::default()
            .with_content_type("application/json".into())
            .with_delivery_mode(PERSISTENT)
            .with_headers(table(headers.map(|(name, value)| (name, text(value)))));
        if let Some(queue) = &self.reply_to {
            properties = properties.with_reply_to(queue.as_str().into());
        }
        if let Some(id) = &self.correlation_id {
            properties = properties.with_correlation_id(id.as_str().into());
        }
        properties
    }
}

fn header(properties: &BasicProperties, name: &str) -> Option<String> {
    let value = properties.headers().as_ref()?.inner().get(name)?;
    AMQPValue::as_long_string(value).map(ToString::to_string)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_letter_that_the_broker_gave_up_on_keeps_its_lane() {
        for (queue, lane) in [
            ("course.bulk", Lane::Bulk),
            ("course.bulk.delay.5s", Lane::Bulk),
            ("bulk.interactive", Lane::Interactive),
        ] {
            let properties = Route::default().properties(&[(FIRST_QUEUE, queue)]);
            assert_eq!(Route::of_dead_letter(&properties).0.lane, lane, "{queue}");
        }
    }
}
