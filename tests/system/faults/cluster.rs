//! Runs a dispatcher and two workers behind proxies that can be cut, and records what they have
//! accepted.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::join_all;
use reqwest::{Method, RequestBuilder};
use serde_json::Value;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::JoinHandle;
use tokio_util::task::AbortOnDropHandle;

use super::peers::{Shown, play_servers, read_fitfully, watch_results};
use super::work::{self, ASSET, Work, outcome};
use crate::probes::containers::Containers;
use crate::probes::gate::{Gate, GateState};
use crate::probes::mock_server::{MockServer, WEBHOOK_SECRET};
use crate::probes::retrying;
use crate::support::course_job::NESTED;
use crate::support::fleet::{Fleet, answer, postgres_url};
use crate::support::results::ResultReader;
use crate::support::server_variable;
use crate::support::service::Service;

pub struct Cluster {
    pub watcher: AbortOnDropHandle<()>,
    pub fleet: Fleet,
    pub workers: Vec<Service>,
    pub to_broker: Gate,
    pub to_redis: Gate,
    pub to_postgres: Gate,
    /// Only the first worker reaches Docker through this proxy.
    pub to_docker: Gate,
    pub containers: Containers,
    pub rng: fastrand::Rng,
    pub accepted: BTreeMap<String, Work>,
    /// The requests whose results the reader of the results stream has not had.
    pub unfinished: BTreeSet<String>,
    /// The requests that were unfinished when Redis lost data. Their trails may lack entries.
    pub disturbed: BTreeSet<String>,
    pub results: ResultReader,
    pub shown: Shown,
    /// Tasks that each follow a trail live, and return the ids of its entries.
    pub readers: Vec<(String, JoinHandle<Vec<String>>)>,
    /// The requests that belong among the dead letters; `None` for one with no id.
    pub dead: BTreeSet<Option<String>>,
    /// The `webhook-id` and the result of each call that the receiver has had.
    pub pushed: UnboundedReceiver<(String, Value)>,
    _assets: tempfile::TempDir,
}

impl Cluster {
    pub async fn with_database() -> Self {
        Self::start(true).await
    }

    pub async fn without_database() -> Self {
        Self::start(false).await
    }

