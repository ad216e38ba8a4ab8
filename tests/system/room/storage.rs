//! Tests that a result is stored compressed, and that a window bounds its other copies.

use gradefleet_fleet::store::compression::decompress;
use redis::AsyncCommands;
use serde_json::json;

use super::{MIB, SmallFleet};
use crate::probes::events::Events;
use crate::probes::retrying;
use crate::support::course_job;

#[tokio::test]
async fn a_result_is_stored_compressed_and_one_in_the_first_format_reads_the_same() {
    let small = SmallFleet::start(0, &[]).await;
    let _worker = small.fleet.worker(&[]).await;
    let accepted = small.fleet.post("/submissions", &course_job::submission(1)).await;
    small.until_graded().await;
    let result = small.fleet.get("/submissions/1").await;
    let run = small.key(&format!("run:{}", accepted["request_id"].as_str().unwrap()));

    let (format, frame): (u32, Vec<u8>) = small.query(&["HMGET", &run, "format", "outcome"]).await;
    let plain = decompress(&frame).unwrap();
    assert_eq!(format, 2);
    assert!(plain.len() > 64 * 1024 && frame.len() < 8 * 1024, "{} bytes", frame.len());

    let first_format = [("format", &b"1"[..]), ("outcome", &plain)];
    let () = small.redis.clone().hset_multiple(&run, &first_format).await.unwrap();
    assert_eq!(small.fleet.get("/submissions/1").await, result);
}

#[tokio::test]
async fn a_window_of_history_removes_old_streams_and_their_trails_still_replay() {
    const JOBS: u64 = 10;
    let small = SmallFleet::start(0, &[]).await;
    let window = [("RETENTION__HISTORY_MB", "1")];
    let _worker = small.fleet.worker(&window).await;
    let first = small.fleet.post("/submissions", &course_job::submission(0)).await;
    let trail = Events::of(&small.fleet, "").await.rest().await;
    for student in 1..JOBS {
        small.fleet.post("/submissions", &course_job::submission(student)).await;
    }
    small.until_graded().await;
    small.fleet.post("/assignments/task/regrades", &json!({"attempts": "all"})).await;
    small.until_graded().await;
    assert_eq!(small.query::<u64>(&["XLEN", &small.key("results")]).await, JOBS);

    // Two dispatchers get the setting once the results are stored.
    let _packers = [(); 2].map(|()| small.fleet.launch("dispatcher", &window));
    let count =
        async |kind: &str| small.query::<Vec<String>>(&["KEYS", &small.key(kind)]).await.len();
    retrying("the window", async || {
        let bytes: Option<u64> = small.query(&["GET", &small.key("window-bytes")]).await;
        (count("packed-trail:*").await == 2 * JOBS as usize && bytes? <= MIB).then_some(())
    })
    .await;

    let first = first["request_id"].as_str().unwrap();
    assert!((5..=12).contains(&count("trail:*").await));
    assert_eq!(count(&format!("trail:{first}")).await, 0);
    assert!(small.query::<u64>(&["XLEN", &small.key("results")]).await < 3);
    assert!(small.query::<i64>(&["TTL", &small.key(&format!("packed-trail:{first}"))]).await > 0);
    assert_eq!(Events::of(&small.fleet, "").await.rest().await, trail);
    assert_eq!(Events::of(&small.fleet, &trail[9].0).await.rest().await, trail[10..]);
    small.assert_scores(JOBS).await;
}

#[tokio::test]
async fn with_a_window_a_backlog_passes_whose_streams_would_not_fit() {
    const JOBS: u64 = 30;
    let small = SmallFleet::start(6 * MIB, &[("RETENTION__HISTORY_MB", "64")]).await;
    for student in 0..JOBS {
        small.fleet.post("/submissions", &course_job::submission(student)).await;
    }
    let _worker = small.fleet.worker(&[]).await;
    small.until_graded().await;
    small.assert_scores(JOBS).await;
    let peak = small.memory("used_memory_peak").await;
    assert!(peak < 6 * MIB + MIB / 2, "the peak was {peak}");
}
