//! Sends a fleet jobs, and waits for their results: over HTTP and in the stream, or through RabbitMQ.

use std::time::Instant;

use futures::{StreamExt, stream};
use serde_json::Value;

use crate::broker::{Upstream, request};
use crate::jobs::Job;
use crate::support::fleet::{Fleet, Overrides, postgres_url};
use crate::support::results::ResultReader;
use crate::support::server_variable;

const SENDERS: usize = 8;

pub struct Load {
    pub fleet: Fleet,
    pub results: ResultReader,
}

impl Load {
    /// Starts a fleet, which has a database unless `settings` take it away.
    pub async fn new(assignment: &Value, settings: Overrides<'_>) -> Self {
        let fleet =
            Fleet::start(&[&[("DATABASE__URL", &*postgres_url())], settings].concat()).await;
        fleet.post("/configs", assignment).await;
        let results = ResultReader::new(&fleet, &server_variable("GRADEFLEET_REDIS__URL"));
        Self { results, fleet }
    }

    /// Grades `jobs` submissions, and returns the seconds from the first request to the last
    /// result.
    pub async fn time(&mut self, submission: &Value, jobs: usize) -> f64 {
        let started = Instant::now();
        tokio::join!(send(&self.fleet, submission, jobs), collect(&mut self.results, jobs));
        started.elapsed().as_secs_f64()
    }

    /// Works like [`Self::time`], for a job's submissions from as many students.
    pub async fn time_class(&mut self, job: &Job, students: usize) -> f64 {
        let started = Instant::now();
        let post = async |student| {
            let submission = distinct(&job.submission_of(student as u64), student);
            self.fleet.post("/submissions", &submission).await;
        };
        let results = &mut self.results;
        let collect = async {
            for _ in 0..students {
                let result = results.next().await;
                assert_eq!(result["final_score"], job.score(), "{}", result["feedback"]);
            }
        };
        tokio::join!(stream::iter(0..students).for_each_concurrent(SENDERS, post), collect);
        started.elapsed().as_secs_f64()
    }

    /// Works like [`Self::time`], for requests that are published to RabbitMQ with a `reply_to`.
    pub async fn time_direct(&mut self, submission: &Value, jobs: usize) -> f64 {
        let mut upstream = Upstream::of(&self.fleet).await;
        let started = Instant::now();
        let publish = async |number| {
            let id = uuid::Uuid::new_v4().to_string();
            let message = request(&id, distinct(submission, number), Value::Null);
            upstream.publish("interactive", message).await;
        };
        stream::iter(0..jobs).for_each_concurrent(SENDERS, publish).await;
        for _ in 0..jobs {
            assert_full_marks(&upstream.reply().await);
        }
        let seconds = started.elapsed().as_secs_f64();
        // The results are in the stream too, where a later round must not take them for its own.
        collect(&mut self.results, jobs).await;
        seconds
    }
}

pub async fn send(fleet: &Fleet, submission: &Value, jobs: usize) {
    let post = async |number| drop(fleet.post("/submissions", &distinct(submission, number)).await);
    stream::iter(0..jobs).for_each_concurrent(SENDERS, post).await;
}

/// Waits for `jobs` results, each of which must have full marks.
pub async fn collect(results: &mut ResultReader, jobs: usize) {
    for _ in 0..jobs {
        assert_full_marks(&results.next().await);
    }
}

fn assert_full_marks(result: &Value) {
    assert_eq!(result["final_score"], 100.0, "{}", result["feedback"]);
}

/// Pads a submission's file, because equal files would be stored only once.
fn distinct(submission: &Value, number: usize) -> Value {
    let mut own = submission.clone();
    let content = &mut own["files"][0]["content"];
    let padding = String::from_iter(
        format!("{number:b}").chars().map(|bit| if bit == '0' { "\n" } else { " \n" }),
    );
    *content = format!("{}{padding}", content.as_str().unwrap()).into();
    own
}
