//! Ways for a test to look at a running fleet, and to hold it still meanwhile.

pub mod broker;
pub mod containers;
pub mod gate;
pub mod local;

use reqwest::Method;
use serde_json::Value;

use crate::support::fleet::{Fleet, Overrides, Stream, answer};
use crate::support::service::Service;

/// With no spare containers, the only one in a namespace is the running job's.
pub const ONE_AT_A_TIME: Overrides = &[("WORKER__SLOTS", "1"), ("SANDBOX__WARM", "0")];

/// A submission that was accepted over HTTP.
pub struct Job<'a> {
    fleet: &'a Fleet,
    pub accepted: Value,
    pub trail: Stream,
}

impl Fleet {
    pub async fn submit(&self, submission: &Value) -> Job<'_> {
        let accepted = self.post("/submissions", submission).await;
        let trail =
            self.stream(&format!("trail:{}", accepted["request_id"].as_str().unwrap())).await;
        Job { fleet: self, accepted, trail }
    }
}

impl Job<'_> {
    pub async fn detail(&self) -> Value {
        let path = format!("/submissions/{}", self.accepted["id"]);
        answer(self.fleet.request(Method::GET, &path)).await.1
    }

    pub async fn result(&mut self) -> Value {
        self.trail.until("finished").await;
        self.detail().await
    }
}

impl Stream {
    /// The entries up to and including the first whose [`label`] starts with `last`.
    pub async fn until(&mut self, last: &str) -> Vec<Value> {
        let mut entries = Vec::new();
        loop {
            let entry = self.next().await;
            let found = label(&entry).starts_with(last);
            assert!(found || entry["event"] != "finished", "no {last} came before {entry}");
            entries.push(entry);
            if found {
                return entries;
            }
        }
    }
}

/// `queued`, `GradeStep running`, `finished completed`.
pub fn label(entry: &Value) -> String {
    let subject = entry["step"].as_str().or(entry["event"].as_str());
    Vec::from_iter(subject.into_iter().chain(entry["status"].as_str())).join(" ")
}

pub fn labels(entries: &[Value]) -> Vec<String> {
    entries.iter().map(label).collect()
}

impl Service {
    pub fn terminate(&self) {
        let kill = format!("kill -TERM {}", self.process.id().unwrap());
        assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }
}
