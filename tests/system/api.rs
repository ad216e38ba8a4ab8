//! Tests the HTTP API against a running fleet.

use reqwest::Method;
use serde_json::{Value, json};

use crate::probes::containers::{Containers, HOLD};
use crate::probes::events::Events;
use crate::probes::gate::{Gate, GateState};
use crate::probes::{ONE_AT_A_TIME, label};
use crate::support::fleet::{Fleet, answer};
use crate::support::service::gradefleet;
use crate::support::{assignment, eventually, prints, server_variable, submission};

fn simple_assignment() -> Value {
    assignment(json!([prints("CMD", "hello")]), Value::Null)
}

#[tokio::test]
async fn the_documented_files_are_graded_as_the_readme_shows() {
    let fleet = Fleet::start(ONE_AT_A_TIME).await;
    let _worker = fleet.worker(&[]).await;
    for (path, file) in [
        ("/configs", include_str!("../../docs/examples/api/assignment.json")),
        ("/submissions", include_str!("../../docs/examples/api/submission.json")),
    ] {
        let as_notepad_saves_it = format!("\u{feff}{}", file.replace('\n', "\r\n"));
        assert_eq!(
            answer(fleet.request(Method::POST, path).body(as_notepad_saves_it)).await.0,
            200
        );
    }
    let (_, last) = Events::of(&fleet, "").await.rest().await.pop().unwrap();
    assert_eq!(last["data"]["final_score"], 50.0);
}

#[tokio::test]
async fn the_live_trail_arrives_early_resumes_after_an_id_and_ends() {
    let fleet = Fleet::start(ONE_AT_A_TIME).await;
    let _worker = fleet.worker(&[]).await;
    fleet.post("/configs", &assignment(json!([prints(HOLD, "")]), Value::Null)).await;
    let metadata = "{\"big\": 12345678901234567890123,\r\n \"exact\": 1.10}";
    let body = submission("").to_string().replacen('{', &format!("{{\"metadata\": {metadata},"), 1);
    answer(fleet.request(Method::POST, "/submissions").body(body)).await;

    let mut live = Events::of(&fleet, "").await;
    let held_at = loop {
        let (id, entry) = live.next().await.unwrap();
        if label(&entry) == "GradeStep running" {
            break id;
        }
    };
    Containers::of(&fleet).await.release().await;
    let rest = live.rest().await;
    let (last_id, last) = rest.last().unwrap();

    assert_eq!(label(last), "finished completed");
    assert_eq!(Events::of(&fleet, &held_at).await.rest().await, rest);
    assert_eq!(Events::of(&fleet, last_id).await.rest().await, []);
    let detail = fleet.request(Method::GET, "/submissions/1").send().await.unwrap();
    assert!(detail.text().await.unwrap().contains(metadata));
}

#[tokio::test]
async fn a_bad_request_is_refused_with_its_cause() {
    let fleet = Fleet::start(&[]).await;
    let mut config = fleet.post("/configs", &simple_assignment()).await;
    assert_eq!(config.as_object_mut().unwrap().shift_remove("warnings"), Some(json!([])));
    let get = |path| fleet.request(Method::GET, path);
    let post = |path, body: &Value| fleet.request(Method::POST, path).json(body);
    let submit = |key: &str, value: Value| {
        let mut body = submission("");
        body[key] = value;
        post("/submissions", &body)
    };
    let untyped = assignment(json!([{"name": "nothing"}]), Value::Null);
    for (request, status, cause) in [
        (post("/configs", &simple_assignment()), 400, "'task' is taken"),
        (post("/configs", &untyped), 422, r#"["body","criteria_config","base","tests",0,"name"]"#),
        (submit("external_assignment_id", json!("other")), 404, "'other'"),
        (submit("language", json!("C")), 400, "language 'c'"),
        (submit("language", json!("py")), 422, "'py'"),
        (submit("lane", json!("fast")), 422, r#"["body","lane"]"#),
        (submit("metadata", json!({"x": "x".repeat(15 << 20)})), 413, "15 MiB"),
        (fleet.request(Method::POST, "/submissions").body("{"), 422, "not valid JSON"),
        (get("/submissions/1"), 404, "no such submission"),
        (get("/submissions/-1/events"), 404, "no such submission"),
        (get("/submissions/one"), 422, r#"["path","id"]"#),
        (get("/configs/other"), 404, "no such config"),
        (get("/other"), 404, "no such route"),
        (fleet.request(Method::DELETE, "/configs/task"), 405, "method"),
    ] {
        let (found, reply) = answer(request).await;
        assert!(found == status && reply["detail"].to_string().contains(cause), "{found} {reply}");
    }
    assert_eq!(answer(get("/configs/task")).await.1, config);
    assert_eq!(answer(get("/configs/id/1")).await.1, config);
}

#[tokio::test]
async fn an_idempotency_key_gives_one_submission() {
    let fleet = Fleet::start(&[]).await;
    fleet.post("/configs", &simple_assignment()).await;
    let send = |program| {
        let request = fleet.request(Method::POST, "/submissions").json(&submission(program));
        answer(request.header("Idempotency-Key", "week 1"))
    };

    let (first, second) = tokio::join!(send("pass"), send("pass"));
    assert_eq!(first, second);
    assert_eq!(first.1["request_id"], "week 1");
    // The request that loses the race may have drawn the lower id, which then stays unused.
    let listed = fleet.get("/submissions").await;
    let ids = listed["submissions"].as_array().unwrap().iter().map(|row| &row["id"]);
    assert_eq!(Vec::from_iter(ids), [&first.1["id"]]);
    assert_eq!(send("print()").await.0, 409);
}

#[tokio::test]
async fn without_redis_a_dispatcher_is_healthy_but_accepts_nothing() {
    let redis = server_variable("GRADEFLEET_REDIS__URL");
    let gate = Gate::before(&redis, GateState::Closed).await;
    let fleet = Fleet::start(&[("REDIS__URL", &gate.url)]).await;
    let status = async |path| answer(fleet.request(Method::GET, path)).await.0;

    assert_eq!((status("/health").await, status("/ready").await), (200, 503));
    let submit = fleet.request(Method::POST, "/submissions").json(&submission(""));
    let refused = submit.header("X-Request-ID", "mine").send().await.unwrap();
    assert_eq!(
        (refused.status().as_u16(), refused.headers()["x-request-id"].to_str().unwrap()),
        (503, "mine")
    );
    gate.set(GateState::Open);
    assert_eq!(status("/ready").await, 200);
}

#[tokio::test]
async fn a_dispatcher_without_tokens_will_not_listen_beyond_loopback() {
    let mut dispatcher = gradefleet();
    dispatcher.arg("dispatcher").env("GRADEFLEET_HTTP__LISTEN", "0.0.0.0:0");
    for name in ["GRADEFLEET_AMQP__URL", "GRADEFLEET_REDIS__URL"] {
        dispatcher.env(name, server_variable(name));
    }
    let ended = eventually("the refusal", dispatcher.output()).await.unwrap();
    assert!(!ended.status.success());
    assert!(String::from_utf8_lossy(&ended.stderr).contains("http.allow_unauthenticated"));
}
