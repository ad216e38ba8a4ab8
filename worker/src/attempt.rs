//! Makes one attempt at a run that this worker has claimed, and commits its result or releases it.

use std::time::Duration;

use backon::{ConstantBuilder, Retryable};
use gradefleet_engine::pipeline::{self, Failure, PipelineExecution, Step};
use gradefleet_engine::platform::Platform;
use gradefleet_engine::results::{Fault, Outcome};
use gradefleet_fleet::admission::AdmissionError;
use gradefleet_fleet::request::Envelope;
use gradefleet_fleet::store::{Lease, Postponement, Run, StoreError};
use gradefleet_fleet::telemetry;
use gradefleet_fleet::trail::NewEntry;
use tokio::sync::mpsc::unbounded_channel;
use tokio::time::Instant;

use crate::Worker;
use crate::delivery::DeliveryOutcome;
use crate::images::LONGEST_FETCH;
use crate::images::fetcher::RECHECK;
use crate::lease_keeper::{REDIS_RETRY, TrailBuffer, keep_lease};

/// An attempt's last write is retried for this many times the length of a lease.
const WRITE_RETRY_LEASES: u32 = 4;
const MAX_WAITS_FOR_AN_IMAGE: u32 = (LONGEST_FETCH.as_secs() / RECHECK.as_secs()) as u32;
/// A worker learns of a cancellation when it renews its lease, so it does that at least this often.
const LONGEST_UNAWARE: Duration = Duration::from_millis(900);

enum AttemptEnd {
    Graded(Box<Outcome>),
    /// It has failed because this worker's Docker, or its image of the language, does not work.
    LacksSandbox(Box<Outcome>),
    /// Nothing was done, because this worker lacks an image. The text says why.
    AwaitsImage(String),
}

pub(crate) async fn make(
    worker: &Worker,
    mut lease: Lease,
    envelope: &Envelope<'_>,
) -> Result<DeliveryOutcome, StoreError> {
    let run = lease.run.clone();
    tracing::Span::current().record("attempt", run.attempt);
    if let Some(reason) = &run.submission.refusal {
        let outcome = ungraded(&run, &Failure::of_assignment(reason));
        return commit(worker, lease, outcome, Some(reason.clone())).await;
    }

    let (sender, mut entries) = unbounded_channel();
    let trail = TrailBuffer { sender, metrics: &worker.reporter.metrics };
    trail.metrics.attempt_started(&lease);
    let renew_every = (worker.settings.delivery.lease() / 3).min(LONGEST_UNAWARE);
    let graded = tokio::select! {
        graded = grade(worker, &run, envelope, &trail) => graded,
        () = keep_lease(&mut lease, &mut entries, renew_every) => return Ok(replaced(worker)),
    };
    std::iter::from_fn(|| entries.try_recv().ok()).for_each(|entry| lease.note(entry));

    let outcome = match graded {
        Ok(AttemptEnd::Graded(outcome)) => *outcome,
        Ok(AttemptEnd::LacksSandbox(outcome)) => {
            return retry_or_fail(worker, lease, *outcome, false).await;
        }
        Ok(AttemptEnd::AwaitsImage(why)) => return wait_for_image(worker, lease, &why).await,
        Err(error) => ungraded(&run, &Failure::internal(error.to_string())),
    };
    if outcome.fault == Some(Fault::Platform) {
        retry_or_fail(worker, lease, outcome, true).await
    } else {
        commit(worker, lease, outcome, None).await
    }
}

/// Ends a run whose last attempt died with its worker.
pub(crate) async fn give_up(worker: &Worker, lease: Lease) -> Result<DeliveryOutcome, StoreError> {
    let reason = format!("no worker finished it in {} attempts", lease.run.attempt);
    let outcome = ungraded(&lease.run, &Failure::internal(&reason));
    commit(worker, lease, outcome, Some(reason)).await
}

async fn grade(
    worker: &Worker,
    run: &Run,
    envelope: &Envelope<'_>,
    trail: &TrailBuffer<'_>,
) -> Result<AttemptEnd, AdmissionError> {
    let pinned = run.assignment_hash.as_ref().zip(run.submission.info.language);
    let (hash, language) = pinned.ok_or(StoreError::Damaged("run"))?;
    let assignment = worker.admission.assignment(hash).await?;
    let submission = envelope.request().and_then(|request| worker.admission.submission(&request));
    let submission = submission.map_err(AdmissionError::Incompatible)?;
    let needed = pipeline::sandboxes_needed(&assignment, language);
    // A job that only ever meets workers without its image must end too, so at last it stays.
    let may_wait = run.attempt < MAX_WAITS_FOR_AN_IMAGE;
    if may_wait && let Some(reason) = worker.sandboxes.reason_to_wait(&needed).await {
        return Ok(AttemptEnd::AwaitsImage(reason));
    }
    trail.add(NewEntry::attempt_started(&Step::plan(&assignment)));
    let Worker { sandboxes, assets, model, .. } = worker;
    let platform = Platform { sandboxes, assets, model, trail };
    let outcome = pipeline::grade(&assignment, &submission, language, platform).await;
    let last_step = outcome.pipeline_execution.as_ref().and_then(|it| it.steps.last());
    if let Some(step @ (Step::Sandbox | Step::SetupCommands | Step::Grade)) =
        last_step.map(|it| it.name)
        && outcome.fault == Some(Fault::Platform)
        && Box::pin(sandboxes.is_to_blame(&needed, step == Step::Sandbox)).await
        && may_wait
    {
        return Ok(AttemptEnd::LacksSandbox(outcome.into()));
    }
    Ok(AttemptEnd::Graded(outcome.into()))
}

