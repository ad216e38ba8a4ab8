//! Tests when new work is refused, and when workers pause.

use reqwest::Method;
use serde_json::{Value, json};

use super::{MIB, SmallFleet};
use crate::probes::broker::{Upstream, request};
use crate::probes::retrying;
use crate::support::course_job::{self, SCORE};
use crate::support::fleet::{Fleet, postgres_url};
use crate::support::{assignment, prints, submission};

#[tokio::test]
async fn a_backlog_is_accepted_only_as_far_as_its_results_fit() {
    let small = SmallFleet::start(8 * MIB, &[]).await;
    let accepted = small.fill(course_job::submission).await;
    assert!(accepted >= 15, "only {accepted} were accepted");
    assert!(small.memory("used_memory").await < 3 * MIB);
    assert!(!small.is_ready().await);
    let doctor = small.fleet.command(&["doctor"]).await;
    doctor.assert(1, &["reserved for the results of accepted work, so new work is refused"]);

    let _worker = small.fleet.worker(&[]).await;
    small.until_graded().await;

    let peak = small.memory("used_memory_peak").await;
    assert!(peak < 8 * MIB, "the peak was {peak}");
    small.assert_scores(accepted).await;
    assert_eq!(small.query::<u64>(&["HGET", &small.key("reserved"), "bytes"]).await, 0);

    // A regrade that does not fit is refused whole, and leaves nothing behind.
    let (path, all) = ("/assignments/task/regrades", json!({"attempts": "all"}));
    small.limit(9 * MIB).await;
    assert!(small.is_ready().await);
    assert_eq!(small.status_of(Method::POST, path, &all).await, 503);
    assert_eq!(small.fleet.get(path).await, json!([]));
    small.limit(16 * MIB).await;
    assert_eq!(small.fleet.post(path, &all).await["total"], accepted);
}

#[tokio::test]
async fn requests_from_the_broker_wait_there_until_redis_has_room() {
    const REQUESTS: u64 = 32;
    let small = SmallFleet::start(6 * MIB, &[]).await;
    let _worker = small.fleet.worker(&[]).await;
    let mut upstream = Upstream::of(&small.fleet).await;
    for student in 0..REQUESTS {
        let message = request(&format!("r{student}"), course_job::submission(student), Value::Null);
        upstream.publish("interactive", message).await;
    }

    small.until_paused().await;
    let graded: u64 = small.query(&["XLEN", &small.key("results")]).await;
    assert!((10..REQUESTS).contains(&graded), "{graded} were graded");
    let peak = small.memory("used_memory_peak").await;
    assert!(peak < 6 * MIB + MIB / 2, "the peak was {peak}");

    small.limit(16 * MIB).await;
    let mut answered = std::collections::HashSet::new();
    while answered.len() < REQUESTS as usize {
        let reply = upstream.reply().await;
        assert_eq!(reply["final_score"], SCORE);
        answered.insert(reply["request_id"].to_string());
    }
}

#[tokio::test]
async fn a_worker_pauses_before_redis_is_full_and_spends_no_attempt() {
    const JOBS: u64 = 16;
    let small = SmallFleet::start(0, &[("DELIVERY__MAX_ATTEMPTS", "1")]).await;
    for student in 0..JOBS {
        small.fleet.post("/submissions", &course_job::submission(student)).await;
    }
    let limit = small.memory("used_memory").await + 2 * MIB;
    small.limit(limit).await;

    let _worker = small.fleet.worker(&[]).await;
    small.until_paused().await;
    let graded: u64 = small.query(&["XLEN", &small.key("results")]).await;
    assert!((3..JOBS).contains(&graded), "{graded} were graded");
    let used = small.memory("used_memory").await;
    assert!(used < limit + MIB / 2, "{used} of {limit} bytes are used");

    small.limit(0).await;
    small.until_graded().await;
    small.assert_scores(JOBS).await;
    let last = small.fleet.get(&format!("/submissions/{JOBS}")).await;
    let run = small.key(&format!("run:{}", last["request_id"].as_str().unwrap()));
    assert_eq!(small.query::<[u32; 2]>(&["HMGET", &run, "attempt", "failures"]).await, [1, 0]);
}

/// Saves an assignment with one short test, and returns a submission to it.
async fn tiny_job(fleet: &Fleet) -> Value {
    let mut tiny = (assignment(json!([prints("true", "")]), Value::Null), submission(""));
    tiny.0["external_assignment_id"] = "tiny".into();
    tiny.1["external_assignment_id"] = "tiny".into();
    fleet.post("/configs", &tiny.0).await;
    tiny.1
}

#[tokio::test]
async fn a_redis_that_files_have_filled_is_still_graded_down() {
    let small = SmallFleet::start(16 * MIB, &[]).await;
    let tiny = tiny_job(&small.fleet).await;
    let with_large_file = |student: u64| {
        let mut large = tiny.clone();
        large["files"][0]["content"] = format!("{student:08}").repeat(60_000).into();
        large
    };
    let accepted = small.fill(with_large_file).await;
    let used = small.memory("used_memory").await;
    small.limit(used + used / 12).await;
    assert!(!small.is_ready().await);

    let _worker = small.fleet.worker(&[]).await;
    small.until_graded().await;
    assert_eq!(small.fleet.get(&format!("/submissions/{accepted}")).await["final_score"], 100.0);
}

#[tokio::test]
async fn tiny_jobs_reserve_little_even_before_any_has_been_graded() {
    let small = SmallFleet::start(8 * MIB, &[]).await;
    let tiny = tiny_job(&small.fleet).await;
    let accepted = small.fill(|_| tiny.clone()).await;
    assert!(accepted > 120, "only {accepted} were accepted");
}

#[tokio::test]
async fn reservations_that_outlive_their_runs_keep_nothing_out() {
    let small = SmallFleet::start(8 * MIB, &[]).await;
    let accepted = small.fill(course_job::submission).await;
    // A worker of an earlier release takes a run out of this set, and knows of no reservation.
    let () = small.query(&["DEL", &small.key("unfinished")]).await;

    assert!(small.is_ready().await);
    assert!(small.fill(course_job::submission).await > accepted / 2);
}

#[tokio::test]
async fn with_a_database_a_worker_pauses_until_results_have_left_redis() {
    const JOBS: u64 = 16;
    let small = SmallFleet::start(0, &[("DATABASE__URL", &postgres_url())]).await;
    for student in 0..JOBS {
        small.fleet.post("/submissions", &course_job::submission(student)).await;
    }
    let (upstream, limit) = (Upstream::of(&small.fleet).await, small.memory("used_memory").await);
    retrying("the messages", async || {
        (u64::from(upstream.depth("interactive").await) >= JOBS).then_some(())
    })
    .await;
    small.limit(limit + 2 * MIB).await;

    // Nothing is recorded while the only dispatcher is frozen.
    small.fleet.dispatcher.signal("STOP");
    let mut worker = small.fleet.worker(&[]).await;
    worker.logs("Redis has no room for more results").await;
    assert!(small.query::<u64>(&["ZCARD", &small.key("unfinished")]).await > 0);
    small.fleet.dispatcher.signal("CONT");

    small.until_graded().await;
    small.assert_scores(JOBS).await;
}
