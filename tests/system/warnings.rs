//! Tests that an unknown key is accepted and named wherever an assignment comes in.

use axum::Json;
use axum::http::StatusCode;
use reqwest::Method;
use serde_json::{Value, json};

use crate::probes::broker::{Upstream, request};
use crate::probes::local::TestDir;
use crate::probes::mock_server::MockServer;
use crate::support::fleet::{Fleet, answer};
use crate::support::{assignment, submission};

const PATH: &str = "criteria_config.base.tests[0].hiden";

/// Returns an assignment that needs no sandbox, with `hiden` in place of `hidden`.
fn misspelled() -> Value {
    let tests = json!([{"name": "max_changed_lines", "limit": 9, "hiden": true}]);
    let mut config = assignment(tests, Value::Null);
    config["template_name"] = "static_analysis".into();
    config
}

fn paths(reply: &Value) -> Vec<&str> {
    let warnings = reply["warnings"].as_array().unwrap().iter();
    warnings.map(|warning| warning["path"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn saving_and_updating_name_unknown_keys() {
    let fleet = Fleet::start(&[]).await;
    let put = async |path: &str, body: &Value| {
        let (status, reply) = answer(fleet.request(Method::PUT, path).json(body)).await;
        assert_eq!(status, 200, "{reply}");
        reply
    };
    let mut config = misspelled();
    config["webhook"] = json!([]);
    let saved = fleet.post("/configs", &config).await;
    assert_eq!(paths(&saved), ["webhook", PATH]);
    let message = format!("{PATH}: 'hiden' is unknown and has no effect. Did you mean 'hidden'?");
    assert_eq!(
        saved["warnings"][1],
        json!({"path": PATH, "nearest": "hidden", "message": message})
    );

    // A reply that is sent back adds no warning, and only the update's own top level is searched.
    let unchanged = put("/configs/1", &saved).await;
    assert_eq!((paths(&unchanged), &unchanged["version"]), (vec![PATH], &json!(1)));
    let updated = put("/configs/external/task", &json!({"is_activ": false})).await;
    assert_eq!(paths(&updated), ["is_activ", PATH]);
    assert_eq!(updated["warnings"][0]["nearest"], "is_active");

    let mended = saved["criteria_config"].to_string().replace("hiden", "hidden");
    let mended = json!({"criteria_config": mended.parse::<Value>().unwrap()});
    assert_eq!(put("/configs/1", &mended).await["warnings"], json!([]));

    let template = json!({"tests": [{"name": "t", "script": "true", "run_program": true}]});
    assert_eq!(paths(&put("/templates/own", &template).await), ["tests[0].run_program"]);
}

#[tokio::test]
async fn the_service_that_accepts_an_inline_assignment_logs_its_warnings() {
    let mut fleet = Fleet::start(&[]).await;
    let mut worker = fleet.worker(&[]).await;
    let mut upstream = Upstream::of(&fleet).await;
    upstream.publish("interactive", request("slip", submission(""), misspelled())).await;
    let service = if fleet.has_database() { &mut fleet.dispatcher } else { &mut worker };
    let entry = service.logs("Did you mean 'hidden'?").await;
    assert_eq!((&entry["request_id"], &entry["path"]), (&json!("slip"), &json!(PATH)));
    assert_eq!(upstream.reply().await["final_score"], 100.0);
}

#[tokio::test]
async fn grade_and_push_print_each_warning_once() {
    let fleet = Fleet::start(&[]).await;
    let dir = TestDir::empty();
    dir.write("assignment.json", misspelled().to_string());
    dir.write("main.py", "print(1)");
    // The first push saves the assignment, and the second updates it.
    for arguments in [&["grade", ".", "main.py"][..], &["push"], &["push"]] {
        let printed = dir.run(arguments, &[("GRADEFLEET_URL", &fleet.api)]).await;
        printed.assert(0, &[&format!("Warning: {PATH}: 'hiden' is unknown")]);
        assert_eq!(printed.stderr.matches("Warning").count(), 1, "{}", printed.stderr);
    }
}

#[tokio::test]
async fn push_prints_its_own_warnings_if_the_fleet_is_too_old_to_send_any() {
    let (mut old_fleet, dir) = (MockServer::start().await, TestDir::empty());
    dir.write("assignment.json", misspelled().to_string());
    let url = old_fleet.url.clone();
    let serve = async {
        let unknown = Json(json!({"detail": "there is no such config"}));
        old_fleet.next().await.answer((StatusCode::NOT_FOUND, unknown));
        old_fleet.next().await.answer(Json(json!({"id": 1, "version": 1})));
    };
    let push = async { dir.run(&["push"], &[("GRADEFLEET_URL", &url)]).await };
    let (printed, ()) = tokio::join!(push, serve);
    printed.assert(0, &["Did you mean 'hidden'?", "Stored task as version 1."]);
}
