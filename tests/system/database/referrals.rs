//! A slot goes on while a dispatcher sends the reply to its last result.

use redis::AsyncCommands;
use serde_json::Value;

use super::fleet_running;
use crate::probes::broker::{Upstream, request};
use crate::probes::containers::{Containers, HOLD};
use crate::probes::retrying;
use crate::support::fleet::{Fleet, redis};
use crate::support::service::Service;
use crate::support::{eventually, submission};

/// Starts a worker with one slot, which is grading the request `first`.
async fn grading() -> (Fleet, Service, Upstream) {
    let rescue_late = [("DELIVERY__RESCUE_AFTER_S", "600")];
    let fleet = fleet_running(&format!("{HOLD}; echo 1"), &rescue_late).await;
    let worker = fleet.worker(&[]).await;
    let upstream = Upstream::of(&fleet).await;
    upstream.publish("interactive", request("first", submission(""), Value::Null)).await;
    fleet.stream("trail:first").await.until("GradeStep running").await;
    (fleet, worker, upstream)
}

/// Lets the job end while no dispatcher can answer.
async fn finish_unanswered(fleet: &Fleet) -> String {
    fleet.dispatcher.signal("STOP");
    let released = Containers::of(fleet).await.release().await;
    fleet.stream("trail:first").await.until("finished").await;
    released
}

#[tokio::test]
async fn a_slot_takes_its_next_job_and_no_other_before_the_last_is_answered() {
    let (fleet, mut worker, mut upstream) = grading().await;
    let mut second = fleet.submit(&submission("")).await;
    retrying("its message", async || (upstream.depth("interactive").await == 1).then_some(()))
        .await;
    upstream.publish("interactive", request("third", submission(""), Value::Null)).await;

    finish_unanswered(&fleet).await;
    second.trail.until("attempt_started").await;
    while let Ok(entry) = worker.log.try_recv() {
        assert!(!entry.to_string().contains("postponed"), "the slot waited for an answer");
    }
    fleet.dispatcher.signal("CONT");

    assert_eq!(upstream.reply().await["request_id"], "first");
    second.trail.until("GradeStep running").await;
    assert_eq!(upstream.depth("interactive").await, 1);
}

#[tokio::test]
async fn a_stopping_worker_waits_for_the_answer_and_acknowledges_the_message() {
    let (fleet, mut worker, mut upstream) = grading().await;
    finish_unanswered(&fleet).await;

    worker.signal("TERM");
    worker.logs("finishing the jobs in hand").await;
    fleet.dispatcher.signal("CONT");

    assert!(eventually("the exit", worker.process.wait()).await.unwrap().success());
    assert_eq!(upstream.reply().await["final_score"], 100.0);
    assert_eq!(upstream.depth("interactive").await, 0);
}

#[tokio::test]
async fn a_result_that_redis_loses_before_its_reply_is_graded_again() {
    let (fleet, _worker, mut upstream) = grading().await;
    let containers = Containers::of(&fleet).await;
    containers.await_removal(&finish_unanswered(&fleet).await).await;
    let lost =
        ["run:first", "trail:first", "unrecorded"].map(|it| format!("{}:{it}", fleet.namespace));
    let () = redis().await.unwrap().del(&lost).await.unwrap();

    fleet.dispatcher.signal("CONT");
    fleet.stream("trail:first").await.until("GradeStep running").await;
    containers.release().await;

    let reply = upstream.reply().await;
    assert_eq!(reply["graded_at"], fleet.get("/submissions/1").await["graded_at"]);
    assert_eq!(reply["final_score"], 100.0);
}

#[tokio::test]
async fn slots_that_fetch_a_backlog_answer_each_request_once() {
    let fleet = fleet_running("echo 1", &[("WORKER__SLOTS", "2")]).await;
    let _worker = fleet.worker(&[]).await;
    let mut upstream = Upstream::of(&fleet).await;
    let ids = Vec::from_iter(('a'..='h').map(String::from));
    for id in &ids {
        upstream.publish("interactive", request(id, submission(""), Value::Null)).await;
    }

    let mut answered = Vec::new();
    for _ in &ids {
        answered.push(upstream.reply().await["request_id"].as_str().unwrap().to_owned());
    }
    answered.sort();
    assert_eq!(answered, ids);
    upstream.publish("interactive", request("later", submission(""), Value::Null)).await;
    assert_eq!(upstream.reply().await["request_id"], "later");
}
