//! Tests that an erasure holds, whatever RabbitMQ, Redis and other work do meanwhile.

use futures::future::join_all;
use gradefleet_fleet::identity::Courses;
use gradefleet_fleet::request::RequestId;
use gradefleet_fleet::store::Claim;
use serde_json::{Value, json};

use super::traces::{MARKER, Moment, assert_no_trace, assert_traces_in, in_redis};
use super::{erase, listed, marked, open, start, submit_with_key};
use crate::probes::broker::{Upstream, request};
use crate::probes::gate::{Gate, GateState};
use crate::probes::{ONE_AT_A_TIME, retrying};
use crate::records::fixtures::{Request, current_run, scored, submit, submit_and_grade};
use crate::support::fleet::Fleet;
use crate::support::{server_variable, submission};

#[tokio::test]
async fn a_waiting_message_does_not_bring_its_submission_back_but_its_key_can_be_used_again() {
    let fleet = start(ONE_AT_A_TIME).await;
    submit_with_key(&fleet, MARKER, &marked("")).await;
    fleet.status_when(|status| status["rabbitmq_up"] == true).await;
    let upstream = Upstream::of(&fleet).await;
    retrying("the message", async || (upstream.depth("interactive").await > 0).then_some(())).await;
    erase(&fleet, "/submissions/1").await;

    let _worker = fleet.worker(&[]).await;
    fleet.submit(&submission("")).await.result().await;
    assert_eq!(listed(&fleet).await, json!([2]));
    assert_no_trace(&fleet.namespace).await;

    assert_eq!(submit_with_key(&fleet, MARKER, &marked("")).await["id"], 3);
    fleet.stream(&format!("trail:{MARKER}")).await.until("finished").await;
    assert_eq!(fleet.get("/submissions/3").await["final_score"], 100.0);
}

#[tokio::test]
async fn an_erased_dead_letter_is_dropped_and_so_is_the_rescuers_copy_of_it() {
    let fleet = start(ONE_AT_A_TIME).await;
    let _worker = fleet.worker(&[]).await;
    let mut upstream = Upstream::of(&fleet).await;
    for (id, mut body) in [(MARKER, marked(MARKER)), ("other", submission(""))] {
        body["external_assignment_id"] = "unknown".into();
        upstream.publish("interactive", request(id, body, Value::Null)).await;
        upstream.reply().await;
    }
    let (store, _) = open(&fleet.namespace, &[]);
    let copy = store.records.rebuild_message(&current_run(&store, 1).await).await.unwrap();
    assert_eq!(upstream.depth("dead").await, 2);
    erase(&fleet, &format!("/users/{MARKER}")).await;

    upstream.publish("interactive", String::from_utf8(copy).unwrap()).await;
    fleet.submit(&submission("")).await.result().await;
    let retried = fleet.command(&["dead-letters", "retry", "--all", "--json"]).await.results();

    assert_eq!(Vec::from_iter(retried.iter().map(|letter| &letter["request_id"])), ["other"]);
    retrying("one letter", async || (upstream.depth("dead").await == 1).then_some(())).await;
    assert_eq!(listed(&fleet).await, json!([3, 2]));
    assert_no_trace(&fleet.namespace).await;
}

#[tokio::test]
async fn a_redis_that_was_away_is_swept_when_it_returns() {
    let redis = Gate::before(&server_variable("GRADEFLEET_REDIS__URL"), GateState::Open).await;
    let fleet = start(&[("REDIS__URL", &redis.url)]).await;
    submit_with_key(&fleet, MARKER, &marked("")).await;

    redis.set(GateState::Closed);
    fleet.command(&["forget", MARKER]).await.assert(0, &["Erased 1", "could not be cleared yet"]);
    assert_traces_in(&fleet.namespace, &["redis run", "redis events"]).await;
    redis.set(GateState::Open);

    retrying("a sweep", async || in_redis(&fleet.namespace).await.is_empty().then_some(())).await;
    assert_no_trace(&fleet.namespace).await;
}

