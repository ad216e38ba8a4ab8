//! Measures the standard job through the whole fleet, compared with the same runs as bare
//! processes.

use std::time::Duration;

use crate::floor::Floor;
use crate::footprint::{self, ProcessorTime, Stored};
use crate::jobs::Job;
use crate::load::Load;
use crate::spread::Spread;

const ROUNDS: usize = 3;
const LONE_JOBS: usize = 7;
/// This pause is long enough for a container to be removed and another to be started.
pub const IDLE: Duration = Duration::from_secs(1);

pub async fn run(job: &Job) {
    let cores = std::thread::available_parallelism().unwrap().get();
    let each = job.round.div_ceil(2);
    let (jobs, submission) = (cores * each, job.submission());
    let bare = Floor::of(job);
    let rate_of =
        |runs: &Floor| (cores * each.div_ceil(2)) as f64 / runs.time(cores, each.div_ceil(2));
    let bare_alone = Spread::from_iter((0..ROUNDS).map(|_| bare.time(1, 2) / 2.0)).median();
    println!(
        "\n{}: rounds of {jobs} jobs on {cores} cores; one bare job takes {:.0} ms with the {} tools",
        job.language,
        1000.0 * bare_alone,
        if bare.is_on_host { "host's" } else { "image's" }
    );
    println!("{:<20}{:>22}{:>22}{:>22}", "", "jobs/s", "share of the floor", "one job, times bare");

    let contained = Floor::in_container(job);
    let rounds = [(); ROUNDS].map(|()| (rate_of(&contained), rate_of(&bare)));
    let alone = [(); ROUNDS].map(|()| contained.time(1, 1) / bare.time(1, 1));
    print_row("bare, in a container", &rounds, &alone);

    for isolation in ["fresh", "recycled"] {
        let mut load = Load::new(&job.assignment(), &[("SANDBOX__ISOLATION", isolation)]).await;
        let mut worker = load.fleet.worker(&[]).await;
        load.time(&submission, cores).await;
        let stored = Stored::now(&load.fleet).await;
        let (mut rounds, mut spent) = (Vec::new(), ProcessorTime::default());
        for _ in 0..ROUNDS {
            tokio::time::sleep(IDLE).await;
            let (floor, before) = (rate_of(&bare), ProcessorTime::now(&load.fleet, &worker));
            rounds.push((jobs as f64 / load.time(&submission, jobs).await, floor));
            spent.add_since(&before, &load.fleet, &worker);
        }
        let stored = Stored::now(&load.fleet).await.since(&stored, ROUNDS * jobs);
        let mut alone = Vec::new();
        for _ in 0..LONE_JOBS.min(job.round / 2) {
            // A shared machine's speed drifts, so each job has a bare one beside it.
            tokio::time::sleep(IDLE).await;
            let bare_alone = bare.time(1, 1);
            tokio::time::sleep(IDLE).await;
            alone.push(load.time(&submission, 1).await / bare_alone);
        }
        print_row(isolation, &rounds, &alone);
        if job.language == "python" {
            println!("  processor ms a job: {}", spent.for_each_of(ROUNDS * jobs));
            println!("  a job: {stored}");
            println!("  peak MiB: {}", footprint::memory("VmHWM", &load.fleet, &worker));
        }
        worker.process.kill().await.unwrap();
    }
}

/// Prints one row of the table. Each round holds a rate, and the bare rate that was measured beside
/// it.
fn print_row(name: &str, rounds: &[(f64, f64)], alone: &[f64]) {
    println!(
        "{name:<20}{:22}{:22}{:22}",
        Spread::from_iter(rounds.iter().map(|&(rate, _)| rate)),
        Spread::from_iter(rounds.iter().map(|(rate, floor)| rate / floor)),
        Spread::from_iter(alone.iter().copied()),
    );
}
