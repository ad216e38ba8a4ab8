//! Tests that results are pushed to the operator's receivers.

use axum::http::StatusCode;
use reqwest::Method;
use serde_json::{Value, json};
use standardwebhooks::Webhook;

use crate::probes::local::TestDir;
use crate::probes::mock_server::{MockServer, WEBHOOK_SECRET};
use crate::probes::{ONE_AT_A_TIME, labels};
use crate::support::fleet::{Fleet, Overrides, answer};
use crate::support::service::Service;
use crate::support::{assignment, eventually, submission};

const OLD_SECRET: &str = "whsec_YW4gb2xkZXIgc2VjcmV0LCBvbiBpdHMgd2F5IG91dA==";

fn config(webhooks: &[&str]) -> Value {
    let hidden =
        json!({"name": "forbidden_import", "forbidden_imports": ["secret"], "hidden": true});
    let mut config =
        assignment(json!([hidden]), json!({"python": {"required_files": ["main.py"]}}));
    (config["template_name"], config["webhooks"]) = ("static_analysis".into(), json!(webhooks));
    config
}

/// The operator names `lms` and `archive`; the assignment selects some of them.
async fn start(
    selected: &[&str],
    overrides: Overrides<'_>,
) -> (Fleet, Service, MockServer, MockServer) {
    let (lms, archive) = (MockServer::start().await, MockServer::start().await);
    let both_secrets = format!("{WEBHOOK_SECRET},{OLD_SECRET}");
    let named = [
        ("WEBHOOKS__LMS__URL", &*lms.url),
        ("WEBHOOKS__LMS__SECRETS", &both_secrets),
        ("WEBHOOKS__ARCHIVE__URL", &archive.url),
        ("WEBHOOKS__ARCHIVE__SECRETS", OLD_SECRET),
    ];
    let fleet = Fleet::start(&[&named, overrides].concat()).await;
    let worker = fleet.worker(ONE_AT_A_TIME).await;
    fleet.post("/configs", &config(selected)).await;
    (fleet, worker, lms, archive)
}

async fn backlog(fleet: &Fleet) -> String {
    fleet.command(&["webhooks", "list"]).await.stdout
}

#[tokio::test]
async fn a_selected_receiver_gets_the_students_view_under_a_standard_signature() {
    let (mut fleet, _worker, mut lms, archive) = start(&["lms"], &[]).await;
    let trail = fleet.submit(&submission("import secret")).await.trail.until("finished").await;
    assert_eq!(labels(&trail[trail.len() - 2..]), ["ExporterStep success", "finished completed"]);

    let call = lms.next().await;
    for secret in [WEBHOOK_SECRET, OLD_SECRET] {
        let verifier = Webhook::new(secret).unwrap();
        verifier.verify(&call.body, &call.headers).unwrap();
        assert!(verifier.verify(b"{}", &call.headers).is_err());
    }
    let (body, first_id) = (call.json(), call.headers["webhook-id"].clone());
    assert_eq!(body["type"], "submission.completed");
    assert_eq!(body["data"], trail.last().unwrap()["data"]);
    assert!(!body.to_string().contains("secret"), "{body}");
    call.answer(StatusCode::NO_CONTENT);

    let mut unfinished = submission("");
    unfinished["files"] = json!([]);
    fleet.submit(&unfinished).await;
    let call = lms.next().await;
    assert_eq!(
        [&call.json()["type"], &call.json()["data"]["fault"]],
        ["submission.failed", "student"]
    );
    assert_ne!(call.headers["webhook-id"], first_id);
    call.answer(());
    for _ in 0..2 {
        fleet.dispatcher.logs("delivered").await;
    }
    assert_eq!(
        backlog(&fleet).await,
        "archive: 0 waiting, 0 given up\nlms: 0 waiting, 0 given up\n"
    );
    assert!(archive.calls.is_empty());
}

