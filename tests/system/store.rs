//! Tests a fleet without a database whose Redis is full, holds what a newer release wrote, or comes
//! back from a backup.

use redis::AsyncCommands;
use reqwest::Method;
use serde_json::{Value, json};

use crate::probes::broker::Upstream;
use crate::probes::containers::{Containers, HOLD};
use crate::probes::events::Events;
use crate::probes::redis::{OwnRedis, redis_cli};
use crate::probes::{ONE_AT_A_TIME, retrying};
use crate::support::fleet::{Fleet, WITHOUT_DATABASE, answer, redis};
use crate::support::{assignment, prints, server_variable, submission};

#[tokio::test]
async fn a_nearly_full_redis_turns_new_work_away_and_a_full_one_still_takes_results() {
    let fleet = Fleet::start_alone(&[ONE_AT_A_TIME, &[WITHOUT_DATABASE]].concat()).await;
    let _worker = fleet.worker(&[]).await;
    fleet.post("/configs", &assignment(json!([prints(HOLD, "")]), Value::Null)).await;
    let mut job = fleet.submit(&submission("")).await;
    job.trail.until("GradeStep running").await;
    let redis = server_variable("TEST_REDIS_CONTAINER");
    let limit = async |bytes: u64| {
        redis_cli(&redis, &["config", "set", "maxmemory", &bytes.to_string()]).await
    };
    let memory = redis_cli(&redis, &["info", "memory"]).await;
    let used: u64 =
        memory.lines().find_map(|line| line.strip_prefix("used_memory:")?.parse().ok()).unwrap();

    let mut refusals = Vec::new();
    for bytes in [used + used / 50, 1] {
        limit(bytes).await;
        let refused =
            fleet.request(Method::POST, "/submissions").json(&submission("")).send().await.unwrap();
        let (ready, _) = answer(fleet.request(Method::GET, "/ready")).await;
        refusals.push((
            refused.status().as_u16(),
            refused.headers().contains_key("retry-after"),
            ready,
        ));
    }
    Containers::of(&fleet).await.release().await;
    let result = job.result().await;
    limit(0).await;

    assert_eq!(refusals, [(503, true, 503); 2]);
    assert_eq!(result["final_score"], 100.0);
    assert_eq!(fleet.post("/submissions", &submission("")).await["id"], 2);
}

#[tokio::test]
async fn a_record_of_a_newer_format_is_refused_and_left_as_it_is() {
    let fleet = Fleet::start(&[WITHOUT_DATABASE]).await;
    fleet.post("/configs", &assignment(json!([prints("CMD", "")]), Value::Null)).await;
    fleet.post("/submissions", &submission("")).await;
    let mut redis = redis().await.unwrap();
    for (kind, path) in [
        ("submission", "/submissions/1"),
        ("run", "/submissions/1"),
        ("files", "/submissions/1"),
        ("config", "/configs/task"),
        ("assignment", "/configs/task"),
    ] {
        let keys: Vec<String> = redis.keys(format!("{}:{kind}:*", fleet.namespace)).await.unwrap();
        let () = redis.hset(&keys[0], "format", 3).await.unwrap();
        assert_eq!(answer(fleet.request(Method::GET, path)).await.0, 503, "{kind}");
        let () = redis.hset(&keys[0], "format", 1).await.unwrap();
        fleet.get(path).await;
    }
}

#[tokio::test]
async fn a_backup_of_redis_alone_restores_results_and_unfinished_work() {
    let old = Fleet::start(&[ONE_AT_A_TIME, &[WITHOUT_DATABASE]].concat()).await;
    old.post("/configs", &assignment(json!([prints("CMD", "")]), Value::Null)).await;
    let mut worker = old.worker(&[]).await;
    let finished = old.submit(&submission("print(1)")).await.result().await;
    worker.signal("TERM");
    worker.process.wait().await.unwrap();
    old.submit(&submission("")).await;

    // These are the manual's steps for making a backup and restoring it.
    let (redis, namespace) = (server_variable("TEST_REDIS_CONTAINER"), old.namespace.clone());
    let backup = format!("{namespace}.rdb");
    redis_cli(&redis, &["--rdb", &format!("/data/{backup}")]).await;
    let upstream = Upstream::of(&old).await;
    retrying("the broker's loss", async || (upstream.purge().await > 0).then_some(())).await;
    drop(old);
    let restored = OwnRedis::start(
        &format!("--volumes-from {redis}"),
        &format!("--dir /data --dbfilename {backup} --appenddirname {namespace} --appendonly no"),
    )
    .await;
    assert_eq!(redis_cli(&restored.id, &["config", "set", "appendonly", "yes"]).await, "OK");

    let new = Fleet::start(&[
        WITHOUT_DATABASE,
        ("NAMESPACE", &namespace),
        ("REDIS__URL", &restored.url),
        ("DELIVERY__RESCUE_AFTER_S", "1"),
    ])
    .await;
    let _worker = new.worker(ONE_AT_A_TIME).await;
    assert_eq!(answer(new.request(Method::GET, "/submissions/1")).await.1, finished);
    let trail =
        Events::at(&format!("{}/submissions/2/events", new.api), "").await.unwrap().rest().await;
    assert_eq!(trail.last().unwrap().1["data"]["final_score"], 100.0);
    assert_eq!(new.post("/submissions", &submission("")).await["id"], 3);
}