/// Frees the slot for other work. The run loses none of its attempts.
async fn wait_for_image(
    worker: &Worker,
    lease: Lease,
    why: &str,
) -> Result<DeliveryOutcome, StoreError> {
    let reason = format!("The image {why}.");
    let delay = worker.settings.delivery.delay_covering(RECHECK);
    let postponement = Postponement { reason, delay, failed: false };
    write_patiently(worker, || lease.release(&postponement)).await?;
    Ok(DeliveryOutcome::Postponed(delay))
}

async fn retry_or_fail(
    worker: &Worker,
    lease: Lease,
    outcome: Outcome,
    has_sandboxes: bool,
) -> Result<DeliveryOutcome, StoreError> {
    let delivery = &worker.settings.delivery;
    let last_step = outcome.pipeline_execution.as_ref().and_then(|it| it.steps.last());
    let reason = last_step.map(|step| &step.message).or(outcome.feedback.as_ref());
    let reason = reason.cloned().unwrap_or_default();
    telemetry::mark_failed(&tracing::Span::current(), &reason);
    // A worker without Docker or Redis stops taking work. That is not this run's doing.
    let failed = has_sandboxes
        && worker.sandboxes.check().await.is_ok()
        && worker.coordinator.check().await.is_ok();
    let needs_assets = last_step.is_some_and(|step| step.name == Step::AssetInjection);
    let is_permanent = outcome.pipeline_execution.as_ref().is_some_and(|it| it.was_refused())
        || needs_assets && worker.assets.is_misconfigured();
    if is_permanent || failed && lease.run.failures + 1 >= delivery.max_attempts.get() {
        return commit(worker, lease, outcome, Some(reason)).await;
    }
    let needs_model = last_step.is_some_and(|step| step.name == Step::AiBatch);
    let pause = worker.model.long_pause().filter(|_| needs_model).unwrap_or_default();
    let pause = if has_sandboxes { pause } else { delivery.delay_covering(RECHECK) };
    let delay = delivery.retry_delay(lease.run.failures).max(pause);
    tracing::warn!(?delay, "the run will be tried again: {reason}");
    let postponement = Postponement { reason, delay, failed };
    write_patiently(worker, || lease.release(&postponement)).await?;
    Ok(DeliveryOutcome::Postponed(delay))
}

async fn commit(
    worker: &Worker,
    lease: Lease,
    outcome: Outcome,
    given_up: Option<String>,
) -> Result<DeliveryOutcome, StoreError> {
    let run = lease.finished(outcome, given_up);
    if !write_patiently(worker, || lease.commit(&run)).await? {
        return Ok(replaced(worker));
    }
    let Outcome { status, fault, final_score, .. } = run.submission.outcome;
    let (status, fault) = (status.name(), fault.map(Fault::name));
    worker.reporter.metrics.committed(&run.submission.outcome);
    tracing::info!(submission_id = run.submission.id, status, fault, final_score, "graded");
    Ok(DeliveryOutcome::Finished(run.into()))
}

/// Retries the write that ends an attempt, because a lease that lapses passes for a dead worker and
/// can cost the run an attempt. The time for which Redis is away counts only if the worker is
/// stopping.
async fn write_patiently<Write: Future<Output = Result<bool, StoreError>>>(
    worker: &Worker,
    write: impl FnMut() -> Write,
) -> Result<bool, StoreError> {
    let patience = WRITE_RETRY_LEASES * worker.settings.delivery.lease();
    let mut since = Instant::now();
    let is_worth_retrying = |error: &StoreError| {
        if error.is_outage() && !worker.reporter.is_stopping() {
            since = Instant::now();
        }
        since.elapsed() <= patience
    };
    let backoff = ConstantBuilder::new().with_delay(REDIS_RETRY).without_max_times();
    write.retry(backoff).when(is_worth_retrying).await
}

/// Postpones a message whose run has been taken from this worker, because its reply is still owed.
fn replaced(worker: &Worker) -> DeliveryOutcome {
    tracing::warn!("another worker has taken over the run, or it was cancelled");
    let delivery = &worker.settings.delivery;
    DeliveryOutcome::Postponed(delivery.delay_covering(delivery.lease()))
}

fn ungraded(run: &Run, failure: &Failure) -> Outcome {
    let no_steps = PipelineExecution::failed(0, Vec::new(), Duration::ZERO);
    Outcome::failed(failure, no_steps, run.submission.info.locale)
}
