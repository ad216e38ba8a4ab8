//! Lists the messages in the dead-letter queue, and sends them to be graded again.
//!
//! A letter leaves the queue only once its new run is stored, and a run is resent at most once,
//! so an interrupted retry can simply be repeated.

use std::sync::Arc;

use gradefleet_engine::assignment::Rules;
use gradefleet_engine::results::Fault;
use gradefleet_fleet::admission::{Admission, AdmissionError, Refusal};
use gradefleet_fleet::broker::{Broker, Route, with_timeout};
use gradefleet_fleet::reply::SubmissionInfo;
use gradefleet_fleet::request::{Envelope, GradingRequest, RequestId};
use gradefleet_fleet::settings::Settings;
use gradefleet_fleet::store::{
    Acceptance, Coordinator, Database, NewRun, PinnedAssignment, Records, Run, RunContent, Store,
};
use indexmap::IndexSet;
use serde::Serialize;

/// A request that the fleet gave up on, as `gradefleet dead-letters` shows it.
#[derive(Serialize)]
pub struct DeadLetter {
    pub request_id: Option<RequestId>,
    pub submission_id: Option<u64>,
    pub username: Option<String>,
    pub lane: &'static str,
    pub reason: String,
    #[serde(flatten)]
    pub retried: Option<RetryOutcome>,
}

/// What came of trying to resend a dead letter.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RetryOutcome {
    /// The letter is being graded, or has been graded, under this request id.
    ResentAs(RequestId),
    /// The letter stays in the queue, for this reason.
    KeptBecause(String),
}

/// A client of the fleet's dead-letter queue. It needs no running dispatcher.
pub struct DeadLetters {
    records: Arc<dyn Records>,
    database: Option<Database>,
    coordinator: Coordinator,
    broker: Broker,
    admission: Admission,
}

impl DeadLetters {
    pub fn new(settings: &Settings, rules: Rules) -> anyhow::Result<Self> {
        let Store { records, coordinator, database } = Store::new(settings)?;
        let broker = Broker::new(settings, "gradefleet dead-letters")?;
        Ok(Self {
            admission: Admission::new(records.clone(), rules, settings),
            records,
            database,
            coordinator,
            broker,
        })
    }

    /// Passes each letter to `report`, after resending it if `should_resend` returns true for it.
    /// The letters of erased submissions are dropped from the queue instead.
    pub async fn visit(
        &self,
        should_resend: impl Fn(&DeadLetter) -> bool,
        mut report: impl FnMut(DeadLetter),
    ) -> anyhow::Result<()> {
        self.records.check().await?;
        let link = self.broker.connect().await?;
        let queue = self.broker.topology.dead_queue();
        let mut unseen: IndexSet<RequestId> = self.records.given_up().await?.into_iter().collect();
        // Only the letters that are there at the start are read. A resent request can fail again
        // meanwhile, and must not be resent in a loop.
        for _ in 0..Broker::depth(&link.channel, &queue).await? {
            let get = link.channel.basic_get(queue.as_str().into(), Default::default());
            let Some(message) = with_timeout(get).await?.map(|got| got.delivery) else { break };
            let (route, reason) = Route::of_dead_letter(&message.properties);
            let letter = self.handle_letter(&message.data, route, reason, &should_resend).await?;
            let Some(letter) = letter else {
                message.ack(Default::default()).await?;
                continue;
            };
            if let Some(RetryOutcome::ResentAs(_)) = letter.retried {
                message.ack(Default::default()).await?;
            }
            if let Some(id) = &letter.request_id {
                unseen.swap_remove(id);
            }
            report(letter);
        }
        link.close().await?;

        // The broker can lose a letter, so the given-up runs that had none are reported too.
        for request_id in unseen {
            if let Some(run) = self.records.run(&request_id).await?
                && let Some(letter) = self.handle_lost_letter(run, &should_resend).await?
            {
                report(letter);
            }
        }
        Ok(())
    }

    /// Rebuilds a given-up run's letter from the records, and handles it like any other.
    async fn handle_lost_letter(
        &self,
        run: Run,
        should_resend: impl Fn(&DeadLetter) -> bool,
    ) -> anyhow::Result<Option<DeadLetter>> {
        let message = self.records.rebuild_message(&run).await?;
        let is_whole = Envelope::open(&message).is_ok_and(|rebuilt| rebuilt.digest() == run.digest);
        let reason = run.given_up.unwrap_or_default();
        let letter = self.handle_letter(&message, run.route, reason, should_resend).await?;
        let Some(mut letter) = letter else { return Ok(None) };
        if !is_whole && let Some(RetryOutcome::KeptBecause(reason)) = &mut letter.retried {
            *reason = "its files have expired".into();
        }
        Ok(Some(letter))
    }

