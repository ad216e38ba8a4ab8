//! Reports this worker's status to health probes, to Prometheus and to the fleet's list of workers.
//! It starts before Docker has answered, and goes on until the last job has ended.

use std::convert::Infallible;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;
use gradefleet_fleet::broker::Alarm;
use gradefleet_fleet::settings;
use gradefleet_fleet::status::{WorkerState, WorkerStatus};
use gradefleet_fleet::store::Coordinator;
use gradefleet_fleet::telemetry::metrics::Scrape;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::metrics::Metrics;
use crate::sandbox::{ChosenIsolation, ContainerCounts};

const CHECK_INTERVAL: Duration = Duration::from_secs(1);
/// Each report is a write to Redis's disk, so one that says nothing new comes less often.
const REPEAT_INTERVAL: Duration = Duration::from_secs(5);
const REPORT_LIFETIME: Duration = Duration::from_secs(15);

pub(crate) struct StatusReporter {
    pub metrics: Metrics,
    /// Each busy slot holds a token.
    pub jobs: TaskTracker,
    pub sandboxes: OnceLock<ContainerCounts>,
    pub isolation: OnceLock<ChosenIsolation>,
    pub alarm: OnceLock<Alarm>,
    /// The reason why the worker takes no work, or `None` while it does.
    pause: watch::Sender<Option<String>>,
    id: String,
    name: String,
    settings: settings::Worker,
    stop: CancellationToken,
}

impl StatusReporter {
    pub fn new(settings: &settings::Worker, stop: &CancellationToken) -> Self {
        let host = || std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
        Self {
            metrics: Metrics::new(),
            jobs: TaskTracker::new(),
            sandboxes: OnceLock::new(),
            isolation: OnceLock::new(),
            alarm: OnceLock::new(),
            pause: watch::Sender::new(Some("starting".into())),
            id: format!("{:032x}", fastrand::u128(..)),
            name: settings.name.clone().unwrap_or_else(|| host().trim().to_owned()),
            settings: settings.clone(),
            stop: stop.clone(),
        }
    }

    /// Marks the worker as paused. Returns false if it was already paused for this reason.
    pub fn pause(&self, reason: &str) -> bool {
        self.pause.send_replace(Some(reason.into())).as_deref() != Some(reason)
    }

    pub fn resume(&self) {
        self.pause.send_replace(None);
    }

    pub fn is_stopping(&self) -> bool {
        self.stop.is_cancelled()
    }

    pub async fn keep_reporting(&self, coordinator: &Coordinator) -> Infallible {
        let mut last: Option<(WorkerStatus, Instant)> = None;
        loop {
            let status = self.status();
            let is_known =
                |(told, at): &(_, Instant)| *told == status && at.elapsed() < REPEAT_INTERVAL;
            // The consumer already reports a Redis that is away.
            if !last.as_ref().is_some_and(is_known)
                && coordinator.announce(&self.id, &status, REPORT_LIFETIME).await.is_ok()
            {
                last = Some((status, Instant::now()));
            }
            sleep(CHECK_INTERVAL).await;
        }
    }

    /// Removes the worker from the fleet's list. If that fails, its entry expires by itself.
    pub async fn leave(&self, coordinator: &Coordinator) {
        let _ =
            timeout(CHECK_INTERVAL, coordinator.announce(&self.id, &self.status(), Duration::ZERO))
                .await;
    }

    pub fn router(self: Arc<Self>) -> Router {
        Router::new()
            .route("/metrics", get(scrape))
            .route("/health", get(async || "healthy\n"))
            .route("/ready", get(ready))
            .with_state(self)
    }

    fn status(&self) -> WorkerStatus {
        let alarm = self.alarm.get().and_then(|alarm| alarm.check().err());
        let (state, reason) = match self.pause.borrow().clone() {
            _ if self.stop.is_cancelled() => (WorkerState::Draining, None),
            // Taking messages off the queues is what may end an alarm, so work goes on.
            None => (WorkerState::Working, alarm.map(|alarm| alarm.to_string())),
            reason => (WorkerState::Paused, reason),
        };
        WorkerStatus {
            name: self.name.clone(),
            version: env!("CARGO_PKG_VERSION").into(),
            state,
            reason,
            lanes: self.settings.lanes.clone(),
            slots: self.settings.slots.get(),
            busy: self.jobs.len(),
            warm: self.sandboxes.get().map_or(0, ContainerCounts::warm),
            isolation: self.isolation.get().and_then(|chosen| chosen.get()).cloned(),
        }
    }
}

async fn ready(State(reporter): State<Arc<StatusReporter>>) -> impl IntoResponse {
    let WorkerStatus { state, reason, .. } = reporter.status();
    let is_ready = state == WorkerState::Working;
    let code = if is_ready { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    (code, format!("{}\n", reason.as_deref().unwrap_or(state.name())))
}

async fn scrape(State(reporter): State<Arc<StatusReporter>>) -> impl IntoResponse {
    let mut scrape = Scrape::default();
    reporter.metrics.describe(&mut scrape);
    let WorkerStatus { slots, busy, warm, .. } = reporter.status();
    let series = |(state, count): (_, usize)| ([state], count as f64);
    let slots = [("busy", busy), ("free", slots.saturating_sub(busy))];
    scrape.gauges("slots", "This worker's slots", ["state"], slots.map(series));
    let counts = reporter.sandboxes.get().cloned().unwrap_or_default();
    let pool =
        [("starting", counts.starting.len()), ("warm", warm), ("in_use", counts.in_use.len())];
    scrape.gauges("sandboxes", "This worker's containers", ["state"], pool.map(series));
    ([(CONTENT_TYPE, Scrape::CONTENT_TYPE)], scrape.into_text())
}
