//! Cancels runs. The dispatcher takes a run's lease and commits a result, as a worker would.
//!
//! So a cancelled run gets its one result by the usual way, and its worker can write nothing more.

use futures::{StreamExt, TryStreamExt, stream};
use gradefleet_engine::results::{Outcome, Status};
use gradefleet_fleet::admission::AdmissionError;
use gradefleet_fleet::cancellation::Cancellation;
use gradefleet_fleet::request::RequestId;
use gradefleet_fleet::store::{Claim, Page, Run, StoreError, SubmissionFilter};

use crate::Dispatcher;

/// The store's other connections stay free for submissions.
const CONCURRENT_CANCELS: usize = 4;
const PER_REQUEST: u64 = 500;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    Waiting,
    WaitingOrRunning,
}

impl Dispatcher {
    /// Returns true if this call has cancelled the run. By then its result is in the record.
    pub async fn cancel(&self, request_id: &RequestId, reach: Reach) -> Result<bool, StoreError> {
        let mut has_committed = false;
        // The run may finish, or Redis may lose it, between any two of these steps.
        while let Some(run) = self.records.run(request_id).await? {
            if run.is_finished() {
                return Ok(has_committed && run.submission.outcome.cancelled);
            }
            match self.coordinator.seize(request_id, reach == Reach::Waiting).await? {
                Claim::Claimed(lease) => {
                    let outcome = Outcome::cancelled(run.submission.info.locale);
                    has_committed = lease.commit(&lease.finished(outcome, None)).await?;
                    tracing::info!(submission_id = run.submission.id, "cancelled");
                }
                // Only the head of a long backlog is in Redis.
                Claim::Unknown => match &self.database {
                    Some(database) if database.stage_for_worker(&run).await? => {}
                    _ => break,
                },
                _ => break,
            }
        }
        Ok(false)
    }

    /// Cancels some hundreds of the waiting submissions that match, newest first.
    pub async fn cancel_waiting(
        &self,
        filter: SubmissionFilter,
    ) -> Result<Cancellation, StoreError> {
        let mut filter =
            SubmissionFilter { status: Some(Status::Pending), limit: PER_REQUEST, ..filter };
        let mut cancelled = 0;
        loop {
            let page = self.records.list_submissions(&filter).await?;
            let request_ids =
                page.submissions.iter().filter_map(|row| RequestId::new(&row.request_id));
            cancelled += self.cancel_each(request_ids.collect(), Reach::Waiting).await?;
            filter.before = page.next_before;
            if filter.before.is_none() || cancelled >= PER_REQUEST {
                return Ok(Cancellation { cancelled, has_more: filter.before.is_some() });
            }
        }
    }

    /// Cancels the user's earlier submissions that still wait, if the assignment asks for that.
    pub async fn cancel_replaced_by(&self, new: &Run) -> Result<(), AdmissionError> {
        let Some(hash) = &new.assignment_hash else { return Ok(()) };
        if self.admission.assignment(hash).await?.replaces_waiting {
            let info = &new.submission.info;
            let earlier = SubmissionFilter {
                assignment: Some(info.external_assignment_id.clone()),
                user: Some(info.external_user_id.clone()),
                before: Some(new.submission.id),
                ..Default::default()
            };
            self.cancel_waiting(earlier).await?;
        }
        Ok(())
    }

    pub async fn cancel_regrade(&self, id: u64) -> Result<Cancellation, StoreError> {
        let request_ids = self.records.regrade_runs(id, Page::ALL).await?;
        let cancelled = self.cancel_each(request_ids, Reach::WaitingOrRunning).await?;
        Ok(Cancellation { cancelled, has_more: false })
    }

    async fn cancel_each(
        &self,
        request_ids: Vec<RequestId>,
        reach: Reach,
    ) -> Result<u64, StoreError> {
        let cancels =
            stream::iter(request_ids).map(|id| async move { self.cancel(&id, reach).await });
        let count = |count, is_cancelled| async move { Ok(count + u64::from(is_cancelled)) };
        cancels.buffer_unordered(CONCURRENT_CANCELS).try_fold(0, count).await
    }
}
