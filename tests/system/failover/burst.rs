//! Sends submissions with known grades while a server fails, and audits their results.

use std::collections::{BTreeSet, HashMap};

use futures::future::{join, join_all};
use redis::AsyncCommands;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::{ONE_ATTEMPT, until_ready};
use crate::probes::retrying;
use crate::support::fleet::{Fleet, Overrides, answer};
use crate::support::{assignment, prints, submission};

/// These settings make the fleet recover quickly.
const SETTINGS: Overrides = &[
    ONE_ATTEMPT,
    ("WORKER__SLOTS", "2"),
    ("SANDBOX__WARM", "1"),
    ("DELIVERY__LEASE_S", "5"),
    ("DELIVERY__RESCUE_AFTER_S", "2"),
    ("DELIVERY__RETRY_DELAYS_S", "1"),
];
const PROGRAMS: [(&str, f64); 3] = [("print(1)", 100.0), ("print(2)", 50.0), ("print(2) # x", 0.0)];
const WAVE: usize = 9;

pub struct Burst {
    pub fleet: Fleet,
    /// The reply that accepted each submission, and its right score.
    accepted: Vec<(Value, f64)>,
}

impl Burst {
    /// Starts a fleet without workers, and saves the assignment.
    pub async fn prepare(servers: Overrides<'_>) -> Self {
        let fleet = Fleet::start(&[SETTINGS, servers].concat()).await;
        until_ready(&fleet).await;
        let tests = json!([prints("CMD", "1"), prints("sleep 0.2; ! grep -q x main.py", "")]);
        fleet.post("/configs", &assignment(tests, Value::Null)).await;
        Self { fleet, accepted: Vec::new() }
    }

    /// Lets `fault` happen while one wave of submissions is being graded and the next is arriving.
    pub async fn during(&mut self, fault: impl Future<Output = ()>) {
        let first = self.accepted.len();
        self.send(WAVE).await;
        self.result(&self.accepted[first].0).await;
        let arrivals = async {
            for _ in 0..WAVE {
                self.send(1).await;
            }
        };
        join(fault, arrivals).await;
    }

    /// Sends submissions at once, in both lanes, and repeats each until it is accepted.
    pub async fn send(&mut self, count: usize) {
        let send = async |number: usize| {
            let (program, score) = PROGRAMS[number % PROGRAMS.len()];
            let mut body = submission(program);
            body["lane"] = ["interactive", "bulk"][number % 2].into();
            let request = || self.fleet.request(Method::POST, "/submissions").json(&body);
            let key = format!("number-{number}");
            (served(|| request().header("Idempotency-Key", &key)).await, score)
        };
        let accepted = join_all((self.accepted.len()..).take(count).map(send)).await;
        self.accepted.extend(accepted);
    }

    pub fn last_request_id(&self) -> &str {
        self.accepted.last().unwrap().0["request_id"].as_str().unwrap()
    }

    /// Waits until every submission has its right grade, under the id that its client was given.
    pub async fn settle(&self) {
        for (accepted, score) in &self.accepted {
            let result = self.result(accepted).await;
            assert_eq!(
                json!([result["request_id"], result["final_score"]]),
                json!([accepted["request_id"], score]),
                "{result}"
            );
        }
    }

    /// Checks that every submission was stored once and has ended once.
    pub async fn audit(&self, primary_url: &str) {
        self.settle().await;
        let listed = served(|| self.fleet.request(Method::GET, "/submissions?limit=100")).await;
        assert_eq!(listed["submissions"].as_array().unwrap().len(), self.accepted.len());

        let client = redis::Client::open(primary_url).unwrap();
        let patient = redis::AsyncConnectionConfig::new()
            .set_connection_timeout(None)
            .set_response_timeout(None);
        let mut redis =
            client.get_multiplexed_async_connection_with_config(&patient).await.unwrap();
        let results: Vec<(String, HashMap<String, String>)> =
            redis.xrange_all(format!("{}:results", self.fleet.namespace)).await.unwrap();
        let ended = BTreeSet::from_iter(results.iter().map(|(_, fields)| &fields["request_id"]));
        assert_eq!(ended.len(), results.len(), "a submission has ended twice");
        // With a database, a failover may take a recorded result's entry out of the stream.
        assert!(self.fleet.has_database() || ended.len() == self.accepted.len(), "{ended:?}");
    }

    async fn result(&self, accepted: &Value) -> Value {
        let path = format!("/submissions/{}", accepted["id"]);
        retrying(&path, async || {
            let detail = served(|| self.fleet.request(Method::GET, &path)).await;
            (!detail["graded_at"].is_null()).then_some(detail)
        })
        .await
    }
}

/// Repeats a request for as long as it gets 503, which is the only error that a failover may cause.
async fn served(request: impl Fn() -> RequestBuilder) -> Value {
    retrying("an answer other than 503", async || {
        let (status, body) = answer(request()).await;
        assert!([200, 503].contains(&status), "{status}: {body}");
        (status == 200).then_some(body)
    })
    .await
}
