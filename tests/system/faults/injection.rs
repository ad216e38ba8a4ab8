//! Injects faults into a fleet. Each waits for proof that it struck, and then for the services to
//! be back.

use futures::FutureExt;
use futures::future::select_all;
use serde_json::{Value, json};

use super::cluster::Cluster;
use super::work::{STEPS, Work};
use crate::probes::broker::{Upstream, request};
use crate::probes::docker;
use crate::probes::gate::GateState;
use crate::support::fleet::{Overrides, WITHOUT_DATABASE};
use crate::support::service::{Service, isolated};
use crate::support::{eventually, server_variable};

/// What a worker logs shortly before it runs the program.
const BEFORE_TESTS: &str = "The model answered";
/// With more slots, one job could lose an attempt to each worker that dies for another job.
const ONE_SLOT: (&str, &str) = ("WORKER__SLOTS", "1");

#[derive(Debug, Clone, Copy)]
pub enum Fault {
    /// A worker dies at the start of the step with this name, or where it logs this message.
    WorkerDies(&'static str),
    WorkerFreezes,
    DispatcherDiesBeforePublishing,
    BrokerIsKilled,
    RedisIsKilled,
    QueueIsPurged,
    QueueIsDeleted,
    BrokerIsCutOff,
    RedisIsCutOff,
    DockerIsCutOff,
    DeliveredTwice,
    BadMessages,
    Poison,
    RedisIsWiped,
    RedisIsRolledBack,
    WorkersStartOnEmptyRedis,
    PostgresIsKilled,
    PostgresIsCutOff,
    RedisIsWipedWhilePostgresIsCutOff,
}

impl Fault {
    /// The faults that only a fleet with a database has, or survives.
    pub const WITH_DATABASE: [Self; 6] = [
        Self::RedisIsWiped,
        Self::RedisIsRolledBack,
        Self::WorkersStartOnEmptyRedis,
        Self::PostgresIsKilled,
        Self::PostgresIsCutOff,
        Self::RedisIsWipedWhilePostgresIsCutOff,
    ];

    /// The short faults of any fleet that take another path through the code with a database.
    pub const HANDLED_BY_RECORD: [Self; 5] = [
        Self::WorkerDies("graded"),
        Self::DispatcherDiesBeforePublishing,
        Self::QueueIsPurged,
        Self::DeliveredTwice,
        Self::BadMessages,
    ];

    pub fn in_any_fleet() -> Vec<Self> {
        use Fault::*;
        // A worker logs "graded" between its commit and its acknowledgement.
        let deaths = STEPS.into_iter().chain(["graded"]).map(WorkerDies);
        let servers =
            [BrokerIsKilled, RedisIsKilled, BrokerIsCutOff, RedisIsCutOff, DockerIsCutOff];
        let messages = [QueueIsPurged, QueueIsDeleted, DeliveredTwice, BadMessages, Poison];
        deaths
            .chain([WorkerFreezes, DispatcherDiesBeforePublishing])
            .chain(servers)
            .chain(messages)
            .collect()
    }
}

impl Cluster {
    pub async fn inject(&mut self, fault: Fault) {
        self.workers.iter_mut().for_each(Service::forget_log);
        match fault {
            Fault::WorkerDies(point) => self.kill_worker_at(point).await,
            Fault::WorkerFreezes => self.freeze_worker().await,
            Fault::DispatcherDiesBeforePublishing => self.kill_dispatcher().await,
            Fault::BrokerIsKilled => {
                let container = server_variable("TEST_RABBITMQ_CONTAINER");
                docker(&["kill", &container]).await;
                self.workers_log("taking no work").await;
                self.burst(2).await;
                docker(&["start", &container]).await;
                self.workers_log("ready for work").await;
            }
            Fault::RedisIsKilled => {
                let container = server_variable("TEST_REDIS_CONTAINER");
                docker(&["kill", &container]).await;
                self.workers_log("taking no work").await;
                docker(&["start", &container]).await;
                self.workers_log("ready for work").await;
            }
            Fault::BrokerIsCutOff | Fault::RedisIsCutOff => {
                let to_broker = matches!(fault, Fault::BrokerIsCutOff);
                for (position, words) in
                    [(GateState::Closed, "taking no work"), (GateState::Open, "ready for work")]
                {
                    if to_broker { &self.to_broker } else { &self.to_redis }.set(position);
                    self.workers_log(words).await;
                }
            }
            Fault::DockerIsCutOff => {
                self.to_docker.set(GateState::Closed);
                self.workers[0].logs("taking no work: Docker").await;
                let meanwhile = self.submit(Work::Right).await;
                self.await_result(&meanwhile).await;
                self.to_docker.set(GateState::Open);
                self.workers[0].logs("ready for work").await;
            }
            Fault::QueueIsPurged => {
                let upstream = Upstream::of(&self.fleet).await;
                while upstream.purge().await == 0 {
                    self.burst(4).await;
                }
            }
            Fault::QueueIsDeleted => {
                Upstream::of(&self.fleet).await.delete_queue().await;
                let afterwards = self.submit(Work::Right).await;
                self.await_result(&afterwards).await;
            }
            Fault::DeliveredTwice => self.deliver_again().await,
            Fault::BadMessages => self.publish_bad_messages().await,
            Fault::Poison => self.poison().await,
            Fault::RedisIsWiped => self.wipe_redis().await,
            Fault::RedisIsRolledBack => self.roll_redis_back().await,
            Fault::WorkersStartOnEmptyRedis => self.start_workers_on_empty_redis().await,
            Fault::PostgresIsKilled => self.kill_postgres().await,
            Fault::PostgresIsCutOff => self.cut_postgres_off(false).await,
            Fault::RedisIsWipedWhilePostgresIsCutOff => self.cut_postgres_off(true).await,
        }
    }

