//! Tests the routes that erase, and the commands `forget` and `prune`.

use futures::{StreamExt, stream};
use reqwest::Method;
use serde_json::{Value, json};

use super::traces::{MARKER, assert_no_trace, assert_traces_in};
use super::{erase, external, listed, marked, open, start, submit_with_key};
use crate::overview::imports_rubric;
use crate::probes::ageing::tables_of;
use crate::probes::broker::{Upstream, request};
use crate::probes::containers::{Containers, HOLD};
use crate::probes::events::Events;
use crate::probes::mock_server::{MockServer, WEBHOOK_SECRET};
use crate::probes::{ONE_AT_A_TIME, labels};
use crate::support::fleet::{Fleet, WITHOUT_DATABASE, answer};
use crate::support::{assignment, prints, submission};

#[tokio::test]
async fn a_forgotten_user_leaves_no_trace_and_the_work_of_others_stays() {
    let mut lms = MockServer::start().await;
    lms.calls.close();
    let webhook = [("WEBHOOKS__LMS__URL", &*lms.url), ("WEBHOOKS__LMS__SECRETS", WEBHOOK_SECRET)];
    let fleet = start(&webhook).await;
    answer(fleet.request(Method::PUT, "/configs/1").json(&json!({"webhooks": ["lms"]}))).await;
    let _worker = fleet.worker(&[]).await;
    let mut other = fleet.submit(&submission("import os")).await;
    other.result().await;
    fleet.submit(&marked("import os")).await.result().await;
    submit_with_key(&fleet, MARKER, &marked(&format!("# {MARKER}"))).await;
    fleet.stream(&format!("trail:{MARKER}")).await.until("finished").await;
    let mut upstream = Upstream::of(&fleet).await;
    let mut inline = imports_rubric("task");
    inline["criteria_config"]["base"]["tests"][0]["name"] = MARKER.into();
    upstream.publish("bulk", request(&format!("{MARKER}-2"), marked(""), inline)).await;
    upstream.reply().await;
    fleet.post("/submissions/external-results", &external(MARKER)).await;
    let unreadable = json!({"external_assignment_id": "task", "external_user_id": MARKER,
                            "username": MARKER, "refusal": MARKER});
    let post = fleet.request(Method::POST, "/submissions/unreadable").json(&unreadable);
    assert_eq!(answer(post.header("Idempotency-Key", format!("{MARKER}-3"))).await.0, 200);
    fleet.command(&["regrade", "task"]).await;
    fleet.command(&["regrade", "task", "--apply", "1"]).await.assert(2, &["is applied"]);
    let tables = [
        "blobs.content",
        "results.outcome",
        "results.trail",
        "runs.request_id",
        "skipped_submissions.description",
        "submissions.body",
    ];
    let keys = ["redis events", "redis results", "redis trail", "redis window"];
    assert_traces_in(&fleet.namespace, &[&tables[..], &keys].concat()).await;
    assert_eq!(fleet.get("/assignments/task/statistics").await["users"], 2);
    fleet.status_when(|status| status["webhooks"][0]["waiting"] == 6).await;
    let kept = other.detail().await;

    fleet.command(&["forget", MARKER]).await.assert(0, &["Erased 5 submissions."]);

    assert_no_trace(&fleet.namespace).await;
    assert_eq!((listed(&fleet).await, other.detail().await), (json!([1]), kept));
    assert_eq!(fleet.get("/assignments/task/statistics").await["users"], 1);
    let regrade = fleet.get("/regrades/1").await;
    assert_eq!([&regrade["total"], &regrade["skipped"]], [&json!(1), &json!([])]);
    fleet.status_when(|status| status["webhooks"][0]["waiting"] == 2).await;
    let results = fleet.stream("results").await.up_to(100).await;
    assert_eq!(Vec::from_iter(results.iter().map(|entry| &entry["submission_id"])), ["1", "1"]);
    fleet.command(&["forget", MARKER]).await.assert(0, &["has no submission of 'forget-me'"]);
}

