//! Tests a fleet whose Redis is too small for the work that it is sent. It has no database, unless
//! the test says so.

mod limits;
mod storage;

use redis::aio::MultiplexedConnection;
use reqwest::Method;
use serde_json::Value;

use crate::probes::redis::OwnRedis;
use crate::probes::retrying;
use crate::support::course_job::{self, NESTED, SCORE};
use crate::support::fleet::{Fleet, Overrides, WITHOUT_DATABASE, answer};

const MIB: u64 = 1024 * 1024;

/// A fleet with a Redis of its own, which holds the course's assignment.
struct SmallFleet {
    fleet: Fleet,
    redis: MultiplexedConnection,
    _server: OwnRedis,
}

impl SmallFleet {
    async fn start(maxmemory: u64, overrides: Overrides<'_>) -> Self {
        let server = OwnRedis::start("", &format!("--maxmemory {maxmemory}")).await;
        let own = [WITHOUT_DATABASE, NESTED, ("REDIS__URL", &server.url), ("WORKER__SLOTS", "2")];
        let fleet = Fleet::start(&[&own, overrides].concat()).await;
        fleet.post("/configs", &course_job::assignment()).await;
        let client = redis::Client::open(&*server.url).unwrap();
        let redis = client.get_multiplexed_async_connection().await.unwrap();
        Self { fleet, redis, _server: server }
    }

    fn key(&self, name: &str) -> String {
        format!("{}:{name}", self.fleet.namespace)
    }

    async fn query<T: redis::FromRedisValue>(&self, words: &[&str]) -> T {
        let mut command = redis::cmd(words[0]);
        command.arg(&words[1..]).query_async(&mut self.redis.clone()).await.unwrap()
    }

    async fn memory(&self, figure: &str) -> u64 {
        self.query::<redis::InfoDict>(&["INFO", "memory"]).await.get(figure).unwrap()
    }

    async fn limit(&self, bytes: u64) {
        self.query(&["CONFIG", "SET", "maxmemory", &bytes.to_string()]).await
    }

    async fn status_of(&self, method: Method, path: &str, body: &Value) -> u16 {
        answer(self.fleet.request(method, path).json(body)).await.0
    }

    async fn is_ready(&self) -> bool {
        answer(self.fleet.request(Method::GET, "/ready")).await.0 == 200
    }

    /// Submits until a submission is refused, and returns how many were accepted.
    async fn fill(&self, submission: impl Fn(u64) -> Value) -> u64 {
        for accepted in 0.. {
            match self.status_of(Method::POST, "/submissions", &submission(accepted)).await {
                200 => {}
                503 => return accepted,
                status => panic!("a submission got {status}"),
            }
        }
        unreachable!()
    }

    async fn until_graded(&self) {
        let is_idle = async || self.query::<u64>(&["ZCARD", &self.key("unfinished")]).await == 0;
        retrying("the backlog's end", async || is_idle().await.then_some(())).await;
    }

    async fn until_paused(&self) {
        let is_paused = |status: &Value| {
            let worker = &status["workers"][0];
            let reason = worker["reason"].as_str().unwrap_or_default();
            worker["state"] == "paused" && worker["busy"] == 0 && reason.contains("maxmemory")
        };
        self.fleet.status_when(is_paused).await;
    }

    async fn assert_scores(&self, count: u64) {
        for id in 1..=count {
            let result = self.fleet.get(&format!("/submissions/{id}")).await;
            assert_eq!(result["final_score"], SCORE, "submission {id}");
        }
    }
}
