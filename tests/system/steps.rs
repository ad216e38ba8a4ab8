//! Tests the setup steps through the whole fleet, reading each trail while its job is held.

use futures::StreamExt;
use object_store::ObjectStoreExt;
use object_store::aws::{AmazonS3, AmazonS3Builder};
use serde_json::{Value, json};

use crate::probes::broker::Upstream;
use crate::probes::containers::{Containers, HOLD};
use crate::probes::gate::{Gate, GateState};
use crate::probes::{ONE_AT_A_TIME, labels};
use crate::support::fleet::Fleet;
use crate::support::{assignment, prints, server_variable, submission};

fn last_step(result: &Value) -> &Value {
    result["pipeline_execution"]["steps"].as_array().unwrap().last().unwrap()
}

#[tokio::test]
async fn a_submission_is_created_and_each_step_and_test_streams_as_it_happens() {
    let fleet = Fleet::start(ONE_AT_A_TIME).await;
    let containers = Containers::of(&fleet).await;
    let tests = json!([prints("CMD", "hello"), prints(HOLD, "something")]);
    let config = fleet.post("/configs", &assignment(tests, Value::Null)).await;
    let mut job = fleet.submit(&submission("print('hello')")).await;
    assert_eq!(job.accepted["grading_config_id"], config["id"]);
    assert_eq!(job.detail().await["status"], "pending");

    let _worker = fleet.worker(&[]).await;
    let early = job.trail.until("test_finished").await;
    assert_eq!(job.detail().await["status"], "processing");
    let container = containers.release().await;
    let late = job.trail.until("finished").await;

    let both = |step| [format!("{step}Step running"), format!("{step}Step success")];
    let before_tests = ["LoadTemplate", "BuildTree", "Sandbox", "StructuralAnalysis"].map(both);
    assert_eq!(labels(&early[..2]), ["queued", "attempt_started"]);
    assert_eq!(labels(&early[2..10]), before_tests.concat());
    assert_eq!(labels(&early[10..]), ["GradeStep running", "test_finished"]);
    assert_eq!(labels(&late[..2]), ["test_finished", "GradeStep success"]);
    assert_eq!(labels(&late[2..6]), ["Focus", "Feedback"].map(both).concat());
    assert_eq!(labels(&late[6..]), ["finished completed"]);
    assert_eq!(early[1]["data"]["plan"].as_array().unwrap().len(), 7);
    assert_eq!(
        [&early[11], &late[0]].map(|it| &it["data"]["verdict"]),
        ["accepted", "wrong_answer"]
    );
    assert_eq!(job.detail().await["final_score"], 50.0);
    containers.await_removal(&container).await;
}

#[tokio::test]
async fn a_missing_file_fails_before_any_container_is_taken() {
    let fleet = Fleet::start(ONE_AT_A_TIME).await;
    let containers = Containers::of(&fleet).await;
    let setup = json!({"python": {"required_files": ["main.py"]}});
    fleet.post("/configs", &assignment(json!([prints(HOLD, "")]), setup)).await;
    let mut misnamed = submission("");
    misnamed["files"][0]["filename"] = "Main.py".into();
    let mut job = fleet.submit(&misnamed).await;
    assert_eq!(labels(&job.trail.until("queued").await), ["queued"]);

    let _worker = fleet.worker(&[]).await;
    let trail = job.trail.until("finished").await;
    assert_eq!(
        labels(&trail[5..]),
        ["FileCheckStep running", "FileCheckStep fail", "finished failed"]
    );
    let result = job.detail().await;
    assert_eq!([&result["fault"], &result["final_score"]], [&json!("student"), &json!(0.0)]);
    assert_eq!(last_step(&result)["error_details"]["missing_files"], json!(["main.py"]));

    // The first container is the worker's proof that one starts, and the second is the next submission's.
    fleet.submit(&submission("")).await.trail.until("GradeStep running").await;
    assert_eq!(
        containers.events("start").skip(1).next().await.unwrap(),
        containers.release().await
    );
}

#[tokio::test]
async fn setup_commands_run_in_order_and_stop_at_the_first_failure() {
    let fleet = Fleet::start(ONE_AT_A_TIME).await;
    let containers = Containers::of(&fleet).await;
    let _worker = fleet.worker(&[]).await;
    let build = json!({"name": "Build", "command": "python3 main.py"});
    let setup = json!({"python": {"setup_commands": [HOLD, build, "echo second >> log"]}});
    fleet.post("/configs", &assignment(json!([prints("cat log", "first\nsecond")]), setup)).await;
    let run = async |program| {
        let mut job = fleet.submit(&submission(program)).await;
        job.trail.until("SetupCommandsStep running").await;
        assert_eq!(job.detail().await["status"], "processing");
        containers.await_removal(&containers.release().await).await;
        (job.trail.next().await, job.result().await)
    };

    let (entry, result) = run("print('first', file=open('log', 'w'))").await;
    assert_eq!([&entry["status"], &entry["data"]["message"]], ["success", "Ran 3 setup commands."]);
    assert_eq!(result["final_score"], 100.0);

    let (entry, result) = run("print('so far'); exit('no further')").await;
    let failed_command = json!({"command": "python3 main.py", "exit_code": 1, "stdout": "so far\n", "stderr": "no further\n"});
    assert_eq!(entry["status"], "fail");
    assert_eq!(entry["data"]["error_details"]["failed_command"], failed_command);
    assert_eq!(&entry["data"], last_step(&result));
    assert_eq!([&result["fault"], &result["final_score"]], [&json!("student"), &json!(0.0)]);
}

