//! Compares the standard job's throughput with a database and without one.
//!
//! Both fleets run all the while on the same servers, so Redis has the same settings for both.

use std::collections::BTreeMap;

use super::Scale;
use crate::jobs;
use crate::load::Load;
use crate::spread::Spread;
use crate::support::fleet::{WITHOUT_DATABASE, redis};
use crate::throughput::IDLE;

pub async fn run(Scale { pairs, .. }: Scale) {
    println!(
        "\nThe standard Python job with a database and without; both use {}",
        durability().await
    );
    println!("{:<24}{:>22}{:>22}{:>22}{:>10}", "jobs/s", "with", "without", "ratio", "overall");
    // A round lasts about five seconds either way. Nesting leaves less to hide the fleet's cost.
    compare("fresh", 8, pairs.div_ceil(2)).await;
    compare("nested", 30, pairs).await;
}

async fn compare(isolation: &str, jobs_a_core: usize, pairs: usize) {
    let cores = std::thread::available_parallelism().unwrap().get();
    let (job, jobs) = (&jobs::ALL[0], cores * jobs_a_core);
    let (submission, setting) = (job.submission(), ("SANDBOX__ISOLATION", isolation));
    let mut fleets = Vec::new();
    for settings in [&[setting][..], &[setting, WITHOUT_DATABASE]] {
        let mut load = Load::new(&job.assignment(), settings).await;
        let worker = load.fleet.worker(&[]).await;
        load.time(&submission, 2 * cores).await;
        fleets.push((load, worker));
    }
    for way in ["HTTP", "direct"] {
        let mut seconds = [Vec::new(), Vec::new()];
        // Each fleet goes first in every other pair, so that a steady drift favours neither.
        for turn in (0..pairs).flat_map(|pair| [pair % 2, 1 - pair % 2]) {
            tokio::time::sleep(IDLE).await;
            let (load, _) = &mut fleets[turn];
            seconds[turn].push(match way {
                "HTTP" => load.time(&submission, jobs).await,
                _ => load.time_direct(&submission, jobs).await,
            });
        }
        let [with, without] = &seconds;
        let rates = |seconds: &[f64]| Spread::from_iter(seconds.iter().map(|it| jobs as f64 / it));
        println!(
            "{:<24}{:22}{:22}{:22}{:>10.3}",
            format!("{isolation}, {way}"),
            rates(with),
            rates(without),
            Spread::from_iter(with.iter().zip(without).map(|(with, without)| without / with)),
            without.iter().sum::<f64>() / with.iter().sum::<f64>(),
        );
    }
}

async fn durability() -> String {
    let mut read = redis::cmd("CONFIG");
    read.arg(&["GET", "appendonly", "appendfsync"]);
    let settings: BTreeMap<String, String> =
        read.query_async(&mut redis().await.unwrap()).await.unwrap();
    format!(
        "a Redis with appendonly {} and appendfsync {}",
        settings["appendonly"], settings["appendfsync"]
    )
}