    /// Describes a letter, and resends it if `should_resend` returns true for it. Returns `None`
    /// if its submission has been erased.
    async fn handle_letter(
        &self,
        message: &[u8],
        route: Route,
        reason: String,
        should_resend: impl Fn(&DeadLetter) -> bool,
    ) -> anyhow::Result<Option<DeadLetter>> {
        let envelope = Envelope::open(message);
        let run = match &envelope {
            Ok(envelope) => self.records.run(&envelope.request_id).await?,
            Err(_) => None,
        };
        if let (Some(database), Ok(envelope)) = (&self.database, &envelope)
            && database
                .is_of_erased_run(&envelope.request_id, &envelope.digest(), run.as_ref())
                .await?
        {
            return Ok(None);
        }
        let mut letter = DeadLetter {
            request_id: envelope.as_ref().ok().map(|envelope| envelope.request_id.clone()),
            submission_id: run.as_ref().map(|run| run.submission.id),
            username: run.as_ref().map(|run| run.submission.info.username.clone()),
            lane: route.lane.name(),
            reason,
            retried: None,
        };
        if should_resend(&letter) {
            letter.retried = Some(match envelope {
                Ok(envelope) => self.resend(&envelope, route, run).await?,
                Err(invalid) => RetryOutcome::KeptBecause(invalid.to_string()),
            });
        }
        Ok(Some(letter))
    }

    /// Stores a letter as a run and publishes it. `old_run` is the run that has the letter's
    /// request id, if there is one.
    async fn resend(
        &self,
        letter: &Envelope<'_>,
        route: Route,
        old_run: Option<Run>,
    ) -> anyhow::Result<RetryOutcome> {
        let conflict = || {
            Ok(RetryOutcome::KeptBecause(
                "its content is not what was accepted under its request_id".into(),
            ))
        };
        if letter.is_execution() {
            return Ok(RetryOutcome::KeptBecause("nobody waits for it to be executed".into()));
        }
        let request = match letter.request() {
            Ok(request) => request,
            Err(invalid) => {
                return Ok(RetryOutcome::KeptBecause(Refusal::Message(invalid).reason_with_path()));
            }
        };
        let digest = &request.digest();
        let was_refused = |run: &Run| run.submission.refusal.is_some();
        if old_run.as_ref().is_some_and(|run| run.digest != *digest && !was_refused(run)) {
            return conflict();
        }
        // The broker may also dead-letter a spare copy of a run that needs no second try. Such a
        // letter keeps its request id, so it is accepted as a repeat and not graded again.
        let given_up = old_run.filter(|run| {
            was_refused(run) || run.submission.outcome.fault == Some(Fault::Platform)
        });
        // A regrade's run is not replaced, because that would make it current without being
        // applied.
        let given_up = given_up.filter(|run| run.submission.regrade.is_none());
        let (info, content) = match self.readmit(&request, given_up.as_ref()).await {
            Err(AdmissionError::Refused(refusal)) => {
                return Ok(RetryOutcome::KeptBecause(refusal.reason_with_path()));
            }
            admitted => admitted?,
        };
        let replaces = given_up.as_ref().map(|run| &run.submission.request_id);
        let request_id =
            &replaces.map_or_else(|| letter.request_id.clone(), |_| RequestId::random());
        // The reply must carry the old id, because that is the one that the sender knows.
        let correlation_id = route.correlation_id.or_else(|| Some(letter.request_id.to_string()));
        let route = &Route { correlation_id, ..route };
        let new = NewRun { request_id, digest, route, info, content, replaces };
        let (Acceptance::New(run) | Acceptance::Repeated(run)) = self.records.accept(new).await?
        else {
            return conflict();
        };
        let request_id = run.submission.request_id;
        let message =
            GradingRequest::new(&request_id, request.submission, request.assignment).to_bytes();
        self.broker.publish(route, &message).await?;
        self.coordinator.published(&request_id).await?;
        Ok(RetryOutcome::ResentAs(request_id))
    }

    /// Admits a dead letter again. The submission keeps its original time, and the version of the
    /// assignment that it was first accepted for.
    async fn readmit<'a>(
        &self,
        request: &GradingRequest<'a>,
        given_up: Option<&Run>,
    ) -> Result<(SubmissionInfo, RunContent<'a>), AdmissionError> {
        let Some(old) = given_up else { return self.admission.admit(request).await };
        if let Some((hash, version)) = old.assignment_hash.clone().zip(old.config_version) {
            let (assignment, webhooks) =
                (PinnedAssignment::Stored { hash, version }, old.webhooks.clone());
            return Ok((
                old.submission.info.clone(),
                RunContent::Admitted { submission: request.submission, assignment, webhooks },
            ));
        }
        let (info, content) = self.admission.admit(request).await?;
        Ok((
            SubmissionInfo { submitted_at: old.submission.info.submitted_at.clone(), ..info },
            content,
        ))
    }
}
