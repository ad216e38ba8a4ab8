//! Tests a worker whose Docker answers, but cannot run a sandbox.

use serde_json::{Value, json};

use crate::probes::gate::{Gate, GateState};
use crate::probes::local::TestDir;
use crate::probes::{ONE_AT_A_TIME, docker};
use crate::support::fleet::Fleet;
use crate::support::{assignment, prints, submission};

const ONE_ATTEMPT: (&str, &str) = ("DELIVERY__MAX_ATTEMPTS", "1");
/// Docker refuses each container that asks for a capability of this name.
const REFUSING_STARTS: GateState = GateState::Replacing("SETUID", "SETXYZ");

fn greeting() -> Value {
    assignment(json!([prints("echo hi", "hi")]), Value::Null)
}

async fn await_pause(fleet: &Fleet) {
    let reason = |it: &Value| it["workers"][0]["reason"].to_string();
    let status = fleet.status_when(|it| reason(it).contains("no sandbox works")).await;
    assert_eq!(status["workers"][0]["state"], "paused");
}

#[tokio::test]
async fn a_worker_takes_no_work_while_no_container_starts_and_no_job_pays_for_it() {
    let fleet = Fleet::start(&[ONE_AT_A_TIME, &[ONE_ATTEMPT]].concat()).await;
    fleet.post("/configs", &greeting()).await;
    let gate = Gate::before_docker();
    gate.set(REFUSING_STARTS);
    let mut first = fleet.submit(&submission("")).await;
    let _worker = fleet.launch("worker", &[("DOCKER_HOST", &gate.url)]);
    await_pause(&fleet).await;
    assert_eq!(fleet.get("/submissions").await["submissions"][0]["attempt"], 0);
    gate.set(GateState::Open);
    assert_eq!(first.result().await["final_score"], 100.0);

    gate.set(REFUSING_STARTS);
    let mut second = fleet.submit(&submission("")).await;
    second.trail.until("retrying").await;
    await_pause(&fleet).await;
    gate.set(GateState::Open);
    assert_eq!(second.result().await["final_score"], 100.0);
}

#[tokio::test]
async fn an_image_that_runs_nothing_costs_no_job_and_a_missing_one_stops_no_other_language() {
    let fleet = Fleet::start(&[ONE_ATTEMPT]).await;
    let (dir, foreign) = (TestDir::empty(), format!("gradefleet-test/{}", fleet.namespace));
    // The byte at 18 names the program's architecture.
    let to_another =
        r"cp /bin/dash /d && printf '\53' | dd of=/d bs=1 seek=18 conv=notrunc && mv /d /bin/dash";
    dir.write("Dockerfile", format!("FROM gradefleet/sandbox-base:latest\nRUN {to_another}"));
    docker(&["build", "--tag", &foreign, dir.0.path().to_str().unwrap()]).await;
    let mut config = greeting();
    config["languages"] = json!(["python", "node"]);
    fleet.post("/configs", &config).await;

    let images =
        [("SANDBOX__IMAGES__PYTHON", &*foreign), ("SANDBOX__IMAGES__JAVA", "127.0.0.1:1/absent")];
    let mut broken = fleet.worker(&images).await;
    let mut waiting = fleet.submit(&submission("")).await;
    waiting.trail.until("retrying").await;
    let mut in_node = submission("");
    in_node["language"] = "node".into();
    assert_eq!(fleet.submit(&in_node).await.result().await["final_score"], 100.0);

    let _mended = fleet.worker(&[]).await;
    broken.signal("TERM");
    assert!(broken.process.wait().await.unwrap().success());
    assert_eq!(waiting.result().await["final_score"], 100.0);
    docker(&["rmi", &foreign]).await;
}
