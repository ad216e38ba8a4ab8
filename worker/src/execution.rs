//! Answers requests of the kind `execute`, which run a program and are never stored.

use gradefleet_engine::execute::RunRequest;
use gradefleet_engine::json::Field;
use gradefleet_fleet::admission::Refusal;
use gradefleet_fleet::broker::Route;
use gradefleet_fleet::execution::{ExecutionReply, ExecutionRequest};
use gradefleet_fleet::request::Envelope;

use crate::Worker;
use crate::delivery::DeliveryOutcome;

pub(crate) async fn run(
    worker: &Worker,
    route: &Route,
    envelope: &Envelope<'_>,
) -> DeliveryOutcome {
    if route.reply_to.is_none() {
        return DeliveryOutcome::Unusable("a request to execute needs reply_to".into());
    }
    let read = ExecutionRequest::read(envelope).map_err(Refusal::Message).and_then(|request| {
        let body = Field::root(request.submission).knowing(worker.settings.languages);
        let runs = RunRequest::read(&body, &worker.settings.limits);
        Ok((runs.map_err(Refusal::Submission)?, request.is_stale()))
    });
    let (results, refusal) = match read {
        Err(refusal) => (Vec::new(), Some(refusal.reason_with_path())),
        Ok((runs, true)) => (runs.not_run("no worker was free in time"), None),
        Ok((runs, false)) => match worker.sandboxes.reason_to_wait(&[runs.requirements()]).await {
            Some(reason) => (runs.not_run(&format!("{reason}: try again shortly")), None),
            None => (runs.run(&worker.sandboxes, &worker.assets).await, None),
        },
    };
    tracing::info!(runs = results.len(), refusal, "executed");
    let reply = ExecutionReply::new(&envelope.request_id, results, refusal);
    DeliveryOutcome::Answered(envelope.request_id.clone(), reply.to_message())
}
