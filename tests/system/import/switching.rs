//! Gives a running fleet a database, as an operator does.

use futures::{StreamExt, stream};
use gradefleet_fleet::broker::Broker;
use reqwest::Method;
use serde_json::{Value, json};

use super::{Place, until_import_waits_for};
use crate::overview::imports_rubric;
use crate::probes::broker::{Upstream, request};
use crate::probes::gate::{Gate, GateState};
use crate::probes::redis::{OwnRedis, redis_cli};
use crate::probes::{is_soak, retrying};
use crate::released::snapshot;
use crate::support::fleet::{Fleet, WITHOUT_DATABASE, answer, postgres_url};
use crate::support::{course_job, submission};

const CLIENTS: usize = 8;

async fn restart_with_database(fleet: &mut Fleet) {
    fleet.dispatcher.process.kill().await.unwrap();
    fleet.dispatcher = fleet.launch("dispatcher", &[("DATABASE__URL", &postgres_url())]);
    fleet.api = fleet.dispatcher.api().await;
}

/// Sends a submission for each number, and returns their ids in order.
async fn hand_in(fleet: &Fleet, numbers: std::ops::Range<u64>) -> Vec<u64> {
    let send = async |number: u64| {
        let mut body =
            submission(["import os", "import re", "import os, sys"][number as usize % 3]);
        body["external_user_id"] = (number % 7).to_string().into();
        let request = fleet.request(Method::POST, "/submissions").json(&body);
        let (status, reply) = answer(request.header("Idempotency-Key", number)).await;
        assert_eq!(status, 200, "{reply}");
        reply["id"].as_u64().unwrap()
    };
    let mut ids: Vec<u64> = stream::iter(numbers).map(send).buffered(CLIENTS).collect().await;
    ids.sort_unstable();
    ids
}

async fn until_graded(fleet: &Fleet, count: u64) {
    let path = "/submissions?status=completed&limit=500";
    let graded = async || fleet.get(path).await["submissions"].as_array().unwrap().len() as u64;
    retrying("the results", async || (graded().await == count).then_some(())).await;
}

async fn replies(fleet: &Fleet, paths: &[String]) -> Vec<String> {
    let get = async |path: &String| {
        let response = fleet.request(Method::GET, path).send().await.unwrap();
        response.error_for_status().unwrap().text().await.unwrap()
    };
    stream::iter(paths).map(get).buffered(CLIENTS).collect().await
}

#[tokio::test]
async fn a_fleet_is_switched_in_mid_burst_and_its_dispatcher_is_killed_half_way() {
    const GRADED: u64 = 120;
    const ACCEPTED: u64 = 240;
    let mut fleet = Fleet::start(&[WITHOUT_DATABASE, ("DELIVERY__RESCUE_AFTER_S", "1")]).await;
    let place = Place { namespace: fleet.namespace.clone() };
    let _worker = fleet.worker(&[]).await;
    fleet.post("/configs", &imports_rubric("task")).await;
    hand_in(&fleet, 0..GRADED).await;
    until_graded(&fleet, GRADED).await;
    let routes = |id| ["", "/runs", "/events"].map(|part| format!("/submissions/{id}{part}"));
    let paths = Vec::from_iter((1..=GRADED).flat_map(routes).chain(["/configs".into()]));
    let before = replies(&fleet, &paths).await;
    let middle = fleet.get(&format!("/submissions/{}", GRADED / 2)).await;
    let mut holder = place.hold_up(GRADED / 2, middle["submitted_at"].as_str().unwrap()).await;
    hand_in(&fleet, GRADED..ACCEPTED).await;

    restart_with_database(&mut fleet).await;
    let new_ids = hand_in(&fleet, ACCEPTED..ACCEPTED + 20).await;
    assert_eq!(new_ids, Vec::from_iter(ACCEPTED + 1..=ACCEPTED + 20));
    until_import_waits_for(&mut holder).await;
    let status = fleet.status_when(|it| it["database"]["importing"].is_u64()).await;
    assert!((1..ACCEPTED).contains(&status["database"]["importing"].as_u64().unwrap()));
    restart_with_database(&mut fleet).await;
    let _second = fleet.launch("dispatcher", &[("DATABASE__URL", &postgres_url())]);
    drop(holder);

    assert_eq!(hand_in(&fleet, 0..ACCEPTED).await, Vec::from_iter(1..=ACCEPTED));
    fleet
        .status_when(|it| it["database"]["up"] == true && it["database"]["importing"].is_null())
        .await;
    until_graded(&fleet, ACCEPTED + 20).await;
    for (path, (after, before)) in
        paths.iter().zip(replies(&fleet, &paths).await.iter().zip(&before))
    {
        assert_eq!(after, before, "{path}");
    }
    let (mut published, mut after) = (Vec::new(), json!("0"));
    loop {
        let mut page = fleet.get(&format!("/results?after={}", after.as_str().unwrap())).await;
        let results = page["results"].as_array().unwrap();
        if results.is_empty() {
            break;
        }
        published.extend(results.iter().map(|it| it["submission_id"].as_u64().unwrap()));
        after = page["next_after"].take();
    }
    published.sort_unstable();
    assert_eq!(published, Vec::from_iter(1..=ACCEPTED + 20));
    retrying("Redis to empty", async || place.old_keys().await.is_empty().then_some(())).await;
}

