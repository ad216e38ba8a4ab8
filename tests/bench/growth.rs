//! Measures what ten times the work costs, and how much more workers speed it up.

use std::time::Instant;

use serde_json::{Value, json};

use crate::footprint;
use crate::load::{Load, collect, send};
use crate::spread::Spread;
use crate::support::course_job::NESTED;
use crate::support::static_assignment;
use crate::support::{assignment, prints, submission};
use crate::without_sandbox::SLOTS;

const ROUNDS: usize = 3;
const JOBS_A_WORKER: usize = 3;

/// The time in seconds, and the worker's peak memory in MiB.
type Cost = (f64, f64);

pub async fn run() {
    println!("\n{:<24}{:>20}{:>22}", "ten times the", "times the time", "worker's peak MiB");
    let tests =
        |count| (assignment(json!(vec![prints("true", ""); count]), Value::Null), submission(""));
    let files = |count| {
        let file =
            |number| json!({"filename": format!("{number}.py"), "content": "x = 1\n".repeat(20)});
        let mut many = submission("");
        many["files"] = (0..count).map(file).collect();
        (tests(1).0, many)
    };
    let output = |lines: usize| {
        let test =
            prints(&format!("yes 123456789 | head -n {lines}"), &"123456789\n".repeat(lines));
        (assignment(json!([test]), Value::Null), submission(""))
    };
    compare("tests, from 200", 200, async |count| one_job(tests(count)).await).await;
    compare("files, from 500", 500, async |count| one_job(files(count)).await).await;
    compare("output, from 0.7 MB", 70_000, async |lines| one_job(output(lines)).await).await;
    compare("backlog, from 300", 300, backlog).await;
    workers().await;
}

/// The two sizes take turns, because a shared machine's speed drifts.
async fn compare(what: &str, size: usize, cost: impl AsyncFn(usize) -> Cost) {
    let (mut ratios, mut small_peak, mut large_peak) = (Vec::new(), 0.0, 0.0);
    for _ in 0..ROUNDS {
        let ((small_s, small_mib), (large_s, large_mib)) =
            (cost(size).await, cost(10 * size).await);
        ratios.push(large_s / small_s);
        (small_peak, large_peak) = (small_mib.max(small_peak), large_mib.max(large_peak));
    }
    let peaks = format!("{small_peak:.0} to {large_peak:.0}");
    println!("{what:<24}{:20.1}{peaks:>22}", Spread::from_iter(ratios));
}

/// Sandboxes are nested, because the time to start a container would hide the growth.
async fn one_job((assignment, submission): (Value, Value)) -> Cost {
    let mut load = Load::new(&assignment, &[NESTED]).await;
    let worker = load.fleet.worker(&[]).await;
    // The first job waits for its container.
    load.time(&submission, 1).await;
    (load.time(&submission, 1).await, footprint::mib("VmHWM", &worker))
}

/// Times a backlog that is queued in full before a worker starts.
async fn backlog(jobs: usize) -> Cost {
    let (mut load, started) = (Load::new(&static_assignment(), &[]).await, Instant::now());
    send(&load.fleet, &submission(""), jobs).await;
    let worker = load.fleet.worker(&[SLOTS]).await;
    collect(&mut load.results, jobs).await;
    (started.elapsed().as_secs_f64(), footprint::mib("VmHWM", &worker))
}

async fn workers() {
    let sleeps = assignment(json!([prints("sleep 1", "")]), Value::Null);
    let mut load = Load::new(&sleeps, &[NESTED, ("WORKER__SLOTS", "1")]).await;
    let (mut workers, mut rates) = (Vec::new(), Vec::new());
    for count in [1, 2, 4, 8] {
        while workers.len() < count {
            workers.push(load.fleet.worker(&[]).await);
        }
        load.time(&submission(""), count).await;
        let jobs = JOBS_A_WORKER * count;
        rates.push(jobs as f64 / load.time(&submission(""), jobs).await);
    }
    let gains = Vec::from_iter(rates.iter().map(|rate| format!("{:.2}", rate / rates[0])));
    println!("\njobs that sleep, on 1, 2, 4 and 8 workers: {} times the rate", gains.join(", "));
}
