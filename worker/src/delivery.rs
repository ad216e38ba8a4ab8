//! Handles one message from RabbitMQ, from its delivery to its acknowledgement.
//!
//! Redis holds the state of a run, and a message is only a reminder that may arrive any number of
//! times. It is acknowledged only when its run has a result or the broker has confirmed another
//! copy, so a crash at any point leaves a message behind. After a crash before the commit, that
//! message starts another attempt once the lease has lapsed. After a later crash, it causes the
//! reply or the dead letter to be sent again.
//!
//! With a database, a worker refers to a dispatcher whatever needs the record: a request that Redis
//! does not know, and the reply or dead letter of a result. The second needs no slot.
//!
//! If it is another run's turn, that run's message takes the place of the delivered one, as `turns`
//! describes. Should the worker then die, the other run's lease lapses and the rescuer publishes it.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use anyhow::{anyhow, bail};
use futures::FutureExt;
use gradefleet_fleet::broker::Route;
use gradefleet_fleet::request::{Envelope, Lane, RequestId};
use gradefleet_fleet::store::{Claim, Run, StoreError, Verdict};
use gradefleet_fleet::{settlement, telemetry};
use lapin::message::Delivery;
use lapin::options::{BasicAckOptions, BasicNackOptions};
use tracing::field::{Empty, display};
use tracing::{Instrument, Span};

use crate::turns::{self, Substitute};
use crate::{Worker, attempt, execution};

/// This wait keeps a message that cannot be handled from being redelivered in a tight loop.
const REQUEUE_DELAY: Duration = Duration::from_secs(1);

/// What is to be done with a message before it is acknowledged.
pub(crate) enum DeliveryOutcome {
    /// The run has its result, which may still be owed as a reply or a dead letter.
    Finished(Box<Run>),
    /// Nothing more is owed.
    Settled,
    /// The request needed no run, and gets this reply.
    Answered(RequestId, String),
    /// The message comes back after this long.
    Postponed(Duration),
    /// The message can have no result, and is dead-lettered with this reason.
    Unusable(String),
    /// It is another run's turn.
    GivesWay(Substitute),
}

/// A message that has not been acknowledged yet.
pub(crate) struct Job {
    route: Route,
    /// Its data is that of the substitute, if there is one.
    delivery: Delivery,
    span: Span,
    /// The delivered message, if it has given way and must go back into its lane.
    displaced: Option<(Route, Vec<u8>)>,
}

/// Does all that needs a slot. Returns the job if a dispatcher has yet to send what its result is
/// owed, and the caller must then call [`Job::refer_result`].
pub(crate) async fn handle(worker: &Worker, lane: Lane, delivery: Delivery) -> Option<Job> {
    let _busy = worker.reporter.jobs.token();
    let mut job = Job::new(Route::read(lane, &delivery.properties), delivery);
    let mut decided = job.decide(worker, true).await;
    if let Ok(Ok(DeliveryOutcome::GivesWay(substitute))) = decided {
        job = job.exchange(substitute);
        decided = job.decide(worker, false).await;
    }
    if matches!(&decided, Ok(Ok(DeliveryOutcome::Finished(run))) if run.record_id.is_some()) {
        return Some(job);
    }
    job.conclude(worker, decided).instrument(job.span.clone()).await;
    None
}

impl Job {
    fn new(mut route: Route, delivery: Delivery) -> Self {
        let span = tracing::info_span!(
            "job",
            request_id = Empty,
            attempt = Empty,
            trace_id = Empty,
            otel.kind = "consumer"
        );
        telemetry::continue_trace(&span, route.traceparent.as_deref());
        // If the request came without a trace, its later attempts join this attempt's trace.
        route.traceparent =
            route.traceparent.take().or_else(|| span.in_scope(telemetry::traceparent));
        Self { route, delivery, span, displaced: None }
    }

    fn exchange(mut self, Substitute { route, message, keeps_delivered }: Substitute) -> Self {
        let delivered = std::mem::replace(&mut self.delivery.data, message);
        let displaced = keeps_delivered.then_some((self.route, delivered));
        Self { displaced, ..Self::new(route, self.delivery) }
    }

    /// The outer error is a panic.
    async fn decide(
        &self,
        worker: &Worker,
        may_give_way: bool,
    ) -> anyhow::Result<anyhow::Result<DeliveryOutcome>> {
        // This future is large, and in a debug build each one that holds it copies it on the stack.
        let decide = Box::pin(decide(worker, &self.route, &self.delivery.data, may_give_way));
        catch_panic(decide).instrument(self.span.clone()).await
    }

    /// Has a dispatcher send the reply or the dead letter, and then acknowledges the message.
    pub async fn refer_result(self, worker: &Worker) {
        let refer = async {
            let verdict = worker.coordinator.refer_result(&self.route, &self.delivery.data).await?;
            // If Redis has lost the result, the run needs a slot again.
            anyhow::Ok(outcome_of(verdict)?.unwrap_or(DeliveryOutcome::Postponed(Duration::ZERO)))
        };
        let conclude = async { self.conclude(worker, catch_panic(refer).await).await };
        conclude.instrument(self.span.clone()).await;
    }

