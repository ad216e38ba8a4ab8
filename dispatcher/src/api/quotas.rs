//! Limits how many submissions a user has waiting in a course, and how many they send in a minute.
//!
//! Both are counted in the record, so they hold across dispatchers and restarts.

use std::sync::Arc;
use std::time::Duration;

use gradefleet_engine::results::Status;
use gradefleet_fleet::clock;
use gradefleet_fleet::identity::Courses;
use gradefleet_fleet::listing::SubmissionRow;
use gradefleet_fleet::settings::Quotas;
use gradefleet_fleet::store::{NewRun, PinnedAssignment, RunContent, StoreError, SubmissionFilter};
use moka::future::Cache;
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::ApiError;
use super::caller::Caller;
use crate::Dispatcher;

const MINUTE: Duration = Duration::from_secs(60);
/// Nobody knows when a waiting submission will start, so this is only a fair time to ask again.
const RETRY_WHILE_WAITING: Duration = Duration::from_secs(10);

/// A lock for each user who has submitted lately.
pub(crate) struct QuotaLocks(Cache<String, Arc<Mutex<()>>>);

impl QuotaLocks {
    pub fn new() -> Self {
        Self(Cache::builder().time_to_idle(2 * MINUTE).build())
    }

    pub(super) async fn lock(&self, user: &str) -> OwnedMutexGuard<()> {
        self.0.get_with_by_ref(user, async { Arc::default() }).await.lock_owned().await
    }
}

/// Refuses a new submission beyond its user's quotas. Keep the lock until the submission is stored, so
/// that the user's next one counts it.
pub(super) async fn check(
    app: &Dispatcher,
    caller: &Caller,
    new: &NewRun<'_>,
) -> Result<Option<OwnedMutexGuard<()>>, ApiError> {
    let Quotas { student_waiting, student_per_minute, waiting, per_minute } = app.settings.quotas;
    let (waiting, per_minute) = match caller.student() {
        Some(_) => (student_waiting, student_per_minute),
        None => (waiting, per_minute),
    };
    let RunContent::Admitted { assignment: PinnedAssignment::Stored { hash, .. }, .. } =
        &new.content
    else {
        return Ok(None);
    };
    if (waiting, per_minute) == (0, 0) {
        return Ok(None);
    }
    let (assignment, user) = (app.admission.assignment(hash).await?, &new.info.external_user_id);
    // One course must not be able to use up a user's quotas in another.
    let courses =
        assignment.course.clone().map_or(Courses::All, |course| Courses::Only([course].into()));
    let counted = SubmissionFilter { user: Some(user.clone()), courses, ..Default::default() };
    let lock = app.quota_locks.lock(user).await;

    let replaced = SubmissionFilter {
        assignment: Some(assignment.external_id.clone()),
        status: Some(Status::Pending),
        ..counted.clone()
    };
    let replaces_one = assignment.replaces_waiting && nth_newest(app, replaced, 1).await?.is_some();
    match excess(app, counted, if replaces_one { 0 } else { waiting }, per_minute).await? {
        // A repeat adds nothing, and its sender needs the reply that they have missed.
        Some(refusal) if app.records.run(new.request_id).await?.is_none() => Err(refusal),
        _ => Ok(Some(lock)),
    }
}

async fn excess(
    app: &Dispatcher,
    counted: SubmissionFilter,
    waiting: u64,
    per_minute: u64,
) -> Result<Option<ApiError>, StoreError> {
    let oldest = nth_newest(app, counted.clone(), per_minute).await?;
    let age = oldest.and_then(|row| clock::since(&row.info.submitted_at));
    if let Some(wait) = age.and_then(|age| MINUTE.checked_sub(age)) {
        let cause = format!("the limit of submissions in a minute is {per_minute}");
        return Ok(Some(ApiError::too_many(&cause, wait)));
    }
    let pending = SubmissionFilter { status: Some(Status::Pending), ..counted };
    Ok(nth_newest(app, pending, waiting).await?.map(|_| {
        ApiError::too_many(
            &format!("the limit of waiting submissions is {waiting}"),
            RETRY_WHILE_WAITING,
        )
    }))
}

/// Counts from 1, so there is no row for the 0 that stands for no limit.
async fn nth_newest(
    app: &Dispatcher,
    mut filter: SubmissionFilter,
    mut place: u64,
) -> Result<Option<SubmissionRow>, StoreError> {
    while place > 0 {
        filter.limit = place;
        let mut page = app.records.list_submissions(&filter).await?;
        place = place.saturating_sub(page.submissions.len() as u64);
        filter.before = page.next_before;
        if place == 0 {
            return Ok(page.submissions.pop());
        } else if filter.before.is_none() {
            break;
        }
    }
    Ok(None)
}
