//! Plays those around a fleet: a model, a webhook's receiver, and clients that follow events.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::probes::events::Events;
use crate::probes::mock_server::MockServer;

/// Every state of a submission that the fleet has shown to anyone, with where it was shown.
#[derive(Clone, Default)]
pub struct Shown(Arc<Mutex<Vec<(&'static str, Value)>>>);

impl Shown {
    pub fn note(&self, place: &'static str, state: &Value) {
        self.0.lock().unwrap().push((place, essence(state)));
    }

    pub fn all(&self) -> Vec<(&'static str, Value)> {
        self.0.lock().unwrap().clone()
    }
}

/// Keeps the fields that every form of a result has. Two gradings differ in `graded_at`.
pub fn essence(state: &Value) -> Value {
    let names = ["id", "request_id", "graded_at", "status", "final_score", "fault"];
    json!(serde_json::Map::from_iter(names.map(|name| (name.into(), state[name].clone()))))
}

/// Returns the `webhook-id` and the result of each call that the receiver gets.
pub fn play_servers(
    mut model: MockServer,
    mut receiver: MockServer,
) -> UnboundedReceiver<(String, Value)> {
    let (sender, pushed) = unbounded_channel();
    tokio::spawn(async move {
        loop {
            tokio::select! {
                call = model.any_time() => call.award(&[100]),
                call = receiver.any_time() => {
                    let id = call.headers["webhook-id"].to_str().unwrap().to_owned();
                    let _ = sender.send((id, call.json()["data"].take()));
                    call.answer(());
                }
            }
        }
    });
    pushed
}

/// Follows all results as the dashboard does, until the task is aborted.
pub async fn watch_results(api: String, shown: Shown) {
    let mut events = connect(&format!("{api}/events?only=finished"), "").await;
    loop {
        let (_, entry) = events.next().await.unwrap();
        if entry["event"] == "finished" {
            shown.note("GET /events", &entry["data"]);
        }
    }
}

/// Follows a trail, and returns the ids of its entries. It hangs up after every few events, and
/// resumes from the last id.
pub async fn read_fitfully(url: String, shown: Shown) -> Vec<String> {
    let mut ids: Vec<String> = Vec::new();
    loop {
        let mut events = connect(&url, &ids.last().cloned().unwrap_or_default()).await;
        for _ in 0..7 {
            let (id, entry) = events.next().await.expect("a trail ends with its result");
            ids.push(id);
            if entry["event"] == "finished" {
                shown.note("a live trail", &entry["data"]);
                return ids;
            }
        }
    }
}

async fn connect(url: &str, after: &str) -> Events {
    loop {
        match Events::at(url, after).await {
            Ok(events) => return events,
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}
