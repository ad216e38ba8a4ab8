//! Tests regrades: what a preview leaves alone, and what applying it changes.

use reqwest::Method;
use serde_json::{Value, json};

use crate::overview::imports_rubric;
use crate::probes::ageing::tables_of;
use crate::probes::gate::{Gate, GateState};
use crate::probes::retrying;
use crate::support::fleet::{Fleet, answer};
use crate::support::{server_variable, submission};

async fn hand_in(fleet: &Fleet, user: &str, code: &str) {
    let mut body = submission(code);
    (body["external_user_id"], body["username"]) = (user.into(), user.into());
    fleet.submit(&body).await.result().await;
}

/// Updates the assignment so that only importing this module costs points.
async fn forbid(fleet: &Fleet, module: &str, setup: Value) {
    let tests = json!([{"name": "os", "type": "forbidden_import", "forbidden_imports": [module]}]);
    let changes = json!({"criteria_config": {"base": {"weight": 100, "tests": tests}}, "setup_config": setup});
    assert_eq!(answer(fleet.request(Method::PUT, "/configs/1").json(&changes)).await.0, 200);
}

async fn scores(fleet: &Fleet) -> Value {
    let rows = fleet.command(&["submissions", "task", "--json"]).await.results();
    rows.iter().map(|row| row["final_score"].clone()).collect()
}

async fn length(fleet: &Fleet, stream: &str) -> u64 {
    let mut redis = fleet.stream(stream).await.redis;
    redis::cmd("XLEN")
        .arg(format!("{}:{stream}", fleet.namespace))
        .query_async(&mut redis)
        .await
        .unwrap()
}

#[tokio::test]
async fn a_preview_tells_nobody_and_applying_publishes_once_and_keeps_the_earlier_results() {
    let fleet = Fleet::start(&[]).await;
    let _worker = fleet.worker(&[]).await;
    fleet.post("/configs", &imports_rubric("task")).await;
    for (user, code) in [("a", "import re"), ("a", "import os"), ("b", "import os")] {
        hand_in(&fleet, user, code).await;
    }
    let external = json!({"grading_config_id": 1, "external_user_id": "c", "username": "c", "language": "python",
                          "status": "completed", "final_score": 7, "execution_time_ms": 1});
    fleet.post("/submissions/external-results", &external).await;
    forbid(&fleet, "re", Value::Null).await;
    let events = length(&fleet, "events").await;

    for (attempts, ids) in
        [("latest", json!([2, 3])), ("best", json!([1, 3])), ("all", json!([1, 2, 3]))]
    {
        let previewed = fleet.command(&["regrade", "task", "--attempts", attempts, "--json"]).await;
        previewed.assert(2, &["c (submission 4) is skipped"]);
        assert_eq!(
            previewed.results().iter().map(|it| it["submission_id"].clone()).collect::<Value>(),
            ids
        );
    }
    assert_eq!(scores(&fleet).await, json!([100.0, 50.0, 50.0, 7.0]));
    assert_eq!([length(&fleet, "results").await, length(&fleet, "events").await], [4, events]);

    for _ in 0..2 {
        let applied = fleet.command(&["regrade", "task", "--apply", "3"]).await;
        applied.assert(
            2,
            &["a (submission 1): 100.00 → 0.00 regressed base/os", "2 up, 1 down", "is applied"],
        );
    }
    assert_eq!(scores(&fleet).await, json!([0.0, 100.0, 100.0, 7.0]));
    let mut results = fleet.stream("results").await;
    for regrade in
        [Value::Null, Value::Null, Value::Null, Value::Null, json!(3), json!(3), json!(3)]
    {
        assert_eq!(results.next().await["data"]["regrade"], regrade);
    }
    assert_eq!(length(&fleet, "results").await, 7);
    let runs = fleet.get("/submissions/1/runs").await;
    let brief = |run: &Value| json!([run["regrade"], run["final_score"]]);
    assert_eq!(
        runs.as_array().unwrap().iter().map(brief).collect::<Value>(),
        json!([[null, 100.0], [2, 0.0], [3, 0.0]])
    );
    assert_eq!(fleet.get("/assignments/task/regrades").await[0]["status"], "applied");
}

