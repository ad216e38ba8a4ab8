//! Tests the API template against a scripted server.

use std::time::Duration;

use http::HeaderValue;
use serde_json::{Value, json};

use crate::platform::PlatformError::Unavailable;
use crate::platform::{End, Exchange, NoReply, ServiceState};
use crate::results::TestResult;
use crate::testing::*;
use crate::verdict::Fault;

fn config(tests: Value) -> Value {
    let setup = json!({"python": {"service": {"command": "app", "port": 8000}}});
    let head = json!({"template_name": "api,IO", "languages": ["python"], "setup_config": setup});
    with(head, only_tests(tests))
}

fn test(kind: &str, parameters: Value) -> Value {
    with(json!({"name": kind, "endpoint": "/a/b"}), parameters)
}

fn health() -> Value {
    test("health_check", json!({}))
}

fn answering(exchanges: impl IntoIterator<Item = Exchange>) -> Script {
    Script { exchanges: exchanges.into_iter().collect(), ..Script::default() }
}

fn results(script: Script, tests: Value) -> (Vec<TestResult>, Seen) {
    let (outcome, seen) = script.grade(config(tests), json!({}));
    (outcome.result_tree.unwrap().tests().into_iter().cloned().collect(), seen)
}

fn score(test: Value, exchange: Exchange) -> f64 {
    results(answering([exchange]), json!([test])).0[0].score
}

fn redirect(status: u16, location: &str) -> Exchange {
    replied(status, &[("location", location)], "")
}

