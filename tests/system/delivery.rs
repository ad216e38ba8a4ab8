//! Tests that accepted work is still graded when a service or a server fails.

use serde_json::{Value, json};

use crate::probes::containers::{Containers, HOLD};
use crate::probes::gate::{Gate, GateState};
use crate::probes::{ONE_AT_A_TIME, docker, label, labels};
use crate::support::fleet::Fleet;
use crate::support::service::Service;
use crate::support::{assignment, eventually, prints, server_variable, submission};

async fn fleet_that_holds(overrides: &[(&str, &str)]) -> (Fleet, Containers) {
    let fleet = Fleet::start(&[ONE_AT_A_TIME, overrides].concat()).await;
    fleet.post("/configs", &assignment(json!([prints(HOLD, "")]), Value::Null)).await;
    let containers = Containers::of(&fleet).await;
    (fleet, containers)
}

#[tokio::test]
async fn a_killed_workers_container_vanishes_and_another_worker_finishes_its_job() {
    let (fleet, containers) = fleet_that_holds(&[]).await;
    let mut first = fleet.worker(&[("DELIVERY__LEASE_S", "3")]).await;
    let mut job = fleet.submit(&submission("")).await;
    job.trail.until("GradeStep running").await;
    let [orphan] = containers.running().await.try_into().unwrap();

    first.process.kill().await.unwrap();
    containers.await_removal(&orphan).await;
    let _second = fleet.worker(&[("WORKER__SLOTS", "2")]).await;
    let again = job.trail.until("GradeStep running").await;
    containers.release().await;

    assert_eq!(labels(&again[..2]), ["retrying", "attempt_started"]);
    assert_eq!(again[1]["attempt"], "2");
    assert_eq!(job.result().await["final_score"], 100.0);
}

#[tokio::test]
async fn a_worker_told_to_stop_finishes_its_job_and_takes_no_other() {
    let (fleet, containers) = fleet_that_holds(&[]).await;
    let mut worker = fleet.worker(&[]).await;
    let mut job = fleet.submit(&submission("")).await;
    job.trail.until("GradeStep running").await;

    let next = fleet.submit(&submission("")).await;

    worker.signal("TERM");
    worker.logs("finishing the jobs in hand").await;
    containers.release().await;

    assert!(eventually("the exit", worker.process.wait()).await.unwrap().success());
    let finished = job.trail.until("finished").await.pop().unwrap();
    assert_eq!(
        [&finished["attempt"], &finished["data"]["final_score"]],
        [&json!("1"), &json!(100.0)]
    );
    assert_eq!(containers.all().await, [""; 0]);

    assert_eq!(next.detail().await["status"], "pending");
    let _successor = fleet.worker(&[]).await;
    assert_eq!({ next }.trail.until("attempt_started").await[1]["attempt"], "1");
}

#[tokio::test]
async fn a_submission_is_accepted_while_the_broker_is_down_and_graded_when_it_returns() {
    let broker = server_variable("GRADEFLEET_AMQP__URL");
    let gate = Gate::before(&broker, GateState::Closed).await;
    let overrides = [("AMQP__URL", gate.url.as_str()), ("DELIVERY__RESCUE_AFTER_S", "1")];
    let (fleet, containers) = fleet_that_holds(&overrides).await;
    let mut job = fleet.submit(&submission("")).await;
    let _worker = fleet.worker(&[("AMQP__URL", &broker)]).await;
    gate.await_connections(3).await;
    assert_eq!(job.detail().await["status"], "pending");

    gate.set(GateState::Open);
    job.trail.until("GradeStep running").await;
    containers.release().await;
    assert_eq!(job.result().await["final_score"], 100.0);
}

