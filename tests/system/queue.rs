//! Tests requests that are published straight to RabbitMQ, with no HTTP call.

use serde_json::{Value, json};

use crate::probes::broker::{Upstream, request};
use crate::probes::containers::{Containers, HOLD};
use crate::probes::{ONE_AT_A_TIME, docker, labels};
use crate::support::fleet::Fleet;
use crate::support::{assignment, eventually, prints, submission};

fn greeting(id: &str, program: &str) -> Value {
    request(id, submission(program), assignment(json!([prints("CMD", "hello")]), Value::Null))
}

#[tokio::test]
async fn the_documented_request_is_graded_and_its_result_arrives_in_every_place() {
    let fleet = Fleet::start(ONE_AT_A_TIME).await;
    let _worker = fleet.worker(&[]).await;
    let mut upstream = Upstream::of(&fleet).await;
    let page = include_str!("../../docs/integrator/queue.md");
    let documented = page.split("```json").nth(1).unwrap().split("```").next().unwrap();
    upstream.publish("interactive", documented).await;

    let reply = upstream.reply().await;
    assert_eq!([&reply["final_score"], &reply["grading_config_id"]], [&json!(100.0), &Value::Null]);
    let trail = fleet.stream("trail:hello-1").await.until("finished").await;
    assert_eq!(labels(&trail[..2]), ["queued", "attempt_started"]);
    assert_eq!(trail.last().unwrap()["data"], reply);
    let mut events = fleet.stream("events").await.until("finished").await;
    let brief = &events.pop().unwrap()["data"];
    assert_eq!(events, trail[..trail.len() - 1]);
    assert_eq!(
        [&brief["final_score"], &brief["username"]],
        [&reply["final_score"], &reply["username"]]
    );
    assert_eq!([&brief["brief"], &brief["result_tree"]], [&json!(true), &Value::Null]);
    let mut published = fleet.stream("results").await.next().await;
    let previous = published.as_object_mut().unwrap().remove("previous");
    assert_eq!(previous, fleet.has_database().then(|| "0-0".into()));
    assert_eq!(&published, trail.last().unwrap());
}

#[tokio::test]
async fn the_example_upstream_service_enqueues_and_follows_with_ordinary_clients() {
    let fleet = Fleet::start(ONE_AT_A_TIME).await;
    let _worker = fleet.worker(&[]).await;
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/examples/upstream:/example:ro");
    let settings = fleet.environment(&[]).into_iter();
    let settings = Vec::from_iter(settings.map(|(name, value)| format!("--env={name}={value}")));
    let mut run = vec!["run", "--rm", "--network=host", "--workdir=/example", "--volume", folder];
    run.extend(settings.iter().map(String::as_str));
    run.extend([
        "gradefleet/servers:latest",
        "timeout",
        "100",
        "python3",
        "enqueue.py",
        "hello.py",
    ]);

    let printed = eventually("the example", docker(&run)).await;
    assert!(printed.starts_with("LoadTemplateStep success\n"), "{printed}");
    assert!(printed.ends_with("FeedbackStep success\ncompleted 100.0"), "{printed}");
}

#[tokio::test]
async fn a_repeated_request_is_graded_once_and_a_reused_id_changes_nothing() {
    let fleet = Fleet::start(ONE_AT_A_TIME).await;
    let _worker = fleet.worker(&[]).await;
    let mut upstream = Upstream::of(&fleet).await;
    let first = greeting("first", "print('hello')");
    upstream.publish("interactive", &first).await;
    upstream.publish("interactive", greeting("first", "print('other')")).await;
    upstream.publish("interactive", format!("{first:#}")).await;
    upstream.publish("interactive", greeting("second", "")).await;

    assert_eq!(upstream.reply().await, upstream.reply().await);
    assert_eq!(upstream.dead_letter().await.0, "request_id is in use, with other content");
    let mut results = fleet.stream("results").await;
    let (first, second) = (results.next().await, results.next().await);
    assert_eq!([&first["request_id"], &second["request_id"]], ["first", "second"]);
    assert_eq!(first["data"]["final_score"], 100.0);
}

