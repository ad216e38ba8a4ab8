//! What ten times the work costs, and what more workers bring.

use std::time::Instant;

use serde_json::{Value, json};

use crate::footprint;
use crate::load::Load;
use crate::spread::Spread;
use crate::support::{assignment, prints, submission};
use crate::without_sandbox::{SLOTS, static_assignment};

/// A container's start would hide the growth.
const RECYCLED: (&str, &str) = ("SANDBOX__ISOLATION", "recycled");
const ROUNDS: usize = 3;
const JOBS_A_WORKER: usize = 3;

/// Seconds, and the worker's peak in MiB.
type Cost = (f64, f64);

pub async fn run() {
    println!("\n{:<28}{:>14}{:>26}", "ten times the", "times the time", "worker's peak MiB");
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
    print("tests, from 200", one_job(tests(200)).await, one_job(tests(2000)).await);
    print("files, from 500", one_job(files(500)).await, one_job(files(5000)).await);
    print("output, from 0.7 MB", one_job(output(70_000)).await, one_job(output(700_000)).await);
    print("backlog, from 300", backlog(300).await, backlog(3000).await);
    workers().await;
}

fn print(what: &str, (small_s, small_mib): Cost, (large_s, large_mib): Cost) {
    println!(
        "{what:<28}{:>14.1}{:>26}",
        large_s / small_s,
        format!("{small_mib:.0} to {large_mib:.0}")
    );
}

async fn one_job((assignment, submission): (Value, Value)) -> Cost {
    let mut load = Load::new(&assignment, &[RECYCLED]).await;
    let worker = load.fleet.worker(&[]).await;
    let mut times = Vec::new();
    for _ in 0..=ROUNDS {
        times.push(load.time(&submission, 1).await);
    }
    (Spread::from_iter(times.drain(1..)).median(), footprint::mib("VmHWM", &worker))
}

/// All of it waits before a worker starts.
async fn backlog(jobs: usize) -> Cost {
    let (mut times, mut peak_mib) = (Vec::new(), 0.0);
    for _ in 0..ROUNDS {
        let (mut load, started) = (Load::new(&static_assignment(), &[]).await, Instant::now());
        load.send(&submission(""), jobs).await;
        let worker = load.fleet.worker(&[SLOTS]).await;
        load.collect(jobs).await;
        times.push(started.elapsed().as_secs_f64());
        peak_mib = footprint::mib("VmHWM", &worker).max(peak_mib);
    }
    (Spread::from_iter(times).median(), peak_mib)
}

async fn workers() {
    let sleeps = assignment(json!([prints("sleep 1", "")]), Value::Null);
    let mut load = Load::new(&sleeps, &[RECYCLED, ("WORKER__SLOTS", "1")]).await;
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
