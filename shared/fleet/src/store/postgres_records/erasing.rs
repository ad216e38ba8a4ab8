//! Erases submissions on request.
//!
//! One transaction deletes a batch from the record and writes its tombstones, and from then on the
//! erasure holds. Redis is swept afterwards, by this dispatcher or by any other that reconciles.

use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use sqlx::postgres::PgRow;
use sqlx::{Postgres, QueryBuilder, Row};

use super::courses::keep_to_courses;
use super::removal::{BATCH_SIZE, remove_submissions};
use super::rows::{read_run, select_runs};
use super::tombstones::{self, Tombstone};
use super::{Database, unless_redis_fails};
use crate::erasure::{ErasedOfAssignment, Erasure, Prune};
use crate::identity::Courses;
use crate::request::Envelope;
use crate::store::StoreError;
use crate::store::coordinator::{StagedRun, Streams};
use crate::store::postgres_client::Session;
use crate::store::postgres_client::columns::{Columns, bigint, lookup_key};
use crate::store::records::Records;

/// How many submissions one statement looks at, so that none takes long however many are stored.
const EXAMINED_PER_QUERY: i64 = 10_000;
/// A prune answers after this long, so that no client or proxy gives up on it.
const LONGEST_PRUNE: Duration = Duration::from_secs(10);
/// A batch is tried again when it has given way to other work, or was too large.
const TRIES: usize = 20;

/// The conditions that a submission must all meet.
#[derive(Default)]
struct Selection<'a> {
    assignment: Option<&'a str>,
    user: Option<&'a str>,
    submitted_before: Option<DateTime<Utc>>,
    courses: Courses,
}

impl Database {
    pub async fn erase_submission(&self, id: u64) -> Result<Erasure, StoreError> {
        self.refuse_during_import().await?;
        let mut erasure = Erasure::default();
        self.erase(&[bigint(id)], &mut erasure).await?;
        Ok(self.after_sweep(erasure).await)
    }

    pub async fn erase_user(&self, user: &str, courses: Courses) -> Result<Erasure, StoreError> {
        self.refuse_during_import().await?;
        self.erase_from_audit_log(user, &courses).await?;
        self.erase_decisions_on(user, &courses).await?;
        let selection = Selection { user: Some(user), courses, ..Default::default() };
        self.erase_selected(&selection, Duration::MAX).await
    }

    pub async fn prune(&self, prune: &Prune, courses: Courses) -> Result<Erasure, StoreError> {
        self.refuse_during_import().await?;
        let assignment = prune.external_assignment_id.as_deref();
        let selection =
            Selection { assignment, user: None, submitted_before: prune.submitted_before, courses };
        if prune.dry_run {
            return self.preview(&selection).await;
        }
        let erasure = self.erase_selected(&selection, LONGEST_PRUNE).await?;
        self.prune_decisions(assignment, prune.submitted_before, &selection.courses).await?;
        Ok(erasure)
    }

    async fn preview(&self, selection: &Selection<'_>) -> Result<Erasure, StoreError> {
        self.catch_up().await;
        let (mut preview, mut after) = (Erasure::default(), 0);
        let groups = "external_assignment_id, count(*) AS submissions, max(id) AS id,
                      count(*) FILTER (WHERE status = 'pending') AS unfinished,
                      min(submitted_at) AS first, max(submitted_at) AS last";
        let grouping = "GROUP BY external_assignment_id, is_selected";
        while let Some(rows) = self.next_selected(selection, &mut after, groups, grouping).await? {
            count(&rows, &mut preview);
        }
        Ok(preview)
    }

    /// This is for work that would miss what is still in Redis, such as an erasure.
    pub async fn refuse_during_import(&self) -> Result<(), StoreError> {
        if self.is_importing().await? { Err(StoreError::Importing) } else { Ok(()) }
    }

