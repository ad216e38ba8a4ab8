//! Tests the routes behind the dashboard: the status, lists, statistics and the stream of all
//! events.

use futures::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::probes::broker::{Upstream, request};
use crate::probes::containers::{Containers, HOLD};
use crate::probes::events::Events;
use crate::probes::gate::{Gate, GateState};
use crate::probes::{ONE_AT_A_TIME, labels};
use crate::support::fleet::{Fleet, answer};
use crate::support::{assignment, prints, server_variable, submission};

/// Returns an assignment that needs no sandbox. Importing `os` costs half of the score, and `sys`
/// the other half.
pub fn imports_rubric(name: &str) -> Value {
    let forbids =
        |module| json!({"name": module, "type": "forbidden_import", "forbidden_imports": [module]});
    let mut rubric = assignment(json!([forbids("os"), forbids("sys")]), Value::Null);
    rubric["template_name"] = "static_analysis".into();
    rubric["external_assignment_id"] = name.into();
    rubric
}

fn handed_in(assignment: &str, user: &str, code: &str) -> Value {
    let mut body = submission(code);
    body["external_assignment_id"] = assignment.into();
    body["external_user_id"] = user.into();
    body
}

fn total(status: &Value, count: &str) -> u64 {
    status["history"].as_array().unwrap().iter().map(|it| it[count].as_u64().unwrap()).sum()
}

#[tokio::test]
async fn the_status_follows_work_from_its_lane_through_a_draining_worker_into_the_history() {
    let fleet = Fleet::start(ONE_AT_A_TIME).await;
    fleet.post("/configs", &assignment(json!([prints(HOLD, "")]), Value::Null)).await;
    let mut job = fleet.submit(&submission("")).await;

    let status = fleet.status_when(|it| it["lanes"][0]["oldest_wait_s"].as_f64() > Some(0.5)).await;
    assert_eq!(status["lanes"][0]["waiting"], 1);
    assert_eq!(status["lanes"][1], json!({"name": "bulk", "waiting": 0, "oldest_wait_s": null}));
    assert_eq!((&status["workers"], &status["running"]), (&json!([]), &json!(0)));

    let mut worker = fleet.worker(&[("WORKER__NAME", "first")]).await;
    job.trail.until("GradeStep running").await;
    worker.signal("TERM");
    let status = fleet.status_when(|it| it["workers"][0]["state"] == "draining").await;
    let shown = ["name", "slots", "busy", "lanes"].map(|name| &status["workers"][0][name]);
    assert_eq!(json!(shown), json!(["first", 1, 1, ["interactive", "bulk"]]));
    assert_eq!([&status["running"], &status["lanes"][0]["waiting"]], [1, 0]);

    Containers::of(&fleet).await.release().await;
    worker.process.wait().await.unwrap();
    let status = fleet.status_when(|it| it["workers"] == json!([])).await;
    assert_eq!(["started", "completed", "failed"].map(|count| total(&status, count)), [1, 1, 0]);
    assert_eq!(status["running"], 0);
    let waits = status["history"].as_array().unwrap().iter().map(|it| it["max_wait_ms"].as_u64());
    assert!(waits.max().flatten() > Some(500));
}

#[tokio::test]
async fn the_status_tells_of_a_lost_broker_a_paused_worker_and_dead_letters() {
    let broker = Gate::before(&server_variable("GRADEFLEET_AMQP__URL"), GateState::Closed).await;
    let fleet =
        Fleet::start(&[("AMQP__URL", &broker.url), ("DELIVERY__RESCUE_AFTER_S", "1")]).await;
    let _worker = fleet.launch("worker", &[]);
    // The worker has no key for a model, so a submission to this assignment is given up at once.
    let mut rubric = imports_rubric("task");
    rubric["criteria_config"]["base"]["tests"] =
        json!([{"name": "sorts", "type": "ai_sorting_algorithm", "algorithm_name": "quicksort"}]);
    fleet.post("/configs", &rubric).await;
    fleet.post("/submissions", &submission("")).await;

    let is_paused =
        |it: &Value| it["workers"][0]["reason"].as_str().is_some_and(|it| it.contains("RabbitMQ"));
    let status = fleet.status_when(is_paused).await;
    assert_eq!(json!([status["rabbitmq_up"], status["lanes"][0]["waiting"]]), json!([false, 1]));
    assert_eq!(status["dead_letters"]["count"], Value::Null);

    broker.set(GateState::Open);
    let status = fleet.status_when(|it| it["dead_letters"]["count"] == 1).await;
    let letter = &status["dead_letters"]["newest"][0];
    assert_eq!(json!([letter["submission_id"], letter["username"]]), json!([1, "student"]));
    assert_eq!(total(&status, "failed"), 1);
}

