//! Answers a Prometheus scrape of a dispatcher. Every metric but the count of requests describes
//! the whole fleet.

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use gradefleet_fleet::status::{FleetStatus, WorkerState};
use gradefleet_fleet::telemetry::metrics::Scrape;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;

use super::App;

pub(crate) type Requests = Family<[(&'static str, String); 3], Counter>;

pub(super) async fn scrape(State(app): App) -> impl IntoResponse {
    let mut scrape = Scrape::default();
    scrape.add("http_requests", "Requests that this dispatcher answered", &app.requests);
    let status = app.status().await.ok();
    // Without Redis there is no status, so the other servers' states are unknown and are left out.
    let rabbitmq = status.as_ref().map(|status| (["rabbitmq"], status.rabbitmq_up.into()));
    let database = status.as_ref().and_then(|status| status.database.as_ref());
    let postgres = database.map(|database| (["postgresql"], database.up.into()));
    let servers =
        rabbitmq.into_iter().chain(postgres).chain([(["redis"], status.is_some().into())]);
    scrape.gauges("server_up", "Whether the server answers", ["server"], servers);
    if let Some(status) = status {
        add_fleet_gauges(&status, &mut scrape);
    }
    ([(CONTENT_TYPE, Scrape::CONTENT_TYPE)], scrape.into_text())
}

fn add_fleet_gauges(status: &FleetStatus, scrape: &mut Scrape) {
    let FleetStatus { lanes, workers, webhooks, .. } = status;
    let depths = lanes.iter().map(|lane| ([lane.name.name()], lane.waiting as f64));
    scrape.gauges("queue_depth", "Submissions that wait for a worker", ["lane"], depths);
    let ages = lanes.iter().map(|lane| ([lane.name.name()], lane.oldest_wait_s.unwrap_or(0.0)));
    scrape.gauges(
        "queue_oldest_age_seconds",
        "How long ago the oldest was accepted",
        ["lane"],
        ages,
    );
    scrape.gauge("jobs_running", "Submissions that a live worker holds", status.running as f64);
    if let Some(count) = status.dead_letters.count {
        scrape.gauge("dead_letters", "Messages in the dead-letter queue", count as f64);
    }
    let alarm = status.rabbitmq_alarm.is_some().into();
    scrape.gauge(
        "rabbitmq_alarm",
        "Whether RabbitMQ is too low on memory or disk to take messages",
        alarm,
    );
    let in_state = |state| workers.iter().filter(|worker| worker.state == state).count() as f64;
    let states = WorkerState::ALL.map(|state| ([state.name()], in_state(state)));
    scrape.gauges("workers", "Workers that have reported lately", ["state"], states);
    let backlog = webhooks.iter().flat_map(|webhook| {
        [
            ([&*webhook.name, "waiting"], webhook.waiting as f64),
            ([&webhook.name, "given_up"], webhook.given_up as f64),
        ]
    });
    scrape.gauges("webhook_backlog", "Calls that a webhook is owed", ["webhook", "state"], backlog);
    let disabled = webhooks.iter().map(|webhook| ([&*webhook.name], webhook.disabled.into()));
    scrape.gauges("webhook_disabled", "Whether its receiver answered 410", ["webhook"], disabled);
    let unrecorded = status.database.as_ref().map_or(0, |database| database.unrecorded);
    scrape.gauge("results_unrecorded", "Results that wait for the database", unrecorded as f64);
    let used = status.redis_memory_used.unwrap_or(0.0);
    scrape.gauge("redis_memory_used_ratio", "The share of maxmemory, or 0 without one", used);
}
