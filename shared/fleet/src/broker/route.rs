//! What travels beside a request, in its AMQP properties.

use lapin::BasicProperties;
use lapin::types::{AMQPValue, ShortString};

use super::topology::{table, text};
use crate::request::Lane;
use crate::telemetry::TRACEPARENT;

const PERSISTENT: u8 = 2;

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
        let headers = properties.headers().as_ref();
        let traceparent = headers.and_then(|headers| headers.inner().get(TRACEPARENT));
        Self {
            lane,
            reply_to: given(properties.reply_to()),
            correlation_id: given(properties.correlation_id()),
            traceparent: traceparent.and_then(AMQPValue::as_long_string).map(ToString::to_string),
        }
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
