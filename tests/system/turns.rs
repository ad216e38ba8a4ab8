//! Tests that users and courses take turns within a lane.

use futures::{StreamExt, stream};
use redis::AsyncCommands;
use serde_json::{Value, json};

use crate::probes::broker::{Upstream, request};
use crate::probes::containers::{Containers, HOLD};
use crate::probes::{ONE_AT_A_TIME, retrying};
use crate::support::fleet::{Fleet, Overrides, WITHOUT_DATABASE, postgres_url, redis};
use crate::support::results::ResultReader;
use crate::support::{
    assignment, in_course, prints, sent_by, server_variable, static_assignment, submission,
};

/// Starts a fleet with the courses `a` and `b`, and no worker yet. Nothing is rescued, so a run that the
/// turns have left without a message is never graded.
async fn start(overrides: Overrides<'_>) -> Fleet {
    let own = [("DATABASE__URL", &*postgres_url()), ("DELIVERY__RESCUE_AFTER_S", "900")];
    let fleet = Fleet::start(&[ONE_AT_A_TIME, &own, overrides].concat()).await;
    for course in ["a", "b"] {
        fleet.post("/configs", &in_course(course, static_assignment())).await;
    }
    fleet
}

async fn send(fleet: &Fleet, user: &str, course: &str) -> Value {
    fleet.post("/submissions", &sent_by(user, course, submission(""))).await
}

/// The first is sent alone, because messages that are sent together can change places.
async fn flood(fleet: &Fleet, count: u32) {
    send(fleet, "flooder", "a").await;
    await_depth(fleet, 1).await;
    stream::iter(1..count)
        .for_each_concurrent(4, async |_| drop(send(fleet, "flooder", "a").await))
        .await;
}

/// Waits until RabbitMQ has so many messages.
async fn await_depth(fleet: &Fleet, depth: u32) {
    fleet.status_when(|status| status["rabbitmq_up"] == true).await;
    let upstream = Upstream::of(fleet).await;
    retrying("the queue's depth", async || {
        (upstream.depth("interactive").await == depth).then_some(())
    })
    .await;
}

async fn first_results(fleet: &Fleet, count: u32) -> Vec<Value> {
    let mut reader = ResultReader::new(fleet, &server_variable("GRADEFLEET_REDIS__URL"));
    let mut results = Vec::new();
    for _ in 0..count {
        results.push(reader.next().await);
    }
    results
}

fn users(results: &[Value]) -> String {
    Vec::from_iter(results.iter().map(|it| it["external_user_id"].as_str().unwrap())).join(" ")
}

#[tokio::test]
async fn a_newcomer_is_next_after_a_flood_and_the_queue_keeps_a_message_for_each_run() {
    for (record, count) in [(&[][..], 500), (&[WITHOUT_DATABASE], 100)] {
        let fleet = start(record).await;
        flood(&fleet, count).await;
        await_depth(&fleet, count).await;
        assert_eq!(send(&fleet, "newcomer", "a").await["queue_position"], 2);
        assert_eq!(send(&fleet, "flooder", "a").await["queue_position"], count + 2);
        await_depth(&fleet, count + 2).await;

        let _worker = fleet.worker(&[]).await;
        let results = first_results(&fleet, count + 2).await;
        assert_eq!(users(&results[..3]), "flooder newcomer flooder");
        let mut ids = Vec::from_iter(results.iter().map(|it| it["id"].as_u64().unwrap()));
        ids.sort();
        assert!(ids.into_iter().eq(1..=u64::from(count) + 2));
        assert!(results.iter().all(|result| result["final_score"] == 100.0));
        await_depth(&fleet, 0).await;
        let keys: Vec<String> =
            redis().await.unwrap().keys(format!("{}:*", fleet.namespace)).await.unwrap();
        let of_turns = [":turns", ":last-rounds", ":spare", ":found", ":passed-over"];
        assert_eq!(keys.iter().find(|key| of_turns.iter().any(|name| key.contains(name))), None);
    }
}

