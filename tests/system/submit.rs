//! Tests `gradefleet submit` against a running fleet.

use reqwest::Method;
use serde_json::{Value, json};

use crate::probes::ONE_AT_A_TIME;
use crate::probes::containers::{Containers, HOLD};
use crate::probes::gate::{Gate, GateState};
use crate::probes::local::TestDir;
use crate::support::fleet::{Fleet, answer};
use crate::support::{assignment, prints};

#[tokio::test]
async fn a_change_is_submitted_with_a_token_and_graded_by_both_templates() {
    let fleet =
        Fleet::start(&[("AUTH__STAFF_TOKENS", "staff"), ("AUTH__SUBMIT_TOKENS", "ci")]).await;
    let _worker = fleet.worker(ONE_AT_A_TIME).await;
    let no_new_os = json!({"name": "forbidden_import", "forbidden_imports": ["os"], "changed_lines_only": true});
    let mut config = assignment(json!([prints("CMD", "hello"), no_new_os]), Value::Null);
    config["external_assignment_id"] = "week 1/a?".into();
    config["template_name"] = "input_output, static_analysis".into();
    answer(fleet.request(Method::POST, "/configs").bearer_auth("staff").json(&config)).await;
    let dir = TestDir::with(&Value::Null);
    dir.shell("git init -q; echo 'import os' > main.py; git add .; git commit -qm first");
    dir.write("main.py", "import os\nprint('hello')\n");
    let submit = async |token, arguments: &[&str]| {
        let variables = [("GRADEFLEET_URL", fleet.api.as_str()), ("GRADEFLEET_TOKEN", token)];
        dir.run(&[&["submit", "--user", "student-1"], arguments].concat(), &variables).await
    };

    let change = submit("ci", &["week 1/a?", "--since", "HEAD", "--fail-under", "100"]).await;
    assert_eq!((change.status, change.rows()), (0, vec!["student-1 python 100.00 2/2".into()]));
    assert!(change.stderr.contains("✓ GradeStep: Passed 2 of 2 tests"), "{}", change.stderr);

    // The assignment's languages settle which one is meant.
    dir.write("helper.js", "");
    submit("ci", &["week 1/a?"]).await.assert(0, &["student-1 python 50.00"]);
    let snapshot = submit("staff", &["week 1/a?", ".", "--json", "--fail-under", "100"]).await;
    assert_eq!((snapshot.status, &snapshot.results()[0]["final_score"]), (1, &json!(50.0)));

    for (token, arguments, cause) in [
        ("", &["week 1/a?", "main.py"][..], "set GRADEFLEET_TOKEN"),
        ("ci", &["other", "main.py"], "no active assignment 'other'"),
    ] {
        let refused = submit(token, arguments).await;
        assert!(refused.status == 2 && refused.stderr.contains(cause), "{}", refused.stderr);
    }
}

#[tokio::test]
async fn a_broken_connection_repeats_neither_the_submission_nor_a_step() {
    let fleet = Fleet::start(ONE_AT_A_TIME).await;
    let _worker = fleet.worker(&[]).await;
    fleet.post("/configs", &assignment(json!([prints(HOLD, "")]), Value::Null)).await;
    let gate = Gate::before(&fleet.api, GateState::Open).await;
    let dir = TestDir::with(&Value::Null);
    let arguments = ["submit", "task", "--user", "x", "--url", &gate.url];

    let outage = async {
        fleet.stream("events").await.until("GradeStep running").await;
        gate.set(GateState::Closed);
        Containers::of(&fleet).await.release().await;
        gate.await_connections(1).await;
        gate.set(GateState::Open);
    };
    let (printed, ()) = tokio::join!(dir.run(&arguments, &[]), outage);
    assert_eq!(printed.rows(), ["x python 100.00 1/1"], "{}", printed.stderr);
    assert_eq!(printed.stderr.matches("Step: ").count(), 7, "{}", printed.stderr);
    assert_eq!(answer(fleet.request(Method::GET, "/submissions/2")).await.0, 404);
}
