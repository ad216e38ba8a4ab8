//! Tests cancelling submissions, waiting work and regrades.

use futures::{StreamExt, stream};
use reqwest::Method;
use serde_json::{Value, json};

use crate::probes::broker::{Upstream, request};
use crate::probes::browser::{Browser, ENTER};
use crate::probes::containers::{Containers, HOLD};
use crate::probes::{ONE_AT_A_TIME, labels};
use crate::support::fleet::{Fleet, Overrides, WITHOUT_DATABASE, answer};
use crate::support::{assignment, prints, submission};

/// Each submission is a shell script, so that some can hold their slot and others end at once.
fn config() -> Value {
    let mut test = prints("sh main.py", "");
    test["limits"] = json!({"wall_s": 300});
    assignment(json!([test]), Value::Null)
}

async fn start(overrides: Overrides<'_>) -> Fleet {
    let fleet = Fleet::start(&[ONE_AT_A_TIME, overrides].concat()).await;
    fleet.post("/configs", &config()).await;
    fleet
}

fn from(user: &str, script: &str) -> Value {
    let mut submission = submission(script);
    submission["external_user_id"] = user.into();
    submission
}

async fn cancel(fleet: &Fleet, id: u64) -> (u16, Value) {
    answer(fleet.request(Method::POST, &format!("/submissions/{id}/cancel"))).await
}

fn gist(result: &Value) -> Value {
    json!([result["status"], result["cancelled"], result["fault"], result["final_score"]])
}

/// Lists the submissions, oldest first, as `c` for a cancelled one and otherwise by their status.
async fn states(fleet: &Fleet) -> String {
    let list = fleet.get("/submissions").await;
    let state = |row: &Value| {
        if row["cancelled"] == true {
            "c".into()
        } else {
            row["status"].as_str().unwrap().to_owned()
        }
    };
    Vec::from_iter(list["submissions"].as_array().unwrap().iter().rev().map(state)).join(" ")
}

#[tokio::test]
async fn waiting_and_running_work_ends_with_one_result_and_frees_its_slot() {
    let cancelled = json!(["failed", true, null, null]);
    for record in [&[][..], &[WITHOUT_DATABASE]] {
        // With so long a lease, only the cancellation itself can free the slot.
        let fleet = start(&[record, &[("DELIVERY__LEASE_S", "900")]].concat()).await;
        let (_worker, containers) = (fleet.worker(&[]).await, Containers::of(&fleet).await);
        let mut running = fleet.submit(&submission(HOLD)).await;
        running.trail.until("GradeStep running").await;
        let [container] = containers.running().await.try_into().unwrap();
        let (mut waiting, mut last) =
            (fleet.submit(&submission(HOLD)).await, fleet.submit(&submission("")).await);

        for id in [2, 1, 1] {
            let (status, reply) = cancel(&fleet, id).await;
            assert_eq!((status, gist(&reply)), (200, cancelled.clone()));
        }
        assert_eq!(labels(&waiting.trail.until("finished").await), ["queued", "finished failed"]);
        assert!(running.result().await["feedback"].as_str().unwrap().contains("cancelled"));
        assert_eq!(gist(&last.result().await), json!(["completed", false, null, 100.0]));
        containers.await_removal(&container).await;
        assert_eq!([cancel(&fleet, 3).await.0, cancel(&fleet, 4).await.0], [409, 404]);

        let results = fleet.stream("results").await.up_to(9).await;
        assert_eq!(Vec::from_iter(results.iter().map(|it| &it["data"]["id"])), [2, 1, 3]);
        assert_eq!(
            (gist(&results[0]["data"]), states(&fleet).await),
            (cancelled.clone(), "c c completed".into())
        );
    }
}

#[tokio::test]
async fn a_request_from_the_queue_gets_its_cancellation_as_its_reply() {
    let fleet = start(&[("DELIVERY__LEASE_S", "3")]).await;
    let (_worker, mut upstream) = (fleet.worker(&[]).await, Upstream::of(&fleet).await);
    upstream.publish("bulk", request("direct", submission(HOLD), config())).await;
    fleet.stream("trail:direct").await.until("GradeStep running").await;
    fleet.command(&["cancel", "1"]).await.assert(0, &["Submission 1 is cancelled."]);
    assert_eq!(upstream.reply().await["cancelled"], true);
}

#[tokio::test]
async fn a_cancellation_that_races_the_worker_leaves_each_submission_one_result() {
    let fleet = start(&[]).await;
    let (_worker, mut results) =
        (fleet.worker(&[("WORKER__SLOTS", "2")]).await, fleet.stream("results").await);
    for step in ["queued", "SandboxStep", "GradeStep running", "GradeStep success", "FeedbackStep"]
        .repeat(2)
    {
        let mut job = fleet.submit(&submission("")).await;
        job.trail.until(step).await;
        let id = job.accepted["id"].as_u64().unwrap();
        let ((one, _), (other, _)) = tokio::join!(cancel(&fleet, id), cancel(&fleet, id));
        let (published, stored) = (results.next().await["data"].take(), job.detail().await);
        assert_eq!((&published["id"], gist(&published)), (&json!(id), gist(&stored)));
        assert_eq!([one, other], [if stored["cancelled"] == true { 200 } else { 409 }; 2]);
    }
}

