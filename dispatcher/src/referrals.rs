//! Answers the messages that workers refer to a dispatcher, when a database is the record.
//!
//! A worker refers a message whose run Redis does not have, and one that is owed a reply or a dead
//! letter. It also asks for the message of a run whose turn has come ahead of its place in the queue.

use std::convert::Infallible;
use std::time::Duration;

use futures::{StreamExt, stream};
use gradefleet_fleet::admission::AdmissionError;
use gradefleet_fleet::request::{Envelope, RequestId};
use gradefleet_fleet::store::{Acceptance, Database, Referral, Verdict};
use gradefleet_fleet::{settlement, telemetry};
use tracing::Instrument;

use crate::Dispatcher;

/// Each referral holds a message of up to 15 MiB, and uses one database connection at a time.
const CONCURRENT_REFERRALS: usize = 8;
const RETRY_AFTER: Duration = Duration::from_millis(500);

pub(crate) async fn run(dispatcher: &Dispatcher, database: &Database) -> Infallible {
    let coordinator = &dispatcher.coordinator;
    let referrals = stream::repeat(()).filter_map(|()| async {
        let next = coordinator.next_referral().await;
        // The rescuer already reports a Redis that is away.
        if next.is_err() {
            tokio::time::sleep(RETRY_AFTER).await;
        }
        next.ok().flatten()
    });
    let answer = |referral: Referral| async move {
        if let Some(request_id) = &referral.wanted {
            return hand_over(dispatcher, &referral, request_id).await;
        }
        let span = tracing::info_span!("referral", request_id = tracing::field::Empty);
        telemetry::continue_trace(&span, referral.route.traceparent.as_deref());
        let verdict = decide(dispatcher, database, &referral).instrument(span).await;
        let verdict = verdict.unwrap_or_else(|error| Verdict::Later(error.to_string()));
        // A worker that gets no answer tries again.
        let _ = coordinator.answer(&referral, &verdict).await;
    };
    referrals.for_each_concurrent(CONCURRENT_REFERRALS, answer).await;
    std::future::pending().await
}

async fn hand_over(dispatcher: &Dispatcher, referral: &Referral, request_id: &RequestId) {
    let Dispatcher { records, coordinator, .. } = dispatcher;
    // A worker that gets no answer grades the message that it has.
    let _ = match records.message_if_unfinished(request_id).await {
        Ok(Some((route, message))) => coordinator.hand_over(referral, route, &message).await,
        Ok(None) => coordinator.answer(referral, &Verdict::Settled).await,
        Err(error) => coordinator.answer(referral, &Verdict::Later(error.to_string())).await,
    };
}

async fn decide(
    dispatcher: &Dispatcher,
    database: &Database,
    Referral { route, message, has_result, .. }: &Referral,
) -> anyhow::Result<Verdict> {
    let Dispatcher { records, admission, broker, .. } = dispatcher;
    let envelope = Envelope::open(message)?;
    tracing::Span::current().record("request_id", envelope.request_id.as_str());
    let digest = envelope.digest();
    // Nearly every referral is about a fresh result or a new request, and neither needs a lookup.
    if *has_result {
        let recorded = database.record_result(&envelope.request_id).await?;
        if let Some(run) = recorded.filter(|run| run.digest == digest) {
            settlement::settle(broker, &**records, run, route, message).await?;
            return Ok(Verdict::Settled);
        }
    } else {
        match admission.new_run(route, &envelope, &digest).await {
            Ok(new) => {
                if !dispatcher.has_schedule(&new).await? && database.accept_for_worker(&new).await?
                {
                    return Ok(Verdict::Claim);
                }
            }
            Err(AdmissionError::Store(error)) if error.is_outage() => return Err(error.into()),
            // A request that cannot be admitted now may have been accepted before.
            Err(_) => {}
        }
    }
    let known = records.run(&envelope.request_id).await?;
    if database.is_of_erased_run(&envelope.request_id, &digest, known.as_ref()).await? {
        return Ok(Verdict::Settled);
    }
    let run = match known {
        Some(run) => run,
        None => match dispatcher.accept_from_queue(route, &envelope, &digest).await? {
            Acceptance::New(run) | Acceptance::Repeated(run) => run,
            Acceptance::Conflict => return Ok(Verdict::Conflict),
        },
    };
    // A refused request is not stored whole, so the rescuer's copy of it has another digest.
    let is_same_request = run.digest == digest
        || run.submission.refusal.is_some()
            && (!run.is_finished() || records.rebuild_message(&run).await? == *message);
    Ok(if !is_same_request {
        Verdict::Conflict
    } else if run.is_finished() {
        settlement::settle(broker, &**records, run, route, message).await?;
        Verdict::Settled
    } else if database.stage_for_worker(&run).await? {
        Verdict::Claim
    } else {
        Verdict::Later("its run is leaving Redis".into())
    })
}
