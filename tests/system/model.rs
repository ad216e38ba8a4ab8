//! Tests `AiBatchStep` against a mock of a model's endpoint.

use std::time::{Duration, Instant};

use axum::http::StatusCode;
use serde_json::{Value, json};

use crate::probes::local::TestDir;
use crate::probes::mock_server::MockServer;
use crate::probes::{ONE_AT_A_TIME, labels};
use crate::support::fleet::{Fleet, Overrides};
use crate::support::service::Service;
use crate::support::{assignment, submission};

fn config() -> Value {
    let test = |kind, name| json!({"name": name, "type": kind, "algorithm_name": name});
    let tests =
        json!([test("ai_sorting_algorithm", "Quick Sort"), test("ai_graph_algorithm", "BFS")]);
    let mut config = assignment(tests, Value::Null);
    config["template_name"] = "static_analysis".into();
    config
}

async fn start(overrides: Overrides<'_>) -> (Fleet, Service, MockServer) {
    let model = MockServer::start().await;
    let usual =
        [("AI__BASE_URL", &*model.url), ("AI__API_KEY", "hush"), ("DELIVERY__RETRY_DELAYS_S", "1")];
    let fleet = Fleet::start(&[&usual, overrides].concat()).await;
    let worker = fleet.worker(ONE_AT_A_TIME).await;
    fleet.post("/configs", &config()).await;
    (fleet, worker, model)
}

#[tokio::test]
async fn one_call_answers_every_test_in_either_protocol() {
    let dir = TestDir::with(&config());
    dir.write("main.py", "def quick(): pass");
    for (protocol, path, messages, format) in [
        ("responses", "/v1/responses", "input", "/text/format"),
        ("chat_completions", "/v1/chat/completions", "messages", "/response_format/json_schema"),
    ] {
        let mut model = MockServer::start().await;
        let url = format!("{}/", model.url);
        let variables = [
            ("OPENAI_BASE_URL", &*url),
            ("OPENAI_API_KEY", "hush"),
            ("GRADEFLEET_AI__PROTOCOL", protocol),
        ];
        let (printed, ()) =
            tokio::join!(dir.grade(&["--json", ".", "main.py"], &variables), async {
                let call = model.next().await;
                let body = call.json();
                assert_eq!((call.uri.path(), &body["model"]), (path, &json!("gpt-6.1-terra")));
                assert_eq!(body["store"], false);
                assert_eq!(call.headers["authorization"], "Bearer hush");
                assert_eq!(
                    [&body[messages][0]["role"], &body[messages][1]["role"]],
                    ["system", "user"]
                );
                assert!(
                    body[messages][1]["content"].as_str().unwrap().contains("def quick(): pass")
                );
                let format = body.pointer(format).unwrap();
                assert_eq!(
                    [&format["strict"], &format["schema"]["required"]],
                    [&json!(true), &json!(["results"])]
                );
                call.award(&[100, 30]);
            });
        assert_eq!(
            printed.results()[0]["score_vector"],
            json!({"base/Quick Sort": 100.0, "base/BFS": 30.0})
        );
        assert!(model.calls.is_empty());
    }
}

#[tokio::test]
async fn a_pause_that_the_endpoint_asks_for_is_kept_and_costs_no_attempt() {
    let (fleet, _worker, mut model) = start(&[]).await;
    let mut job = fleet.submit(&submission("")).await;
    let first = model.next().await;
    let asked = Instant::now();
    first.answer((StatusCode::TOO_MANY_REQUESTS, [("retry-after", "3")]));
    let second = model.next().await;
    assert!(asked.elapsed() >= Duration::from_secs(3));
    second.award(&[100, 100]);

    let last = job.trail.until("finished").await.pop().unwrap();
    assert_eq!([&last["attempt"], &last["data"]["final_score"]], [&json!("1"), &json!(100.0)]);
}

#[tokio::test]
async fn a_long_pause_is_spent_in_the_queue_and_not_on_attempts() {
    let (fleet, _worker, mut model) = start(&[]).await;
    let mut job = fleet.submit(&submission("")).await;

    model.next().await.answer((StatusCode::TOO_MANY_REQUESTS, [("retry-after", "170")]));

    let retrying = job.trail.until("retrying").await.pop().unwrap();
    assert_eq!(retrying["data"]["delay_ms"], 180_000);
}

