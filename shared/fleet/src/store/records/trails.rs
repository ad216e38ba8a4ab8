//! Defines how trails are read for clients.

use async_trait::async_trait;

use super::Run;
use crate::store::StoreError;
use crate::trail::{Entry, EntryId};

#[async_trait]
pub trait TrailRecords {
    /// Reads a page of a run's trail, from its start or after the entry `after`. Returns `None` if
    /// the trail has expired. The run may have finished since it was read.
    async fn trail(
        &self,
        run: &Run,
        after: Option<EntryId>,
    ) -> Result<Option<Vec<Entry>>, StoreError>;

    /// Makes sure that the results among these entries of the `events` stream will never change,
    /// and drops any that do not count.
    async fn confirm_results(&self, entries: &mut Vec<Entry>) -> Result<(), StoreError>;
}
