//! Holds new submissions to their assignment's window, and to its number of attempts.

use gradefleet_engine::assignment::schedule::Barrier;
use gradefleet_engine::grades::LmsRecord;
use gradefleet_engine::input::time::Time;
use gradefleet_engine::json::Field;
use gradefleet_fleet::admission::{AdmissionError, Refusal, refused_run};
use gradefleet_fleet::broker::Route;
use gradefleet_fleet::clock;
use gradefleet_fleet::request::Envelope;
use gradefleet_fleet::store::{Acceptance, AttemptLimit, NewRun, PinnedAssignment, RunContent};

use crate::Dispatcher;
use crate::grades::CurrentAssignment;

impl Dispatcher {
    /// It asks only a cache, so that an assignment without a schedule pays nothing for this.
    pub async fn has_schedule(&self, new: &NewRun<'_>) -> Result<bool, AdmissionError> {
        match &new.content {
            RunContent::Admitted { assignment: PinnedAssignment::Stored { hash, .. }, .. } => {
                Ok(self.database.is_some()
                    && self.admission.assignment(hash).await?.policy.schedule.is_some())
            }
            _ => Ok(false),
        }
    }

    pub async fn accept_on_schedule(&self, new: NewRun<'_>) -> Result<Acceptance, AdmissionError> {
        let saved = match self.has_schedule(&new).await? {
            true => self.current_assignment(&new.info.external_assignment_id).await?,
            false => None,
        };
        let Some((CurrentAssignment { entry, policy }, schedule)) =
            saved.as_ref().and_then(|it| Some((it, it.policy.schedule.as_ref()?)))
        else {
            return Ok(self.records.accept(new).await?);
        };
        let (database, user, locale) =
            (self.database()?, &new.info.external_user_id.clone(), new.info.locale);
        let class = database.class(entry, Some(user)).await?;
        let users = &class.team_of(policy, user);
        let terms = class.terms_of(policy, users);

        let refusal = |barrier| Refusal::Schedule(schedule.explain(barrier, locale)).into();
        // A repeat of what was accepted in time is still owed its reply.
        if let Some(barrier) = handed_in_at(&new).and_then(|time| terms.barrier_at(time))
            && self.records.run(new.request_id).await?.is_none()
        {
            return Err(refusal(barrier));
        }
        let Some(most) = terms.max_attempts else { return Ok(self.records.accept(new).await?) };
        let accepted = database.accept_within(new, Some(AttemptLimit { users, most })).await?;
        accepted.ok_or_else(|| refusal(Barrier::AttemptsUsed(most)))
    }

    /// Stores a request from the queue. One that the schedule refuses is stored too, for its failed result.
    pub async fn accept_from_queue(
        &self,
        route: &Route,
        envelope: &Envelope<'_>,
        digest: &str,
    ) -> Result<Acceptance, AdmissionError> {
        match self.accept_on_schedule(self.admission.new_run(route, envelope, digest).await?).await
        {
            Err(AdmissionError::Refused(refusal)) => {
                Ok(self.records.accept(refused_run(route, envelope, digest, &refusal)).await?)
            }
            accepted => accepted,
        }
    }
}

/// Returns `None` if an LMS has said only that the work was on time.
fn handed_in_at(new: &NewRun) -> Option<Time> {
    let metadata = || {
        let RunContent::Admitted { submission, .. } = new.content else { return None };
        Some(Field::root(submission).object().ok()?.get("metadata")?.raw())
    };
    let lms = LmsRecord::within(metadata());
    let time = lms.time().or(clock::moment_of(&new.info.submitted_at)).unwrap_or_else(Time::now);
    (lms.late_mark() != Some(false)).then_some(time)
}
