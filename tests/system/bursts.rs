//! Tests a fleet that is sent more work than it can take at once.

use std::collections::HashMap;

use futures::future::join_all;
use futures::{StreamExt, stream};
use reqwest::Method;
use serde_json::{Value, json};

use crate::probes::broker::Upstream;
use crate::probes::containers::{Containers, HOLD};
use crate::probes::{ONE_AT_A_TIME, is_soak, retrying};
use crate::support::fleet::{Fleet, answer};
use crate::support::{assignment, prints, submission};

#[tokio::test]
async fn a_burst_gets_the_verdicts_of_an_idle_fleet() {
    let programs = [
        ("print(1)", "accepted"),
        ("import time\nwhile time.process_time() < 0.1: pass\nprint(1)", "accepted"),
        ("print(2)", "wrong_answer"),
        ("1 / 0", "runtime_error"),
        ("while True: pass", "time_limit"),
        ("x = b'x' * (100 << 20)", "memory_limit"),
    ];
    let fleet = Fleet::start(&[("WORKER__SLOTS", "4")]).await;
    let _workers = [fleet.worker(&[]).await, fleet.worker(&[]).await];
    let limits = json!({"limits": {"cpu_s": 0.5, "wall_s": 2, "memory_mb": 32}});
    fleet.post("/configs", &assignment(json!([prints("CMD", "1")]), limits)).await;
    let mut results = fleet.stream("results").await;

    let one_by_one = (0..programs.len()).map(|index| index..index + 1);
    for numbers in one_by_one.chain(std::iter::once(0..if is_soak() { 1000 } else { 36 })) {
        let accept = async |number: usize| {
            let (program, verdict) = programs[number % programs.len()];
            (
                fleet.post("/submissions", &submission(program)).await["id"].as_u64().unwrap(),
                verdict,
            )
        };
        let mut expected: HashMap<_, _> =
            stream::iter(numbers).map(accept).buffer_unordered(400).collect().await;
        while !expected.is_empty() {
            let entry = results.next().await;
            let test = &entry["data"]["result_tree"]["children"]["base"]["tests"][0];
            let verdict = expected.remove(&entry["data"]["id"].as_u64().unwrap());
            assert_eq!(
                (test["metadata"]["verdict"].as_str(), &entry["attempt"]),
                (verdict, &json!("1")),
                "{entry}"
            );
        }
    }
}

#[tokio::test]
async fn a_student_is_next_behind_a_bulk_backlog_which_does_not_multiply() {
    let fleet =
        Fleet::start(&[ONE_AT_A_TIME, &[("DELIVERY__RESCUE_AFTER_S", "3600")]].concat()).await;
    let _worker = fleet.worker(&[]).await;
    let mut held = prints(HOLD, "");
    held["limits"] = json!({"wall_s": 600});
    fleet.post("/configs", &assignment(json!([held]), Value::Null)).await;
    let mut bulk = submission("");
    bulk["lane"] = "bulk".into();
    fleet.submit(&bulk).await.trail.until("GradeStep running").await;
    stream::iter(0..1000)
        .for_each_concurrent(16, async |_| drop(fleet.post("/submissions", &bulk).await))
        .await;
    let upstream = Upstream::of(&fleet).await;
    retrying("the backlog", async || (upstream.depth("bulk").await == 1000).then_some(())).await;

    // To this dispatcher the whole backlog is overdue, and each pass of its rescuer republishes
    // the student's job if that was lost.
    let mut impatient = fleet.launch("dispatcher", &[("DELIVERY__RESCUE_AFTER_S", "1")]);
    let mut student = fleet.submit(&submission("")).await;
    retrying("a loss", async || (upstream.purge().await > 0).then_some(())).await;
    assert_eq!(
        impatient.logs("publishing unfinished work").await["request_id"],
        student.accepted["request_id"]
    );
    retrying("the copy", async || (upstream.depth("interactive").await > 0).then_some(())).await;
    assert_eq!(upstream.depth("bulk").await, 1000);
    assert_eq!(student.detail().await["queue_position"], 1);
    assert_eq!(fleet.post("/submissions", &bulk).await["queue_position"], 1002);

    Containers::of(&fleet).await.release().await;
    student.trail.until("GradeStep running").await;
}

#[tokio::test]
async fn a_pending_submission_reports_its_place_as_it_moves_up() {
    let fleet = Fleet::start(ONE_AT_A_TIME).await;
    fleet.post("/configs", &assignment(json!([prints(HOLD, "")]), Value::Null)).await;
    for _ in 0..3 {
        fleet.post("/submissions", &submission("")).await;
    }
    let await_places = async |expected: [Option<u64>; 3]| {
        let place = async |id| {
            answer(fleet.request(Method::GET, &format!("/submissions/{id}"))).await.1["queue_position"].as_u64()
        };
        retrying("the places", async || {
            let mut places = join_all([1, 2, 3].map(place)).await;
            places.sort();
            (places == expected).then_some(())
        })
        .await;
    };

    await_places([Some(1), Some(2), Some(3)]).await;
    let _worker = fleet.worker(&[]).await;
    await_places([None, Some(1), Some(2)]).await;
}
