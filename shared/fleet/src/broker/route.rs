//! What travels beside a request, in its AMQP properties.

use lapin::BasicProperties;
use lapin::types::{AMQPValue, ShortString};

use super::topology::{table, text};
use crate::request::Lane;
use crate::telemetry::TRACEPARENT;

const PERSISTENT: u8 = 2;
/// The headers of a dead letter.
pub(super) const REASON: &str = "gradefleet-reason";
pub(super) const LANE: &str = "gradefleet-lane";
/// RabbitMQ adds this to its own.
const FIRST_QUEUE: &str = "x-first-death-queue";

#[derive(Debug, Clone, Default)]
pub struct Route {
    pub lane: Lane,
    pub reply_to: Option<String>,
    pub correlation_id: Option<String>,
    pub traceparent: Option<String>,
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
        }
    }

    /// Also gives the reason. A letter without one was put there by the broker.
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

    /// Built afresh for every copy, so that a sender's expiry cannot drop accepted work.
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
