//! `make pin-release`: puts a binary through a small course, and writes down what it stored and said.

use std::path::{Path, PathBuf};

use reqwest::Method;
use serde_json::{Value, json};

use super::offer::Offer;
use super::{RELEASES, TOKENS, call, dump, refusals, snapshot};
use crate::probes::broker::{Upstream, request};
use crate::probes::mock_server::{MockServer, WEBHOOK_SECRET};
use crate::probes::retrying;
use crate::sandbox::with;
use crate::support::fleet::{Fleet, WITHOUT_DATABASE, postgres_url};
use crate::support::service::gradefleet;
use crate::support::{assignment, prints, server_variable, submission};

/// The request ids of a submission that no worker has taken, and of one whose webhook has not answered.
pub const PENDING: &str = "pending";
pub const OWES_A_CALL: &str = "owes-a-call";
const RIGHT: &str = "print(int(input()) + 2)";
/// These differ from run to run, or are worded for people.
const UNSTABLE: [&str; 13] = [
    "cpu_ms",
    "duration_ms",
    "execution_time",
    "execution_time_ms",
    "feedback",
    "graded_at",
    "memory_kb",
    "message",
    "msg",
    "refusal",
    "report",
    "submitted_at",
    "wall_ms",
];

pub fn sums() -> Value {
    let test = |input: u32| with(prints("CMD", &(input + 2).to_string()), "inputs", json!([input]));
    let tests = json!([test(0), test(1), with(test(2), "hidden", json!(true))]);
    named("sums", assignment(tests, json!({"python": {"required_files": ["main.py"]}})))
}

fn named(id: &str, document: Value) -> Value {
    with(document, "external_assignment_id", json!(id))
}

#[tokio::test]
#[ignore = "it writes fixtures: run it with `make pin-release`"]
async fn pin_a_release() {
    let folder = PathBuf::from(RELEASES).join(server_variable("RELEASE_NAME"));
    std::fs::create_dir(&folder).expect("a release is pinned only once");
    std::fs::copy(Path::new(RELEASES).join("every-setting.toml"), folder.join("settings.toml"))
        .unwrap();
    let write = |name: &str, lines: Vec<Value>| write_lines(&folder, name, &lines);

    pin_database(&folder).await;
    let (fleet, _lms) = run_a_course(WITHOUT_DATABASE).await;
    write("replies.jsonl", replies_of(&fleet).await);
    write("redis.jsonl", snapshot::take(&fleet.namespace).await);
    let offer = json!(Offer::of(&fleet.api, gradefleet).await);
    std::fs::write(folder.join("offered.json"), format!("{offer:#}\n")).unwrap();
    write("messages.jsonl", exchange_messages().await);
    write("refusals.jsonl", collect_refusals().await);
}

/// Writes down the tables of a fleet with a database, and what that fleet answers.
pub async fn pin_database(folder: &Path) {
    let (fleet, _lms) = run_a_course(("DATABASE__URL", &postgres_url())).await;
    write_lines(folder, "database-replies.jsonl", &replies_of(&fleet).await);
    std::fs::write(folder.join("database.sql"), dump::take(&fleet.namespace).await).unwrap();
}

fn write_lines(folder: &Path, name: &str, lines: &[Value]) {
    let text = String::from_iter(lines.iter().map(|line| format!("{line}\n")));
    std::fs::write(folder.join(name), text).unwrap();
}