    /// Acknowledges the message once nothing more is owed, or else hands it back. The outer error
    /// of `decided` is a panic.
    async fn conclude(
        &self,
        worker: &Worker,
        decided: anyhow::Result<anyhow::Result<DeliveryOutcome>>,
    ) {
        let Self { route, delivery, displaced, .. } = self;
        let settled = Box::pin(async {
            settle(worker, route, &delivery.data, decided?).await?;
            if let Some((route, message)) = displaced {
                worker.broker.publish(route, message).await?;
            }
            anyhow::Ok(())
        });
        let answered = match catch_panic(settled).await.and_then(|settled| settled) {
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
}

async fn catch_panic<T>(work: impl Future<Output = T>) -> anyhow::Result<T> {
    AssertUnwindSafe(work).catch_unwind().await.map_err(|_| anyhow!("a panic"))
}

async fn settle(
    worker: &Worker,
    route: &Route,
    message: &[u8],
    decided: anyhow::Result<DeliveryOutcome>,
) -> anyhow::Result<()> {
    let Worker { broker, records, settings, .. } = worker;
    let outcome = match decided {
        Ok(outcome) => outcome,
        Err(error) => {
            tracing::warn!("the job is postponed: {error}");
            worker.room.note_failure(&error, &worker.coordinator).await;
            DeliveryOutcome::Postponed(settings.delivery.delay_covering(2 * REQUEUE_DELAY))
        }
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
            settlement::settle(broker, &**records, *run, route, message).await?
        }
        DeliveryOutcome::Settled => {}
        DeliveryOutcome::GivesWay(_) => bail!("a message has given way twice"),
    }
    Ok(())
}

async fn decide(
    worker: &Worker,
    route: &Route,
    message: &[u8],
    may_give_way: bool,
) -> anyhow::Result<DeliveryOutcome> {
    let envelope = &match Envelope::open(message) {
        Ok(envelope) => envelope,
        Err(invalid) => return Ok(DeliveryOutcome::Unusable(invalid.to_string())),
    };
    Span::current().record("request_id", display(&envelope.request_id));
    if envelope.is_execution() {
        return Ok(execution::run(worker, route, envelope).await);
    }
    let Worker { coordinator, broker, database, .. } = worker;
    let digest = envelope.digest();
    let mut permit = None;
    loop {
        // This is asked again after a referral, because only then does Redis know the run.
        if may_give_way
            && let Some(outcome) =
                turns::give_way(worker, route, &envelope.request_id, &digest).await?
        {
            return Ok(outcome);
        }
        let accountable = permit.is_some() || worker.settings.worker.slots.get() == 1;
        let claim = coordinator.claim(&envelope.request_id, &digest, accountable).await?;
        let outcome = match claim {
            Claim::Claimed(lease) => Some(Box::pin(attempt::make(worker, lease, envelope)).await?),
            Claim::Exhausted(lease) => Some(attempt::give_up(worker, lease).await?),
            Claim::Done(run) => Some(DeliveryOutcome::Finished(run.into())),
            Claim::Busy(wait) => {
                Some(DeliveryOutcome::Postponed(worker.settings.delivery.delay_covering(wait)))
            }
            Claim::Full => bail!(StoreError::Full { server: "Redis" }),
            Claim::Conflict => Some(conflict()),
            Claim::Unknown if database.has_database(coordinator, broker).await? => {
                outcome_of(coordinator.refer(route, message).await?)?
            }
            Claim::Unknown => {
                worker.admission.accept(route, envelope, &digest).await?;
                continue;
            }
            Claim::Suspect => {
                permit = worker.suspect_permit.try_acquire().ok();
                if permit.is_some() {
                    continue;
                }
                let delay = worker.settings.delivery.delay_covering(Duration::ZERO);
                Some(DeliveryOutcome::Postponed(delay))
            }
        };
        match outcome {
            Some(DeliveryOutcome::Finished(run)) if run.record_id.is_some() => {
                database.note_seen();
                let is_owed = settlement::is_anything_owed(&run, route);
                return Ok(if is_owed {
                    DeliveryOutcome::Finished(run)
                } else {
                    DeliveryOutcome::Settled
                });
            }
            Some(outcome) => return Ok(outcome),
            None => {}
        }
    }
}

/// Returns `None` if the run is to be claimed.
fn outcome_of(verdict: Verdict) -> anyhow::Result<Option<DeliveryOutcome>> {
    Ok(match verdict {
        Verdict::Claim => None,
        Verdict::Settled => Some(DeliveryOutcome::Settled),
        Verdict::Conflict => Some(conflict()),
        Verdict::Later(reason) => bail!(reason),
        Verdict::Found(_) => bail!("the dispatcher has answered another question"),
    })
}

fn conflict() -> DeliveryOutcome {
    DeliveryOutcome::Unusable("request_id is in use, with other content".into())
}
