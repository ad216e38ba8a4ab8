//! Tests that changed `retention` settings reach what a fleet without a database has stored.

use std::time::UNIX_EPOCH;

use gradefleet_fleet::store::Store;
use redis::AsyncCommands;

use super::open;
use crate::probes::redis::{OwnRedis, redis_cli};
use crate::records::fixtures::{FILES, current_run, read_run, submit, submit_and_grade};
use crate::support::fleet::{Fleet, WITHOUT_DATABASE, redis};

const DAY_S: i64 = 24 * 60 * 60;

#[tokio::test]
async fn a_changed_setting_counts_from_each_result_and_spares_what_is_still_needed() {
    let (_turn, namespace) = (Fleet::share_servers().await, &Fleet::new_namespace());
    let (store, _) = open(namespace, &[WITHOUT_DATABASE]);
    let apply = async |results_days: &str| {
        let setting = ("RETENTION__RESULTS_DAYS", results_days);
        let (_, settings) = open(namespace, &[WITHOUT_DATABASE, setting]);
        store.records.apply_retention(&settings.retention).await.unwrap();
    };
    let old = submit_and_grade(&store, "task", "old", 100.0).await.submission.request_id;
    let new = submit_and_grade(&store, "task", "new", 100.0).await.submission.request_id;
    let (redis, key) = (&mut redis().await.unwrap(), |name: &str| format!("{namespace}:{name}"));
    let (old_run, new_run) = (key(&format!("run:{old}")), key(&format!("run:{new}")));
    let () = redis.hset(&old_run, "graded_at", "2024-02-29T01:02:03.000000").await.unwrap();
    let files = key(&format!("files:{}", read_run(&store, &old).await.files_hash.unwrap()));
    // An earlier release did not write this field.
    let () = redis.hdel(&files, "last_used_ms").await.unwrap();

    apply("1").await;
    assert_eq!(redis.expire_time::<_, i64>(&old_run).await.unwrap(), -1, "an upgrade changes none");
    apply("100000").await;
    let expiry: i64 = redis.expire_time(&old_run).await.unwrap();
    assert_eq!(expiry, 1_709_168_523 + 100_000 * DAY_S);

    apply("10").await;
    assert!(store.records.current_run(1).await.unwrap().is_none());
    assert_eq!(store.records.files(&current_run(&store, 2).await).await.unwrap(), FILES);
    let now = UNIX_EPOCH.elapsed().unwrap().as_secs() as i64;
    for name in [&new_run, &files, &key("submission:2")] {
        let left = redis.expire_time::<_, i64>(name).await.unwrap() - now;
        assert!((9 * DAY_S..=10 * DAY_S + 1).contains(&left), "{name}: {left}");
    }

    let waiting = submit(&store, "task", "waits").await.submission.request_id;
    apply("5").await;
    for name in [&key(&format!("run:{waiting}")), &files, &key("submission:3")] {
        assert_eq!(redis.expire_time::<_, i64>(name).await.unwrap(), -1, "{name}");
    }
    apply("0").await;
    assert_eq!(redis.expire_time::<_, i64>(&new_run).await.unwrap(), -1);
}

/// Applies the settings as a dispatcher does, and returns a store that uses them.
async fn with_results_days(namespace: &str, url: &str, days: &str) -> Store {
    let own = [WITHOUT_DATABASE, ("REDIS__URL", url), ("RETENTION__RESULTS_DAYS", days)];
    let (store, settings) = open(namespace, &own);
    store.records.apply_retention(&settings.retention).await.unwrap();
    store
}

#[tokio::test]
async fn times_that_a_late_worker_or_an_interrupted_pass_has_set_are_corrected() {
    let server = OwnRedis::start("", "").await;
    let apply = async |days| with_results_days("fleet", &server.url, days).await;
    let expires = async || redis_cli(&server.id, &["TTL", "fleet:submission:1"]).await != "-1";
    let late_worker = apply("30").await;
    apply("0").await;

    submit_and_grade(&late_worker, "task", "a", 100.0).await;
    assert!(expires().await);
    apply("0").await;
    assert!(!expires().await);

    // The pass fails on this key, after it has set the submission's time.
    redis_cli(&server.id, &["SET", "fleet:given-up", "of the wrong type"]).await;
    let own = [WITHOUT_DATABASE, ("REDIS__URL", &server.url), ("RETENTION__RESULTS_DAYS", "30")];
    let (mistaken, settings) = open("fleet", &own);
    mistaken.records.apply_retention(&settings.retention).await.unwrap_err();
    assert!(expires().await);
    apply("0").await;
    assert!(!expires().await);
    assert_eq!(redis_cli(&server.id, &["EXISTS", "fleet:retention:due"]).await, "0");
}

#[tokio::test]
async fn a_shorter_retention_reaches_a_redis_that_was_full_at_the_upgrade() {
    let server = OwnRedis::start("", "--maxmemory-policy noeviction").await;
    let (released, _) = open("fleet", &[WITHOUT_DATABASE, ("REDIS__URL", &server.url)]);
    submit_and_grade(&released, "task", "a", 100.0).await;
    redis_cli(&server.id, &["CONFIG", "SET", "maxmemory", "1"]).await;

    with_results_days("fleet", &server.url, "0").await;
    with_results_days("fleet", &server.url, "1").await;

    let left = redis_cli(&server.id, &["TTL", "fleet:submission:1"]).await;
    assert!((1..=DAY_S).contains(&left.parse().unwrap()), "{left}");
}
