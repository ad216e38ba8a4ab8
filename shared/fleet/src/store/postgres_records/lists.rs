//! Lists submissions from PostgreSQL. Each filter has an index that is in the order of the list,
//! so a page costs the same however much is stored.
//!
//! With `key = $1 ORDER BY id`, PostgreSQL may walk all ids from the newest, as it assumes that the
//! matches are spread evenly. An old assignment's are not. So these queries say
//! `key = ANY(ARRAY[$1]) ORDER BY key, id`, an order that only the filter's own index has.

use async_trait::async_trait;
use gradefleet_engine::results::Status;
use sqlx::postgres::PgRow;
use sqlx::{Postgres, QueryBuilder, Row};

use super::courses::keep_to_courses;
use super::import::Wanted;
use super::{Database, unless_redis_fails};
use crate::listing::{SubmissionList, SubmissionRow};
use crate::store::StoreError;
use crate::store::coordinator::StagedRun;
use crate::store::postgres_client::columns::{Columns, bigint, course_keys, lookup_key};
use crate::store::records::{ListRecords, SubmissionFilter, UserScore};

const MAX_PAGE: u64 = 500;
/// How many scores are read at a time for an assignment's statistics.
const SCORES_PER_QUERY: usize = 2000;

#[async_trait]
impl ListRecords for Database {
    async fn list_submissions(
        &self,
        filter: &SubmissionFilter,
    ) -> Result<SubmissionList, StoreError> {
        // The event's id is read first, so that following from it can miss no change.
        let newest_event = unless_redis_fails(self.coordinator.newest_event().await);
        // One more than the page tells whether there is another page.
        let limit = filter.limit.min(MAX_PAGE) + 1;
        self.import_first(Wanted::Listed(SubmissionFilter { limit, ..filter.clone() })).await?;
        if newest_event.is_some() {
            self.catch_up().await;
        }
        let (submissions, next_before) = self.page(filter).await?;
        let last_event_id = newest_event.unwrap_or_default().to_string();
        Ok(SubmissionList { submissions, next_before, last_event_id })
    }

    async fn all_submissions(&self, assignment: &str) -> Result<Vec<SubmissionRow>, StoreError> {
        self.import_first(Wanted::OfAssignment(assignment)).await?;
        self.catch_up().await;
        let assignment = Some(assignment.to_owned());
        let mut filter = SubmissionFilter { assignment, limit: MAX_PAGE, ..Default::default() };
        let mut all = Vec::new();
        loop {
            let (rows, next_before) = self.page(&filter).await?;
            all.extend(rows);
            filter.before = next_before;
            if next_before.is_none() {
                return Ok(all);
            }
        }
    }

    async fn each_score(
        &self,
        assignment: &str,
        visit: &mut (dyn FnMut(UserScore) + Send),
    ) -> Result<(), StoreError> {
        self.import_first(Wanted::OfAssignment(assignment)).await?;
        self.catch_up().await;
        let mut before = i64::MAX;
        loop {
            let select = sqlx::query(
                "SELECT s.id, s.external_user_id, r.score, results.missed FROM (
                     SELECT id, external_user_id, current_run FROM submissions
                     WHERE external_assignment_id = ANY(ARRAY[$1]) AND id < $2
                     ORDER BY external_assignment_id DESC, id DESC LIMIT $3
                 ) s
                 JOIN runs r ON r.request_id = s.current_run
                 LEFT JOIN results ON results.run_id = r.id ORDER BY s.id DESC",
            );
            let select = select.bind(lookup_key(assignment)).bind(before);
            let rows = self.session().await?.rows(select.bind(SCORES_PER_QUERY as i64)).await?;
            for row in &rows {
                let (score, missed) = (row.get("score"), row.json("missed")?);
                visit(UserScore { user: row.external_id("external_user_id"), score, missed });
                before = row.get("id");
            }
            if rows.len() < SCORES_PER_QUERY {
                return Ok(());
            }
        }
    }
}

impl Database {
    /// Returns a page's rows and the `before` of the next page.
    async fn page(
        &self,
        filter: &SubmissionFilter,
    ) -> Result<(Vec<SubmissionRow>, Option<u64>), StoreError> {
        let limit = filter.limit.min(MAX_PAGE) as usize;
        if limit == 0 {
            return Ok((Vec::new(), None));
        }
        let among = match filter.status {
            Some(Status::Processing) => Some(self.coordinator.claimed_submissions().await?),
            _ => None,
        };
        let mut select = select_page(filter, among, limit + 1);
        // Which index is best depends on the values, so the plan is made anew each time.
        let mut stored = self.session().await?.rows(select.build().persistent(false)).await?;
        let has_more = stored.len() > limit;
        stored.truncate(limit);
        let mut rows: Vec<_> = stored.iter().map(read_row).collect::<Result<_, _>>()?;
        let next_before = rows.last().map(|last| last.id).filter(|_| has_more);
        self.add_progress(&stored, &mut rows).await?;
        rows.retain(|row| filter.status.is_none_or(|status| status == row.status));
        Ok((rows, next_before))
    }

