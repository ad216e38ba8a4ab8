//! Sends results to the operator's webhooks, at least once.
//!
//! Each webhook has a loop of its own, so a dead receiver delays no other. A call is owed until a
//! receiver has answered with success; if a dispatcher dies in between, another makes it again.

mod signature;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures::future::join_all;
use futures::{StreamExt, stream};
use gradefleet_fleet::clock;
use gradefleet_fleet::reply::SubmissionState;
use gradefleet_fleet::settings::{Settings, Webhook};
use gradefleet_fleet::store::{CallOutcome, DueCall, Records, StoreError};
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, Response, StatusCode, Url};
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio_util::sync::CancellationToken;

use self::signature::Signer;

const TIMEOUT: Duration = Duration::from_secs(15);
/// Another dispatcher makes a call again if it has not been settled within this time.
const LEASE: Duration = Duration::from_secs(30);
const CONCURRENT_CALLS: usize = 8;
const POLL_INTERVAL: Duration = Duration::from_millis(250);
const MAX_RETRY_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

pub(crate) struct Webhooks(Vec<Sender>);

/// Makes the calls to one webhook.
struct Sender {
    name: String,
    webhook: Webhook,
    url: Url,
    signer: Signer,
    /// The wait before each retry. A call is given up when it has used them all.
    delays_s: Vec<u32>,
    http: Client,
    records: Arc<dyn Records>,
}

impl Webhooks {
    pub fn new(settings: &Settings, records: &Arc<dyn Records>) -> anyhow::Result<Self> {
        let sender = |(name, webhook): (&String, &Webhook)| {
            let url = Url::parse(webhook.url.expose()).ok();
            let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
            let http = Client::builder()
                .user_agent("gradefleet")
                .timeout(TIMEOUT)
                .redirect(reqwest::redirect::Policy::none());
            Ok(Sender {
                url: url.with_context(|| format!("webhooks.{name}.url must be an http(s) URL"))?,
                signer: Signer::new(&webhook.secrets).with_context(|| {
                    format!("webhooks.{name}.secrets needs 'whsec_' and 24 or more bytes in base64")
                })?,
                name: name.clone(),
                webhook: webhook.clone(),
                delays_s: settings.delivery.webhook_delays_s.clone(),
                http: http.build()?,
                records: records.clone(),
            })
        };
        settings.webhooks.iter().map(sender).collect::<anyhow::Result<_>>().map(Self)
    }

    /// Makes calls until `stop` is cancelled, and then finishes the calls in progress.
    pub async fn run(&self, stop: &CancellationToken) {
        join_all(self.0.iter().map(|sender| sender.run(stop))).await;
    }
}

impl Sender {
    /// Takes a new call whenever one ends, so that a slow call does not hold up the others.
    async fn run(&self, stop: &CancellationToken) {
        let due = stream::unfold((), |()| async { Some((self.next_call(stop).await?, ())) });
        let make = |call: DueCall| async move {
            if let Err(error) = self.make_call(&call).await {
                let (webhook, request_id) = (&self.name, &call.request_id);
                tracing::warn!(webhook, %request_id, "a call will be repeated: {error}");
            }
        };
        due.for_each_concurrent(CONCURRENT_CALLS, make).await;
    }

    /// Waits until a call is due. Returns `None` once `stop` is cancelled.
    async fn next_call(&self, stop: &CancellationToken) -> Option<DueCall> {
        while !stop.is_cancelled() {
            let taken = self.records.take_webhook_calls(&self.name, &self.webhook, 1, LEASE).await;
            // An error is not logged here, because other duties already report a store that is away.
            if let Some(call) = taken.unwrap_or_default().pop() {
                return Some(call);
            }
            stop.run_until_cancelled(tokio::time::sleep(POLL_INTERVAL)).await;
        }
        None
    }

    async fn make_call(&self, call: &DueCall) -> Result<(), StoreError> {
        let Self { name, webhook, records, .. } = self;
        let request_id = &call.request_id;
        let (outcome, cause) = match records.run(request_id).await?.filter(|run| run.is_finished())
        {
            None => (CallOutcome::Done, Some("its result has expired".to_owned())),
            Some(run) => self.outcome_of(self.post(run.submission).await, call.failures),
        };
        records.settle_webhook_call(name, webhook, request_id, &outcome).await?;
        let consequence = match outcome {
            CallOutcome::Done => "is dropped",
            CallOutcome::Gone => "disables its webhook",
            CallOutcome::Failed { delay: Some(_), .. } => "will be repeated",
            CallOutcome::Failed { delay: None, .. } => "is given up",
        };
        match cause {
            None => tracing::info!(webhook = name, %request_id, "delivered a result"),
            Some(cause) => {
                tracing::warn!(webhook = name, %request_id, "a call {consequence}: {cause}")
            }
        }
        Ok(())
    }

    async fn post(&self, result: SubmissionState) -> reqwest::Result<Response> {
        let graded_at = result.graded_at.clone().unwrap_or_default();
        // The message id must be the same for every retry. It includes the time, because a request
        // id can be reused once its result has expired.
        let identity = Sha256::digest(json!([self.name, result.request_id, graded_at]).to_string());
        let id = format!("msg_{}", hex::encode(&identity[..16]));
        let status = result.outcome.status.name();
        let body = format!(
            r#"{{"type":"submission.{status}","timestamp":"{graded_at}Z","data":{}}}"#,
            result.into_message()
        );
        let now = clock::unix_seconds();
        let request = (self.http.post(self.url.clone()))
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-id", &id)
            .header("webhook-timestamp", now)
            .header("webhook-signature", self.signer.sign(&id, now, &body));
        request.body(body).send().await
    }

    /// Decides what an answer means for the call. For a failure it also returns the cause, without
    /// the URL, which may be a secret.
    fn outcome_of(
        &self,
        answer: reqwest::Result<Response>,
        failures: usize,
    ) -> (CallOutcome, Option<String>) {
        let (retry_after, cause) = match answer {
            Ok(answer) if answer.status().is_success() => return (CallOutcome::Done, None),
            Ok(answer) => {
                let cause = format!("the receiver answered {}", answer.status());
                if answer.status() == StatusCode::GONE {
                    return (CallOutcome::Gone, Some(cause));
                }
                (answer.headers().get(RETRY_AFTER).and_then(clock::retry_after), cause)
            }
            Err(error) => (None, format!("{:#}", anyhow::Error::from(error.without_url()))),
        };
        // The delay varies at random, so that calls which failed together are not retried together.
        let delay = self.delays_s.get(failures).map(|&seconds| {
            let planned = Duration::from_secs(seconds.into()).mul_f64(1.0 + fastrand::f64() / 10.0);
            planned.max(retry_after.unwrap_or_default().min(MAX_RETRY_AFTER))
        });
        (CallOutcome::Failed { failures: failures + 1, delay }, Some(cause))
    }
}
