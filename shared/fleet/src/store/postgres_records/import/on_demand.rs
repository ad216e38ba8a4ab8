//! Moves the submissions that a query is about, before the query runs. Once the import has ended,
//! none of these functions does anything.

use crate::request::RequestId;
use crate::settings::Webhook;
use crate::status::WebhookStatus;
use crate::store::StoreError;
use crate::store::postgres_client::columns::{Columns, bigint};
use crate::store::postgres_records::Database;
use crate::store::records::{SubmissionFilter, WebhookRecords};
use crate::trail::EntryId;

/// An entry of the results stream can be large, so few are examined at a time.
const RESULTS_PER_CALL: u64 = 64;

/// The submissions that a query is about.
pub enum Wanted<'a> {
    Submission(u64),
    Run(&'a RequestId),
    /// The first `limit` of those that match the filter.
    Listed(SubmissionFilter),
    OfAssignment(&'a str),
    OfRegrade(u64),
    NewestGivenUp(u64),
    OwingCallsTo(&'a str),
    /// Those of so many entries of the results stream, after this one.
    Results(u64, EntryId),
}

impl Database {
    pub(in crate::store::postgres_records) async fn import_first(
        &self,
        wanted: Wanted<'_>,
    ) -> Result<(), StoreError> {
        let Some(old) = self.old_records().await? else { return Ok(()) };
        let ids = match wanted {
            Wanted::Submission(id) => vec![id],
            Wanted::Run(request_id) => old.ids_of_runs(&[request_id.to_string()]).await?,
            Wanted::NewestGivenUp(count) => old.given_up_ids(count).await?,
            Wanted::OwingCallsTo(webhook) => old.ids_owing_calls_to(webhook).await?,
            Wanted::Listed(filter) => return self.import_listed(filter).await,
            Wanted::OfAssignment(assignment) => return self.import_assignment(assignment).await,
            Wanted::OfRegrade(id) => return self.import_regrade(id).await,
            Wanted::Results(count, after) => return self.import_results(count, after).await,
        };
        self.import_each(&ids).await.map(drop)
    }

    /// Counts a webhook's calls that are still in Redis. There may be too many to move for a count.
    pub(in crate::store::postgres_records) async fn unimported_calls(
        &self,
        name: &str,
        webhook: &Webhook,
    ) -> Result<(u64, u64), StoreError> {
        let Some(old) = self.old_records().await? else { return Ok((0, 0)) };
        let WebhookStatus { waiting, given_up, .. } = old.webhook_status(name, webhook).await?;
        Ok((waiting, given_up))
    }

    async fn import_listed(&self, mut filter: SubmissionFilter) -> Result<(), StoreError> {
        while filter.limit > 0 {
            let (ids, next_before) = self.import.old.ids_in_list(&filter).await?;
            filter.limit -= self.import_each(&ids).await?;
            filter.before = next_before;
            if next_before.is_none() {
                break;
            }
        }
        Ok(())
    }

    async fn import_assignment(&self, assignment: &str) -> Result<(), StoreError> {
        let (assignment, limit) = (Some(assignment.to_owned()), u64::MAX);
        self.import_listed(SubmissionFilter { assignment, limit, ..Default::default() }).await
    }

    async fn import_regrade(&self, id: u64) -> Result<(), StoreError> {
        let select = sqlx::query("SELECT external_assignment_id FROM regrades WHERE id = $1");
        let row = self.session().await?.optional_row(select.bind(bigint(id))).await?;
        let Some(row) = row else { return Ok(()) };
        self.import_assignment(&row.external_id("external_assignment_id")).await
    }

    async fn import_results(&self, mut count: u64, mut after: EntryId) -> Result<(), StoreError> {
        while count > 0 {
            let examined = count.min(RESULTS_PER_CALL);
            let (last, ids) = self.import.old.ids_of_results(after, examined).await?;
            let Some(last) = last else { break };
            count -= self.import_each(&ids).await?;
            after = last;
        }
        Ok(())
    }
}