#[tokio::test]
async fn a_worker_takes_only_its_lanes() {
    let fleet = Fleet::start(&[]).await;
    fleet.post("/configs", &imports_rubric("task")).await;
    for (own, other) in [("bulk", "interactive"), ("interactive", "bulk")] {
        let in_lane = |lane: &str| {
            let mut body = submission("");
            body["lane"] = lane.into();
            body
        };
        let left = fleet.submit(&in_lane(other)).await;
        let mut worker = fleet.worker(&[("WORKER__LANES", own)]).await;
        for _ in 0..3 {
            assert_eq!(fleet.submit(&in_lane(own)).await.result().await["final_score"], 100.0);
        }
        worker.signal("TERM");
        worker.process.wait().await.unwrap();
        assert_eq!(left.detail().await["status"], "pending");
    }
}

#[tokio::test]
async fn lists_filter_and_page_and_statistics_count_each_users_latest_score() {
    let fleet = Fleet::start(&[]).await;
    let _worker = fleet.worker(&[("WORKER__LANES", "interactive")]).await;
    fleet.post("/configs", &imports_rubric("a&b")).await;
    for (user, code) in [("1", "import os, sys"), ("1", ""), ("2", "import os")] {
        fleet.submit(&handed_in("a&b", user, code)).await.result().await;
    }
    let mut upstream = Upstream::of(&fleet).await;
    let inline = request("inline", handed_in("other", "2", ""), imports_rubric("other"));
    upstream.publish("interactive", inline).await;
    upstream.reply().await;
    let mut waits = handed_in("a&b", "2", "");
    waits["lane"] = "bulk".into();
    fleet.post("/submissions", &waits).await;

    for (query, ids, next_before) in [
        ("", json!([5, 4, 3, 2, 1]), None),
        ("limit=2", json!([5, 4]), Some(4)),
        ("limit=2&before=3&user=", json!([2, 1]), None),
        ("assignment=other", json!([4]), None),
        ("assignment=a%26b&user=2", json!([5, 3]), None),
        ("status=completed&limit=1", json!([4]), Some(4)),
        ("status=pending", json!([5]), None),
        ("user=nobody", json!([]), None),
    ] {
        let list = fleet.get(&format!("/submissions?{query}")).await;
        let found = list["submissions"].as_array().unwrap().iter().map(|row| row["id"].clone());
        assert_eq!(
            (Value::from_iter(found), list["next_before"].as_u64()),
            (ids, next_before),
            "{query}"
        );
    }
    let row = &fleet.get("/submissions?before=4&limit=1").await["submissions"][0];
    let detail = fleet.get("/submissions/3").await;
    for name in
        ["request_id", "username", "status", "fault", "final_score", "submitted_at", "graded_at"]
    {
        assert_eq!(row[name], detail[name], "{name}");
    }
    assert_eq!(answer(fleet.request(Method::GET, "/submissions?status=done")).await.0, 422);

    let statistics = fleet.get("/assignments/a%26b/statistics").await;
    assert_eq!(["submissions", "users", "scored"].map(|name| &statistics[name]), [4, 2, 2]);
    assert_eq!(statistics["mean"], 75.0);
    assert_eq!(statistics["most_failed"], json!([{"path": "base/os", "failed": 1}]));
}

#[tokio::test]
async fn only_staff_see_the_fleet() {
    let fleet =
        Fleet::start(&[("AUTH__STAFF_TOKENS", "staff"), ("AUTH__SUBMIT_TOKENS", "lms")]).await;
    for path in
        ["/fleet", "/events", "/submissions", "/assignments/task/statistics", "/../../metrics"]
    {
        for (token, status) in [("", 401), ("lms", 403), ("staff", 200)] {
            let response =
                fleet.request(Method::GET, path).bearer_auth(token).send().await.unwrap();
            assert_eq!(response.status(), status, "{path} with '{token}'");
        }
    }
}

