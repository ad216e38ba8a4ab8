//! Redis loses everything, or goes back in time.

use gradefleet_fleet::broker::Route;
use gradefleet_fleet::request::RequestId;
use gradefleet_fleet::settings::Settings;
use gradefleet_fleet::store::{NewRun, RunContent, Store};
use serde_json::{Value, json};

use super::{UNREPEATABLE, await_removal, fleet_running, result_of};
use crate::probes::broker::{Upstream, request};
use crate::probes::containers::{Containers, HOLD};
use crate::probes::events::Events;
use crate::probes::label;
use crate::records::fixtures::info;
use crate::released::snapshot;
use crate::support::submission;

#[tokio::test]
async fn ids_do_not_repeat_and_a_request_is_graded_once_even_if_no_service_saw_the_loss() {
    let mut fleet = fleet_running("CMD", &[]).await;
    let mut worker = fleet.worker(&[]).await;
    let mut upstream = Upstream::of(&fleet).await;
    let [first, second] =
        ["1st", "2nd"].map(|id| request(id, submission(UNREPEATABLE), Value::Null));
    upstream.publish("interactive", &first).await;
    let shown = upstream.reply().await;

    fleet.dispatcher.process.kill().await.unwrap();
    worker.process.kill().await.unwrap();
    snapshot::restore(&fleet.namespace, &[]).await;
    let mut worker = fleet.worker(&[]).await;
    upstream.publish("interactive", &second).await;
    worker.logs("no dispatcher has answered").await;
    let _dispatcher = fleet.launch("dispatcher", &[]);

    // The first message may come again too, if its worker died before acknowledging it.
    let mut reply = upstream.reply().await;
    while reply == shown {
        reply = upstream.reply().await;
    }
    assert_eq!(json!([shown["id"], reply["id"], reply["request_id"]]), json!([1, 2, "2nd"]));
    upstream.publish("interactive", &first).await;
    assert_eq!(upstream.reply().await, shown);
    upstream.publish("interactive", request("1st", submission("other"), Value::Null)).await;
    assert_eq!(upstream.dead_letter().await.0, "request_id is in use, with other content");
}

#[tokio::test]
async fn a_result_that_was_shown_stands_when_redis_goes_back_to_before_it() {
    let fleet = fleet_running("CMD", &[]).await;
    let accepted = fleet.post("/submissions", &submission(UNREPEATABLE)).await;
    let request_id = accepted["request_id"].as_str().unwrap();
    let while_pending = snapshot::take(&fleet.namespace).await;
    let _worker = fleet.worker(&[]).await;
    let shown = result_of(&fleet, 1).await;
    let trail = Events::of(&fleet, "").await.rest().await;

    snapshot::restore(&fleet.namespace, &while_pending).await;
    let upstream = Upstream::of(&fleet).await;
    upstream
        .publish("interactive", request(request_id, submission(UNREPEATABLE), Value::Null))
        .await;
    await_removal(&fleet, &format!("run:{request_id}")).await;

    assert_eq!(fleet.get("/submissions/1").await, shown);
    assert_eq!(Events::of(&fleet, "").await.rest().await, trail);
    assert_eq!(fleet.post("/submissions", &submission("")).await["id"], 2);
}

#[tokio::test]
async fn running_and_waiting_work_is_graded_after_redis_and_its_messages_are_lost() {
    let fleet = fleet_running(&format!("{HOLD}; echo 1"), &[]).await;
    let _worker = fleet.worker(&[("DELIVERY__LEASE_S", "2")]).await;
    fleet.submit(&submission("running")).await.trail.until("GradeStep running").await;
    fleet.post("/submissions", &submission("waiting")).await;
    let containers = Containers::of(&fleet).await;
    let [lost] = containers.running().await.try_into().unwrap();
    let mut viewer = Events::of(&fleet, "").await;
    while label(&viewer.next().await.unwrap().1) != "GradeStep running" {}

    Upstream::of(&fleet).await.purge().await;
    snapshot::restore(&fleet.namespace, &[]).await;
    containers.await_removal(&lost).await;
    let mut events = fleet.stream("events").await;
    for _ in 0..2 {
        events.until("GradeStep running").await;
        let released = containers.release().await;
        events.until("finished").await;
        containers.await_removal(&released).await;
    }

    for id in [1, 2] {
        assert_eq!(result_of(&fleet, id).await["final_score"], 100.0);
    }
    let rest = viewer.rest().await;
    assert_eq!(label(&rest[0].1), "attempt_started");
    assert_eq!(label(&rest[rest.len() - 1].1), "finished completed");
}

#[tokio::test]
async fn a_refused_request_whose_message_was_lost_is_answered_and_leaves_no_false_dead_letter() {
    let fleet = fleet_running("CMD", &[]).await;
    let settings = Settings::from_sources(None, fleet.environment(&[])).unwrap();
    let _worker = fleet.worker(&[]).await;
    let mut upstream = Upstream::of(&fleet).await;
    let route = &Route { reply_to: Some(upstream.reply_queue()), ..Route::default() };
    let content = RunContent::Refused { reason: "files is required".into(), metadata: None };
    let (request_id, info) = (&RequestId::random(), info("task", "1"));
    let new =
        NewRun { request_id, digest: "of the lost message", route, info, content, replaces: None };

    Store::new(&settings).unwrap().records.accept(new).await.unwrap();

    assert_eq!(upstream.reply().await["refusal"], "files is required");
    assert_eq!(upstream.depth("dead").await, 0);
}
