//! Tracks the webhook calls that are owed, in Redis.
//!
//! Each webhook has a sorted set of request ids, scored by the time at which the call is due.
//! Publishing a result adds to it. A call that has been given up has the score `+inf`.

use std::time::Duration;

use async_trait::async_trait;

use super::RedisRecords;
use crate::request::RequestId;
use crate::settings::Webhook;
use crate::status::WebhookStatus;
use crate::store::StoreError;
use crate::store::records::{CallOutcome, DueCall, WebhookRecords, url_hash};
use crate::store::redis_client::script;

#[async_trait]
impl WebhookRecords for RedisRecords {
    async fn take_webhook_calls(
        &self,
        name: &str,
        webhook: &Webhook,
        count: usize,
        lease: Duration,
    ) -> Result<Vec<DueCall>, StoreError> {
        let taken: Vec<(String, usize)> = self
            .redis
            .call(script!("take_webhook_calls", "allow-oom"))
            .with("name", name)
            .with("url_hash", url_hash(webhook))
            .with("count", count)
            .with("lease_ms", lease.as_millis() as u64)
            .run()
            .await?;
        let call = |(id, failures): (String, _)| {
            Some(DueCall { request_id: RequestId::new(&id)?, failures })
        };
        Ok(taken.into_iter().filter_map(call).collect())
    }

    async fn settle_webhook_call(
        &self,
        name: &str,
        webhook: &Webhook,
        request_id: &RequestId,
        outcome: &CallOutcome,
    ) -> Result<(), StoreError> {
        let call = self
            .redis
            .call(script!("settle_webhook_call", "allow-oom"))
            .with("name", name)
            .with("request_id", request_id.as_str());
        let call = match outcome {
            CallOutcome::Done => call,
            CallOutcome::Gone => call.with("gone", url_hash(webhook)),
            CallOutcome::Failed { failures, delay } => call
                .with("failures", failures)
                .with_optional("delay_ms", delay.map(|delay| delay.as_millis() as u64)),
        };
        call.run().await
    }

    async fn retry_webhook(&self, name: &str) -> Result<u64, StoreError> {
        self.redis.call(script!("retry_webhook", "allow-oom")).with("name", name).run().await
    }

    async fn webhook_status(
        &self,
        name: &str,
        webhook: &Webhook,
    ) -> Result<WebhookStatus, StoreError> {
        let (calls, mut query) = (self.redis.key(&["webhook-calls", name]), redis::pipe());
        query.zcount(&calls, "-inf", "(+inf").zcount(&calls, "+inf", "+inf");
        query.hget(self.redis.key(&["webhook", name]), "gone");
        let (waiting, given_up, gone): (_, _, Option<String>) =
            self.redis.query_pipeline(&query).await?;
        let disabled = gone == Some(url_hash(webhook));
        Ok(WebhookStatus { name: name.into(), waiting, given_up, disabled })
    }
}
