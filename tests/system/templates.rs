//! Tests the custom templates that a fleet stores.

use reqwest::Method;
use serde_json::{Value, json};

use crate::probes::ONE_AT_A_TIME;
use crate::support::fleet::{Fleet, answer};
use crate::support::{assignment, submission};

fn giving(score: u8) -> Value {
    let script = format!(r#"echo "{{\"score\": {score}, \"report\": \"$(cat prepared)\"}}""#);
    json!({"setup_config": {"python": {"setup_commands": ["echo ready > prepared"]}},
           "tests": [{"name": "fixed", "script": script}]})
}

#[tokio::test]
async fn an_assignment_keeps_its_copy_of_a_stored_template_until_it_is_saved_again() {
    let fleet = Fleet::start(ONE_AT_A_TIME).await;
    let _worker = fleet.worker(&[]).await;
    let send =
        async |method, path, body: Value| answer(fleet.request(method, path).json(&body)).await;
    let score = async || fleet.submit(&submission("")).await.result().await["final_score"].clone();
    let mut config = assignment(json!([{"name": "fixed"}]), Value::Null);
    config["template_name"] = "own".into();
    assert_eq!(send(Method::POST, "/configs", config.clone()).await.0, 422);
    for (path, body, status) in [
        ("/templates/IO", giving(1), 400),
        ("/templates/a%20b", giving(1), 422),
        ("/templates/own", json!({"name": "other"}), 422),
        ("/templates/own", giving(40), 200),
    ] {
        assert_eq!(send(Method::PUT, path, body).await.0, status, "{path}");
    }
    assert_eq!(fleet.get("/templates").await["templates"][8]["available_tests"], json!(["fixed"]));

    let created = fleet.post("/configs", &config).await;
    let result = fleet.submit(&submission("")).await.result().await;
    assert_eq!(result["result_tree"]["children"]["base"]["tests"][0]["report"], "ready");
    assert_eq!(send(Method::PUT, "/configs/1", created).await.1["version"], 1);

    send(Method::PUT, "/templates/own", giving(70)).await;
    send(Method::PUT, "/configs/1", json!({"include_feedback": false})).await;
    assert_eq!(score().await, 40.0);
    send(Method::PUT, "/configs/1", json!({"template_name": "own"})).await;
    assert_eq!(send(Method::DELETE, "/templates/own", Value::Null).await.0, 200);
    assert_eq!(send(Method::DELETE, "/templates/own", Value::Null).await.0, 404);
    assert_eq!(send(Method::PUT, "/configs/1", config).await.0, 200);
    assert_eq!(score().await, 70.0);
}

#[tokio::test]
async fn push_stores_a_template_whose_scripts_only_staff_can_read() {
    let fleet =
        Fleet::start(&[("AUTH__STAFF_TOKENS", "staff"), ("AUTH__SUBMIT_TOKENS", "lms")]).await;
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/examples/template/style.yaml");
    let pushed = fleet.command_with(&["push", "--template", file], &[("TOKEN", "staff")]).await;
    pushed.assert(0, &["Stored the template style"]);
    for (token, path, has_script) in [
        ("staff", "/templates/style", true),
        ("lms", "/templates/style", false),
        ("lms", "/templates", false),
    ] {
        let shown = answer(fleet.request(Method::GET, path).bearer_auth(token)).await.1.to_string();
        assert_eq!(
            (shown.contains("line_length"), shown.contains("json.load")),
            (true, has_script)
        );
    }
}
