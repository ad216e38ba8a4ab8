//! Defines how trails are read for clients, and how a finished one is kept.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Run;
use crate::store::StoreError;
use crate::trail::{Entry, EntryId, Event};

/// A finished run's trail as it is kept: each entry with its id in the stream, and the last one
/// without the result, which the run has already.
#[derive(Serialize, Deserialize)]
pub struct StoredTrail(Vec<(Option<EntryId>, Entry)>);

impl StoredTrail {
    pub fn new(trail: Vec<Entry>) -> Self {
        let without_result = trail.into_iter().map(|mut entry| {
            if entry.event == Event::Finished {
                entry.data = RawValue::NULL.to_owned();
            }
            (entry.id, entry)
        });
        Self(without_result.collect())
    }

    /// Returns the entries that follow `after`, as the stream had them.
    pub fn restore(self, run: &Run, after: Option<EntryId>) -> Vec<Entry> {
        let restore = |(id, entry): (_, Entry)| match entry.event {
            Event::Finished => Entry { id, ..run.final_trail_entry() },
            _ => Entry { id, ..entry },
        };
        self.0.into_iter().filter(|&(id, _)| id > after).map(restore).collect()
    }
}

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
