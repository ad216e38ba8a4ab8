//! Finished work leaves Redis, and a long backlog does not enter it.

use futures::{StreamExt, stream};
use redis::AsyncCommands;
use reqwest::Method;
use serde_json::{Value, json};

use super::{await_removal, fleet_running, is_in_redis, result_of};
use crate::probes::broker::{Upstream, request};
use crate::probes::events::Events;
use crate::probes::retrying;
use crate::support::fleet::{Fleet, WITHOUT_DATABASE, answer, redis};
use crate::support::submission;

type RawEntries = Vec<(String, std::collections::HashMap<String, String>)>;

async fn results_stream(fleet: &Fleet) -> RawEntries {
    redis().await.unwrap().xrange_all(format!("{}:results", fleet.namespace)).await.unwrap()
}

#[tokio::test]
async fn a_trail_replays_from_the_record_as_it_was_seen_live() {
    let fleet = fleet_running("CMD", &[("RETENTION__HISTORY_MB", "0")]).await;
    let accepted = fleet.post("/submissions", &submission("print(1)")).await;
    let mut viewer = Events::of(&fleet, "").await;
    let _worker = fleet.worker(&[]).await;
    let live = viewer.rest().await;
    let trail = format!("trail:{}", accepted["request_id"].as_str().unwrap());
    let raw = fleet.stream(&trail).await.until("finished").await;

    fleet.post("/submissions", &submission("print(2)")).await;
    await_removal(&fleet, &trail).await;

    let data = |entry: &Value| entry["data"].clone();
    assert!(live.iter().map(|(_, entry)| data(entry)).eq(raw.iter().map(data)));
    assert_eq!(Events::of(&fleet, "").await.rest().await, live);
    assert_eq!(Events::of(&fleet, &live[2].0).await.rest().await, live[3..]);
    assert_eq!(Events::of(&fleet, &live[live.len() - 1].0).await.rest().await, []);
    assert!(!is_in_redis(&fleet, "submission:1").await);
}

#[tokio::test]
async fn a_reader_of_results_sees_its_gap_and_fills_it_over_http() {
    let fleet = fleet_running("CMD", &[("RETENTION__HISTORY_MB", "0")]).await;
    let _worker = fleet.worker(&[]).await;
    fleet.post("/submissions", &submission("print(1)")).await;
    result_of(&fleet, 1).await;
    let (last_read, first) = results_stream(&fleet).await.remove(0);
    assert_eq!(first["previous"], "0-0");

    let unreadable = json!({
        "external_assignment_id": "task", "external_user_id": "2", "username": "student-2",
        "refusal": "the zip is damaged",
    });
    fleet.post("/submissions/unreadable", &unreadable).await;
    for id in [3, 4] {
        fleet.post("/submissions", &submission("print(2)")).await;
        result_of(&fleet, id).await;
    }
    let only_the_newest = async || Some(results_stream(&fleet).await).filter(|it| it.len() == 1);
    let (newest_id, newest) = retrying("the trimming", only_the_newest).await.remove(0);
    assert_ne!(newest["previous"], last_read);

    let missed = fleet.get(&format!("/results?after={last_read}&limit=2")).await;
    let field =
        |name| Vec::from_iter(missed["results"].as_array().unwrap().iter().map(|it| &it[name]));
    assert_eq!(field("submission_id"), [2, 3]);
    assert_eq!([field("id")[1], &missed["next_after"]], [&newest["previous"]; 2]);
    let rest = fleet.get(&format!("/results?after={}", newest["previous"])).await;
    assert_eq!(rest["results"][0]["data"], serde_json::from_str::<Value>(&newest["data"]).unwrap());
    let end = fleet.get(&format!("/results?after={newest_id}")).await;
    assert_eq!(end, json!({"results": [], "next_after": newest_id}));
    assert_eq!(answer(fleet.request(Method::GET, "/results?after=soon")).await.0, 422);
}

#[tokio::test]
async fn without_a_database_the_list_of_results_names_the_setting() {
    let fleet = Fleet::start(&[WITHOUT_DATABASE]).await;

    let (status, reply) = answer(fleet.request(Method::GET, "/results")).await;

    assert_eq!(status, 501);
    assert!(reply["detail"].as_str().unwrap().contains("database.url"), "{reply}");
}

#[tokio::test]
async fn a_submission_far_back_in_its_lane_has_a_place_and_a_trail_and_can_be_graded() {
    let fleet = fleet_running("CMD", &[("DELIVERY__RESCUE_AFTER_S", "3600")]).await;
    let post = async |_| drop(fleet.post("/submissions", &submission("")).await);
    stream::iter(0..1010).for_each_concurrent(8, post).await;
    let last = fleet.post("/submissions", &submission("print(1)")).await;
    let (id, request_id) = (last["id"].as_u64().unwrap(), last["request_id"].as_str().unwrap());

    assert!(!is_in_redis(&fleet, &format!("run:{request_id}")).await);
    assert_eq!(last["queue_position"], 1011);
    assert_eq!(fleet.get(&format!("/submissions/{id}")).await["queue_position"], 1011);
    let url = format!("{}/submissions/{id}/events", fleet.api);
    let mut viewer = Events::at(&url, "").await.unwrap();
    let mut live = vec![viewer.next().await.unwrap()];
    assert_eq!(live[0].1["event"], "queued");

    // Only this submission's message is left, so a worker comes to it before any other.
    let upstream = Upstream::of(&fleet).await;
    retrying("the backlog", async || (upstream.depth("interactive").await == 1011).then_some(()))
        .await;
    upstream.purge().await;
    upstream.publish("interactive", request(request_id, submission("print(1)"), Value::Null)).await;
    let _worker = fleet.worker(&[]).await;

    live.extend(viewer.rest().await);
    assert_eq!(live[live.len() - 1].1["data"]["final_score"], 100.0);
    assert_eq!(Events::at(&url, "").await.unwrap().rest().await, live);
}