#[tokio::test]
async fn a_bad_request_is_dead_lettered_whole_and_gets_no_score() {
    let fleet = Fleet::start(ONE_AT_A_TIME).await;
    let _worker = fleet.worker(&[]).await;
    let mut upstream = Upstream::of(&fleet).await;

    upstream.publish("interactive", "{not json").await;
    let (reason, message) = upstream.dead_letter().await;
    assert!(reason.contains("not valid JSON") && message == "{not json", "{reason}");

    for (pointer, value, refusal) in [
        ("/schema_version", json!(2), "schema_version must be 1"),
        ("/submission/files/0/filename", json!("../x"), "submission.files[0].filename is '../x'"),
        ("/assignment/languages", json!([]), "assignment.languages must name at least one"),
        ("/assignment", Value::Null, "there is no active assignment 'task'"),
    ] {
        let mut bad = greeting(pointer, "");
        *bad.pointer_mut(pointer).unwrap() = value;
        upstream.publish("interactive", &bad).await;

        let (reason, message) = upstream.dead_letter().await;
        assert!(reason.starts_with(refusal), "{reason}");
        assert_eq!(message, bad.to_string());
        let reply = upstream.reply().await;
        assert_eq!(
            [&reply["status"], &reply["username"], &reply["refusal"]],
            ["failed", "student", &reason]
        );
        assert_eq!([&reply["fault"], &reply["final_score"]], [&json!("assignment"), &Value::Null]);
    }
}

#[tokio::test]
async fn interactive_work_overtakes_a_bulk_backlog() {
    let fleet = Fleet::start(ONE_AT_A_TIME).await;
    let containers = Containers::of(&fleet).await;
    let _worker = fleet.worker(&[]).await;
    let mut upstream = Upstream::of(&fleet).await;
    let held = assignment(json!([prints(HOLD, "")]), Value::Null);
    upstream.publish("bulk", request("bulk 1", submission(""), held)).await;
    upstream.publish("bulk", greeting("bulk 2", "")).await;
    fleet.stream("trail:bulk 1").await.until("GradeStep running").await;
    upstream.publish("interactive", greeting("student 1", "")).await;
    upstream.publish("interactive", greeting("student 2", "")).await;

    containers.release().await;
    for expected in ["bulk 1", "student 1", "student 2", "bulk 2"] {
        assert_eq!(upstream.reply().await["request_id"], expected);
    }
}

#[tokio::test]
async fn a_worker_busy_with_bulk_work_holds_nothing_back_from_an_idle_one() {
    let fleet = Fleet::start(ONE_AT_A_TIME).await;
    let _busy = fleet.worker(&[]).await;
    let mut upstream = Upstream::of(&fleet).await;
    let mut endless = prints(HOLD, "");
    endless["limits"] = json!({"wall_s": 600});
    upstream
        .publish("bulk", request("bulk", submission(""), assignment(json!([endless]), Value::Null)))
        .await;
    fleet.stream("trail:bulk").await.until("GradeStep running").await;

    upstream.publish("interactive", greeting("student", "")).await;
    let _idle = fleet.worker(&[]).await;
    assert_eq!(upstream.reply().await["request_id"], "student");
}

#[tokio::test]
async fn a_result_too_large_for_the_broker_is_answered_in_brief() {
    let fleet = Fleet::start(ONE_AT_A_TIME).await;
    let _worker = fleet.worker(&[]).await;
    let mut upstream = Upstream::of(&fleet).await;
    let mut large = greeting("large", "print('x' * 5000)");
    large["submission"]["metadata"] = json!({"padding": "x".repeat((15 << 20) - 2000)});
    upstream.publish("interactive", large).await;

    let reply = upstream.reply().await;
    assert_eq!([&reply["brief"], &reply["final_score"]], [&json!(true), &json!(0.0)]);
}
