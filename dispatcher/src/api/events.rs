//! Streams one submission's trail as server-sent events, until the submission has finished.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use futures::stream;
use gradefleet_engine::assignment::policy::Policy;
use gradefleet_fleet::request::RequestId;
use gradefleet_fleet::store::{Run, StoreError};
use gradefleet_fleet::trail::{Entry, EntryId, Event};
use tokio::time::{sleep, timeout};

use super::caller::Caller;
use super::extract::Id;
use super::submissions::current_run;
use super::{ApiError, App, sse};
use crate::Dispatcher;
use crate::event_hub::TrailWatcher;

/// A viewer reads the trail this often even without a wake-up, because the stream of all events is
/// capped and a wake-up can be lost.
const POLL_INTERVAL: Duration = Duration::from_secs(5);
const RETRY_AFTER: Duration = Duration::from_secs(1);

pub(super) async fn follow(
    State(app): App,
    caller: Caller,
    Id(id): Id,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let after = sse::last_event_id(&headers)?;
    let _turn = app.budget.stream_turn().await?;
    let run = current_run(&app, id).await?;
    let withholding =
        if caller.role.is_staff() { None } else { app.withholding(&run.submission).await? };
    let watcher = app.event_hub.watch_trail(&run.submission.request_id);
    let viewer = Viewer {
        app: app.clone(),
        watcher,
        id,
        request_id: run.submission.request_id.clone(),
        began_unfinished: !run.is_finished(),
        unfinished: slim_if_unfinished(run),
        after,
        withholding,
    };
    let pages = stream::unfold(Some(viewer), async |viewer| {
        let mut viewer = viewer?;
        let (page, has_more) = viewer.next_page().await;
        Some((page, has_more.then_some(viewer)))
    });
    Ok(sse::respond(&app, caller, pages))
}

/// One client's position in a trail.
struct Viewer {
    app: Arc<Dispatcher>,
    watcher: TrailWatcher,
    id: u64,
    request_id: RequestId,
    unfinished: Option<Run>,
    began_unfinished: bool,
    after: Option<EntryId>,
    /// This is set if the client must not learn how hidden tests went.
    withholding: Option<Arc<Policy>>,
}

/// A viewer keeps nothing that may be large: no result, and none of what the student has sent.
fn slim_if_unfinished(mut run: Run) -> Option<Run> {
    (run.submission.metadata, run.body) = Default::default();
    (!run.is_finished()).then_some(run)
}

/// What a reading of the trail has found.
enum Found {
    Nothing,
    UpTo(Option<EntryId>),
    End,
}

impl Viewer {
    /// Waits for the next events. Also returns whether more will come.
    async fn next_page(&mut self) -> (Bytes, bool) {
        loop {
            match self.app.budget.events(|| self.read()).await {
                Ok((page, Found::End)) => return (page, false),
                Ok((page, Found::UpTo(last))) => {
                    self.after = last;
                    return (page, true);
                }
                Ok((_, Found::Nothing)) => self.wait().await,
                Err(_) => sleep(RETRY_AFTER).await,
            }
        }
    }

    async fn read(&self) -> Result<(Vec<u8>, Found), ApiError> {
        // The error is not logged, since every viewer meets it once a second.
        let unavailable = |error| ApiError::new(StatusCode::SERVICE_UNAVAILABLE, error);
        let entries = match self.new_entries().await {
            Ok(None) => return Ok((Vec::new(), Found::Nothing)),
            Ok(Some(entries)) => entries,
            Err(StoreError::Damaged(_)) => Vec::new(),
            Err(error) => return Err(unavailable(error)),
        };
        let last = entries.last().filter(|entry| entry.event != Event::Finished);
        let found = last.map_or(Found::End, |entry| Found::UpTo(entry.id));
        let shown = self.shown_of(entries).await.map_err(unavailable)?;
        Ok((String::from_iter(shown.iter().map(sse::event)).into(), found))
    }

    /// A trail may have been written before its assignment began to withhold anything.
    async fn shown_of(&self, entries: Vec<Entry>) -> Result<Vec<Entry>, StoreError> {
        let Some(policy) = &self.withholding else { return Ok(entries) };
        let mut shown =
            Vec::from_iter(entries.into_iter().filter_map(Entry::withholding_hidden_tests));
        if let Some(Entry { id, .. }) = shown.pop_if(|last| last.event == Event::Finished)
            && let Some(run) = self.stored_run().await?
        {
            let run = Run { submission: run.submission.withholding_hidden_tests(policy), ..run };
            shown.push(Entry { id, ..run.final_trail_entry() });
        }
        Ok(shown)
    }

    /// Returns `None` if there are none yet, and an empty list if no more will come.
    async fn new_entries(&self) -> Result<Option<Vec<Entry>>, StoreError> {
        let stored = if self.unfinished.is_none() { self.stored_run().await? } else { None };
        let Some(run) = self.unfinished.as_ref().or(stored.as_ref()) else {
            return Ok(Some(Vec::new()));
        };
        let trail = self.app.records.trail(run, self.after).await?;
        if trail.iter().flatten().any(|entry| entry.submission_id != self.id) {
            return Ok(Some(Vec::new()));
        } else if trail.as_ref().is_some_and(|entries| !entries.is_empty()) {
            return Ok(trail);
        }
        // A client that has watched the run is owed its result even if it has seen later ids,
        // which a Redis that went back in time can cause.
        let is_owed = trail.is_none() || self.began_unfinished;
        Ok(run.is_finished().then(|| Vec::from_iter(is_owed.then(|| run.final_trail_entry()))))
    }

    /// Waits for a wake-up. If none comes, it looks whether the run has ended unannounced.
    async fn wait(&mut self) {
        if timeout(POLL_INTERVAL, self.watcher.changed()).await.is_err()
            && let Ok(_turn) = self.app.budget.stream_turn().await
        {
            match self.stored_run().await {
                Ok(run) => self.unfinished = run.and_then(slim_if_unfinished),
                Err(StoreError::Damaged(_)) => self.unfinished = None,
                Err(_) => {}
            }
        }
    }

    /// An erased run's request id can pass to a new submission, which this client must not see.
    async fn stored_run(&self) -> Result<Option<Run>, StoreError> {
        let run = self.app.records.run(&self.request_id).await?;
        Ok(run.filter(|run| run.submission.id == self.id))
    }
}
