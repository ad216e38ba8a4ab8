//! Runs a dispatcher and two workers behind proxies that can be cut, and records what they have
//! accepted.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::join_all;
use reqwest::Method;
use serde_json::Value;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::task::JoinHandle;

use super::work::{self, ASSET, Work};
use crate::probes::containers::Containers;
use crate::probes::events::Events;
use crate::probes::gate::{Gate, GateState};
use crate::probes::mock_server::{MockServer, WEBHOOK_SECRET};
use crate::probes::retrying;
use crate::support::fleet::{Fleet, Stream};
use crate::support::server_variable;
use crate::support::service::Service;

pub struct Cluster {
    pub fleet: Fleet,
    pub workers: Vec<Service>,
    pub to_broker: Gate,
    pub to_redis: Gate,
    /// Only the first worker reaches Docker through this proxy.
    pub to_docker: Gate,
    pub containers: Containers,
    pub rng: fastrand::Rng,
    pub accepted: BTreeMap<String, Work>,
    pub unfinished: BTreeSet<String>,
    pub results: Stream,
    /// Tasks that each follow a trail live, and return the ids of its entries.
    pub readers: Vec<(String, JoinHandle<Vec<String>>)>,
    /// The requests that belong among the dead letters; `None` for one with no id.
    pub dead: BTreeSet<Option<String>>,
    /// The `webhook-id` and the result of each call that the receiver has had.
    pub pushed: UnboundedReceiver<(String, Value)>,
    _assets: tempfile::TempDir,
}

impl Cluster {
    pub async fn start(seed: u64) -> Self {
        let assets = tempfile::tempdir().unwrap();
        std::fs::write(assets.path().join(ASSET.0), ASSET.1).unwrap();
        let to_broker =
            Gate::before(&server_variable("GRADEFLEET_AMQP__URL"), GateState::Open).await;
        let to_redis =
            Gate::before(&server_variable("GRADEFLEET_REDIS__URL"), GateState::Open).await;
        let (model, receiver) = (MockServer::start().await, MockServer::start().await);
        let fleet = Fleet::start_alone(&[
            ("AI__BASE_URL", &model.url),
            ("AI__API_KEY", "any"),
            ("WEBHOOKS__LMS__URL", &receiver.url),
            ("WEBHOOKS__LMS__SECRETS", WEBHOOK_SECRET),
            ("AMQP__URL", &to_broker.url),
            ("REDIS__URL", &to_redis.url),
            ("ASSETS__DIR", assets.path().to_str().unwrap()),
            ("WORKER__SLOTS", "2"),
            ("SANDBOX__WARM", "1"),
            ("SANDBOX__SWEEP_AFTER_S", "10"),
            ("DELIVERY__LEASE_S", "3"),
            ("DELIVERY__RESCUE_AFTER_S", "2"),
            ("DELIVERY__RETRY_DELAYS_S", "1"),
            ("DELIVERY__MAX_ATTEMPTS", "4"),
        ])
        .await;
        fleet.post("/configs", &work::config()).await;
        let mut cluster = Self {
            containers: Containers::of(&fleet).await,
            results: fleet.stream("results").await,
            to_docker: Gate::before_docker(),
            rng: fastrand::Rng::with_seed(seed),
            workers: Vec::new(),
            accepted: BTreeMap::new(),
            unfinished: BTreeSet::new(),
            readers: Vec::new(),
            dead: BTreeSet::new(),
            pushed: play_peers(model, receiver),
            fleet,
            to_broker,
            to_redis,
            _assets: assets,
        };
        cluster.workers = join_all([0, 1].map(|index| cluster.new_worker(index))).await;
        cluster
    }

    pub async fn new_worker(&self, index: usize) -> Service {
        self.fleet.worker(&[("DOCKER_HOST", self.to_docker.url.as_str())][index..]).await
    }

    /// Records a submission as accepted, and returns its request id.
    pub fn book(&mut self, work: Work) -> String {
        let id = format!("{}-{work:?}", self.accepted.len());
        self.accepted.insert(id.clone(), work);
        self.unfinished.insert(id.clone());
        id
    }

    pub async fn post(&self, id: &str) -> Value {
        retrying("acceptance", async || {
            let request =
                self.fleet.request(Method::POST, "/submissions").header("Idempotency-Key", id);
            let response = request.json(&self.accepted[id].submission()).send().await.unwrap();
            (response.status() != 503)
                .then_some(response.error_for_status().ok()?.json().await.ok()?)
        })
        .await
    }

    pub async fn submit(&mut self, work: Work) -> String {
        let id = self.book(work);
        self.post(&id).await;
        id
    }

    pub async fn burst(&mut self, count: usize) {
        let works = Vec::from_iter((0..count).map(|_| self.rng.choice(Work::ORDINARY).unwrap()));
        let ids = Vec::from_iter(works.into_iter().map(|work| self.book(work)));
        let last = join_all(ids.iter().map(|id| self.post(id))).await.pop().unwrap();
        let url = format!("{}/submissions/{}/events", self.fleet.api, last["id"]);
        self.readers.push((ids[count - 1].clone(), tokio::spawn(read_fitfully(url))));
    }

    /// Takes the next result, which must be right and its submission's first.
    pub async fn take_result(&mut self) {
        let entry = self.results.next().await;
        let (id, result) = (entry["request_id"].as_str().unwrap(), &entry["data"]);
        assert!(self.unfinished.remove(id), "{id} has a second result, or was never accepted");
        if let Some(work) = self.accepted.get(id) {
            assert_eq!(
                serde_json::json!([result["final_score"], result["fault"]]),
                work.expected(),
                "{entry}"
            );
        } else {
            assert!(result["final_score"].is_null() && result["refusal"].is_string(), "{result}");
        }
    }

    pub async fn settle(&mut self, at_most_unfinished: usize) {
        while self.unfinished.len() > at_most_unfinished {
            self.take_result().await;
        }
    }

    pub async fn await_result(&mut self, id: &str) {
        while self.unfinished.contains(id) {
            self.take_result().await;
        }
    }
}

fn play_peers(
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

/// Hangs up after every few events, and resumes from the last id.
async fn read_fitfully(url: String) -> Vec<String> {
    let mut ids: Vec<String> = Vec::new();
    loop {
        let after = ids.last().cloned().unwrap_or_default();
        let mut events = loop {
            match Events::at(&url, &after).await {
                Ok(events) => break events,
                Err(_) => tokio::time::sleep(std::time::Duration::from_millis(100)).await,
            }
        };
        for _ in 0..7 {
            let (id, entry) = events.next().await.unwrap();
            ids.push(id);
            if entry["event"] == "finished" {
                return ids;
            }
        }
    }
}