#[tokio::test]
async fn a_flood_that_is_longer_than_redis_holds_is_cancelled_and_other_work_stays() {
    let fleet = start(&[]).await;
    let mut other = fleet.submit(&from("other", "")).await;
    let flood = from("flooder", HOLD);
    stream::iter(0..1020)
        .for_each_concurrent(4, async |_| drop(fleet.post("/submissions", &flood).await))
        .await;
    for unclear in [json!({}), json!({"external_user_id": "flooder", "assignment": "task"})] {
        assert_eq!(
            answer(fleet.request(Method::POST, "/submissions/cancel").json(&unclear)).await.0,
            422
        );
    }
    fleet
        .command(&["cancel", "--user", "flooder", "--assignment", "another"])
        .await
        .assert(0, &["Cancelled 0"]);
    fleet
        .command(&["cancel", "--user", "flooder"])
        .await
        .assert(0, &["Cancelled 1020 waiting submissions."]);

    let mut later = fleet.submit(&from("other", "")).await;
    assert_eq!(later.accepted["queue_position"], 2);
    let _worker = fleet.worker(&[("WORKER__SLOTS", "4")]).await;
    assert_eq!(
        [&other.result().await["final_score"], &later.result().await["final_score"]],
        [100.0; 2]
    );
}

#[tokio::test]
async fn a_newer_submission_replaces_only_its_users_waiting_ones_and_no_grade_is_displaced() {
    let fleet = start(&[]).await;
    let _worker = fleet.worker(&[]).await;
    fleet.submit(&from("a", "")).await.result().await;
    fleet.submit(&from("a", HOLD)).await.trail.until("GradeStep running").await;
    for user in ["a", "a", "b"] {
        fleet.submit(&from(user, HOLD)).await;
    }
    assert_eq!(states(&fleet).await, "completed processing pending pending pending");
    answer(fleet.request(Method::PUT, "/configs/1").json(&json!({"replaces_waiting": true}))).await;
    fleet.submit(&from("a", HOLD)).await;
    assert_eq!(states(&fleet).await, "completed processing c c pending pending");
    fleet.command(&["cancel", "--assignment", "task"]).await.assert(0, &["Cancelled 2"]);
    cancel(&fleet, 2).await;

    let latest = fleet.command(&["submissions", "task", "--attempts", "latest"]).await;
    latest.assert(0, &["completed 100.00", "cancelled -"]);
    let regrade = fleet.post("/assignments/task/regrades", &json!({"attempts": "all"})).await;
    assert_eq!(
        json!([regrade["total"], regrade["skipped"][0]["reason"]]),
        json!([1, "it was cancelled"])
    );
}

#[tokio::test]
async fn the_dashboard_cancels_a_regrade_whose_old_results_then_stay_and_a_submission() {
    let fleet = start(&[]).await;
    let _worker = fleet.worker(&[]).await;
    for user in ["a", "b"] {
        fleet.submit(&from(user, "")).await.result().await;
    }
    let mut endless = config();
    endless["criteria_config"]["base"]["tests"][0]["program_command"] = HOLD.into();
    answer(fleet.request(Method::PUT, "/configs/1").json(&endless)).await;
    fleet.post("/assignments/task/regrades", &json!({"attempts": "all"})).await;

    let browser = Browser::before(&fleet).await;
    let confirm = async |label| {
        browser.sees("button", label).await;
        for name in [label, "Yes, cancel"] {
            browser.tab_to(name).await;
            browser.press(ENTER).await;
        }
    };
    browser.open("assignments/task").await;
    confirm("Cancel regrade 1").await;
    browser.sees("[role=status]", "Cancelled 2.").await;
    fleet.command(&["cancel", "--regrade", "1"]).await.assert(0, &["Cancelled 0 runs."]);
    fleet
        .command(&["regrade", "task", "--apply", "1"])
        .await
        .assert(2, &["the new run was cancelled"]);
    assert_eq!(states(&fleet).await, "completed completed");

    fleet.submit(&submission("")).await.trail.until("GradeStep running").await;
    browser.open("submissions/3").await;
    confirm("Cancel this submission").await;
    browser.sees("main", "It was cancelled, so there is no score.").await;
}

#[tokio::test]
async fn a_regrade_that_began_before_a_submission_was_cancelled_gives_it_no_score() {
    let fleet = start(&[]).await;
    let job = fleet.submit(&submission("")).await;
    fleet.post("/assignments/task/regrades", &json!({"attempts": "all"})).await;
    cancel(&fleet, 1).await;
    let _worker = fleet.worker(&[]).await;
    fleet.command(&["regrade", "task", "--show", "1"]).await.assert(2, &["it was cancelled"]);
    fleet.post("/regrades/1/apply", &Value::Null).await;
    assert_eq!(job.detail().await["cancelled"], true);
}
