//! Reading the dead-letter queue, and sending what is in it again.
//!
//! A letter leaves the queue only once its new run is stored, and a run is resent at most once,
//! so an interrupted retry can simply be repeated.

use gradefleet_engine::assignment::Rules;
use gradefleet_engine::results::Fault;
use gradefleet_fleet::admission::{Admission, AdmissionError, Refusal};
use gradefleet_fleet::broker::{Broker, Route, in_time};
use gradefleet_fleet::reply::Facts;
use gradefleet_fleet::request::{Envelope, GradingRequest, RequestId};
use gradefleet_fleet::settings::Settings;
use gradefleet_fleet::store::{Acceptance, Content, NewRun, Pinned, Run, Store};
use indexmap::IndexSet;
use serde::Serialize;

#[derive(Serialize)]
pub struct Letter {
    pub request_id: Option<RequestId>,
    pub submission_id: Option<u64>,
    pub username: Option<String>,
    pub lane: &'static str,
    pub reason: String,
    #[serde(flatten)]
    pub retried: Option<Retried>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Retried {
    /// The request under which it is, or was, graded.
    ResentAs(RequestId),
    /// It stays in the queue, for this reason.
    KeptBecause(String),
}

pub struct DeadLetters {
    store: Store,
    broker: Broker,
    admission: Admission,
}

impl DeadLetters {
    pub fn new(settings: &Settings, rules: Rules) -> anyhow::Result<Self> {
        let store = Store::new(settings)?;
        let broker = Broker::new(settings, "gradefleet dead-letters")?;
        Ok(Self { admission: Admission::new(store.clone(), rules, settings), store, broker })
    }

    /// Hands each letter to `tell`, after resending it if `resend` says so.
    pub async fn visit(
        &self,
        resend: impl Fn(&Letter) -> bool,
        mut tell: impl FnMut(Letter),
    ) -> anyhow::Result<()> {
        let link = self.broker.connect().await?;
        let queue = self.broker.topology.dead_queue();
        let mut unseen: IndexSet<RequestId> = self.store.given_up().await?.into_iter().collect();
        // Letters that arrive meanwhile may be the very ones that were just resent.
        for _ in 0..Broker::depth(&link.channel, &queue).await? {
            let next =
                in_time(link.channel.basic_get(queue.as_str().into(), Default::default())).await?;
            let Some(message) = next.map(|next| next.delivery) else { break };
            let (route, reason) = Route::of_dead_letter(&message.properties);
            let letter = self.open(&message.data, route, reason, &resend).await?;
            if let Some(Retried::ResentAs(_)) = letter.retried {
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
            let Some(run) = self.store.run(&request_id).await? else { continue };
            let message = self.store.rebuild_message(&run).await?;
            let is_whole = Envelope::open(&message).is_ok_and(|it| it.digest() == run.digest);
            let mut letter =
                self.open(&message, run.route, run.given_up.unwrap_or_default(), &resend).await?;
            if let (Some(Retried::KeptBecause(reason)), false) = (&mut letter.retried, is_whole) {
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
        resend: impl Fn(&Letter) -> bool,
    ) -> anyhow::Result<Letter> {
        let envelope = Envelope::open(message);
        let run = match &envelope {
            Ok(envelope) => self.store.run(&envelope.request_id).await?,
            Err(_) => None,
        };
        let mut letter = Letter {
            request_id: envelope.as_ref().ok().map(|envelope| envelope.request_id.clone()),
            submission_id: run.as_ref().map(|run| run.graded.id),
            username: run.as_ref().map(|run| run.graded.facts.username.clone()),
            lane: route.lane.name(),
            reason,
            retried: None,
        };
        if resend(&letter) {
            letter.retried = Some(match envelope {
                Ok(envelope) => self.resend(&envelope, route, run).await?,
                Err(invalid) => Retried::KeptBecause(invalid.to_string()),
            });
        }
        Ok(letter)
    }

    async fn resend(
        &self,
        letter: &Envelope<'_>,
        route: Route,
        old: Option<Run>,
    ) -> anyhow::Result<Retried> {
        let conflict = || {
            Ok(Retried::KeptBecause(
                "its content is not what was accepted under its request_id".into(),
            ))
        };
        if letter.is_execution() {
            return Ok(Retried::KeptBecause("nobody waits for it to be executed".into()));
        }
        let request = match letter.request() {
            Ok(request) => request,
            Err(invalid) => {
                return Ok(Retried::KeptBecause(Refusal::Message(invalid).in_message()));
            }
        };
        let digest = &request.digest();
        let was_refused = |run: &Run| run.graded.refusal.is_some();
        if old.as_ref().is_some_and(|run| run.digest != *digest && !was_refused(run)) {
            return conflict();
        }
        // The broker also dead-letters spare copies of runs that need no second try.
        let given_up =
            old.filter(|run| was_refused(run) || run.graded.outcome.fault == Some(Fault::Platform));
        // Only applying a regrade may make its runs count.
        let given_up = given_up.filter(|run| run.graded.regrade.is_none());
        let (facts, content) = match self.readmit(&request, given_up.as_ref()).await {
            Err(AdmissionError::Refused(refusal)) => {
                return Ok(Retried::KeptBecause(refusal.in_message()));
            }
            admitted => admitted?,
        };
        let replaces = given_up.as_ref().map(|run| &run.graded.request_id);
        let request_id =
            &replaces.map_or_else(|| letter.request_id.clone(), |_| RequestId::random());
        // The sender knows its request by the old id.
        let correlation_id = route.correlation_id.or_else(|| Some(letter.request_id.to_string()));
        let route = &Route { correlation_id, ..route };
        let new = NewRun { request_id, digest, route, facts, content, replaces };
        let (Acceptance::New(run) | Acceptance::Repeated(run)) = self.store.accept(new).await?
        else {
            return conflict();
        };
        let request_id = run.graded.request_id;
        let message =
            GradingRequest::new(&request_id, request.submission, request.assignment).to_bytes();
        self.broker.publish(route, &message).await?;
        self.store.published(&request_id).await?;
        Ok(Retried::ResentAs(request_id))
    }

    /// A submission keeps its time, and the version of the assignment that it was accepted for.
    async fn readmit<'a>(
        &self,
        request: &GradingRequest<'a>,
        given_up: Option<&Run>,
    ) -> Result<(Facts, Content<'a>), AdmissionError> {
        let Some(old) = given_up else { return self.admission.admit(request).await };
        if let Some((hash, version)) = old.assignment_hash.clone().zip(old.config_version) {
            let (assignment, webhooks) = (Pinned::Stored { hash, version }, old.webhooks.clone());
            return Ok((
                old.graded.facts.clone(),
                Content::Admitted { submission: request.submission, assignment, webhooks },
            ));
        }
        let (facts, content) = self.admission.admit(request).await?;
        Ok((Facts { submitted_at: old.graded.facts.submitted_at.clone(), ..facts }, content))
    }
}