/// Leaves one of each kind of record in the store.
async fn run_a_course(database: (&str, &str)) -> (Fleet, MockServer) {
    let mut lms = MockServer::start().await;
    let webhook = [
        ("WEBHOOKS__LMS__URL", &*lms.url),
        ("WEBHOOKS__LMS__SECRETS", WEBHOOK_SECRET),
        ("DELIVERY__WEBHOOK_DELAYS_S", "30"),
    ];
    let fleet = Fleet::start(&[TOKENS, &webhook, &[database]].concat()).await;
    let mut worker = fleet.worker(&[]).await;
    let send = async |method, path: &str, body: Value| {
        let (status, reply) = call(&fleet.api, method, "staff", path, &body).await;
        assert!(status < 300, "{path}: {reply}");
    };
    let hand_in = async |id: &str, user: &str, body: Value| {
        let request = fleet.request(Method::POST, "/submissions").bearer_auth("submit");
        let request = request.header("Idempotency-Key", id);
        let sent = request.json(&with(body, "external_user_id", json!(user))).send().await;
        sent.unwrap().error_for_status().unwrap();
        fleet.stream(&format!("trail:{id}")).await
    };

    let script = json!({"name": "half", "script": r#"echo '{"score": 50}'"#});
    send(Method::PUT, "/templates/own", json!({"name": "own", "tests": [script]})).await;
    let custom =
        with(assignment(json!([{"name": "half"}]), Value::Null), "template_name", json!("own"));
    let no_asset =
        with(sums(), "setup_config", json!({"assets": [{"source": "a", "target": "/a"}]}));
    let reported = with(sums(), "webhooks", json!(["lms"]));
    for config in
        [sums(), named("custom", custom), named("no-asset", no_asset), named("reported", reported)]
    {
        send(Method::POST, "/configs", config).await;
    }
    let change = json!({"filename": "other.py", "content": "/w==", "encoding": "base64", "changed_lines": [1]});
    for (id, user, assignment, body) in [
        ("right", "1", "sums", with(submission(RIGHT), "metadata", json!({"term": 1.10}))),
        ("wrong", "2", "sums", with(submission("print(2)"), "locale", json!("pt_br"))),
        ("file-missing", "3", "sums", with(submission(""), "files", json!([change]))),
        ("custom", "1", "custom", with(submission(""), "lane", json!("bulk"))),
        ("no-asset", "1", "no-asset", submission(RIGHT)),
        (OWES_A_CALL, "1", "reported", submission(RIGHT)),
    ] {
        hand_in(id, user, named(assignment, body)).await.until("finished").await;
    }
    lms.next().await.answer(reqwest::StatusCode::SERVICE_UNAVAILABLE);
    let external = json!({"grading_config_id": 2, "external_user_id": "4", "username": "student",
        "language": "python", "status": "completed", "final_score": 7, "execution_time_ms": 1});
    send(Method::POST, "/submissions/external-results", external).await;

    let lenient =
        json!({"base": {"weight": 100, "tests": [with(prints("CMD", "2"), "inputs", json!([0]))]}});
    send(Method::PUT, "/configs/1", json!({"criteria_config": lenient})).await;
    if fleet.has_database() {
        let manual = with(lenient, "manual", json!([{"name": "Design", "points": 10}]));
        let schedule = json!({"due_at": "2020-01-01T00:00Z", "max_attempts": 9, "hidden_results": "on_release"});
        let graded = json!({"course": "c", "schedule": schedule, "criteria_config": manual});
        for (path, body) in [
            ("/configs/1", graded),
            (
                "/courses/c/roster",
                json!({"students": [{"external_user_id": "1", "name": "first", "team": "red"}]}),
            ),
            ("/assignments/sums/extensions/1", json!({"due_at": "2020-01-02T00:00Z"})),
            ("/assignments/sums/adjustments/2", json!({"points": 5, "reason": "unclear"})),
            ("/submissions/1/manual-scores/Design", json!({"points": 5, "comment": "fine"})),
            ("/assignments/sums/release", Value::Null),
        ] {
            send(Method::PUT, path, body).await;
        }
    }
    send(Method::PUT, "/configs/3", json!({"is_active": false})).await;
    for arguments in
        [&["regrade", "sums"][..], &["regrade", "sums", "--apply", "1"], &["regrade", "sums"]]
    {
        fleet.command_with(arguments, &[("TOKEN", "staff")]).await.assert(0, &[]);
    }
    worker.signal("TERM");
    worker.process.wait().await.unwrap();
    hand_in(PENDING, "5", named("sums", submission(RIGHT))).await;
    retrying("the pending submission to be published", async || {
        let records = snapshot::take(&fleet.namespace).await;
        records.iter().any(|it| it["key"] == "waiting:interactive").then_some(())
    })
    .await;
    (fleet, lms)
}

async fn replies_of(fleet: &Fleet) -> Vec<Value> {
    let mut paths = Vec::from(
        [
            "/configs",
            "/configs/id/3",
            "/configs/sums",
            "/templates/own",
            "/submissions",
            "/submissions/user/1",
            "/submissions/1/events",
            "/submissions/3/events",
            "/submissions/9",
            "/assignments/sums/regrades",
            "/assignments/sums/statistics",
            "/regrades/1",
            "/regrades/1/changes",
            "/regrades/2",
            "/regrades/2/changes",
        ]
        .map(String::from),
    );
    paths.extend(
        (1..=8).flat_map(|id| [format!("/submissions/{id}"), format!("/submissions/{id}/runs")]),
    );
    if fleet.has_database() {
        paths.extend(
            ["", "/grades", "/grades/1", "/adjustments"]
                .map(|rest| format!("/assignments/sums{rest}")),
        );
    }
    let mut replies = Vec::new();
    for (token, path) in paths.iter().flat_map(|path| [("staff", path), ("submit", path)]) {
        let (status, reply) = call(&fleet.api, Method::GET, token, path, &Value::Null).await;
        let reply = if status == 200 { reply } else { json!({}) };
        replies.push(json!({"token": token, "path": path, "status": status, "reply": reply}));
    }
    replies
}

async fn exchange_messages() -> Vec<Value> {
    let fleet = Fleet::start(&[]).await;
    let _worker = fleet.worker(&[]).await;
    let mut upstream = Upstream::of(&fleet).await;
    let graded = |id, code| request(id, named("sums", submission(code)), sums());
    let program = json!({"language": "python", "program_command": "python3 main.py", "test_cases": [[1]],
                         "submission_files": [{"filename": "main.py", "content": RIGHT}]});
    let mut exchanges = Vec::new();
    for (lane, message) in [
        ("interactive", graded("right", RIGHT)),
        ("bulk", with(graded("wrong", "print(2)"), "kind", json!("grade"))),
        ("bulk", with(graded("unsaved", RIGHT), "assignment", Value::Null)),
        ("interactive", with(request("run", program, Value::Null), "kind", json!("execute"))),
    ] {
        upstream.publish(lane, &message).await;
        let reply = stable(upstream.reply().await);
        exchanges.push(json!({"lane": lane, "message": message, "reply": reply}));
    }
    exchanges
}

async fn collect_refusals() -> Vec<Value> {
    let fleet = Fleet::start(&[]).await;
    fleet.post("/configs", &sums()).await;
    let (tests, place) = refusals::sound_tests();
    let whole =
        refusals::sound_requests().into_iter().map(|(method, path, it)| (method, path, it, ""));
    let mut refused = Vec::new();
    for (method, path, sound, place) in
        whole.chain(tests.into_iter().map(|it| ("POST", "/configs", it, place)))
    {
        for body in refusals::spoiled(&sound, place) {
            let (status, reply) = call(&fleet.api, method.parse().unwrap(), "", path, &body).await;
            if status == 422 {
                let detail = stable(reply)["detail"].take();
                let reply = if detail.is_array() { json!({"detail": detail}) } else { json!({}) };
                refused.push(json!({"method": method, "path": path, "body": body, "status": status, "reply": reply}));
            }
        }
    }
    refused
}

/// Removes what a later release need not repeat.
fn stable(value: Value) -> Value {
    match value {
        Value::Object(members) => {
            let kept = members.into_iter().filter(|(key, _)| !UNSTABLE.contains(&&**key));
            kept.map(|(key, value)| (key, stable(value))).collect()
        }
        Value::Array(items) => items.into_iter().map(stable).collect(),
        other => other,
    }
}
