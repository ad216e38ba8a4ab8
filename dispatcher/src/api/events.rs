//! A submission's trail, as server-sent events.

use std::time::Duration;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use gradefleet_fleet::store::{Run, Store, StoreError};
use gradefleet_fleet::trail::Entry;
use tokio::time::{sleep, timeout};

use super::extract::{Id, header};
use super::submissions::current_run;
use super::{ApiError, App};
use crate::wakeups::Alarm;

/// The stream of all events is capped, so a wake-up can be missed.
const LOOK_ANYWAY_AFTER: Duration = Duration::from_secs(5);
const RETRY_AFTER: Duration = Duration::from_secs(1);

pub(super) async fn follow(
    State(app): App,
    Id(id): Id,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let after = header(&headers, "Last-Event-ID", "the id of an event", |id| {
        let (time, sequence) = id.split_once('-')?;
        Some(format!("{}-{}", time.parse::<u64>().ok()?, sequence.parse::<u32>().ok()?))
    })?;
    let run = current_run(&app, id).await?;
    let alarm = app.wakeups.alarm_for(&run.graded.request_id);
    let viewer = Viewer { store: app.store.clone(), alarm, run, after };

    let pages = stream::unfold(Some(viewer), async |viewer| {
        let mut viewer = viewer?;
        let page = viewer.next_page().await;
        let goes_on = page.last().is_some_and(|entry| entry.event != Entry::FINISHED);
        Some((stream::iter(page), goes_on.then_some(viewer)))
    });
    // A client that is cut off by a restart comes back with its last id.
    let events = pages.flatten().map(event).take_until(app.stop.clone().cancelled_owned());
    let unbuffered_by_proxies = [("x-accel-buffering", "no")];
    Ok((unbuffered_by_proxies, Sse::new(events).keep_alive(KeepAlive::default())).into_response())
}

fn event(entry: Entry) -> serde_json::Result<Event> {
    // A caller's metadata keeps its spacing, and simple clients read only one `data` line.
    let data = serde_json::to_string(&entry)?.replace(['\r', '\n'], " ");
    let event = Event::default().event(&entry.event);
    Ok(if entry.id.is_empty() { event } else { event.id(&entry.id) }.data(data))
}

struct Viewer {
    store: Store,
    alarm: Alarm,
    run: Run,
    after: Option<String>,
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
        let page = self.store.trail(request_id, self.after.as_deref()).await?;
        if let Some(last) = page.last() {
            self.after = Some(last.id.clone());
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
