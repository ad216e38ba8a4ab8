//! Tests that changed `retention` settings reach what a fleet without a database has stored.

use std::time::UNIX_EPOCH;

use redis::AsyncCommands;

use super::open;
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
