//! Sends a term's work, as one backlog, through a Redis of 64 MiB that keeps nothing on disk.
//!
//! `TEST_TERM_JOBS` sets the number of jobs. `make term` sends 20,000.

use std::collections::BTreeMap;
use std::time::Instant;

use futures::{StreamExt, stream};
use serde_json::{Value, json};

use crate::probes::broker::{Upstream, request};
use crate::probes::events::Events;
use crate::probes::redis::{OwnRedis, redis_cli};
use crate::probes::{docker, label};
use crate::support::course_job::{self, NESTED, SCORE};
use crate::support::eventually;
use crate::support::fleet::{Fleet, postgres_url};
use crate::support::results::ResultReader;

const MAX_MEMORY: u64 = 64 << 20;
/// The kernel kills Redis beyond this, which leaves room for the program and for fragmentation.
const CONTAINER_LIMIT: &str = "--memory 96m --memory-swap 96m";
const QUICK_JOBS: u64 = 24;
/// One student in this many publishes straight to RabbitMQ.
const DIRECT_EVERY: u64 = 4;
const TRAILS_READ: u64 = 200;
const CLIENTS: usize = 8;

/// The submission's id and the time of grading, by student.
type Graded = BTreeMap<u64, (Value, Value)>;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_term_passes_through_a_small_redis_and_reads_back_whole() {
    let jobs = std::env::var("TEST_TERM_JOBS").map_or(QUICK_JOBS, |jobs| jobs.parse().unwrap());
    let options = format!("--maxmemory {MAX_MEMORY} --maxmemory-policy noeviction");
    let redis = OwnRedis::start(CONTAINER_LIMIT, &options).await;
    redis_cli(&redis.id, &["CONFIG", "SET", "save", ""]).await;
    let database = postgres_url();
    let mut settings = vec![("REDIS__URL", &*redis.url), ("DATABASE__URL", &database), NESTED];
    // A few jobs would not fill the usual window of history.
    settings.extend((jobs < 1000).then_some(("RETENTION__HISTORY_MB", "1")));
    let fleet = Fleet::start(&settings).await;
    fleet.post("/configs", &course_job::assignment()).await;
    let started = Instant::now();

    let mut upstream = send_backlog(&fleet, jobs).await;
    eprintln!("{:.0?}: {jobs} jobs wait", started.elapsed());
    // With one slot for each core, a core would idle while its job waits for a server.
    let slots = (2 * std::thread::available_parallelism().unwrap().get()).to_string();
    let _worker = fleet.worker(&[("WORKER__SLOTS", &slots)]).await;
    let (graded, replied) = tokio::join!(
        read_results(ResultReader::new(&fleet, &redis.url), jobs, started),
        read_replies(&mut upstream, jobs.div_ceil(DIRECT_EVERY)),
    );

    assert!(graded.keys().copied().eq(0..jobs));
    assert!(replied.iter().all(|(student, reply)| graded[student] == *reply));
    let read_back = async |(&student, (id, graded_at)): (&u64, &(Value, Value))| {
        let result = fleet.get(&format!("/submissions/{id}")).await;
        assert_eq!(result["graded_at"], *graded_at);
        assert_whole(student, &result);
        if student % jobs.div_ceil(TRAILS_READ) == 0 {
            assert_whole_trail(&fleet, &result).await;
        }
    };
    stream::iter(&graded).for_each_concurrent(CLIENTS, read_back).await;

    let stream = format!("{}:results", fleet.namespace);
    let kept: u64 = redis_cli(&redis.id, &["XLEN", &stream]).await.parse().unwrap();
    let info = redis_cli(&redis.id, &["INFO"]).await;
    let peak = info.lines().find_map(|line| line.strip_prefix("used_memory_peak:"));
    let peak: u64 = peak.unwrap().trim().parse().unwrap();
    eprintln!(
        "{:.0?}: all read back; Redis's peak was {:.1} MiB, and it still has {kept} results",
        started.elapsed(),
        peak as f64 / f64::from(1 << 20)
    );
    assert!(kept < jobs && peak < MAX_MEMORY && !info.contains("errorstat_OOM"), "{info}");
    assert_eq!(docker(&["inspect", "-f", "{{.State.OOMKilled}}", &redis.id]).await, "false");
}

/// Sends every job while no worker runs, and returns the service that awaits the replies.
async fn send_backlog(fleet: &Fleet, jobs: u64) -> Upstream {
    // A worker declares the queues.
    let mut worker = fleet.worker(&[]).await;
    worker.signal("TERM");
    eventually("an exit", worker.process.wait()).await.unwrap();
    let upstream = Upstream::of(fleet).await;
    let send = async |student: u64| {
        let submission = course_job::submission(student);
        if student.is_multiple_of(DIRECT_EVERY) {
            let message = request(&format!("direct-{student}"), submission, Value::Null);
            upstream.publish("interactive", message).await;
        } else {
            fleet.post("/submissions", &submission).await;
        }
    };
    stream::iter(0..jobs).for_each_concurrent(CLIENTS, send).await;
    upstream
}

async fn read_results(mut results: ResultReader, jobs: u64, started: Instant) -> Graded {
    let mut graded = Graded::new();
    for count in 1..=jobs {
        note(&mut graded, &results.next().await);
        if count % 500 == 0 {
            eprintln!("{:.0?}: {count} graded", started.elapsed());
        }
    }
    graded
}

async fn read_replies(upstream: &mut Upstream, count: u64) -> Graded {
    let mut replied = Graded::new();
    for _ in 0..count {
        note(&mut replied, &upstream.reply().await);
    }
    replied
}

fn note(graded: &mut Graded, result: &Value) {
    let student = result["external_user_id"].as_str().unwrap().parse().unwrap();
    assert_eq!(result["final_score"], SCORE, "{result}");
    let earlier = graded.insert(student, (result["id"].clone(), result["graded_at"].clone()));
    assert_eq!(earlier, None, "student {student} has a second result");
}

fn assert_whole(student: u64, result: &Value) {
    let sent = course_job::submission(student);
    assert_eq!(result["username"], sent["username"]);
    assert_eq!(result["submission_files"], json!({"invoice.sh": sent["files"][0]["content"]}));
    assert_eq!(result["final_score"], SCORE);
    let tests = result["result_tree"]["children"]["base"]["tests"].as_array().unwrap();
    assert_eq!(tests.len(), 30);
    // Only this student's program prints this line.
    let own_mistake = course_job::first_mistake(student);
    for text in [&tests[0]["report"], &result["feedback"]] {
        assert!(text.as_str().unwrap().contains(&own_mistake), "no {own_mistake} in {text}");
    }
}

async fn assert_whole_trail(fleet: &Fleet, result: &Value) {
    let url = format!("{}/submissions/{}/events", fleet.api, result["id"]);
    let trail = Events::at(&url, "").await.unwrap().rest().await;
    let (first, last) = (&trail[0].1, &trail[trail.len() - 1].1);
    assert_eq!([label(first), label(last)], ["queued", "finished completed"]);
    assert_eq!(trail.iter().filter(|(_, entry)| entry["event"] == "test_finished").count(), 30);
    assert_eq!(last["data"]["feedback"], result["feedback"]);
}
