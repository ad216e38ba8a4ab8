//! Reads trails from Redis, where the streams themselves are the record.

use async_trait::async_trait;

use super::RedisRecords;
use crate::store::StoreError;
use crate::store::records::{Run, TrailRecords};
use crate::trail::{Entry, EntryId};

#[async_trait]
impl TrailRecords for RedisRecords {
    async fn trail(
        &self,
        run: &Run,
        after: Option<EntryId>,
    ) -> Result<Option<Vec<Entry>>, StoreError> {
        self.coordinator.trail(&run.submission.request_id, after).await
    }

    async fn confirm_results(&self, _: &mut Vec<Entry>) -> Result<(), StoreError> {
        Ok(())
    }
}
