//! Sends a fleet jobs over HTTP, and waits for their results in the stream.

use std::time::Instant;

use futures::{StreamExt, stream};
use serde_json::Value;

use crate::support::fleet::{Fleet, Overrides, Stream};

const SENDERS: usize = 8;

pub struct Load {
    pub fleet: Fleet,
    results: Stream,
}

impl Load {
    pub async fn new(assignment: &Value, settings: Overrides<'_>) -> Self {
        let fleet = Fleet::start(settings).await;
        fleet.post("/configs", assignment).await;
        Self { results: fleet.stream("results").await, fleet }
    }

    /// Grades `jobs` submissions, and returns the seconds from the first request to the last
    /// result.
    pub async fn time(&mut self, submission: &Value, jobs: usize) -> f64 {
        let started = Instant::now();
        self.send(submission, jobs).await;
        self.collect(jobs).await;
        started.elapsed().as_secs_f64()
    }

    pub async fn send(&self, submission: &Value, jobs: usize) {
        let post = async |number: usize| {
            // Equal files would be stored only once.
            let mut own = submission.clone();
            let content = &mut own["files"][0]["content"];
            let padding = String::from_iter(
                format!("{number:b}").chars().map(|bit| if bit == '0' { "\n" } else { " \n" }),
            );
            *content = format!("{}{padding}", content.as_str().unwrap()).into();
            self.fleet.post("/submissions", &own).await;
        };
        stream::iter(0..jobs).for_each_concurrent(SENDERS, post).await;
    }

    /// Waits for `jobs` results, each of which must have full marks.
    pub async fn collect(&mut self, mut jobs: usize) {
        while jobs > 0 {
            for entry in self.results.up_to(jobs.min(500)).await {
                assert_eq!(entry["data"]["final_score"], 100.0, "{}", entry["data"]["feedback"]);
                jobs -= 1;
            }
        }
    }
}
