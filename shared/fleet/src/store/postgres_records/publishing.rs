//! Writes to the streams the results that reach the record first, and reads back from the record
//! what the results stream has held.
//!
//! An external result, an unreadable hand-in and an applied regrade are each stored together with
//! a row in `unpublished_results`, so they are published even if their dispatcher dies.

use super::import::Wanted;
use super::rows::{read_run, record_id, select_runs};
use super::trails::pack_trail;
use super::{Database, take_turn};
use crate::identity::Courses;
use crate::store::StoreError;
use crate::store::postgres_client::columns::{Columns, bigint, course_keys};
use crate::trail::{Entry, EntryId};

/// A page of results ends once it holds this much, because a result can be large.
const PAGE_BYTES: usize = 8 << 20;
const RESULTS_PER_QUERY: u64 = 16;

impl Database {
    /// Publishes every result that is owed to the streams, oldest first.
    pub(super) async fn publish_owed_results(&self) -> Result<(), StoreError> {
        let _turn = take_turn(&self.publishing).await?;
        let mut session = self.session().await?;
        loop {
            session.begin().await?;
            // Another dispatcher that wants the same row waits here, and then finds it gone.
            let take = sqlx::query(
                "DELETE FROM unpublished_results WHERE run_id = (
                     SELECT run_id FROM unpublished_results ORDER BY run_id LIMIT 1 FOR UPDATE
                 ) RETURNING run_id",
            );
            let Some(taken) = session.optional_row(take).await? else {
                return session.rollback().await;
            };
            let select = select_runs!("WHERE r.id = $1").bind(bigint(taken.number("run_id")));
            let run = read_run(&session.row(select).await?)?;
            let id = self.coordinator.publish_recorded(&run).await?;
            // A regrade's run has a trail already. For the others, this entry is the whole trail.
            let trail = pack_trail(vec![Entry { id: Some(id), ..run.final_trail_entry() }]);
            let note = sqlx::query(
                "WITH run AS (UPDATE runs SET result_position = $2 WHERE id = $1 RETURNING *)
                 UPDATE results SET trail = $3 FROM run
                 WHERE run_id = run.id AND run.regrade_id IS NULL",
            );
            session.execute(note.bind(record_id(&run)?).bind(id.position()).bind(trail)).await?;
            session.commit().await?;
        }
    }

    /// Reads up to `limit` of the courses' entries that the results stream has had after `after`, in
    /// order and without a gap. An empty page means that there are no more for now. Also returns the id
    /// after which the next page starts.
    pub async fn results_after(
        &self,
        mut after: EntryId,
        limit: u64,
        courses: &Courses,
    ) -> Result<(Vec<Entry>, EntryId), StoreError> {
        // Results are recorded in any order, so only those up to this point are known to be whole.
        let end = self.coordinator.results_end().await?;
        self.import_first(Wanted::Results(limit, after)).await?;
        self.record_all().await?;
        self.publish_owed_results().await?;
        let (mut entries, mut bytes) = (Vec::new(), 0);
        while bytes < PAGE_BYTES && (entries.len() as u64) < limit {
            let select = select_runs!(
                "WHERE r.result_position > $1 AND r.result_position <= $2 AND (
                     $4::text[] IS NULL OR s.external_assignment_id IN
                         (SELECT external_id FROM assignments WHERE course = ANY($4))
                 ) ORDER BY r.result_position LIMIT $3"
            );
            let count = RESULTS_PER_QUERY.min(limit - entries.len() as u64);
            let select = select.bind(after.position()).bind(end.position()).bind(bigint(count));
            let rows = self.session().await?.rows(select.bind(course_keys(courses))).await?;
            for row in &rows {
                after = EntryId::at_position(row.number("result_position"));
                let entry = Entry { id: Some(after), ..read_run(row)?.final_trail_entry() };
                bytes += entry.data.get().len();
                entries.push(entry);
            }
            if (rows.len() as u64) < count {
                // The next page need not look through other courses' results again.
                after = if courses.listed().is_some() { after.max(end) } else { after };
                break;
            }
        }
        Ok((entries, after))
    }
}
