//! The webhook calls that are owed. A run's commit adds them, each webhook to a set of its own.

use std::time::Duration;

use super::{Store, StoreError, script};
use crate::digest;
use crate::request::RequestId;
use crate::settings::Webhook;
use crate::status::WebhookStatus;

pub struct DueCall {
    pub request_id: RequestId,
    pub failures: usize,
}

pub enum CallOutcome {
    Done,
    /// Without a delay it waits for the operator.
    Failed {
        failures: usize,
        delay: Option<Duration>,
    },
    /// The receiver wants no more calls.
    Gone,
}

impl Store {
    pub async fn take_webhook_calls(
        &self,
        name: &str,
        webhook: &Webhook,
        count: usize,
        lease: Duration,
    ) -> Result<Vec<DueCall>, StoreError> {
        let taken: Vec<(String, usize)> = self
            .call(script!("take_webhook_calls", "allow-oom"))
            .with("name", name)
            .with("address", address(webhook))
            .with("count", count)
            .with("lease_ms", lease.as_millis() as u64)
            .run()
            .await?;
        let call = |(id, failures): (String, _)| {
            Some(DueCall { request_id: RequestId::new(&id)?, failures })
        };
        Ok(taken.into_iter().filter_map(call).collect())
    }

    pub async fn settle_webhook_call(
        &self,
        name: &str,
        webhook: &Webhook,
        request_id: &RequestId,
        outcome: &CallOutcome,
    ) -> Result<(), StoreError> {
        let call = self
            .call(script!("settle_webhook_call", "allow-oom"))
            .with("name", name)
            .with("request_id", request_id.as_str());
        let call = match outcome {
            CallOutcome::Done => call,
            CallOutcome::Gone => call.with("gone", address(webhook)),
            CallOutcome::Failed { failures, delay } => call
                .with("failures", failures)
                .with_any("delay_ms", delay.map(|delay| delay.as_millis() as u64)),
        };
        call.run().await
    }

    /// Enables a webhook and makes all its calls due. Gives their number.
    pub async fn retry_webhook(&self, name: &str) -> Result<u64, StoreError> {
        self.call(script!("retry_webhook", "allow-oom")).with("name", name).run().await
    }

    pub async fn webhook_status(
        &self,
        name: &str,
        webhook: &Webhook,
    ) -> Result<WebhookStatus, StoreError> {
        let (calls, mut query) = (self.key(&["webhook-calls", name]), redis::pipe());
        query.zcount(&calls, "-inf", "(+inf").zcount(&calls, "+inf", "+inf");
        query.hget(self.key(&["webhook", name]), "gone");
        let (waiting, given_up, gone): (_, _, Option<String>) =
            query.query_async(&mut self.connection().await?).await?;
        let disabled = gone == Some(address(webhook));
        Ok(WebhookStatus { name: name.into(), waiting, given_up, disabled })
    }
}

/// A webhook that was disabled works again at a new URL. The URL itself may be a secret.
fn address(webhook: &Webhook) -> String {
    digest::of_text(webhook.url.expose())
}