#[tokio::test]
async fn neither_a_run_without_a_score_nor_an_older_version_replaces_a_result() {
    let fleet = Fleet::start(&[("RETENTION__RESULTS_DAYS", "1")]).await;
    let _worker = fleet.worker(&[]).await;
    fleet.post("/configs", &imports_rubric("task")).await;
    hand_in(&fleet, "a", "import os").await;
    for (module, setup) in [
        ("os", json!({})),
        ("re", json!({})),
        ("os", json!({"assets": [{"source": "none", "target": "/a"}]})),
    ] {
        forbid(&fleet, module, setup).await;
        fleet.command(&["regrade", "task"]).await;
    }
    for (id, status, message) in [
        ("2", 0, "1 up"),
        ("1", 2, "from a later version"),
        ("3", 2, "keeps 100.00: the new run has no score"),
    ] {
        fleet.command(&["regrade", "task", "--apply", id]).await.assert(status, &[message]);
        assert_eq!(scores(&fleet).await, json!([100.0]));
    }
    fleet
        .command(&["regrade", "other", "--apply", "1"])
        .await
        .assert(2, &["regrade 1 is of 'task'"]);
    assert_replaced_run_is_kept(&fleet).await;
}

/// Checks that the first run of submission 1 lasts as long as its third, which replaced it.
async fn assert_replaced_run_is_kept(fleet: &Fleet) {
    let runs = fleet.get("/submissions/1/runs").await;
    if fleet.has_database() {
        let age = sqlx::query("UPDATE runs SET graded_at = '2020-01-01' WHERE id IN (1, 2)");
        age.execute(&mut tables_of(&fleet.namespace).await).await.unwrap();
        fleet.apply_retention(&[]).await;
        let ids = |runs: [&Value; 3]| runs.map(|run| run["request_id"].clone());
        let left = fleet.get("/submissions/1/runs").await;
        return assert_eq!(
            ids([&left[0], &left[1], &left[2]]),
            ids([&runs[0], &runs[2], &runs[3]])
        );
    }
    let mut expiries = redis::pipe();
    for run in [&runs[0], &runs[2]] {
        expiries.cmd("PEXPIRETIME").arg(format!(
            "{}:run:{}",
            fleet.namespace,
            run["request_id"].as_str().unwrap()
        ));
    }
    let (replaced, current): (i64, i64) =
        expiries.query_async(&mut fleet.stream("results").await.redis).await.unwrap();
    assert!(0 < current && current <= replaced, "{replaced} is before {current}");
}

#[tokio::test]
async fn a_regrade_that_starts_while_the_broker_is_away_finishes_on_the_bulk_lane() {
    let amqp = server_variable("GRADEFLEET_AMQP__URL");
    let broker = Gate::before(&amqp, GateState::Open).await;
    let fleet =
        Fleet::start(&[("AMQP__URL", &broker.url), ("DELIVERY__RESCUE_AFTER_S", "1")]).await;
    let only = |lane| [("AMQP__URL", &*amqp), ("WORKER__LANES", lane)];
    let _interactive = fleet.worker(&only("interactive")).await;
    fleet.post("/configs", &imports_rubric("task")).await;
    hand_in(&fleet, "a", "").await;

    broker.set(GateState::Closed);
    let started = fleet.post("/assignments/task/regrades", &json!({"attempts": "all"})).await;
    assert_eq!(
        json!([started["status"], started["total"], started["finished"]]),
        json!(["running", 1, 0])
    );
    assert_eq!(answer(fleet.request(Method::POST, "/regrades/1/apply")).await.0, 409);
    broker.set(GateState::Open);
    let _bulk = fleet.worker(&only("bulk")).await;
    retrying("the regrade", async || {
        (fleet.get("/regrades/1").await["status"] == "ready").then_some(())
    })
    .await;
}