    async fn start(has_database: bool) -> Self {
        let seed = std::env::var("TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
        let assets = tempfile::tempdir().unwrap();
        std::fs::write(assets.path().join(ASSET.0), ASSET.1).unwrap();
        let redis_url = server_variable("GRADEFLEET_REDIS__URL");
        let to_broker =
            Gate::before(&server_variable("GRADEFLEET_AMQP__URL"), GateState::Open).await;
        let to_redis = Gate::before(&redis_url, GateState::Open).await;
        let to_postgres = Gate::before(&postgres_url(), GateState::Open).await;
        let (model, receiver) = (MockServer::start().await, MockServer::start().await);
        let fleet = Fleet::start_alone(&[
            ("AI__BASE_URL", &model.url),
            ("AI__API_KEY", "any"),
            ("WEBHOOKS__LMS__URL", &receiver.url),
            ("WEBHOOKS__LMS__SECRETS", WEBHOOK_SECRET),
            ("AMQP__URL", &to_broker.url),
            ("REDIS__URL", &to_redis.url),
            ("DATABASE__URL", if has_database { &to_postgres.url } else { "" }),
            ("ASSETS__DIR", assets.path().to_str().unwrap()),
            ("WORKER__SLOTS", "2"),
            ("SANDBOX__WARM", "1"),
            NESTED,
            ("SANDBOX__SWEEP_AFTER_S", "10"),
            ("DELIVERY__LEASE_S", "3"),
            ("DELIVERY__RESCUE_AFTER_S", "2"),
            ("DELIVERY__RETRY_DELAYS_S", "1"),
            ("DELIVERY__MAX_ATTEMPTS", "4"),
        ])
        .await;
        fleet.post("/configs", &work::config()).await;
        let shown = Shown::default();
        let watcher = tokio::spawn(watch_results(fleet.api.clone(), shown.clone()));
        let mut cluster = Self {
            watcher: AbortOnDropHandle::new(watcher),
            containers: Containers::of(&fleet).await,
            results: ResultReader::new(&fleet, &redis_url),
            to_docker: Gate::before_docker(),
            rng: fastrand::Rng::with_seed(seed),
            workers: Vec::new(),
            accepted: BTreeMap::new(),
            unfinished: BTreeSet::new(),
            disturbed: BTreeSet::new(),
            readers: Vec::new(),
            dead: BTreeSet::new(),
            pushed: play_servers(model, receiver),
            shown,
            fleet,
            to_broker,
            to_redis,
            to_postgres,
            _assets: assets,
        };
        cluster.start_workers().await;
        cluster
    }

    pub async fn start_workers(&mut self) {
        self.workers = join_all([0, 1].map(|index| self.new_worker(index))).await;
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

    pub fn submission_request(&self, id: &str) -> RequestBuilder {
        let request = self.fleet.request(Method::POST, "/submissions");
        request.header("Idempotency-Key", id).json(&self.accepted[id].submission())
    }

    pub async fn post(&self, id: &str) -> Value {
        self.ask("POST /submissions", || self.submission_request(id)).await
    }

    /// Waits until HTTP shows a result for the submission with this id, and returns it.
    pub async fn result_over_http(&self, id: &Value) -> Value {
        let request = || self.fleet.request(Method::GET, &format!("/submissions/{id}"));
        retrying("a result over HTTP", async || {
            let state = self.ask("GET /submissions/{id}", request).await;
            state["graded_at"].is_string().then_some(state)
        })
        .await
    }

    /// Sends a request until the fleet can answer it with a submission's state.
    async fn ask(&self, route: &'static str, request: impl Fn() -> RequestBuilder) -> Value {
        let available = async || Some(answer(request()).await).filter(|reply| reply.0 != 503);
        let (status, state) = retrying(route, available).await;
        assert_eq!(status, 200, "{route}: {state}");
        self.shown.note(route, &state);
        state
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
        self.follow(&last);
    }

    pub fn follow(&mut self, accepted: &Value) {
        let url = format!("{}/submissions/{}/events", self.fleet.api, accepted["id"]);
        let reader = tokio::spawn(read_fitfully(url, self.shown.clone()));
        self.readers.push((accepted["request_id"].as_str().unwrap().into(), reader));
    }

    /// Takes the next result from the results stream. It must be right, and its submission's first
    /// that counts.
    pub async fn take_result(&mut self) {
        let next = self.results.peek().await.clone();
        let id = next["request_id"].as_str().unwrap();
        // Redis may have lost this result before it was recorded, and the run then gets another.
        let counts = !self.disturbed.contains(id)
            || self.result_over_http(&next["id"]).await["graded_at"] == next["graded_at"];
        self.results.next().await;
        if let Some(work) = self.accepted.get(id) {
            assert_eq!(outcome(&next), work.expected(), "{next}");
        } else {
            assert!(next["final_score"].is_null() && next["refusal"].is_string(), "{next}");
        }
        if counts {
            assert!(self.unfinished.remove(id), "{id} has a second result, or was never accepted");
            self.shown.note("the results stream", &next);
        }
    }

    pub async fn settle(&mut self, at_most_unfinished: usize) {
        while self.unfinished.len() > at_most_unfinished {
            self.take_result().await;
        }
        // A result in the raw stream stands only once it is recorded, and the next fault may wipe
        // Redis. Reading a list records those that were just counted.
        let list = || answer(self.fleet.request(Method::GET, "/submissions?limit=1"));
        retrying("a list", async || (list().await.0 == 200).then_some(())).await;
    }

    pub async fn await_result(&mut self, id: &str) {
        while self.unfinished.contains(id) {
            self.take_result().await;
        }
    }
}