#[tokio::test]
async fn a_redis_that_goes_back_in_time_is_swept_again() {
    let (_turn, namespace) = (Fleet::share_servers().await, &Fleet::new_namespace());
    let (store, _) = open(namespace, &[]);
    let database = store.database.as_ref().unwrap();
    submit(&store, "task", "erased earlier").await;
    database.erase_user("erased earlier", Courses::All).await.unwrap();
    // These fill more than one page of the window and of each stream.
    for user in [MARKER, "other"].repeat(105) {
        submit_and_grade(&store, "task", user, 100.0).await;
    }
    let mut leases = Vec::new();
    for _ in 0..2 {
        let run = submit(&store, "task", MARKER).await;
        let claim = store.coordinator.claim(&run.submission.request_id, &run.digest, true).await;
        let Ok(Claim::Claimed(lease)) = claim else { panic!("the run cannot be claimed") };
        leases.push(lease);
    }
    let commit = async |at: usize| leases[at].commit(&leases[at].finished(scored(0.0), None)).await;
    assert!(commit(0).await.unwrap());
    submit(&store, "task", MARKER).await;
    let before = Moment::now(namespace).await;

    assert_eq!(database.erase_user(MARKER, Courses::All).await.unwrap().submissions, 108);
    assert!(!commit(1).await.unwrap());
    assert_no_trace(namespace).await;

    before.go_back().await;
    assert!(commit(1).await.unwrap());
    assert_traces_in(namespace, &["redis submission", "redis results", "redis trail"]).await;
    database.reconcile().await.unwrap();

    assert_no_trace(namespace).await;
    assert!(store.coordinator.unrecorded().await.unwrap().is_empty());
    let mut lengths = redis::pipe();
    lengths.xlen(format!("{namespace}:results")).llen(format!("{namespace}:window"));
    let redis = &mut crate::support::fleet::redis().await.unwrap();
    assert_eq!(lengths.query_async::<[u64; 2]>(redis).await.unwrap(), [105, 105]);
}

#[tokio::test]
async fn a_dead_letter_that_is_erased_while_it_is_resent_is_not_accepted() {
    let (_turn, namespace) = (Fleet::share_servers().await, &Fleet::new_namespace());
    let (store, _) = open(namespace, &[]);
    let first = Request::new(&store, "task", MARKER).await;
    first.accept(&store).await;
    store.database.as_ref().unwrap().erase_user(MARKER, Courses::All).await.unwrap();

    let id = RequestId::random();
    Request { id, replaces: Some(first.id.clone()), ..first }.send(&store).await;

    assert_no_trace(namespace).await;
}

#[tokio::test]
async fn work_that_is_erased_while_it_is_accepted_and_graded_leaves_no_trace() {
    let fleet = start(&[]).await;
    let _worker = fleet.worker(&[]).await;
    let send = async |sender: usize| {
        for turn in 0..10 {
            // Two senders share their files with each other and with a user who stays.
            let code = if sender < 2 { "import os".into() } else { format!("# {MARKER} {turn}") };
            submit_with_key(&fleet, &format!("{MARKER}-{sender}-{turn}"), &marked(&code)).await;
        }
    };
    let forget = async || erase(&fleet, &format!("/users/{MARKER}")).await["submissions"].take();
    let erased = std::cell::Cell::new(0);
    let keep_forgetting = async || {
        while erased.get() < 40 {
            let count = forget().await.as_u64().unwrap();
            erased.set(erased.get() + count);
        }
    };
    let stays = async { fleet.submit(&submission("import os")).await.result().await };

    let (_, kept, (), ()) =
        tokio::join!(join_all((0..4).map(send)), stays, keep_forgetting(), keep_forgetting());

    let last = fleet.submit(&submission("")).await.result().await;
    assert_eq!((erased.get(), listed(&fleet).await), (40, json!([last["id"], kept["id"]])));
    assert_eq!(fleet.get(&format!("/submissions/{}", kept["id"])).await, kept);
    assert_no_trace(&fleet.namespace).await;
}
