//! Checks what must hold once the faults are over and every result is in.

use std::collections::{BTreeSet, HashMap};

use redis::AsyncCommands;
use serde_json::Value;

use super::cluster::Cluster;
use super::peers::essence;
use super::work::outcome;
use crate::probes::retrying;
use crate::support::eventually;
use crate::support::fleet::redis;

/// The keys that only a run which is unfinished, or not yet recorded, leaves in Redis.
const LIVE_KEYS: [&str; 6] =
    ["run:*", "submission:*", "unfinished", "unrecorded", "waiting:*", "pending:*"];

impl Cluster {
    /// Returns the number of submissions that took more than one attempt.
    pub async fn audit(mut self) -> usize {
        let results = self.audit_submissions().await;
        let retried = self.audit_trails(&results).await;
        self.audit_webhook().await;
        self.audit_dead_letters().await;
        if self.fleet.has_database() {
            self.audit_recorded_results(results.len()).await;
            for pattern in LIVE_KEYS {
                retrying(pattern, async || self.keys(pattern).await.is_empty().then_some(())).await;
            }
        } else {
            let stream = format!("{}:results", self.fleet.namespace);
            assert_eq!(redis().await.unwrap().xlen(stream).await, Ok(results.len()));
        }
        self.audit_shown(&results);
        self.audit_containers().await;
        retried
    }

    /// Each request must be one submission, with the right result. Returns those by request id.
    async fn audit_submissions(&self) -> HashMap<String, Value> {
        let (mut results, mut path) = (HashMap::new(), "/submissions".to_owned());
        loop {
            let page = self.fleet.get(&path).await;
            for row in page["submissions"].as_array().unwrap() {
                self.shown.note("GET /submissions", row);
                let result = essence(&self.result_over_http(&row["id"]).await);
                let request_id = row["request_id"].as_str().unwrap().to_owned();
                assert_eq!(results.insert(request_id, result), None, "two submissions");
            }
            let Some(before) = page["next_before"].as_u64() else { break };
            path = format!("/submissions?before={before}");
        }
        let sent = BTreeSet::from_iter(self.accepted.keys().chain(self.dead.iter().flatten()));
        assert_eq!(BTreeSet::from_iter(results.keys()), sent);
        for (id, work) in &self.accepted {
            assert_eq!(outcome(&results[id]), work.expected(), "{id}");
        }
        results
    }

    /// An id or a result that anyone has been shown must be the one that stands. As each id in the
    /// list is a different submission's, none was given out twice.
    fn audit_shown(&self, results: &HashMap<String, Value>) {
        assert!(!self.watcher.is_finished(), "the stream of all events has ended");
        for (place, shown) in self.shown.all() {
            let result = &results[shown["request_id"].as_str().unwrap()];
            assert_eq!(shown["id"], result["id"], "{place} showed another id for {result}");
            if !shown["graded_at"].is_null() {
                assert_eq!(shown, *result, "{place} showed another result");
            }
        }
    }

    /// A reader that starts only now must get each result once.
    async fn audit_recorded_results(&self, expected: usize) {
        let (mut seen, mut after) = (BTreeSet::new(), "0".to_owned());
        loop {
            let page = self.fleet.get(&format!("/results?after={after}")).await;
            let entries = page["results"].as_array().unwrap();
            if entries.is_empty() {
                return assert_eq!(seen.len(), expected);
            }
            for entry in entries {
                assert!(seen.insert(entry["request_id"].to_string()), "a second {entry}");
                self.shown.note("GET /results", &entry["data"]);
            }
            after = page["next_after"].as_str().unwrap().into();
        }
    }

    /// Every accepted submission's one result must arrive, and any repeat under the same id.
    async fn audit_webhook(&mut self) {
        let mut ids = HashMap::new();
        while ids.len() < self.accepted.len() || !self.pushed.is_empty() {
            let (id, result) = eventually("a webhook call", self.pushed.recv()).await.unwrap();
            let request_id = result["request_id"].as_str().unwrap().to_owned();
            assert!(self.accepted.contains_key(&request_id), "{result}");
            assert_eq!(*ids.entry(request_id).or_insert(id.clone()), id);
            self.shown.note("a webhook", &result);
        }
    }

    async fn audit_dead_letters(&self) {
        retrying("the dead letters", async || {
            let letters = self.fleet.command(&["dead-letters", "list", "--json"]).await.results();
            let found = BTreeSet::from_iter(
                letters.iter().map(|it| it["request_id"].as_str().map(String::from)),
            );
            assert!(found.is_subset(&self.dead), "{letters:?}");
            (found == self.dead).then_some(())
        })
        .await;
    }

    async fn audit_containers(&mut self) {
        // A container that a dying worker created and never started stays until a living worker
        // sweeps it away.
        for id in self.containers.in_states(&["created"]).await {
            let is_swept = async || {
                (!self.containers.in_states(&["created"]).await.contains(&id)).then_some(())
            };
            retrying("a sweep", is_swept).await;
        }
        for worker in &mut self.workers {
            worker.signal("TERM");
            assert!(eventually("an exit", worker.process.wait()).await.unwrap().success());
        }
        assert_eq!(self.containers.all().await, [""; 0]);
    }
}
