//! Finds the ids of the submissions that are still in Redis. An id may come more than once.

use crate::store::StoreError;
use crate::store::records::SubmissionFilter;
use crate::store::redis_client::{script, to_json};
use crate::store::redis_records::RedisRecords;
use crate::trail::EntryId;

/// This bounds how long one call blocks Redis.
const RUNS_PER_CALL: usize = 500;

impl RedisRecords {
    /// Returns the newest ids below `before`, whether or not their submissions can be read.
    pub async fn ids_before(&self, before: u64, count: usize) -> Result<Vec<u64>, StoreError> {
        let mut range = redis::cmd("ZRANGE");
        range.arg(self.redis.key(&["submissions"])).arg(format!("({before}")).arg("-inf");
        self.redis.query(range.arg(&["BYSCORE", "REV", "LIMIT", "0"]).arg(count)).await
    }

    /// Returns the ids on a page of a list, and the `before` of the next page.
    pub async fn ids_in_list(
        &self,
        filter: &SubmissionFilter,
    ) -> Result<(Vec<u64>, Option<u64>), StoreError> {
        let (rows, next_before, _) = self.find_rows(filter, false).await?;
        Ok((rows.iter().filter_map(|row| row.get("id")?.parse().ok()).collect(), next_before))
    }

    pub async fn ids_of_runs(&self, request_ids: &[String]) -> Result<Vec<u64>, StoreError> {
        let mut ids = Vec::new();
        for batch in request_ids.chunks(RUNS_PER_CALL) {
            let call = self.redis.call(script!("import/find_submissions", "no-writes"));
            ids.extend(call.with("request_ids", to_json(&batch)).run::<Vec<u64>>().await?);
        }
        Ok(ids)
    }

    /// Returns the ids of the submissions that have an unfinished run, oldest first.
    pub async fn unfinished_ids(&self) -> Result<Vec<u64>, StoreError> {
        let mut ids = self.ids_of_runs(&self.members("unfinished").await?).await?;
        ids.sort_unstable();
        ids.dedup();
        Ok(ids)
    }

    /// Returns the ids of the newest `count` submissions that were given up.
    pub async fn given_up_ids(&self, count: u64) -> Result<Vec<u64>, StoreError> {
        let all = self.members("given-up").await?;
        let older = all.len().saturating_sub(count.try_into().unwrap_or(usize::MAX));
        self.ids_of_runs(&all[older..]).await
    }

    pub async fn ids_owing_calls_to(&self, webhook: &str) -> Result<Vec<u64>, StoreError> {
        self.ids_of_runs(&self.members(&format!("webhook-calls:{webhook}")).await?).await
    }

    pub async fn webhooks_owed_calls(&self) -> Result<Vec<String>, StoreError> {
        self.names_of("webhook-calls").await
    }

    /// Examines up to `count` entries of the results stream. Returns the last of them, if there is
    /// any, and their submissions' ids.
    pub async fn ids_of_results(
        &self,
        after: EntryId,
        count: u64,
    ) -> Result<(Option<EntryId>, Vec<u64>), StoreError> {
        let call = self.redis.call(script!("import/list_results", "no-writes"));
        let (last, ids): (Option<String>, _) =
            call.with("after", after.to_string()).with("count", count).run().await?;
        Ok((last.as_deref().and_then(EntryId::parse), ids))
    }
}
