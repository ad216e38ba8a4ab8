//! Defines how the webhook calls that are owed are kept. Publishing a result owes each of its
//! webhooks one call.

use std::time::Duration;

use async_trait::async_trait;

use crate::digest;
use crate::request::RequestId;
use crate::settings::Webhook;
use crate::status::WebhookStatus;
use crate::store::StoreError;

/// A call that should be made now.
pub struct DueCall {
    pub request_id: RequestId,
    /// How often this call has failed so far.
    pub failures: usize,
}

/// How a call ended.
pub enum CallOutcome {
    /// The call is not owed any more.
    Done,
    /// The call is due again after `delay`. Without a delay, it waits until an operator retries it.
    Failed { failures: usize, delay: Option<Duration> },
    /// The receiver wants no more calls, so the webhook is disabled.
    Gone,
}

#[async_trait]
pub trait WebhookRecords {
    /// Takes up to `count` due calls. They become due again after `lease`, unless the caller has
    /// settled them by then.
    async fn take_webhook_calls(
        &self,
        name: &str,
        webhook: &Webhook,
        count: usize,
        lease: Duration,
    ) -> Result<Vec<DueCall>, StoreError>;

    async fn settle_webhook_call(
        &self,
        name: &str,
        webhook: &Webhook,
        request_id: &RequestId,
        outcome: &CallOutcome,
    ) -> Result<(), StoreError>;

    /// Enables a webhook and makes all its calls due. Returns the number of calls.
    async fn retry_webhook(&self, name: &str) -> Result<u64, StoreError>;

    async fn webhook_status(
        &self,
        name: &str,
        webhook: &Webhook,
    ) -> Result<WebhookStatus, StoreError>;
}

/// A webhook is disabled only for the URL that refused calls, so a new URL works at once. The store
/// gets a hash, because the URL itself may be a secret.
pub fn url_hash(webhook: &Webhook) -> String {
    digest::of_text(webhook.url.expose())
}
