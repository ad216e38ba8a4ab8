//! Reading the dead-letter queue, and sending what is in it again.
//!
//! A letter leaves the queue only once its new run is stored, and a run is resent at most once,
//! so an interrupted retry can simply be repeated.

use gradefleet_engine::assignment::Rules;
use gradefleet_engine::results::Fault;
use gradefleet_fleet::admission::{Admission, AdmissionError, Refusal};
use gradefleet_fleet::broker::{Broker, Route, with_timeout};
use gradefleet_fleet::reply::SubmissionInfo;
use gradefleet_fleet::request::{Envelope, GradingRequest, RequestId};
use gradefleet_fleet::settings::Settings;
use gradefleet_fleet::store::{Acceptance, NewRun, PinnedAssignment, Run, RunContent, Store};
use indexmap::IndexSet;
use serde::Serialize;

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

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RetryOutcome {
    /// The request under which it is, or was, graded.
    ResentAs(RequestId),
    /// It stays in the queue, for this reason.
    KeptBecause(String),
}

pub struct DeadLetters {
    records: Store,
    coordinator: Store,
    broker: Broker,
    admission: Admission,
}

impl DeadLetters {
    pub fn new(settings: &Settings, rules: Rules) -> anyhow::Result<Self> {
        let store = Store::new(settings)?;
        let broker = Broker::new(settings, "gradefleet dead-letters")?;
        Ok(Self {
            admission: Admission::new(store.clone(), rules, settings),
            records: store.clone(),
            coordinator: store,
            broker,
        })
    }

    /// Hands each letter to `tell`, after resending it if `resend` says so.
    pub async fn visit(
        &self,
        resend: impl Fn(&DeadLetter) -> bool,
        mut tell: impl FnMut(DeadLetter),
    ) -> anyhow::Result<()> {
        let link = self.broker.connect().await?;
        let queue = self.broker.topology.dead_queue();
        let mut unseen: IndexSet<RequestId> = self.records.given_up().await?.into_iter().collect();
        // Letters that arrive meanwhile may be the very ones that were just resent.
        for _ in 0..Broker::depth(&link.channel, &queue).await? {
            let next =
                with_timeout(link.channel.basic_get(queue.as_str().into(), Default::default()))
                    .await?;
            let Some(message) = next.map(|next| next.delivery) else { break };
            let (route, reason) = Route::of_dead_letter(&message.properties);
            let letter = self.open(&message.data, route, reason, &resend).await?;
            if let Some(RetryOutcome::ResentAs(_)) = letter.retried {
                message.ack(Default::default()).await?;
            }
            if let Some(id) = &letter.request_id {
                unseen.swap_remove(id);
            }
            tell(letter);
        }
        link.close().await?;

        // The broker can lose a letter, and Redis has all that was in it.
        for request_id in unseen {
            let Some(run) = self.records.run(&request_id).await? else { continue };
            let message = self.records.rebuild_message(&run).await?;
            let is_whole = Envelope::open(&message).is_ok_and(|it| it.digest() == run.digest);
            let mut letter =
                self.open(&message, run.route, run.given_up.unwrap_or_default(), &resend).await?;
            if let (Some(RetryOutcome::KeptBecause(reason)), false) =
                (&mut letter.retried, is_whole)
            {
                *reason = "its files have expired".into();
            }
            tell(letter);
        }
        Ok(())
    }

    async fn open(
        &self,
        message: &[u8],
        route: Route,
        reason: String,
        resend: impl Fn(&DeadLetter) -> bool,
    ) -> anyhow::Result<DeadLetter> {
        let envelope = Envelope::open(message);
        let run = match &envelope {
            Ok(envelope) => self.records.run(&envelope.request_id).await?,
            Err(_) => None,
        };
        let mut letter = DeadLetter {
            request_id: envelope.as_ref().ok().map(|envelope| envelope.request_id.clone()),
            submission_id: run.as_ref().map(|run| run.submission.id),
            username: run.as_ref().map(|run| run.submission.info.username.clone()),
            lane: route.lane.name(),
            reason,
            retried: None,
        };
        if resend(&letter) {
            letter.retried = Some(match envelope {
                Ok(envelope) => self.resend(&envelope, route, run).await?,
                Err(invalid) => RetryOutcome::KeptBecause(invalid.to_string()),
            });
        }
        Ok(letter)
    }

    async fn resend(
        &self,
        letter: &Envelope<'_>,
        route: Route,
        old: Option<Run>,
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
        if old.as_ref().is_some_and(|run| run.digest != *digest && !was_refused(run)) {
            return conflict();
        }
        // The broker also dead-letters spare copies of runs that need no second try.
        let given_up = old.filter(|run| {
            was_refused(run) || run.submission.outcome.fault == Some(Fault::Platform)
        });
        // Only applying a regrade may make its runs count.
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
        // The sender knows its request by the old id.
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

    /// A submission keeps its time, and the version of the assignment that it was accepted for.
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
