//! Reads a run's trail from Redis while it is graded, and from the record afterwards.
//!
//! Redis could still lose a result that is not recorded, and the run might then get another. So a
//! `finished` entry is passed on only once the record has that very result.

use std::collections::HashSet;

use async_trait::async_trait;
use sqlx::Row;

use super::Database;
use super::rows::record_id;
use crate::request::RequestId;
use crate::store::StoreError;
use crate::store::postgres_client::columns::{Columns, pack_json};
use crate::store::records::{Run, StoredTrail, SubmissionRecords, TrailRecords};
use crate::trail::{Entry, EntryId, Event};

pub(super) fn pack_trail(trail: Vec<Entry>) -> Vec<u8> {
    pack_json(&StoredTrail::new(trail))
}

#[async_trait]
impl TrailRecords for Database {
    async fn trail(
        &self,
        run: &Run,
        after: Option<EntryId>,
    ) -> Result<Option<Vec<Entry>>, StoreError> {
        if run.is_finished() {
            return self.recorded_trail(run, after).await;
        }
        let request_id = &run.submission.request_id;
        let live = self.coordinator.trail(request_id, after).await?;
        if let Some(mut entries) = live {
            let has_ended = entries.pop_if(|last| last.event == Event::Finished).is_some();
            if !has_ended || !entries.is_empty() {
                return Ok(Some(entries));
            }
        }
        match self.run(request_id).await? {
            Some(run) if run.is_finished() => self.recorded_trail(&run, after).await,
            Some(run) => self.unstaged_trail(&run, after).await.map(Some),
            None => Ok(None),
        }
    }

    async fn confirm_results(&self, entries: &mut Vec<Entry>) -> Result<(), StoreError> {
        let results = entries.iter().filter(|entry| entry.event == Event::Finished);
        let request_ids = Vec::from_iter(results.filter_map(|it| RequestId::new(&it.request_id)));
        if request_ids.is_empty() {
            return Ok(());
        }
        self.record(&request_ids).await?;
        let select = sqlx::query(
            "SELECT request_id, graded_at FROM runs
             WHERE request_id = ANY($1) AND graded_at IS NOT NULL",
        );
        let select = select.bind(Vec::from_iter(request_ids.iter().map(RequestId::as_str)));
        let rows = self.session().await?.rows(select).await?;
        let recorded: HashSet<(String, String)> =
            rows.iter().map(|row| (row.get("request_id"), row.time("graded_at"))).collect();
        entries.retain(|entry| {
            entry.event != Event::Finished
                || recorded.contains(&(entry.request_id.clone(), entry.at.clone()))
        });
        Ok(())
    }
}

impl Database {
    async fn recorded_trail(
        &self,
        run: &Run,
        after: Option<EntryId>,
    ) -> Result<Option<Vec<Entry>>, StoreError> {
        let select = sqlx::query("SELECT trail FROM results WHERE run_id = $1");
        let row = self.session().await?.optional_row(select.bind(record_id(run)?)).await?;
        let trail: Option<StoredTrail> = row.map_or(Ok(None), |row| row.unpacked_json("trail"))?;
        Ok(trail.map(|trail| trail.restore(run, after)))
    }

    /// Makes the one entry of a run that waits in the record, as staging will write it.
    async fn unstaged_trail(
        &self,
        run: &Run,
        after: Option<EntryId>,
    ) -> Result<Vec<Entry>, StoreError> {
        let select = sqlx::query("SELECT accepted_at FROM runs WHERE id = $1");
        let row = self.session().await?.optional_row(select.bind(record_id(run)?)).await?;
        let queued = row.map(|row| run.first_trail_entry(row.get("accepted_at")));
        Ok(Vec::from_iter(queued.filter(|entry| entry.id > after)))
    }
}
