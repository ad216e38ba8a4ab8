//! A submission's trail, as server-sent events.

use std::time::Duration;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use futures::{StreamExt, stream};
use gradefleet_fleet::store::{Run, Store, StoreError};
use gradefleet_fleet::trail::{Entry, Position};
use tokio::time::{sleep, timeout};

use super::extract::Id;
use super::submissions::current_run;
use super::{ApiError, App, sse};
use crate::wakeups::Alarm;

/// The stream of all events is capped, so a wake-up can be missed.
const LOOK_ANYWAY_AFTER: Duration = Duration::from_secs(5);
const RETRY_AFTER: Duration = Duration::from_secs(1);

pub(super) async fn follow(
    State(app): App,
    Id(id): Id,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let after = sse::last_event_id(&headers)?;
    let run = current_run(&app, id).await?;
    let alarm = app.wakeups.alarm_for(&run.graded.request_id);
    let viewer = Viewer { store: app.store.clone(), alarm, run, after };

    let pages = stream::unfold(Some(viewer), async |viewer| {
        let mut viewer = viewer?;
        let page = viewer.next_page().await;
        let goes_on = page.last().is_some_and(|entry| entry.event != Entry::FINISHED);
        Some((stream::iter(page), goes_on.then_some(viewer)))
    });
    Ok(sse::respond(&app, pages.flatten().map(|entry| sse::event(&entry))))
}

struct Viewer {
    store: Store,
    alarm: Alarm,
    run: Run,
    after: Option<Position>,
}

impl Viewer {
    /// Waits for entries. There are none only when none will come.
    async fn next_page(&mut self) -> Vec<Entry> {
        loop {
            match self.look().await {
                Ok(Some(page)) => return page,
                Ok(None) => {}
                Err(StoreError::Damaged(_)) => return Vec::new(),
                Err(_) => sleep(RETRY_AFTER).await,
            }
        }
    }

    async fn look(&mut self) -> Result<Option<Vec<Entry>>, StoreError> {
        let request_id = &self.run.graded.request_id;
        let page = self.store.trail(request_id, self.after).await?;
        if let Some(last) = page.last() {
            self.after = last.id;
            return Ok(Some(page));
        }
        if self.run.is_finished() {
            let expired = !self.store.has_trail(request_id).await?;
            return Ok(Some(Vec::from_iter(expired.then(|| Entry::finishing(&self.run)))));
        }
        if timeout(LOOK_ANYWAY_AFTER, self.alarm.rings()).await.is_err() {
            self.run = self.store.run(request_id).await?.ok_or(StoreError::Damaged("run"))?;
        }
        Ok(None)
    }
}
