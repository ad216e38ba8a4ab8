//! Tests that erasing finds work which was stored in an unusual way.

use gradefleet_fleet::identity::Courses;
use gradefleet_fleet::store::Claim;
use redis::AsyncCommands;
use serde_json::Value;

use super::traces::{MARKER, assert_no_trace};
use super::{erase, marked, open, start};
use crate::probes::broker::{Upstream, request};
use crate::records::fixtures::{scored, submit};
use crate::support::fleet::{Fleet, redis};

#[tokio::test]
async fn a_request_that_was_refused_for_its_numeric_user_id_is_erased_with_that_user() {
    let fleet = start(&[]).await;
    let _worker = fleet.worker(&[]).await;
    let mut upstream = Upstream::of(&fleet).await;
    let mut body = marked("");
    body["external_user_id"] = 20417.into();
    upstream.publish("interactive", request("numeric", body, Value::Null)).await;
    assert_eq!(upstream.reply().await["external_user_id"], "20417");

    assert_eq!(erase(&fleet, "/users/20417").await["submissions"], 1);

    assert_no_trace(&fleet.namespace).await;
}

#[tokio::test]
async fn a_result_that_a_released_worker_has_just_committed_is_erased() {
    let (_turn, namespace) = (Fleet::share_servers().await, &Fleet::new_namespace());
    let (store, _) = open(namespace, &[]);
    let run = submit(&store, "task", MARKER).await;
    let claim = store.coordinator.claim(&run.submission.request_id, &run.digest, true).await;
    let Claim::Claimed(lease) = claim.unwrap() else { panic!("the run cannot be claimed") };
    assert!(lease.commit(&lease.finished(scored(50.0), None)).await.unwrap());
    // Such a worker knows nothing of this set.
    let () = redis().await.unwrap().del(format!("{namespace}:unrecorded")).await.unwrap();

    store.database.as_ref().unwrap().erase_user(MARKER, Courses::All).await.unwrap();

    assert_no_trace(namespace).await;
}
