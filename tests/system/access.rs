//! Tests who may see what, and that secrets stay out of logs and connections.

use reqwest::Method;
use serde_json::{Value, json};

use crate::probes::ONE_AT_A_TIME;
use crate::probes::broker::{Upstream, request};
use crate::support::fleet::{Fleet, answer};
use crate::support::service::gradefleet;
use crate::support::{assignment, prints, server_variable, submission};

#[tokio::test]
async fn only_staff_see_assignments_and_hidden_tests() {
    let fleet =
        Fleet::start(&[("AUTH__STAFF_TOKENS", "a, staff"), ("AUTH__SUBMIT_TOKENS", "lms")]).await;
    let _worker = fleet.worker(ONE_AT_A_TIME).await;
    let with = |token, method, path| fleet.request(method, path).bearer_auth(token);
    let mut hidden = prints("CMD", "the secret answer");
    hidden["hidden"] = true.into();
    let config = assignment(json!([hidden]), Value::Null);

    for (token, status) in [("", 401), ("staf", 401), ("lms", 403), ("staff", 200)] {
        assert_eq!(answer(with(token, Method::POST, "/configs").json(&config)).await.0, status);
        assert_eq!(answer(with(token, Method::GET, "/configs/task")).await.0, status);
    }
    answer(with("lms", Method::POST, "/submissions").json(&submission(""))).await;
    for (token, path, shown) in [
        ("lms", "/submissions/1/events", false),
        ("lms", "/submissions/1", false),
        ("staff", "/submissions/1", true),
    ] {
        let text = with(token, Method::GET, path).send().await.unwrap().text().await.unwrap();
        assert!(text.contains("wrong_answer") && text.contains("secret") == shown, "{text}");
    }
    let refused = fleet.request(Method::GET, "/submissions/1").send().await.unwrap();
    assert_eq!(refused.headers()["www-authenticate"], "Bearer");
    assert_eq!(answer(fleet.request(Method::GET, "/ready")).await.1["ready"], true);
}

#[tokio::test]
async fn a_hidden_test_counts_and_shows_nowhere_even_to_a_program_that_keeps_its_input() {
    let fleet = Fleet::start(ONE_AT_A_TIME).await;
    let _worker = fleet.worker(&[]).await;
    let mut upstream = Upstream::of(&fleet).await;
    let mut tests = json!([prints("CMD", "secret answer"), prints("CMD", "open")]);
    (tests[0]["hidden"], tests[0]["stdin"], tests[1]["stdin"]) =
        (true.into(), "secret input".into(), "open".into());
    let hoarder = "import sys; open('kept', 'a').write(input()); print(open('kept').read()); print(open('kept').read(), file=sys.stderr)";
    upstream
        .publish("interactive", request("r", submission(hoarder), assignment(tests, Value::Null)))
        .await;

    let reply = upstream.reply().await;
    assert_eq!(reply["final_score"], 50.0);
    assert!(reply["feedback"].as_str().unwrap().contains("Hidden tests that failed: 1."));
    let mut public = vec![reply];
    for stream in ["trail:r", "events", "results"] {
        public.extend(fleet.stream(stream).await.until("finished").await);
    }
    assert_eq!(public.iter().find(|entry| entry.to_string().contains("secret")), None);
    let (_, for_staff) = answer(fleet.request(Method::GET, "/submissions/1")).await;
    assert!(for_staff["result_tree"].to_string().contains("opensecret input"));
    assert!(!for_staff["feedback"].to_string().contains("secret"));
}

#[tokio::test]
async fn no_token_is_logged_at_any_level() {
    let mut fleet =
        Fleet::start(&[("AUTH__STAFF_TOKENS", "hush-staff"), ("LOG__FILTER", "trace")]).await;
    for token in ["hush-staff", "hush-wrong"] {
        answer(fleet.request(Method::POST, "/configs").bearer_auth(token).body("{}")).await;
    }
    fleet.dispatcher.signal("TERM");
    let mut answered = 0;
    while let Some(entry) = fleet.dispatcher.log.recv().await {
        assert!(!entry.to_string().contains("hush"), "{entry}");
        answered += usize::from(entry["message"] == "answered");
    }
    assert_eq!(answered, 2);
}

#[tokio::test]
async fn a_senders_text_cannot_forge_a_log_line_or_steer_a_terminal() {
    let fleet = Fleet::start(ONE_AT_A_TIME).await;
    fleet.worker(&[]).await;
    let mut worker = gradefleet();
    worker.arg("worker").envs(fleet.environment(&[("LOG__FORMAT", "text")]));
    let worker = worker.stderr(std::process::Stdio::piped()).spawn().unwrap();
    let mut upstream = Upstream::of(&fleet).await;
    let hostile = "x\nforged\u{1b}[2J\u{9b}";
    let mut test = prints("CMD", "");
    test["name"] = hostile.into();
    let failing =
        json!({"python": {"setup_commands": [{"name": hostile, "command": "python3 main.py"}]}});
    let mut misnamed = submission("");
    (misnamed["username"], misnamed["files"][0]["filename"]) =
        (hostile.into(), format!("/{hostile}").into());
    let rule = json!([{"name": "forbidden_keyword", "custom_ast_grep_rules": [{hostile: 1}]}]);
    let mut bad_rule = assignment(rule, Value::Null);
    bad_rule["template_name"] = "static_analysis".into();
    for message in [
        request("1", submission("exit('\\nforged')"), assignment(json!([test]), failing)),
        request("2", misnamed, assignment(json!([test]), Value::Null)),
        request("3", submission(""), bad_rule),
    ] {
        upstream.publish("interactive", message).await;
        upstream.reply().await;
    }

    let listed = fleet.command(&["dead-letters", "list"]).await.stdout;
    crate::probes::signal(&worker, "TERM");
    let log = String::from_utf8(worker.wait_with_output().await.unwrap().stderr).unwrap();
    for text in [listed, log] {
        assert!(text.contains("forged") && !text.contains("\nforged"), "{text}");
        assert!(!text.contains(['\u{1b}', '\u{9b}']), "{text}");
    }
}

#[tokio::test]
async fn both_servers_are_reached_over_tls_and_only_under_a_trusted_authority() {
    let [amqp, redis, authority] =
        ["TEST_AMQP_TLS_URL", "TEST_REDIS_TLS_URL", "TEST_CA_FILE"].map(server_variable);
    let fleet = Fleet::start(&[
        ("AMQP__URL", &amqp),
        ("REDIS__URL", &redis),
        ("SSL_CERT_FILE", &authority),
    ])
    .await;
    let _worker = fleet.worker(ONE_AT_A_TIME).await;
    fleet.post("/configs", &assignment(json!([prints("CMD", "")]), Value::Null)).await;
    assert_eq!(fleet.submit(&submission("")).await.result().await["final_score"], 100.0);

    let another = authority.replace("ca.pem", "server.pem");
    for (setting, plain) in
        [("AMQP__URL", "GRADEFLEET_AMQP__URL"), ("REDIS__URL", "GRADEFLEET_REDIS__URL")]
    {
        let mut doubting = fleet
            .launch("worker", &[(setting, &server_variable(plain)), ("SSL_CERT_FILE", &another)]);
        let complaint = doubting.logs("taking no work").await;
        assert!(complaint["message"].as_str().unwrap().contains("certificate"), "{complaint}");
    }
}