#[tokio::test]
async fn courses_alternate_however_many_users_they_have_and_each_place_comes_true() {
    let fleet = start(&[]).await;
    let sent = ["a1", "a1", "a2", "a3", "a4", "a2", "b1", "b1", "b2"];
    for user in sent {
        send(&fleet, user, &user[..1]).await;
    }
    await_depth(&fleet, 9).await;
    let mut places = Vec::new();
    for id in 1..=sent.len() {
        places.push(fleet.get(&format!("/submissions/{id}")).await["queue_position"].take());
    }

    let _worker = fleet.worker(&[]).await;
    let results = first_results(&fleet, 9).await;
    assert_eq!(users(&results), "a1 b1 a2 b2 a3 b1 a4 a1 a2");
    for (result, place) in results.iter().zip(1..) {
        assert_eq!(places[result["id"].as_u64().unwrap() as usize - 1], place, "{places:?}");
    }
}

#[tokio::test]
async fn a_flood_that_is_longer_than_redis_holds_keeps_nobody_else_waiting() {
    let fleet = start(&[]).await;
    flood(&fleet, 1020).await;
    let mut places = Vec::new();
    for (user, course) in [("classmate", "a"), ("stranger", "b"), ("flooder", "a")] {
        places.push(send(&fleet, user, course).await["queue_position"].as_u64().unwrap());
    }
    // Beyond the staged runs, a place is an estimate.
    assert!(places[..2] == [2, 2] && places[2].abs_diff(1023) < 10, "{places:?}");
    assert_eq!(fleet.status_when(|it| it["lanes"][0]["waiting"] == 1023).await["running"], 0);

    let _worker = fleet.worker(&[]).await;
    assert_eq!(users(&first_results(&fleet, 4).await), "flooder stranger classmate flooder");
}

#[tokio::test]
async fn a_regrade_takes_turns_with_other_bulk_work_as_one_user() {
    for record in [&[][..], &[WITHOUT_DATABASE]] {
        let fleet = start(record).await;
        for user in ["1", "2", "3", "4"] {
            send(&fleet, user, "a").await;
        }
        fleet.post("/assignments/a-task/regrades", &json!({"attempts": "all"})).await;
        let mut bulk = sent_by("5", "a", submission(""));
        bulk["lane"] = "bulk".into();
        assert_eq!(fleet.post("/submissions", &bulk).await["queue_position"], 4 + 2);
    }
}

#[tokio::test]
async fn a_backlog_from_the_queue_alternates_with_other_work_and_is_all_answered() {
    for record in [&[][..], &[WITHOUT_DATABASE]] {
        let fleet = start(record).await;
        await_depth(&fleet, 0).await;
        let mut upstream = Upstream::of(&fleet).await;
        for number in 0..8 {
            let direct = sent_by("direct", "a", submission(""));
            upstream
                .publish("interactive", request(&format!("direct-{number}"), direct, Value::Null))
                .await;
        }
        for user in ["1", "2"] {
            send(&fleet, user, "a").await;
        }
        await_depth(&fleet, 10).await;

        let _worker = fleet.worker(&[]).await;
        assert_eq!(users(&first_results(&fleet, 10).await[..5]), "direct 1 direct 2 direct");
        let mut answered = Vec::new();
        for _ in 0..8 {
            answered.push(upstream.reply().await["request_id"].as_str().unwrap().to_owned());
        }
        answered.sort();
        assert_eq!(answered, Vec::from_iter((0..8).map(|number| format!("direct-{number}"))));
    }
}