    async fn erase_selected(
        &self,
        selection: &Selection<'_>,
        longest: Duration,
    ) -> Result<Erasure, StoreError> {
        let (mut erasure, mut after, started) = (Erasure::default(), 0, Instant::now());
        'pages: while let Some(rows) = self.next_selected(selection, &mut after, "id", "").await? {
            for batch in rows.chunks(BATCH_SIZE) {
                if erasure.submissions > 0 && started.elapsed() > longest {
                    erasure.has_more = true;
                    break 'pages;
                }
                let ids = Vec::from_iter(batch.iter().map(|row| row.get("id")));
                self.erase(&ids, &mut erasure).await?;
            }
        }
        Ok(self.after_sweep(erasure).await)
    }

    /// Looks at the submissions that follow the id `after`, moves `after` past them, and returns
    /// `columns` of those that are selected. Returns `None` at the end.
    async fn next_selected(
        &self,
        selection: &Selection<'_>,
        after: &mut i64,
        columns: &'static str,
        rest: &'static str,
    ) -> Result<Option<Vec<PgRow>>, StoreError> {
        let mut select = QueryBuilder::<Postgres>::new("SELECT is_selected, ");
        select.push(columns).push(" FROM (SELECT *, (submitted_at < ");
        select.push_bind(selection.submitted_before);
        select.push(") IS NOT false AS is_selected FROM submissions WHERE id > ");
        select.push_bind(*after);
        if let Some(assignment) = selection.assignment {
            select.push(" AND external_assignment_id = ").push_bind(lookup_key(assignment));
        }
        if let Some(user) = selection.user {
            select.push(" AND external_user_id = ").push_bind(lookup_key(user));
        }
        keep_to_courses(&mut select, &selection.courses);
        select.push(" ORDER BY id LIMIT ").push_bind(EXAMINED_PER_QUERY).push(") page ").push(rest);
        let mut rows = self.session().await?.rows(select.build().persistent(false)).await?;
        let Some(last) = rows.iter().map(|row| row.get("id")).max() else { return Ok(None) };
        *after = last;
        rows.retain(|row| row.get("is_selected"));
        Ok(Some(rows))
    }

    /// Erases submissions from the record, in smaller batches after each failure.
    async fn erase(&self, mut ids: &[i64], erasure: &mut Erasure) -> Result<(), StoreError> {
        let (mut size, mut tries) = (ids.len(), 1);
        while !ids.is_empty() {
            let (batch, rest) = ids.split_at(size.min(ids.len()));
            match self.erase_batch(batch).await {
                Ok(rows) => {
                    count(&rows, erasure);
                    ids = rest;
                }
                Err(StoreError::Command { .. }) if tries < TRIES => {
                    (size, tries) = (size.div_ceil(2), tries + 1);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Returns the rows of those of the submissions that were there.
    async fn erase_batch(&self, ids: &[i64]) -> Result<Vec<PgRow>, StoreError> {
        let mut session = self.begin_removal(ids).await?;
        let mut tombstones = self.tombstones_of_copies(&mut session, ids).await?;
        let removed = remove_submissions(&mut session, ids).await?;
        tombstones.extend(removed.runs.iter().map(|run| Tombstone {
            submission_id: run.number("submission_id"),
            request_id: run.get("request_id"),
            digest: run.get("digest"),
            was_unfinished: run.optional_time("graded_at").is_none(),
        }));
        tombstones::insert(&mut session, &tombstones).await?;
        session.commit().await?;
        drop(session);
        unless_redis_fails(self.retire_unfinished(&removed.runs).await);
        Ok(removed.submissions)
    }

    /// A worker of format 1 commits a run without listing it anywhere, so a sweep would miss it.
    async fn retire_unfinished(&self, runs: &[PgRow]) -> Result<(), StoreError> {
        for row in runs {
            if row.optional_time("graded_at").is_some() {
                continue;
            }
            let run = StagedRun {
                request_id: row.request_id("request_id")?,
                record_id: row.number("id"),
            };
            self.coordinator.retire(&run, Streams::Remove).await?;
        }
        Ok(())
    }

    /// A refused request is not stored whole, so the rescuer's copy of it has another digest, and
    /// needs a tombstone of its own.
    async fn tombstones_of_copies(
        &self,
        session: &mut Session,
        ids: &[i64],
    ) -> Result<Vec<Tombstone>, StoreError> {
        let refused = select_runs!(
            "WHERE s.id = ANY($1) AND s.files_hash IS NULL AND r.assignment_hash IS NULL
             AND r.digest <> ''"
        );
        let mut tombstones = Vec::new();
        for row in session.rows(refused.bind(ids)).await? {
            // A run that cannot be read has had no copy, and must still be erased. These runs have
            // no blobs, so rebuilding takes no second session.
            let Ok(run) = read_run(&row) else { continue };
            let Ok(copy) = self.rebuild_message(&run).await else { continue };
            tombstones.extend(Envelope::open(&copy).ok().map(|copy| Tombstone {
                submission_id: run.submission.id,
                request_id: copy.request_id.to_string(),
                digest: copy.digest(),
                was_unfinished: false,
            }));
        }
        Ok(tombstones)
    }

    async fn after_sweep(&self, erasure: Erasure) -> Erasure {
        let swept = self.sweep_redis().await;
        let swept = swept.inspect_err(|error| tracing::warn!("Redis is swept later: {error}"));
        Erasure { left_in_redis: swept.is_err(), ..erasure }
    }
}

/// Adds up rows that each describe some submissions of one assignment.
fn count(groups: &[PgRow], erasure: &mut Erasure) {
    for row in groups {
        let part = ErasedOfAssignment {
            external_assignment_id: row.external_id("external_assignment_id"),
            submissions: row.number("submissions"),
            first_submitted_at: row.time("first"),
            last_submitted_at: row.time("last"),
        };
        erasure.add(part, row.number("unfinished"));
    }
}