#[tokio::test]
async fn an_outage_is_retried_then_gives_no_score_and_can_be_resent() {
    let (fleet, mut worker, mut model) =
        start(&[("DELIVERY__MAX_ATTEMPTS", "2"), ("AI__TIMEOUT_S", "3")]).await;
    let mut job = fleet.submit(&submission("")).await;
    model.next().await.answer(StatusCode::BAD_GATEWAY);
    model.next().await.answer("not JSON");
    model.next().await.award(&[100]);
    worker.logs("ai.protocol").await;
    assert!(labels(&job.trail.until("retrying").await).contains(&"AiBatchStep fail".into()));
    model.next().await.answer(StatusCode::REQUEST_TIMEOUT);
    model.next().await.answer(axum::Json(json!({"output": []})));
    let _never_answered = model.next().await;

    let result = job.result().await;
    assert_eq!([&result["fault"], &result["final_score"]], [&json!("platform"), &Value::Null]);
    assert_eq!(result["pipeline_execution"]["failed_at_step"], "AiBatchStep");
    assert!(model.calls.is_empty());

    let mut results = fleet.stream("results").await;
    results.next().await;
    assert_eq!(fleet.command(&["dead-letters", "retry", "--all"]).await.status, 0);
    model.next().await.award(&[100, 0]);
    assert_eq!(results.next().await["data"]["final_score"], 50.0);
}

#[tokio::test]
async fn a_wrong_or_missing_key_fails_at_once_with_no_score_and_is_shown_nowhere() {
    for key in ["hush", ""] {
        let (fleet, mut worker, mut model) = start(&[("AI__API_KEY", key)]).await;
        let mut job = fleet.submit(&submission("")).await;
        if !key.is_empty() {
            let complaint = axum::Json(json!({"error": {"message": "hush is not a key"}}));
            model.next().await.answer((StatusCode::UNAUTHORIZED, complaint));
            assert!(!worker.logs("is not a key").await.to_string().contains(key));
        }
        let last = job.trail.until("finished").await.pop().unwrap();
        let (attempt, result) = (&last["attempt"], &last["data"]);
        assert_eq!(
            json!([attempt, result["fault"], result["final_score"]]),
            json!(["1", "platform", null])
        );
        assert!(result["feedback"].as_str().unwrap().contains("not your fault"));
        assert!(model.calls.is_empty() && !last.to_string().contains("hush"));
    }
}

#[tokio::test]
async fn a_refusal_a_cut_off_reply_a_spent_quota_and_an_unknown_model_are_named_and_not_retried() {
    let choice = |choice: Value| json!({"choices": [choice]});
    let incomplete = |why| json!({"status": "incomplete", "incomplete_details": {"reason": why}});
    let refusal = json!({"type": "message", "content": [{"type": "refusal", "refusal": "No."}]});
    let of_responses = [
        (200, json!({"status": "completed", "output": [refusal]}), "refused to answer"),
        (200, incomplete("max_output_tokens"), "length limit"),
        (200, incomplete("content_filter"), "content filter"),
        (200, incomplete("max_messages"), "cut off"),
        (200, json!({"status": "failed", "error": {"code": "invalid_prompt"}}), "content filter"),
    ];
    let of_chat = [
        (200, choice(json!({"message": {"content": null, "refusal": "No."}})), "refused to answer"),
        (
            200,
            choice(json!({"finish_reason": "length", "message": {"content": "{"}})),
            "length limit",
        ),
        (200, choice(json!({"finish_reason": "content_filter"})), "content filter"),
        (400, json!({"error": {"code": "content_filter"}}), "content filter"),
        (400, json!({"error": {"code": "context_length_exceeded"}}), "too long"),
    ];
    let of_both = [
        (429, json!({"error": {"type": "insufficient_quota"}}), "quota is spent"),
        (404, json!({"error": {"code": "model_not_found"}}), "set ai.model"),
    ];
    for (protocol, replies) in [("responses", of_responses), ("chat_completions", of_chat)] {
        let (fleet, _worker, mut model) = start(&[("AI__PROTOCOL", protocol)]).await;
        for (status, body, cause) in of_both.clone().into_iter().chain(replies) {
            let mut job = fleet.submit(&submission("")).await;
            // A pause would hold up the next submission, and would not bring a quota back.
            let (status, pause) = (StatusCode::from_u16(status).unwrap(), [("retry-after", "500")]);
            model.next().await.answer((status, pause, axum::Json(body)));
            let last = job.trail.until("finished").await.pop().unwrap();
            let (attempt, result) = (&last["attempt"], &last["data"]);
            assert_eq!(
                json!([attempt, result["fault"], result["final_score"]]),
                json!(["1", "platform", null])
            );
            assert!(result["feedback"].as_str().unwrap().contains(cause), "{result}");
            assert!(model.calls.is_empty());
        }
    }
}

#[tokio::test]
async fn a_compatible_server_that_refuses_the_store_field_is_asked_without_it_from_then_on() {
    let (fleet, _worker, mut model) = start(&[("AI__PROTOCOL", "chat_completions")]).await;
    let complaint = json!({"detail": [{"type": "extra_forbidden", "loc": ["body", "store"]}]});
    for is_first in [true, false] {
        let mut job = fleet.submit(&submission("")).await;
        if is_first {
            model.next().await.answer((StatusCode::UNPROCESSABLE_ENTITY, axum::Json(&complaint)));
        }
        let call = model.next().await;
        assert_eq!(call.json().get("store"), None);
        call.award(&[100, 100]);
        assert_eq!(job.result().await["final_score"], 100.0);
    }
}