#[tokio::test]
async fn a_call_is_repeated_with_its_id_by_the_next_dispatcher() {
    let (mut fleet, _worker, mut lms, _) =
        start(&["lms"], &[("DELIVERY__WEBHOOK_DELAYS_S", "2")]).await;
    fleet.submit(&submission("")).await;
    let first = lms.next().await;
    let sent = (first.headers["webhook-id"].clone(), first.body.clone());
    fleet.dispatcher.signal("TERM");
    first.answer((StatusCode::FOUND, [("location", "/elsewhere")]));
    assert!(eventually("an exit", fleet.dispatcher.process.wait()).await.unwrap().success());
    assert!(backlog(&fleet).await.contains("lms: 1 waiting"));

    let _successor = fleet.launch("dispatcher", &[]);
    let second = lms.next().await;
    assert_eq!((second.headers["webhook-id"].clone(), second.body.clone()), sent);
    assert_eq!(second.uri, "/v1");
    Webhook::new(WEBHOOK_SECRET).unwrap().verify(&second.body, &second.headers).unwrap();
}

#[tokio::test]
async fn a_receiver_that_hangs_delays_no_other() {
    let (mut fleet, _worker, mut lms, mut archive) = start(&["archive", "lms"], &[]).await;
    fleet.submit(&submission("")).await;
    let _hanging = archive.next().await;
    for _ in 0..20 {
        fleet.submit(&submission("")).await;
    }
    for _ in 0..21 {
        lms.next().await.answer(());
        fleet.dispatcher.logs("delivered").await;
    }
    assert_eq!(
        backlog(&fleet).await,
        "archive: 21 waiting, 0 given up\nlms: 0 waiting, 0 given up\n"
    );
}

#[tokio::test]
async fn a_slow_call_holds_up_no_other_to_the_same_receiver() {
    let (mut fleet, _worker, mut lms, _) = start(&["lms"], &[]).await;
    fleet.submit(&submission("")).await;
    let slow = lms.next().await;
    fleet.submit(&submission("")).await;
    // Had the second waited for the first to time out, this answer to the first would be lost.
    for call in [lms.next().await, slow] {
        call.answer(());
        fleet.dispatcher.logs("delivered").await;
    }
    assert!(backlog(&fleet).await.contains("lms: 0 waiting"));
}

#[tokio::test]
async fn calls_that_were_given_up_or_turned_away_wait_for_the_operator() {
    let (mut fleet, _worker, mut lms, mut archive) =
        start(&["archive", "lms"], &[("DELIVERY__WEBHOOK_DELAYS_S", "1")]).await;
    fleet.submit(&submission("")).await;
    archive.next().await.answer(StatusCode::GONE);
    fleet.dispatcher.logs("disables its webhook").await;
    for _ in 0..2 {
        lms.next().await.answer(StatusCode::INTERNAL_SERVER_ERROR);
    }
    fleet.dispatcher.logs("is given up").await;
    let expected =
        "archive: 1 waiting, 0 given up, disabled by its receiver\nlms: 0 waiting, 1 given up\n";
    assert_eq!(backlog(&fleet).await, expected);

    for (name, receiver) in [("lms", &mut lms), ("archive", &mut archive)] {
        assert_eq!(
            fleet.command(&["webhooks", "retry", name]).await.stdout,
            format!("{name}: 1 due now\n")
        );
        assert_eq!(receiver.next().await.json()["data"]["final_score"], 100.0);
    }
}

#[tokio::test]
async fn only_the_operator_names_destinations() {
    let (fleet, _worker, lms, _) = start(&[], &[]).await;
    let trail = fleet.submit(&submission("")).await.trail.until("finished").await;
    assert!(!labels(&trail).concat().contains("Exporter"));
    let changes = json!({"webhooks": ["lms", lms.url]});
    let (status, refusal) = answer(fleet.request(Method::PUT, "/configs/1").json(&changes)).await;
    assert_eq!((status, &refusal["detail"][0]["loc"]), (422, &json!(["body", "webhooks", 1])));

    let weak = [
        ("GRADEFLEET_HTTP__LISTEN", "127.0.0.1:0"),
        ("GRADEFLEET_WEBHOOKS__LMS__URL", &lms.url),
        ("GRADEFLEET_WEBHOOKS__LMS__SECRETS", "whsec_c2hvcnQ="),
    ];
    let environment = fleet.environment(&[]);
    let settings = environment.iter().map(|(name, value)| (&**name, &**value)).chain(weak);
    let printed = TestDir::with(&Value::Null).run(&["dispatcher"], &Vec::from_iter(settings)).await;
    assert!(
        printed.status == 2 && printed.stderr.contains("webhooks.lms.secrets"),
        "{}",
        printed.stderr
    );
}
