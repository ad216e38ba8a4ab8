//! Tests running code without grading it.

use reqwest::Method;
use serde_json::{Value, json};

use crate::probes::ONE_AT_A_TIME;
use crate::probes::broker::Upstream;
use crate::support::fleet::{Fleet, WITHOUT_DATABASE, answer};

fn trial(program: &str) -> Value {
    json!({
        "language": "python",
        "submission_files": [{"filename": "main.py", "content": program}],
        "program_command": "python3 main.py",
    })
}

#[tokio::test]
async fn runs_share_a_folder_and_assets_and_nothing_is_stored() {
    let assets = tempfile::tempdir().unwrap();
    std::fs::write(assets.path().join("start"), "0").unwrap();
    // Redis is then the whole store.
    let fleet =
        Fleet::start(&[("ASSETS__DIR", assets.path().to_str().unwrap()), WITHOUT_DATABASE]).await;
    let _worker = fleet.worker(ONE_AT_A_TIME).await;
    let mut body = trial(
        "open('seen', 'a').write(input()); print(open('/tmp/start').read() + open('seen').read())",
    );
    body["test_cases"] = json!([["1"], ["2", "unread"], []]);
    body["assets"] = json!([{"source": "start", "target": "/tmp/start"}]);

    let results = &fleet.post("/execute", &body).await["results"];
    assert_eq!([&results[0]["output"], &results[1]["output"]], ["01\n", "012\n"]);
    assert_eq!([&results[1]["category"], &results[2]["category"]], ["success", "runtime_error"]);
    assert!(results[2]["error_message"].as_str().unwrap().contains("EOFError"));
    assert!(
        results[0]["error_message"].is_null() && results[0]["execution_time"].as_f64() > Some(0.0)
    );
    let mut redis = fleet.stream("events").await.redis;
    let keys = redis::cmd("KEYS")
        .arg(format!("{}:*", fleet.namespace))
        .query_async::<Vec<String>>(&mut redis)
        .await;
    // An idle fleet has its workers' reports and a note of its retention settings.
    let of_idle_fleet = ["worker", "retention"].map(|kind| format!("{}:{kind}", fleet.namespace));
    let is_of_idle_fleet = |key: &String| of_idle_fleet.iter().any(|start| key.starts_with(start));
    assert_eq!(keys.unwrap().into_iter().find(|key| !is_of_idle_fleet(key)), None);
}

#[tokio::test]
async fn without_a_worker_every_run_is_a_system_error_and_a_bad_body_is_refused() {
    let fleet = Fleet::start(&[("HTTP__EXECUTE_WAIT_S", "1"), ("LIMITS__SUBMISSION_S", "1")]).await;
    let mut body = trial("");
    body["test_cases"] = json!([[], []]);
    let results = &fleet.post("/execute", &body).await["results"];
    assert_eq!([&results[0]["category"], &results[1]["output"]], ["system_error", ""]);

    body["submission_files"][0]["filename"] = "../main.py".into();
    let (status, refusal) = answer(fleet.request(Method::POST, "/execute").json(&body)).await;
    let place = json!(["body", "submission_files", 0, "filename"]);
    assert_eq!((status, &refusal["detail"][0]["loc"]), (422, &place));
}

#[tokio::test]
async fn a_request_on_the_queue_is_run_unless_it_is_late_or_invalid() {
    let fleet = Fleet::start(ONE_AT_A_TIME).await;
    let _worker = fleet.worker(&[]).await;
    let mut upstream = Upstream::of(&fleet).await;
    for (key, value, pointer, expected) in [
        ("not_after", Value::Null, "/results/0/output", "42\n"),
        ("not_after", json!(1), "/results/0/category", "system_error"),
        ("submission", json!({}), "/refusal", "submission.language is required"),
    ] {
        let mut message = json!({"schema_version": 1, "kind": "execute", "request_id": "try", "submission": trial("print(42)")});
        message[key] = value;
        upstream.publish("interactive", message).await;
        assert_eq!(upstream.reply().await.pointer(pointer).unwrap(), expected);
    }
}
