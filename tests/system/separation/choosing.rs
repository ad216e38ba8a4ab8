//! Tests which isolation is chosen, and that the operator is told.

use serde_json::{Value, json};

use crate::probes::gate::{Gate, GateState};
use crate::probes::local::TestDir;
use crate::support::fleet::Fleet;
use crate::support::{assignment, eventually, prints, submission};

/// Returns a Docker whose containers get a harmless capability in place of SYS_ADMIN.
fn docker_without_nesting() -> Gate {
    let gate = Gate::before_docker();
    gate.set(GateState::Replacing("SYS_ADMIN", "SYS_PACCT"));
    gate
}

fn greeting() -> Value {
    assignment(json!([prints("CMD", "hi")]), Value::Null)
}

/// Expects a worker to grade, and its log, the fleet's status and `doctor` to agree on its mode.
async fn expect(settings: &[(&str, &str)], mode: &str, reason: &str) {
    // `doctor` tries every image, so all languages get the same one.
    let images = ["NODE", "JAVA", "CPP", "C"].map(|it| format!("SANDBOX__IMAGES__{it}"));
    let images = images.iter().map(|name| (name.as_str(), "gradefleet/sandbox-python:latest"));
    let fleet = Fleet::start(&Vec::from_iter(images.chain([("WORKER__SLOTS", "1")]))).await;
    let mut worker = fleet.launch("worker", settings);
    let sentence = format!("isolation is {mode}, because {reason}");
    worker.logs(&sentence).await;
    fleet.post("/configs", &greeting()).await;
    assert_eq!(fleet.submit(&submission("print('hi')")).await.result().await["final_score"], 100.0);

    let status = fleet.status_when(|it| it["workers"][0]["isolation"]["mode"] == mode).await;
    assert!(status["workers"][0]["isolation"]["reason"].as_str().unwrap().starts_with(reason));
    fleet.command(&["status"]).await.assert(0, &[mode]);
    fleet.command_with(&["doctor", "docker"], settings).await.assert(0, &[&sentence]);
}

#[tokio::test]
async fn auto_and_its_older_name_nest_where_docker_allows_it() {
    for name in ["auto", "recycled"] {
        expect(&[("SANDBOX__ISOLATION", name)], "nested", "this Docker allows it").await;
    }
}

#[tokio::test]
async fn auto_falls_back_to_fresh_and_says_why() {
    let (docker, auto) = (docker_without_nesting(), ("SANDBOX__ISOLATION", "auto"));
    let refused = "a nested sandbox did not start: making the mounts private failed";
    expect(&[auto, ("DOCKER_HOST", &docker.url)], "fresh", refused).await;
    expect(&[auto, ("SANDBOX__RUNTIME", "runc")], "fresh", "sandbox.runtime is set").await;
}

#[tokio::test]
async fn nesting_that_is_asked_for_and_cannot_be_had_is_an_error() {
    let (docker, remedy) = (docker_without_nesting(), "set it to auto or fresh");
    let variables = [("GRADEFLEET_SANDBOX__ISOLATION", "nested"), ("DOCKER_HOST", &docker.url)];
    let dir = TestDir::with(&greeting());
    dir.write("main.py", "print('hi')");
    dir.grade(&[".", "main.py"], &variables).await.assert(2, &[remedy]);
    dir.run(&["doctor", "docker"], &variables).await.assert(1, &[remedy]);

    let fleet = Fleet::start(&[("SANDBOX__ISOLATION", "nested")]).await;
    let mut worker = fleet.launch("worker", &[("DOCKER_HOST", &docker.url)]);
    assert!(!eventually("its end", worker.process.wait()).await.unwrap().success());
}
