//! Gathers what the engine computes grades from, and decides whether a result is still withheld.

use std::sync::Arc;

use gradefleet_engine::assignment::policy::Policy;
use gradefleet_engine::assignment::schedule::Counts;
use gradefleet_engine::grades::{Grade, Grading};
use gradefleet_engine::input::time::Time;
use gradefleet_engine::results::Disclosure;
use gradefleet_fleet::reply::SubmissionState;
use gradefleet_fleet::store::{AssignmentEntry, StoreError};
use moka::future::Cache;

use crate::Dispatcher;

const CACHED_POLICIES: u64 = 2000;

/// Policies by the hash of their assignment's text. They are read apart from the rest of it, so that grades
/// outlast settings under which the tests are no longer valid.
pub(crate) struct Policies(Cache<String, Arc<Policy>>);

impl Policies {
    pub fn new() -> Self {
        Self(Cache::new(CACHED_POLICIES))
    }
}

/// A saved assignment, with the policy of its present version.
pub(crate) struct CurrentAssignment {
    pub entry: AssignmentEntry,
    pub policy: Arc<Policy>,
}

impl Dispatcher {
    pub async fn current_assignment(
        &self,
        external_id: &str,
    ) -> Result<Option<CurrentAssignment>, StoreError> {
        match self.database()?.assignment_entry(external_id).await? {
            Some(entry) => self.with_policy(entry).await.map(Some),
            None => Ok(None),
        }
    }

    pub async fn with_policy(
        &self,
        entry: AssignmentEntry,
    ) -> Result<CurrentAssignment, StoreError> {
        let Policies(known) = &self.policies;
        let policy = match known.get(&entry.hash).await {
            Some(policy) => policy,
            None => {
                let policy =
                    Arc::new(Policy::of_stored(&self.records.assignment(&entry.hash).await?));
                known.insert(entry.hash.clone(), policy.clone()).await;
                policy
            }
        };
        Ok(CurrentAssignment { entry, policy })
    }

    pub async fn class_grades(
        &self,
        CurrentAssignment { entry, policy }: &CurrentAssignment,
        counts: Option<Counts>,
    ) -> Result<Vec<Grade>, StoreError> {
        let class = &self.database()?.class(entry, None).await?;
        let attempts = &self.database()?.attempts(&entry.external_id, None).await?;
        Ok(Grading { policy, class, attempts, counts }.of_class())
    }

    /// Returns a student's grade, and whether it must be withheld from them.
    pub async fn student_grade(
        &self,
        CurrentAssignment { entry, policy }: &CurrentAssignment,
        user: &str,
    ) -> Result<(Grade, bool), StoreError> {
        let class = &self.database()?.class(entry, Some(user)).await?;
        let team = class.team_of(policy, user);
        let attempts = &self.database()?.attempts(&entry.external_id, Some(&team)).await?;
        let grade = Grading { policy, class, attempts, counts: None }.of_student(user);
        let is_withheld = class.withholds(policy, &grade.terms, Time::now());
        Ok((grade, is_withheld))
    }

    /// Returns the policy by which the submission's hidden tests are withheld from its student, if they are.
    pub async fn withholding(
        &self,
        submission: &SubmissionState,
    ) -> Result<Option<Arc<Policy>>, StoreError> {
        let saved = match self.database {
            Some(_) => self.current_assignment(&submission.info.external_assignment_id).await?,
            None => None,
        };
        let Some(CurrentAssignment { entry, policy }) = saved else {
            // It came with an assignment of its own, which nobody can release.
            return Ok((submission.outcome.disclosure == Disclosure::Delayed).then(Arc::default));
        };
        if !policy.delays_hidden_results() {
            return Ok(None);
        }
        let user = &submission.info.external_user_id;
        let class = self.database()?.class(&entry, Some(user)).await?;
        let terms = class.terms_of(&policy, &class.team_of(&policy, user));
        Ok(class.withholds(&policy, &terms, Time::now()).then_some(policy))
    }

    /// Says whether the two users share their submissions to an assignment.
    pub async fn are_a_team(
        &self,
        assignment: &str,
        one: &str,
        other: &str,
    ) -> Result<bool, StoreError> {
        let saved = self.current_assignment(assignment).await?.filter(|it| it.policy.is_per_team);
        let Some(CurrentAssignment { entry, policy }) = saved else { return Ok(false) };
        Ok(self.database()?.class(&entry, Some(one)).await?.team_of(&policy, one).contains(&other))
    }
}
