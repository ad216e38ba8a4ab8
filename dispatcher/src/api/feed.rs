//! Streams the entries of all trails as server-sent events.
//!
//! A viewer that keeps up shares the pages that this dispatcher reads anyway, and costs Redis
//! nothing. Only a viewer that falls behind reads from Redis itself.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use futures::{StreamExt, TryFutureExt, stream};
use gradefleet_fleet::identity::Courses;
use gradefleet_fleet::store::{EventPage, Owned, StoreError};
use gradefleet_fleet::trail::{self, Entry, EntryId};
use moka::future::Cache;
use tokio::sync::broadcast::Receiver;

use super::caller::Caller;
use super::extract::Query;
use super::{ApiError, App, sse};
use crate::Dispatcher;

const RETRY_AFTER: Duration = Duration::from_secs(1);
/// A viewer may get a course's events for this long after their assignment has left the course.
const COURSE_KEPT_FOR: Duration = Duration::from_secs(5);

/// The course of each submission that has had an event lately, for all viewers together.
pub(crate) struct FeedCourses(Cache<u64, Option<String>>);

impl FeedCourses {
    pub fn new() -> Self {
        Self(Cache::builder().time_to_live(COURSE_KEPT_FOR).build())
    }
}

pub(super) async fn follow(
    State(app): App,
    caller: Caller,
    query: Query,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let only =
        query.text("only").map(|names| names.split(',').map(|name| name.trim().into()).collect());
    let after = sse::last_event_id(&headers)?;
    let courses = caller.courses_asked_for(&app, &query)?;
    let pages = app.event_hub.subscribe();
    let position = match after {
        Some(position) => position,
        None => app.coordinator.newest_event().await?,
    };
    let viewer = Viewer { app: app.clone(), pages, only, courses, position, is_behind: true };
    let batches = stream::unfold(viewer, async |mut viewer| {
        let events = viewer.next().await;
        Some((events, viewer))
    });
    // An event with only an id is not shown to a client, but tells it where to resume.
    let start = stream::iter([format!("id: {position}\n\n").into()]);
    Ok(sse::respond(&app, caller, start.chain(batches)))
}

/// One client's position in the stream of all events.
struct Viewer {
    app: Arc<Dispatcher>,
    pages: Receiver<Arc<EventPage>>,
    only: Option<Vec<trail::Event>>,
    courses: Courses,
    position: EntryId,
    is_behind: bool,
}

impl Viewer {
    async fn next(&mut self) -> Bytes {
        while self.is_behind {
            let read = || {
                self.catch_up()
                    .map_err(|error| ApiError::new(StatusCode::SERVICE_UNAVAILABLE, error))
            };
            match self.app.budget.events(read).await {
                Ok((events, reached)) => {
                    (self.position, self.is_behind) =
                        (reached.unwrap_or(self.position), reached.is_some());
                    return events;
                }
                Err(_) => tokio::time::sleep(RETRY_AFTER).await,
            }
        }
        if let Ok(page) = self.pages.recv().await
            && page.after <= self.position
            && let Ok(events) = self.wanted_among(&page.entries).await
        {
            let last = page.entries.last().and_then(|last| last.id);
            self.position = self.position.max(last.unwrap_or_default());
            return events.into();
        }
        self.is_behind = true;
        Bytes::new()
    }

    /// Returns the next events in Redis, and the position after them unless there are none.
    async fn catch_up(&self) -> Result<(Vec<u8>, Option<EntryId>), StoreError> {
        let Some(mut entries) = self.app.coordinator.events_after(self.position).await? else {
            let (newest, gap) = (self.app.coordinator.newest_event().await?, r#"{"event":"gap"}"#);
            return Ok((format!("event: gap\nid: {newest}\ndata: {gap}\n\n").into(), Some(newest)));
        };
        let last_read = entries.last().and_then(|last| last.id);
        self.app.records.confirm_results(&mut entries).await?;
        Ok((self.wanted_among(&entries).await?.into(), last_read))
    }

    /// Returns as events the entries that are new and wanted.
    async fn wanted_among(&self, entries: &[Entry]) -> Result<String, StoreError> {
        let mut events = String::new();
        for entry in &entries[entries.partition_point(|entry| entry.id <= Some(self.position))..] {
            if self.only.as_ref().is_none_or(|only| only.contains(&entry.event))
                && self.is_in_courses(entry.submission_id).await?
            {
                events += &sse::event(entry);
            }
        }
        Ok(events)
    }

    async fn is_in_courses(&self, submission_id: u64) -> Result<bool, StoreError> {
        if self.courses == Courses::All {
            return Ok(true);
        }
        let FeedCourses(known) = &self.app.feed_courses;
        let course = match known.get(&submission_id).await {
            Some(course) => course,
            None => {
                let owner = self.app.database()?.owner_of(Owned::Submission(submission_id)).await?;
                known.insert(submission_id, owner.course.clone()).await;
                owner.course
            }
        };
        Ok(self.courses.include(course.as_deref()))
    }
}