/// A fleet whose assignment prints the asset `week 1/numbers.txt`, from a bucket behind a gate.
async fn fleet_with_bucket(position: GateState) -> (Fleet, AmazonS3, Gate) {
    let [endpoint, key_id, secret] =
        ["TEST_S3_ENDPOINT", "TEST_S3_KEY_ID", "TEST_S3_SECRET"].map(server_variable);
    let name = uuid::Uuid::new_v4().to_string();
    let bucket = AmazonS3Builder::new()
        .with_endpoint(&endpoint)
        .with_allow_http(true)
        .with_bucket_name(&name)
        .with_access_key_id(&key_id)
        .with_secret_access_key(&secret)
        .build()
        .unwrap();
    // The server makes a bucket when it is first written to.
    bucket.put(&ASSET.into(), "4 8 15".into()).await.unwrap();

    let gate = Gate::before(&endpoint, position).await;
    let fleet = Fleet::start(&[
        ("ASSETS__S3__ENDPOINT", &gate.url),
        ("ASSETS__S3__BUCKET", &name),
        ("ASSETS__S3__ACCESS_KEY_ID", &key_id),
        ("ASSETS__S3__SECRET_ACCESS_KEY", &secret),
        ("ASSETS__CACHE_S", "3600"),
        ("DELIVERY__MAX_ATTEMPTS", "2"),
    ])
    .await;
    let setup = json!({"assets": [{"source": ASSET, "target": "/data/numbers.txt"}]});
    let tests = json!([
        prints("cat /tmp/data/numbers.txt", "4 8 15"),
        prints("stat -c '%U %a' /tmp/data/numbers.txt", "root 444"),
    ]);
    fleet.post("/configs", &assignment(tests, setup)).await;
    (fleet, bucket, gate)
}

const ASSET: &str = "week 1/numbers.txt";

#[tokio::test]
async fn an_asset_comes_from_s3_and_then_from_the_workers_cache() {
    let (fleet, _bucket, gate) = fleet_with_bucket(GateState::Holding).await;
    let _worker = fleet.worker(ONE_AT_A_TIME).await;
    let mut job = fleet.submit(&submission("")).await;
    job.trail.until("AssetInjectionStep running").await;
    assert_eq!(job.detail().await["status"], "processing");

    gate.set(GateState::Open);
    assert_eq!(job.trail.next().await["data"]["message"], "Injected 1 asset.");
    assert_eq!(job.result().await["final_score"], 100.0);

    gate.set(GateState::Closed);
    assert_eq!(fleet.submit(&submission("")).await.result().await["final_score"], 100.0);
}

#[tokio::test]
async fn a_missing_asset_is_the_assignments_fault_and_gives_no_score() {
    let (fleet, bucket, gate) = fleet_with_bucket(GateState::Holding).await;
    bucket.delete(&ASSET.into()).await.unwrap();
    let _worker = fleet.worker(ONE_AT_A_TIME).await;
    let mut job = fleet.submit(&submission("")).await;
    job.trail.until("AssetInjectionStep running").await;
    assert_eq!(job.detail().await["status"], "processing");

    gate.set(GateState::Open);
    assert_eq!(
        labels(&job.trail.until("finished").await),
        ["AssetInjectionStep fail", "finished failed"]
    );
    let result = job.detail().await;
    assert_eq!([&result["fault"], &result["final_score"]], [&json!("assignment"), &Value::Null]);
    let details = &last_step(&result)["error_details"];
    assert_eq!(details["error_type"], "asset_injection_failed");
    assert_eq!(details["message"], "asset 'week 1/numbers.txt': it does not exist");
}

#[tokio::test]
async fn an_asset_store_that_stays_down_is_retried_and_never_gives_a_zero() {
    let (fleet, _bucket, _gate) = fleet_with_bucket(GateState::Closed).await;
    let _worker = fleet.worker(ONE_AT_A_TIME).await;
    let mut upstream = Upstream::of(&fleet).await;
    let mut job = fleet.submit(&submission("")).await;

    job.trail.until("retrying").await;
    assert_eq!(job.trail.until("finished").await.last().unwrap()["attempt"], "2");
    let result = job.detail().await;
    assert_eq!([&result["fault"], &result["final_score"]], [&json!("platform"), &Value::Null]);
    let (reason, message) = upstream.dead_letter().await;
    assert!(reason.contains("the asset store failed"), "{reason}");
    assert!(message.contains(job.accepted["request_id"].as_str().unwrap()));
}
