//! Measures jobs that only read source and need no sandbox, which shows the cost of the fleet
//! itself.

use std::time::Instant;

use crate::footprint::{self, ProcessorTime, Stored};
use crate::load::Load;
use crate::spread::Spread;
use crate::support::fleet::{Overrides, WITHOUT_DATABASE};
use crate::support::{static_assignment, submission};

const ROUNDS: usize = 10;
const JOBS: usize = 1000;
/// The worker gets many slots, because such jobs mostly wait for the servers.
pub const SLOTS: (&str, &str) = ("WORKER__SLOTS", "16");

pub async fn run() {
    measure("with a database", &[]).await;
    measure("without a database", &[WITHOUT_DATABASE]).await;
}

async fn measure(mode: &str, settings: Overrides<'_>) {
    let mut load = Load::new(&static_assignment(), settings).await;
    let mut worker = load.fleet.worker(&[SLOTS]).await;
    let mut memory = vec![format!("idle: {}", footprint::memory("VmRSS", &load.fleet, &worker))];
    let (stored, mut spent) = (Stored::now(&load.fleet).await, ProcessorTime::default());
    let (mut rates, mut lists) = (Vec::new(), Vec::new());
    for round in 1..=ROUNDS {
        let before = ProcessorTime::now(&load.fleet, &worker);
        rates.push(JOBS as f64 / load.time(&submission("import re\n"), JOBS).await);
        spent.add_since(&before, &load.fleet, &worker);
        worker.forget_log();
        load.fleet.dispatcher.forget_log();
        if [1, ROUNDS].contains(&round) {
            let present = footprint::memory("VmRSS", &load.fleet, &worker);
            memory.push(format!("after {}: {present}", round * JOBS));
            lists.push(format!("{:.1} with {} stored", time_lists(&load).await, round * JOBS));
        }
    }
    println!(
        "\n{} jobs without a sandbox, {mode}: {:.0} a second",
        ROUNDS * JOBS,
        Spread::from_iter(rates)
    );
    println!("  processor ms a job: {}", spent.for_each_of(ROUNDS * JOBS));
    println!("  a job: {}", Stored::now(&load.fleet).await.since(&stored, ROUNDS * JOBS));
    println!("  resident MiB {}", memory.join("; "));
    println!("  ms for a page of each list: {}", lists.join("; "));
}

async fn time_lists(load: &Load) -> Spread {
    let mut times = Vec::new();
    for _ in 0..11 {
        let started = Instant::now();
        for list in ["/submissions", "/submissions?assignment=task", "/submissions/user/1"] {
            load.fleet.get(list).await;
        }
        times.push(started.elapsed().as_secs_f64() * 1000.0);
    }
    Spread::from_iter(times)
}
