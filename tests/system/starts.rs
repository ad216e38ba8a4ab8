//! Tests a worker whose Docker answers, but cannot run a sandbox.

use gradefleet_engine::language::Language;
use gradefleet_engine::platform::Sandboxes;
use gradefleet_fleet::settings::Settings;
use gradefleet_worker::docker::{Endpoint, Source, connect_to};
use gradefleet_worker::sandbox::Pool;
use redis::AsyncCommands;
use serde_json::{Value, json};

use crate::probes::gate::{Gate, GateState};
use crate::probes::local::TestDir;
use crate::probes::{ONE_AT_A_TIME, docker};
use crate::support::fleet::{Fleet, redis};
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
async fn an_image_that_runs_nothing_costs_no_job_and_stops_no_other_language() {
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

    let mut broken = fleet.worker(&[("SANDBOX__IMAGES__PYTHON", &foreign)]).await;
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

#[tokio::test]
async fn a_job_waits_for_a_worker_that_has_its_languages_image_but_not_for_ever() {
    let fleet = Fleet::start(&[ONE_ATTEMPT, ("DELIVERY__RETRY_DELAYS_S", "1")]).await;
    let mut config = greeting();
    config["languages"] = json!(["python", "node"]);
    fleet.post("/configs", &config).await;
    let registry = Gate::before("http://127.0.0.1:1", GateState::Closed).await;
    let absent = format!("{}/absent", registry.url.trim_start_matches("http://"));
    let mut lacking = fleet.worker(&[("SANDBOX__IMAGES__NODE", &absent)]).await;
    let of_one_pull = registry.connections();
    let mut in_node = submission("");
    in_node["language"] = "node".into();

    let mut waiting = fleet.submit(&in_node).await;
    for _ in 0..4 {
        let entries = waiting.trail.until("retrying").await;
        assert!(entries.iter().all(|entry| entry["step"].is_null()), "{entries:?}");
        let said = entries.last().unwrap().to_string();
        assert!(said.contains("/absent is not on this worker"), "{said}");
    }
    assert!(registry.connections() < 5 * of_one_pull, "each wait has asked the registry");
    assert_eq!(fleet.submit(&submission("")).await.result().await["final_score"], 100.0);

    let mut overdue = fleet.submit(&in_node).await;
    let request_id = overdue.trail.until("retrying").await[0]["request_id"].clone();
    let run = format!("{}:run:{}", fleet.namespace, request_id.as_str().unwrap());
    let () = redis().await.unwrap().hincr(run, "attempt", 360).await.unwrap();
    let result = overdue.result().await;
    assert_eq!(json!([result["fault"], result["final_score"]]), json!(["platform", null]));

    let _other = fleet.worker(&[]).await;
    lacking.signal("TERM");
    assert!(lacking.process.wait().await.unwrap().success());
    assert_eq!(waiting.result().await["final_score"], 100.0);
}

#[tokio::test]
async fn sandboxes_start_again_as_soon_as_docker_is_back() {
    let fleet = Fleet::start(&[("SANDBOX__ISOLATION", "fresh")]).await;
    let settings = Settings::from_sources(None, fleet.environment(&[])).unwrap();
    let gate = Gate::before_docker();
    let endpoint =
        Endpoint { host: gate.url.clone(), source: Source::DockerHost, certificates: None };
    let pool = Pool::open(connect_to(&endpoint).await.unwrap(), &settings, 0).await.unwrap();
    gate.set(GateState::Closed);
    for _ in 0..2 {
        assert!(pool.take(Language::Python).await.is_err());
    }
    gate.set(GateState::Open);
    drop(pool.take(Language::Python).await.unwrap());
    pool.close().await;
}