    async fn add_progress(
        &self,
        stored: &[PgRow],
        rows: &mut [SubmissionRow],
    ) -> Result<(), StoreError> {
        let (mut unfinished, mut staged) = (Vec::new(), Vec::new());
        for (row, stored) in rows.iter_mut().zip(stored).filter(|(row, _)| row.graded_at.is_none())
        {
            let request_id = stored.request_id("request_id")?;
            staged.push(StagedRun { request_id, record_id: stored.number("record_id") });
            unfinished.push(row);
        }
        if staged.is_empty() {
            return Ok(());
        }
        let progress = unless_redis_fails(self.coordinator.progress(&staged).await);
        for (row, progress) in unfinished.into_iter().zip(progress.unwrap_or_default()) {
            if let Some(progress) = progress {
                (row.status, row.attempt) = (progress.status, progress.attempt);
            }
        }
        Ok(())
    }
}

/// Builds the query for a page. `among` limits it to the submissions with those ids.
fn select_page(
    filter: &SubmissionFilter,
    among: Option<Vec<u64>>,
    limit: usize,
) -> QueryBuilder<Postgres> {
    let mut select = QueryBuilder::new(
        "SELECT s.id, s.info, r.id AS record_id, r.request_id, r.lane, r.attempt, r.status,
                r.fault, r.score, r.graded_at FROM (",
    );
    let is_narrow = filter.user.is_some() || filter.assignment.is_some();
    match course_keys(&filter.courses) {
        // No index has a course's submissions in order, so the pages of its assignments are merged.
        Some(courses) if !is_narrow => {
            select.push("SELECT page.* FROM assignments a, LATERAL (");
            push_matching(&mut select, filter, among, limit, true);
            select.push(") page WHERE a.course = ANY(").push_bind(courses);
            select.push(") ORDER BY page.id DESC LIMIT ").push_bind(limit as i64);
        }
        _ => push_matching(&mut select, filter, among, limit, false),
    }
    select.push(") s JOIN runs r ON r.request_id = s.current_run ORDER BY s.id DESC");
    select
}

/// Adds the query for the newest matches. With `is_lateral`, they are those of the assignment `a`.
fn push_matching(
    select: &mut QueryBuilder<Postgres>,
    filter: &SubmissionFilter,
    among: Option<Vec<u64>>,
    limit: usize,
    is_lateral: bool,
) {
    select.push("SELECT id, info, current_run FROM submissions WHERE id < ");
    select.push_bind(bigint(filter.before.unwrap_or(u64::MAX)));
    let stored = |status| if status == Status::Processing { Status::Pending } else { status };
    let narrowest_first = [
        ("external_user_id", filter.user.as_deref().map(lookup_key)),
        ("external_assignment_id", filter.assignment.as_deref().map(lookup_key)),
        ("status", filter.status.map(|status| stored(status).name().to_owned())),
    ];
    let mut keys = narrowest_first.into_iter().filter_map(|(column, key)| Some((column, key?)));
    let mut order = "id DESC".to_owned();
    if is_lateral {
        select.push(" AND external_assignment_id = ANY(ARRAY[a.external_id])");
        order = "external_assignment_id DESC, id DESC".into();
    } else if let Some((column, key)) = keys.next() {
        keep_to_courses(select, &filter.courses);
        select.push(format!(" AND {column} = ANY(ARRAY[")).push_bind(key).push("])");
        order = format!("{column} DESC, id DESC");
    }
    for (column, key) in keys {
        select.push(format!(" AND {column} = ")).push_bind(key);
    }
    if let Some(ids) = among {
        let ids = Vec::from_iter(ids.into_iter().map(bigint));
        select.push(" AND id = ANY(").push_bind(ids).push(")");
    }
    select.push(format!(" ORDER BY {order} LIMIT ")).push_bind(limit as i64);
}

fn read_row(row: &PgRow) -> Result<SubmissionRow, StoreError> {
    Ok(SubmissionRow {
        id: row.number("id"),
        request_id: row.get("request_id"),
        info: row.json("info")?,
        lane: row.variant("lane")?,
        attempt: row.get::<i32, _>("attempt").cast_unsigned(),
        status: row.variant("status")?,
        fault: row.variant("fault")?,
        cancelled: false,
        final_score: row.get("score"),
        graded_at: row.optional_time("graded_at"),
    })
}