    async fn workers_log(&mut self, words: &str) {
        for worker in &mut self.workers {
            worker.logs(words).await;
        }
    }

    fn mortal(&self, service: &str, point: &str, overrides: Overrides) -> Service {
        let program = std::path::Path::new(env!("CARGO_BIN_EXE_gradefleet"))
            .with_file_name("examples/mortal");
        Service::start(
            isolated(program).args([service, point]).envs(self.fleet.environment(overrides)),
        )
    }

    /// Returns the index of the worker that next starts on the tests of this request.
    pub async fn holder_of(workers: &mut [Service], id: &str) -> usize {
        select_all(workers.iter_mut().map(|worker| worker.logs_about(id, &[BEFORE_TESTS]).boxed()))
            .await
            .1
    }

    async fn kill_worker_at(&mut self, point: &str) {
        let mut mortal = self.mortal("worker", point, &[ONE_SLOT, WITHOUT_DATABASE]);
        for _ in 0..200 {
            let bait = self.submit(Work::Right).await;
            tokio::select! {
                ended = mortal.process.wait() => return assert_eq!(ended.unwrap().code(), Some(137)),
                () = self.await_result(&bait) => {}
            }
        }
        panic!("the worker never came to {point}");
    }

    async fn freeze_worker(&mut self) {
        let id = self.submit(Work::Slow).await;
        let frozen = eventually("a holder", Self::holder_of(&mut self.workers, &id)).await;
        self.workers[frozen].signal("STOP");
        eventually("a successor", self.workers[1 - frozen].logs_about(&id, &[BEFORE_TESTS])).await;

        // The frozen worker wakes with a finished program, while its successor's is still running.
        self.workers[frozen].signal("CONT");
        let woken = self.workers[frozen].logs_about(&id, &["taken over", "graded"]);
        assert_ne!(
            eventually("the woken worker", woken).await,
            "graded",
            "a replaced worker committed"
        );
    }

    async fn kill_dispatcher(&mut self) {
        let mut mortal = self.mortal("dispatcher", "accepted", &[]);
        let id = self.book(Work::Right);
        let request = reqwest::Client::builder()
            .no_proxy()
            .build()
            .unwrap()
            .post(mortal.api().await + "/submissions");
        let sent = request.header("Idempotency-Key", &id).json(&Work::Right.submission()).send();
        assert!(sent.await.is_err());
        assert_eq!(mortal.process.wait().await.unwrap().code(), Some(137));
        assert_eq!(self.post(&id).await["request_id"], id);
    }

    async fn deliver_again(&mut self) {
        let mut upstream = Upstream::of(&self.fleet).await;
        let id = self.submit(Work::HalfRight).await;
        for _ in 0..2 {
            upstream
                .publish("interactive", request(&id, Work::HalfRight.submission(), Value::Null))
                .await;
        }
        let reply = upstream.reply().await;
        assert_eq!(upstream.reply().await, reply);
        self.shown.note("a reply", &reply);
    }

    async fn publish_bad_messages(&mut self) {
        let upstream = Upstream::of(&self.fleet).await;
        upstream.publish("interactive", "\0 not JSON").await;
        self.dead.insert(None);
        for (key, value) in [
            ("schema_version", json!(99)),
            ("submission", json!({"files": 3})),
            ("assignment", json!("x".repeat(15 << 20))),
        ] {
            let id = format!("{}-bad-{key}", self.accepted.len());
            let mut message = request(&id, Work::Right.submission(), Value::Null);
            message[key] = value;
            self.unfinished.insert(id.clone());
            upstream.publish("interactive", message).await;
            // Until a worker has seen it, only the broker has it, and the next fault may be a purge.
            self.await_result(&id).await;
            self.dead.insert(Some(id));
        }
    }

    async fn poison(&mut self) {
        let id = self.submit(Work::Poison).await;
        let mut trail = self.fleet.stream(&format!("trail:{id}")).await;
        let mut given_up = trail.until("finished").boxed();
        loop {
            let holder = tokio::select! {
                holder = Self::holder_of(&mut self.workers, &id) => holder,
                _ = &mut given_up => break,
            };
            self.workers[holder].process.kill().await.unwrap();
            self.workers[holder] = self.new_worker(holder).await;
        }
        self.dead.insert(Some(id));
    }
}