#[tokio::test]
async fn the_stream_of_all_events_resumes_across_an_outage_and_admits_a_gap() {
    let direct = server_variable("GRADEFLEET_REDIS__URL");
    let redis = Gate::before(&direct, GateState::Open).await;
    let fleet = Fleet::start(&[("RETENTION__EVENTS", "30")]).await;
    let _worker = fleet.worker(&[]).await;
    let mut watched = fleet.launch("dispatcher", &[("REDIS__URL", &redis.url)]);
    let url = format!("{}/events?only=queued,finished", watched.api().await);
    fleet.post("/configs", &imports_rubric("task")).await;
    let listed = fleet.get("/submissions").await;
    fleet.submit(&submission("")).await.result().await;

    let mut events = Events::at(&url, listed["last_event_id"].as_str().unwrap()).await.unwrap();
    let ((first_id, queued), (_, finished)) =
        (events.next().await.unwrap(), events.next().await.unwrap());
    assert_eq!([&queued["data"]["username"], &queued["data"]["lane"]], ["student", "interactive"]);
    assert_eq!(finished["data"]["final_score"], 100.0);

    redis.set(GateState::Closed);
    fleet.submit(&submission("")).await.result().await;
    redis.set(GateState::Open);
    let missed = [events.next().await.unwrap().1, events.next().await.unwrap().1];
    assert_eq!(labels(&missed), ["queued", "finished completed"]);
    assert_eq!(missed[0]["submission_id"], 2);

    // Redis trims a hundred entries at a time.
    for _ in 0..12 {
        fleet.submit(&submission("")).await.result().await;
    }
    let mut late = Events::at(&url, &first_id).await.unwrap();
    assert_eq!(late.next().await.unwrap().1["event"], "gap");
    let id = fleet.post("/submissions", &submission("")).await["id"].clone();
    assert_eq!(late.next().await.unwrap().1["submission_id"], id);
}

#[tokio::test]
async fn five_hundred_viewers_share_a_few_redis_connections() {
    let redis = Gate::before(&server_variable("GRADEFLEET_REDIS__URL"), GateState::Open).await;
    let fleet = Fleet::start(&[]).await;
    let mut watched = fleet.launch("dispatcher", &[("REDIS__URL", &redis.url)]);
    let api = watched.api().await;
    fleet.post("/configs", &imports_rubric("task")).await;
    fleet.post("/submissions", &submission("")).await;
    let paths = ["events?only=finished", "submissions/1/events"].iter().cycle().take(500);
    let viewers =
        join_all(paths.map(async |path| Events::at(&format!("{api}/{path}"), "").await)).await;

    let _worker = fleet.worker(&[]).await;

    for mut viewer in viewers.into_iter().map(Result::unwrap) {
        while viewer.next().await.unwrap().1["event"] != "finished" {}
    }
    // With a database, one more connection waits for workers' referrals.
    let most = 17 + usize::from(fleet.has_database());
    assert!(redis.connections() <= most, "{} connections", redis.connections());
}

#[tokio::test]
async fn a_compilers_flood_is_in_the_trail_but_not_in_the_stream_of_all_events() {
    let fleet = Fleet::start(&[]).await;
    let _worker = fleet.worker(ONE_AT_A_TIME).await;
    let setup = json!({"python": {"setup_commands": ["seq 9000; false"]}});
    fleet.post("/configs", &assignment(json!([prints("CMD", "")]), setup)).await;
    let mut job = fleet.submit(&submission("")).await;

    let in_trail = job.trail.until("SetupCommandsStep fail").await.pop().unwrap();
    assert_eq!(in_trail["data"]["error_details"]["failed_command"]["exit_code"], 1);
    let in_events = fleet.stream("events").await.until("SetupCommandsStep fail").await;
    assert_eq!(in_events.last().unwrap()["data"], json!({"brief": true}));
}
