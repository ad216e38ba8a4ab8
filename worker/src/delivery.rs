//! Handles one message from RabbitMQ, from its delivery to its acknowledgement.
//!
//! Redis holds the state of a run, and a message is only a reminder that may arrive any number of
//! times. It is acknowledged only when its run has a result or the broker has confirmed another
//! copy, so a crash at any point leaves a message behind. After a crash before the commit, that
//! message starts another attempt once the lease has lapsed. After a later crash, it causes the
//! reply or the dead letter to be sent again.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures::FutureExt;
use gradefleet_fleet::admission::{AdmissionError, Refusal, describe_refused};
use gradefleet_fleet::broker::Route;
use gradefleet_fleet::request::{Envelope, Lane, MAX_REQUEST_BYTES, RequestId};
use gradefleet_fleet::store::{Claim, NewRun, Run};
use gradefleet_fleet::telemetry;
use lapin::message::Delivery;
use lapin::options::{BasicAckOptions, BasicNackOptions};
use tracing::field::{Empty, display};
use tracing::{Instrument, Span};

use crate::{Worker, attempt, execution};

/// This wait keeps a message that cannot be handled from being redelivered in a tight loop.
const REQUEUE_DELAY: Duration = Duration::from_secs(1);

/// What is to be done with a message before it is acknowledged.
pub(crate) enum DeliveryOutcome {
    /// The run has its result, which may still be owed as a reply or a dead letter.
    Finished(Box<Run>),
    /// The request needed no run, and gets this reply.
    Answered(RequestId, String),
    /// The message comes back after this long.
    Postponed(Duration),
    /// The message can have no result, and is dead-lettered with this reason.
    Unusable(String),
}

pub(crate) async fn handle(worker: &Worker, lane: Lane, delivery: Delivery) {
    let _busy = worker.reporter.jobs.token();
    let mut route = Route::read(lane, &delivery.properties);
    let span = tracing::info_span!(
        "job",
        request_id = Empty,
        attempt = Empty,
        trace_id = Empty,
        otel.kind = "consumer"
    );
    telemetry::continue_trace(&span, route.traceparent.as_deref());
    async {
        // If the request came without a trace, its later attempts join this attempt's trace.
        route.traceparent = route.traceparent.take().or_else(telemetry::traceparent);
        let settled = AssertUnwindSafe(settle(worker, &route, &delivery.data)).catch_unwind().await;
        let answered = match settled.unwrap_or_else(|_| Err(anyhow::anyhow!("a panic"))) {
            Ok(()) => delivery.ack(BasicAckOptions::default()).await,
            Err(error) => {
                tracing::warn!("the message goes back to its queue: {error:#}");
                tokio::time::sleep(REQUEUE_DELAY).await;
                delivery.nack(BasicNackOptions { requeue: true, ..Default::default() }).await
            }
        };
        if let Err(error) = answered {
            tracing::warn!("RabbitMQ will deliver the message again: {error}");
        }
    }
    .instrument(span)
    .await;
}

async fn settle(worker: &Worker, route: &Route, message: &[u8]) -> anyhow::Result<()> {
    let Worker { broker, coordinator, settings, .. } = worker;
    let outcome = match Envelope::open(message) {
        Err(invalid) => DeliveryOutcome::Unusable(invalid.to_string()),
        Ok(envelope) => decide(worker, route, &envelope).await.unwrap_or_else(|error| {
            tracing::warn!("the job is postponed: {error}");
            DeliveryOutcome::Postponed(settings.delivery.delay_covering(2 * REQUEUE_DELAY))
        }),
    };
    match outcome {
        DeliveryOutcome::Postponed(delay) => broker.publish_after(delay, route, message).await?,
        DeliveryOutcome::Answered(request_id, reply) => {
            broker.reply(route, &request_id, &reply).await?
        }
        DeliveryOutcome::Unusable(reason) => {
            tracing::warn!("the message is dead-lettered: {reason}");
            broker.dead_letter(&reason, route, message).await?;
        }
        DeliveryOutcome::Finished(run) => {
            let request_id = run.submission.request_id.clone();
            // The rescuer's copy of a refused request is incomplete, and only a whole copy is worth
            // keeping.
            let is_whole = || Envelope::open(message).is_ok_and(|it| it.digest() == run.digest);
            if let Some(reason) = run.dead_letter_due.as_ref().filter(|_| is_whole()) {
                tracing::warn!("the message is dead-lettered: {reason}");
                broker.dead_letter(reason, route, message).await?;
                coordinator.dead_letter_sent(&request_id).await?;
            }
            if route.reply_to.is_some() {
                let (brief, whole) = (run.submission.brief(), run.submission.into_message());
                let result = if whole.len() <= MAX_REQUEST_BYTES { whole } else { brief };
                broker.reply(route, &request_id, &result).await?;
            }
        }
    }
    Ok(())
}

async fn decide(
    worker: &Worker,
    route: &Route,
    envelope: &Envelope<'_>,
) -> Result<DeliveryOutcome, AdmissionError> {
    Span::current().record("request_id", display(&envelope.request_id));
    if envelope.is_execution() {
        return Ok(execution::run(worker, route, envelope).await);
    }
    let digest = envelope.digest();
    let mut permit = None;
    loop {
        let accountable = permit.is_some() || worker.settings.worker.slots.get() == 1;
        let claim = worker.coordinator.claim(&envelope.request_id, &digest, accountable).await?;
        return Ok(match claim {
            Claim::Claimed(lease) => attempt::make(worker, lease, envelope).await?,
            Claim::Exhausted(lease) => attempt::give_up(worker, lease).await?,
            Claim::Done(run) => DeliveryOutcome::Finished(run.into()),
            Claim::Busy(wait) => {
                DeliveryOutcome::Postponed(worker.settings.delivery.delay_covering(wait))
            }
            Claim::Conflict => {
                DeliveryOutcome::Unusable("request_id is in use, with other content".into())
            }
            Claim::Unknown => {
                accept(worker, route, envelope, &digest).await?;
                continue;
            }
            Claim::Suspect => {
                permit = worker.suspect_permit.try_acquire().ok();
                if permit.is_some() {
                    continue;
                }
                DeliveryOutcome::Postponed(worker.settings.delivery.delay_covering(Duration::ZERO))
            }
        });
    }
}

/// Stores a request that was published straight to the broker.
async fn accept(
    worker: &Worker,
    route: &Route,
    envelope: &Envelope<'_>,
    digest: &str,
) -> Result<(), AdmissionError> {
    let admitted = match envelope.request() {
        Ok(request) => worker.admission.admit(&request).await,
        Err(invalid) => Err(Refusal::Message(invalid).into()),
    };
    let (info, content) = match admitted {
        Err(AdmissionError::Refused(refusal)) => describe_refused(envelope, &refusal),
        admitted => admitted?,
    };
    let request_id = &envelope.request_id;
    worker
        .records
        .accept(NewRun { request_id, digest, route, info, content, replaces: None })
        .await?;
    Ok(())
}
