//! Accepted work outlives the parts that carry it.

use serde_json::{Value, json};

use crate::probes::containers::{Containers, HOLD};
use crate::probes::gate::{Gate, Position};
use crate::probes::{ONE_AT_A_TIME, labels};
use crate::support::fleet::Fleet;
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
    let gate = Gate::before(&broker, Position::Closed).await;
    let overrides = [("AMQP__URL", gate.url.as_str()), ("DELIVERY__RESCUE_AFTER_S", "1")];
    let (fleet, containers) = fleet_that_holds(&overrides).await;
    let mut job = fleet.submit(&submission("")).await;
    let _worker = fleet.worker(&[("AMQP__URL", &broker)]).await;
    gate.await_connections(3).await;
    assert_eq!(job.detail().await["status"], "pending");

    gate.set(Position::Open);
    job.trail.until("GradeStep running").await;
    containers.release().await;
    assert_eq!(job.result().await["final_score"], 100.0);
}

#[tokio::test]
async fn a_job_goes_on_while_redis_is_away_and_its_trail_has_no_gap() {
    let (fleet, containers) = fleet_that_holds(&[("DELIVERY__LEASE_S", "120")]).await;
    let gate = Gate::before(&server_variable("GRADEFLEET_REDIS__URL"), Position::Open).await;
    let mut worker = fleet.worker(&[("REDIS__URL", &gate.url)]).await;
    let mut job = fleet.submit(&submission("")).await;
    job.trail.until("GradeStep running").await;

    gate.set(Position::Closed);
    worker.logs("taking no work").await;
    containers.release().await;
    worker.logs("Wrote the report").await;
    gate.set(Position::Open);

    let rest = job.trail.until("finished").await;
    assert_eq!(labels(&rest[..2]), ["test_finished", "GradeStep success"]);
    assert_eq!((rest.len(), &rest[6]["attempt"]), (7, &json!("1")));
    assert_eq!(rest[6]["data"]["final_score"], 100.0);
}
