//! Reads trails from Redis, where each is a stream, or is packed if its stream has been removed.

use async_trait::async_trait;

use super::RedisRecords;
use crate::store::StoreError;
use crate::store::records::{Run, SubmissionRecords, TrailRecords};
use crate::trail::{Entry, EntryId};

#[async_trait]
impl TrailRecords for RedisRecords {
    async fn trail(
        &self,
        run: &Run,
        after: Option<EntryId>,
    ) -> Result<Option<Vec<Entry>>, StoreError> {
        let request_id = &run.submission.request_id;
        if let Some(entries) = self.coordinator.trail(request_id, after).await? {
            return Ok(Some(entries));
        }
        let Some(packed) = self.coordinator.packed_trail(request_id).await? else {
            return Ok(None);
        };
        if run.is_finished() {
            return Ok(Some(packed.restore(run, after)));
        }
        Ok(self.run(request_id).await?.map(|finished| packed.restore(&finished, after)))
    }

    async fn confirm_results(&self, _: &mut Vec<Entry>) -> Result<(), StoreError> {
        Ok(())
    }
}