#[tokio::test]
async fn erasing_a_running_submission_stops_its_sandbox_and_lets_its_viewer_go() {
    let fleet = start(&[ONE_AT_A_TIME, &[("DELIVERY__LEASE_S", "3")]].concat()).await;
    let (containers, _worker) = (Containers::of(&fleet).await, fleet.worker(&[]).await);
    let mut held = assignment(json!([prints(HOLD, "")]), Value::Null);
    held["external_assignment_id"] = "held".into();
    held["setup_config"] = json!({"limits": {"wall_s": 150}});
    fleet.post("/configs", &held).await;
    let mut body = marked(MARKER);
    body["external_assignment_id"] = "held".into();
    fleet.submit(&body).await.trail.until("GradeStep running").await;
    let [sandbox] = containers.running().await.try_into().unwrap();
    let mut viewer = Events::of(&fleet, "").await;
    assert_traces_in(&fleet.namespace, &["redis submission", "redis trail"]).await;

    let erasure = erase(&fleet, "/submissions/1").await;

    assert_eq!([&erasure["submissions"], &erasure["unfinished"]], [1, 1]);
    containers.await_removal(&sandbox).await;
    let seen = Vec::from_iter(viewer.rest().await.into_iter().map(|(_, entry)| entry));
    assert!(!labels(&seen).iter().any(|label| label.starts_with("finished")));
    assert_eq!(fleet.submit(&submission("")).await.result().await["id"], 2);
    assert_no_trace(&fleet.namespace).await;
    for method in [Method::GET, Method::DELETE] {
        assert_eq!(answer(fleet.request(method, "/submissions/1")).await.0, 404);
    }
}

#[tokio::test]
async fn prune_shows_what_it_would_erase_and_erases_only_that_when_told() {
    let fleet = start(&[]).await;
    fleet.post("/configs", &imports_rubric("other")).await;
    let store = async |_| drop(fleet.post("/submissions/external-results", &external("a")).await);
    stream::iter(0..120).for_each_concurrent(4, store).await;
    let mut other = submission("");
    other["external_assignment_id"] = "other".into();
    for body in [&other, &other, &submission("")] {
        fleet.post("/submissions", body).await;
    }
    let date = sqlx::query(
        "UPDATE submissions SET submitted_at = CASE id
             WHEN 121 THEN '2020-08-31T23:59:59Z'::timestamptz ELSE '2020-09-01T00:00:00Z' END
         WHERE id IN (1, 121, 122)",
    );
    date.execute(&mut tables_of(&fleet.namespace).await).await.unwrap();
    let prune = async |arguments: &[&str]| fleet.command(&[&["prune"], arguments].concat()).await;

    for (arguments, expected) in [
        (&["task"][..], "would erase 121 submissions, 1 of them unfinished. To erase"),
        (&["--before", "2020-09-01"], "other 1 2020-08-31 23:59:59 2020-08-31 23:59:59 This would"),
        (&["--before", "2020-09-01T00:00:00-03:00"], "would erase 3 submissions"),
        (&["task", "--before", "2020-09-02"], "would erase 1 submission."),
        (&["none", "--yes"], "No submission matches."),
    ] {
        prune(arguments).await.assert(0, &[expected]);
    }
    prune(&["--yes"]).await.assert(2, &["required"]);
    prune(&["--before", "01/09/2020", "--yes"]).await.assert(2, &["must be a date such as"]);
    for unsafe_body in [
        json!({"dry_run": false}),
        json!({"external_assignment_id": "task"}),
        json!({"external_assignment_id": "task", "before": "2020-09-01", "dry_run": false}),
    ] {
        let post = fleet.request(Method::POST, "/submissions/prune").json(&unsafe_body);
        assert_eq!(answer(post).await.0, 422, "{unsafe_body}");
    }
    assert_eq!(listed(&fleet).await.as_array().unwrap().len(), 123);

    prune(&["--before", "2020-09-01", "--yes"]).await.assert(0, &["Erased 1 submission,"]);
    prune(&["task", "--yes"]).await.assert(0, &["task 121 2020-09-01", "Erased 121 submissions"]);
    assert_eq!(listed(&fleet).await, json!([122]));
    assert_eq!(fleet.get("/configs/task").await["is_active"], true);
}

#[tokio::test]
async fn a_reader_of_all_events_goes_on_after_erasing_has_emptied_them() {
    let one_event = [("RETENTION__EVENTS", "1")];
    let fleet = start(&one_event).await;
    fleet.post("/submissions", &marked("")).await;
    erase(&fleet, "/submissions/1").await;

    let (store, _) = open(&fleet.namespace, &one_event);
    let newest = store.coordinator.newest_event().await.unwrap();
    let following = store.coordinator.events_after(newest).await.unwrap();
    assert!(following.expect("the reader is told of a gap for ever").is_empty());
}

#[tokio::test]
async fn a_fleet_without_a_database_names_the_setting_that_erasing_needs() {
    let fleet = Fleet::start(&[WITHOUT_DATABASE]).await;

    for arguments in [["forget", "1"], ["prune", "task"]] {
        fleet.command(&arguments).await.assert(2, &["501", "database.url"]);
    }
    assert_eq!(answer(fleet.request(Method::DELETE, "/submissions/1")).await.0, 501);
}