/// The rescuer would otherwise publish it again, and its sender would be answered twice.
#[tokio::test]
async fn a_request_that_gives_way_is_known_to_be_in_its_lane() {
    for record in [&[][..], &[WITHOUT_DATABASE]] {
        let fleet = start(record).await;
        let held = assignment(json!([prints("sh main.py", "")]), Value::Null);
        fleet.post("/configs", &in_course("held", held)).await;
        await_depth(&fleet, 0).await;
        let upstream = Upstream::of(&fleet).await;
        for id in ["first", "second"] {
            let direct = sent_by("direct", "a", submission(""));
            upstream.publish("interactive", request(id, direct, Value::Null)).await;
        }
        let mut other = fleet.submit(&sent_by("other", "held", submission(HOLD))).await;
        await_depth(&fleet, 3).await;

        let _worker = fleet.worker(&[]).await;
        other.trail.until("GradeStep running").await;
        let waiting = format!("{}:waiting:interactive", fleet.namespace);
        let waiting: Vec<String> = redis().await.unwrap().zrange(waiting, 0, -1).await.unwrap();
        assert_eq!(waiting, ["second"]);
    }
}

#[tokio::test]
async fn without_a_dispatcher_the_queues_own_order_goes_on() {
    let fleet = start(&[]).await;
    for user in ["flooder", "flooder", "flooder", "newcomer"] {
        send(&fleet, user, "a").await;
    }
    await_depth(&fleet, 4).await;
    fleet.dispatcher.signal("STOP");

    let (mut worker, mut results) = (fleet.worker(&[]).await, fleet.stream("results").await);
    worker.logs("grading in the queue's order").await;
    for id in 1..=4 {
        assert_eq!(results.next().await["data"]["id"], id);
    }
}

#[tokio::test]
async fn a_worker_that_dies_with_anothers_turn_loses_neither_run() {
    for record in [&[][..], &[WITHOUT_DATABASE]] {
        let quick = [("DELIVERY__LEASE_S", "3"), ("DELIVERY__RESCUE_AFTER_S", "1")];
        let fleet = start(&[record, &quick].concat()).await;
        fleet
            .post(
                "/configs",
                &in_course("held", assignment(json!([prints("sh main.py", "")]), Value::Null)),
            )
            .await;
        for _ in 0..3 {
            fleet.post("/submissions", &sent_by("flooder", "held", submission(""))).await;
        }
        let mut newcomer = fleet.submit(&sent_by("newcomer", "held", submission(HOLD))).await;
        await_depth(&fleet, 4).await;
        let (mut doomed, containers) = (fleet.worker(&[]).await, Containers::of(&fleet).await);
        newcomer.trail.until("GradeStep running").await;
        let [container] = containers.running().await.try_into().unwrap();
        doomed.process.kill().await.unwrap();
        containers.await_removal(&container).await;

        let _worker = fleet.worker(&[]).await;
        newcomer.trail.until("GradeStep running").await;
        containers.release().await;
        let results = first_results(&fleet, 4).await;
        assert!(results.iter().all(|result| result["final_score"] == 100.0));
        assert_eq!(users(&results).matches("flooder").count(), 3);
    }
}

#[tokio::test]
async fn a_run_whose_worker_dies_before_claiming_it_gets_its_place_back() {
    let fleet = start(&[("DELIVERY__RESCUE_AFTER_S", "1")]).await;
    flood(&fleet, 30).await;
    send(&fleet, "newcomer", "a").await;
    await_depth(&fleet, 31).await;
    let redis = redis().await.unwrap();
    fleet.dispatcher.signal("STOP");
    let mut doomed = fleet.worker(&[]).await;
    retrying("its question", async || {
        let asked: Vec<String> =
            redis.clone().keys(format!("{}:referral:*", fleet.namespace)).await.unwrap();
        (!asked.is_empty()).then_some(())
    })
    .await;
    doomed.process.kill().await.unwrap();
    fleet.dispatcher.signal("CONT");

    let order = format!("{}:turns:interactive:a", fleet.namespace);
    retrying("its place", async || (redis.clone().zcard(&order).await == Ok(30)).then_some(()))
        .await;
    let _worker = fleet.worker(&[]).await;
    assert!(users(&first_results(&fleet, 3).await).contains("newcomer"));
}