#[test]
fn json_values_are_compared_deeply_and_never_across_types() {
    for (expected, body, passes) in [
        (json!(2), r#"{"k": 2.0}"#, true),
        (json!(0), r#"{"k": -0}"#, true),
        (json!({"a": [1, "é"], "b": null}), r#"{"k": {"b": null, "a": [1e0, "\u00e9"]}}"#, true),
        (json!(null), r#"{"k": null}"#, true),
        (json!(null), "{}", false),
        (json!(1), r#"{"k": true}"#, false),
        (json!(1), r#"{"k": "1"}"#, false),
        (json!("ok"), r#"{"k": "OK"}"#, false),
        (json!([1, 2]), r#"{"k": [2, 1]}"#, false),
        (json!({"a": 1}), r#"{"k": {"a": 1, "b": 2}}"#, false),
        (json!(9_007_199_254_740_993_u64), r#"{"k": 9007199254740992}"#, false),
        (json!(1), r#"[{"k": 1}]"#, false),
        (json!(1), r#"{"k": 1"#, false),
    ] {
        let wanted = json!({"expected_key": "k", "expected_value": expected});
        let score = score(test("check_response_json", wanted), replied(200, &[], body));
        assert_eq!(score == 100.0, passes, "{expected} in {body}");
    }
}

#[test]
fn a_key_alone_needs_status_200_and_no_particular_value() {
    let present = test("check_response_json", json!({"expected_key": "a.b"}));
    for (status, body, expected) in [
        (200, r#"{"a.b": null}"#, 100.0),
        (201, r#"{"a.b": 1}"#, 0.0),
        (200, r#"{"a": {"b": 1}}"#, 0.0),
    ] {
        assert_eq!(score(present.clone(), replied(status, &[], body)), expected, "{body}");
    }
}

#[test]
fn headers_earn_their_share() {
    let lines = [("content-type", "Application/JSON; charset=utf-8"), ("x-a", "1"), ("x-a", " b ")];
    for (expected, share) in [
        (json!({"Content-Type": "application/json", "X-A": "b"}), 100.0),
        (json!({"content-type": "application/json; charset=ascii"}), 0.0),
        (json!({"X-A": "B", "X-B": "1", "x-a": "1"}), 33.33),
    ] {
        let test = test("validate_headers", json!({"expected_headers": expected}));
        assert_eq!(score(test, replied(500, &lines, "")), share, "{expected}");
    }
}

#[test]
fn a_header_may_hold_accents_in_either_encoding() {
    let headers = json!({"X-City": "São Paulo"});
    let test = test("validate_headers", json!({"headers": headers, "expected_headers": headers}));
    for (line, expected) in
        [("São Paulo".as_bytes(), 100.0), (b"S\xe3o Paulo", 100.0), (b"S\xe1o Paulo", 0.0)]
    {
        let mut exchange = replied(200, &[], "");
        let lines = exchange.reply.as_mut().unwrap().headers_mut();
        lines.insert("x-city", HeaderValue::from_bytes(line).unwrap());
        let (results, seen) = results(answering([exchange]), json!([test]));
        assert_eq!(results[0].score, expected);
        assert_eq!(seen.requests[0].0.headers()["x-city"], "São Paulo");
    }
}

#[test]
fn a_request_is_sent_as_written() {
    let tests = json!([
        test(
            "health_check",
            json!({"endpoint": "/é/../x?a=%2f&b=<", "method": "put", "body": "é"})
        ),
        test("health_check", json!({"body": [1], "headers": {"Accept": "a/b"}, "timeout_s": 0.5})),
    ]);
    let (_, seen) = results(Script::default(), tests);
    assert_eq!(seen.calls[2..], ["serve app", "PUT /é/../x?a=%2f&b=%3C", "GET /a/b", "release"]);
    let parts = seen.requests.iter().map(|(request, timeout)| {
        let header = |name| request.headers()[name].to_str().unwrap();
        let body = str::from_utf8(request.body()).unwrap();
        json!([
            header("content-type"),
            header("content-length"),
            header("accept"),
            body,
            timeout.as_millis()
        ])
    });
    let expected = json!([
        ["text/plain; charset=utf-8", "2", "*/*", "é", 5000],
        ["application/json", "3", "a/b", "[1]", 500],
    ]);
    assert_eq!(parts.collect::<Value>(), expected);
}

#[test]
fn redirects_are_followed_only_within_the_service() {
    let post = test("health_check", json!({"method": "POST", "body": "x"}));
    for (status, location, next) in [
        (303, "c?d=1#e", Some(("GET /a/c?d=1", ""))),
        (301, "http://localhost:8000/c", Some(("GET /c", ""))),
        (308, "http://127.0.0.1:8000", Some(("POST /", "x"))),
        (302, "http://127.0.0.1:8001/c", None),
        (302, "https://localhost:8000/c", None),
        (302, "//example.org:8000/c", None),
        (302, "http://localhost:8000@example.org/", None),
        (304, "/c", None),
    ] {
        let (results, seen) = results(answering([redirect(status, location)]), json!([post]));
        let second = seen.requests.get(1).map(|(it, _)| str::from_utf8(it.body()).unwrap());
        assert_eq!(second.map(|body| (seen.calls[4].as_str(), body)), next, "{location}");
        assert_eq!(results[0].passed(), next.is_some(), "{location}");
    }
}

#[test]
fn five_redirects_share_one_time_limit_and_a_sixth_fails() {
    let second = ServiceState { counted: Duration::from_secs(1), ..ServiceState::default() };
    let hop = Exchange { service: second, ..redirect(302, "/") };
    let patient = json!([test("health_check", json!({"timeout_s": 9}))]);
    let (five, seen) = results(answering(vec![hop.clone(); 5]), patient.clone());
    let limits = Vec::from_iter(seen.requests.iter().map(|(_, limit)| limit.as_secs()));
    assert_eq!((five[0].score, limits), (100.0, vec![9, 8, 7, 6, 5, 4]));
    assert!(results(answering(vec![hop.clone(); 6]), patient).0[0].report.contains("more than 5"));
    assert_eq!(score(test("check_status_code", json!({"expected_status": 302})), hop), 100.0);
}

#[test]
fn a_server_starts_once_and_its_end_fails_only_the_api_tests_that_are_left() {
    let program = json!({"name": "dont_fail", "program_command": "tool"});
    let tests = json!([program, health(), health(), program, health()]);
    let dead =
        ServiceState { end: Some(End::Exited(3)), stderr: "oops".into(), ..Default::default() };
    let dying = Exchange { reply: Err(NoReply::Broken), service: dead.clone() };
    for (script, calls, scores) in [
        (Script { service: dead, ..Script::default() }, "", [100, 0, 0, 100, 0]),
        (answering([replied(200, &[], ""), dying]), "GET /a/b, GET /a/b, ", [100, 100, 0, 100, 0]),
    ] {
        let (results, seen) = results(script, tests.clone());
        assert_eq!(
            seen.calls[2..].join(", "),
            format!("run tool, serve app, {calls}run tool, release")
        );
        assert_eq!(Vec::from_iter(results.iter().map(|it| it.score as u8)), scores);
        assert_in_order(&results[4].report, &["GET /a/b", "status 200", "exit code 3", "oops"]);
    }
}

#[test]
fn a_sandbox_that_cannot_serve_or_relay_gives_no_score() {
    for call in ["serve app", "GET /a/b"] {
        let script = Script::failing(call, Unavailable("gone".into()));
        let (outcome, _) = script.grade(config(json!([health()])), json!({}));
        assert_eq!((outcome.fault, outcome.final_score), (Some(Fault::Platform), None));
    }
}

#[test]
fn a_bad_request_or_service_is_refused_with_its_field() {
    let asking = |parameters| config(json!([test("health_check", parameters)]));
    let serving = |service| {
        with(asking(json!({})), json!({"setup_config": {"python": {"service": service}}}))
    };
    for (config, field) in [
        (asking(json!({"endpoint": "a"})), "endpoint"),
        (asking(json!({"endpoint": "/a\r\nHost: b"})), "endpoint"),
        (asking(json!({"method": "CONNECT"})), "method"),
        (asking(json!({"headers": {"X-A": "1\r\nX-B: 2"}})), "headers.X-A"),
        (asking(json!({"body": "é", "headers": {"content-length": "1"}})), "headers"),
        (asking(json!({"timeout_s": 0})), "timeout_s"),
        (asking(json!({"name": "validate_headers", "expected_headers": {}})), "expected_headers"),
        (serving(json!({"command": "app", "port": 80})), "service.port"),
        (
            serving(json!({"command": "app", "port": 8000, "ready_timeout_s": 121})),
            "ready_timeout_s",
        ),
        (with(asking(json!({})), json!({"languages": ["python", "c"]})), "setup_config.c.service"),
    ] {
        let refusal = read_assignment(config, &rules()).unwrap_err().to_string();
        assert!(refusal.contains(&format!("{field} ")), "{refusal}");
    }
}

#[test]
fn a_failed_test_shows_the_headers_and_the_body_that_it_sent() {
    let sent = json!({"method": "POST", "headers": {"X-Unit": "s"}, "body": {"time": 90061}});
    let tests = json!([test("health_check", sent.clone()), test("health_check", sent)]);
    let (results, _) = results(answering([replied(500, &[], ""), replied(200, &[], "")]), tests);
    assert_in_order(&results[0].report, &["POST", "x-unit: s", r#"{"time":90061}"#]);
    assert!(!results[1].report.contains("90061"));
}