#[tokio::test]
async fn services_and_commands_without_the_database_say_where_the_records_are() {
    let webhook = [
        WITHOUT_DATABASE,
        ("WEBHOOKS__LMS__URL", "http://127.0.0.1/never-called"),
        ("WEBHOOKS__LMS__SECRETS", crate::probes::mock_server::WEBHOOK_SECRET),
    ];
    let mut fleet = Fleet::start(&webhook).await;
    fleet.post("/configs", &imports_rubric("task")).await;
    let database = [("DATABASE__URL", &*postgres_url())];
    let early = fleet.command_with(&["webhooks", "list"], &database).await;
    early.assert(2, &["still in Redis", "start a dispatcher"]);
    fleet.post("/submissions", &submission("")).await;

    let mut moving = fleet.launch("dispatcher", &database);
    moving.logs("the records have moved").await;

    let ended = crate::support::eventually("the old dispatcher", fleet.dispatcher.process.wait());
    assert!(!ended.await.unwrap().success());
    let remedy = ["records are in a database", "database.url"];
    for command in [&["dispatcher"][..], &["dead-letters", "list"], &["webhooks", "list"]] {
        fleet.command(command).await.assert(2, &remedy);
    }
    fleet.command(&["doctor", "redis"]).await.assert(0, &remedy);
}

#[tokio::test]
async fn a_full_redis_empties_as_jobs_of_a_real_size_move() {
    let count = if is_soak() { 300 } else { 24 };
    let redis = OwnRedis::start("", "--maxmemory-policy noeviction").await;
    let own = [WITHOUT_DATABASE, ("REDIS__URL", &*redis.url), course_job::NESTED];
    let mut fleet = Fleet::start(&own).await;
    let worker = fleet.worker(&[]).await;
    fleet.post("/configs", &course_job::assignment()).await;
    for student in 0..count {
        fleet.post("/submissions", &course_job::submission(student)).await;
    }
    until_graded(&fleet, count).await;
    drop(worker);
    let used = async || {
        let info = redis_cli(&redis.id, &["INFO", "memory"]).await;
        let bytes = info.lines().find_map(|line| line.strip_prefix("used_memory:"));
        bytes.unwrap().trim().parse::<u64>().unwrap()
    };
    let (before, result): (u64, Value) = (used().await, fleet.get("/submissions/1").await);
    let limit = before * 9 / 10;
    redis_cli(&redis.id, &["CONFIG", "SET", "maxmemory", &limit.to_string()]).await;

    restart_with_database(&mut fleet).await;
    let seconds = fleet.dispatcher.logs("the records have moved").await["seconds"].take();

    let after = used().await;
    println!(
        "{count} submissions moved in {seconds} s, and Redis went from {before} to {after} bytes"
    );
    assert!(after < limit, "{after} of {limit}");
    assert_eq!(fleet.get("/submissions/1").await, result);
    until_graded(&fleet, count).await;
}

fn broker_of(fleet: &Fleet) -> Broker {
    let place = Place { namespace: fleet.namespace.clone() };
    let amqp = crate::support::server_variable("GRADEFLEET_AMQP__URL");
    Broker::new(&place.settings(&[("AMQP__URL", &amqp)]), "test").unwrap()
}

async fn until_mark_is(wanted: bool, broker: &Broker) {
    let is_so = async || (broker.has_database_mark().await.unwrap() == wanted).then_some(());
    retrying("the mark", is_so).await;
}

#[tokio::test]
async fn beside_an_empty_redis_the_dispatchers_settings_say_whether_there_is_a_database() {
    let gate = Gate::before(&postgres_url(), GateState::Closed).await;
    let mut fleet = Fleet::start(&[("DATABASE__URL", &gate.url)]).await;
    let broker = broker_of(&fleet);
    until_mark_is(true, &broker).await;

    fleet.dispatcher.process.kill().await.unwrap();
    let _without = fleet.launch("dispatcher", &[WITHOUT_DATABASE]);
    until_mark_is(false, &broker).await;
}

#[tokio::test]
async fn a_fleet_that_stays_on_redis_or_goes_back_to_it_still_grades_what_is_published() {
    let mut fleet = Fleet::start(&[WITHOUT_DATABASE]).await;
    let broker = broker_of(&fleet);
    fleet.post("/configs", &imports_rubric("task")).await;
    fleet.post("/submissions", &submission("")).await;
    let backup = snapshot::take(&fleet.namespace).await;

    fleet.command_with(&["doctor", "rabbitmq"], &[("DATABASE__URL", &postgres_url())]).await;
    let gate = Gate::before(&postgres_url(), GateState::Closed).await;
    let mut misled = fleet.launch("dispatcher", &[("DATABASE__URL", &gate.url)]);
    misled.logs("cannot be checked against the record").await;
    assert!(!broker.has_database_mark().await.unwrap());
    drop(misled);

    restart_with_database(&mut fleet).await;
    until_mark_is(true, &broker).await;
    fleet.dispatcher.process.kill().await.unwrap();
    snapshot::restore(&fleet.namespace, &backup).await;
    let _restored = fleet.launch("dispatcher", &[]);
    until_mark_is(false, &broker).await;

    let _worker = fleet.worker(&[]).await;
    let mut upstream = Upstream::of(&fleet).await;
    upstream.publish("interactive", request("direct", submission(""), Value::Null)).await;
    assert_eq!(upstream.reply().await["id"], 2);
}