#[tokio::test]
async fn a_job_goes_on_while_redis_is_away_and_its_trail_has_no_gap() {
    let (fleet, containers) = fleet_that_holds(&[("DELIVERY__LEASE_S", "120")]).await;
    let gate = Gate::before(&server_variable("GRADEFLEET_REDIS__URL"), GateState::Open).await;
    let mut worker = fleet.worker(&[("REDIS__URL", &gate.url)]).await;
    let mut job = fleet.submit(&submission("")).await;
    job.trail.until("GradeStep running").await;

    gate.set(GateState::Closed);
    worker.logs("taking no work").await;
    containers.release().await;
    worker.logs("Wrote the report").await;
    gate.set(GateState::Open);

    let rest = job.trail.until("finished").await;
    assert_eq!(labels(&rest[..2]), ["test_finished", "GradeStep success"]);
    assert_eq!((rest.len(), &rest[6]["attempt"]), (7, &json!("1")));
    assert_eq!(rest[6]["data"]["final_score"], 100.0);
}

#[tokio::test]
async fn a_request_that_kills_its_workers_spends_none_of_its_neighbours_attempts() {
    let fleet = Fleet::start(&[
        ("WORKER__SLOTS", "2"),
        ("SANDBOX__WARM", "0"),
        ("DELIVERY__LEASE_S", "3"),
        ("DELIVERY__RETRY_DELAYS_S", "1"),
        ("DELIVERY__MAX_ATTEMPTS", "1"),
    ])
    .await;
    fleet.post("/configs", &assignment(json!([prints(HOLD, "")]), Value::Null)).await;
    let (containers, mut events) = (Containers::of(&fleet).await, fleet.stream("events").await);
    let (mut poison, mut neighbour) =
        (fleet.submit(&submission("")).await, fleet.submit(&submission("")).await);
    let mut next_to_run = async || loop {
        let entry = events.next().await;
        if label(&entry) == "GradeStep running" {
            return entry["request_id"].clone();
        }
    };
    let kill = async |mut worker: Service| {
        let orphans = containers.running().await;
        worker.process.kill().await.unwrap();
        for orphan in orphans {
            containers.await_removal(&orphan).await;
        }
        fleet.worker(&[]).await
    };

    let mut worker = fleet.worker(&[]).await;
    assert_ne!(next_to_run().await, next_to_run().await);
    worker = kill(worker).await;
    // A worker died during both jobs, so they now run one at a time, in either order.
    for _ in 0..2 {
        if next_to_run().await == poison.accepted["request_id"] {
            worker = kill(worker).await;
        } else {
            containers.await_removal(&containers.release().await).await;
        }
    }
    assert_eq!(neighbour.result().await["final_score"], 100.0);
    assert_eq!(poison.result().await["fault"], "platform");
    drop(worker);
}

#[tokio::test]
async fn a_worker_that_stalls_within_its_lease_costs_a_program_none_of_its_time() {
    let fleet = Fleet::start(&[ONE_AT_A_TIME, &[("DELIVERY__LEASE_S", "120")]].concat()).await;
    let worker = fleet.worker(&[]).await;
    let mut test = prints(&format!("touch /tmp/started; {HOLD}; head -c 7M /dev/zero >&2"), "");
    test["limits"] = json!({"wall_s": 6, "cpu_s": 6});
    fleet.post("/configs", &assignment(json!([test]), Value::Null)).await;
    let mut job = fleet.submit(&submission("")).await;
    job.trail.until("GradeStep running").await;
    let [container] = Containers::of(&fleet).await.running().await.try_into().unwrap();
    docker(&["exec", &container, "sh", "-c", "until [ -e /tmp/started ]; do sleep 0.02; done"])
        .await;

    // This sleep is the fault under test: the worker stalls for longer than the program may take.
    worker.signal("STOP");
    docker(&["exec", &container, "sh", "-c", "touch /tmp/released"]).await;
    tokio::time::sleep(std::time::Duration::from_secs(7)).await;
    worker.signal("CONT");
    assert_eq!(job.result().await["final_score"], 100.0);
}
