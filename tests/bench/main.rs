//! The benchmark that `make bench` runs. Each part compares only things that were measured in the
//! same run.

#[allow(dead_code, reason = "the system tests use the rest")]
#[path = "../system/probes/broker.rs"]
mod broker;
mod events;
mod floor;
mod footprint;
mod growth;
mod jobs;
mod load;
mod postgres;
mod record;
mod scope;
mod spread;
#[allow(dead_code, reason = "the system tests use the rest")]
#[path = "../support/mod.rs"]
mod support;
mod throughput;
mod turns;
mod without_sandbox;

use self::record::Scale;
use self::throughput::Plan;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let named = Vec::from_iter(std::env::args().skip(1).filter(|word| !word.starts_with("--")));
    let is_wanted = |part: &str| named.is_empty() || named.iter().any(|name| name == part);
    let is_trial = std::env::args().any(|word| word == "--trial");
    for job in jobs::ALL.iter().filter(|job| is_wanted(job.name)) {
        throughput::run(job, if is_trial { &Plan::TRIAL } else { &Plan::FULL }).await;
    }
    if is_wanted("events") {
        events::run().await;
    }
    if is_wanted("static") {
        without_sandbox::run().await;
    }
    if is_wanted("growth") {
        growth::run().await;
    }
    if is_wanted("scope") {
        scope::run().await;
    }
    if is_wanted("turns") {
        turns::run(is_trial).await;
    }
    let scale = if is_trial { Scale::TRIAL } else { Scale::FULL };
    // Throughput comes first, so that PostgreSQL has no large tables to look after meanwhile.
    if is_wanted("record") || is_wanted("record-throughput") {
        record::throughput::run(scale).await;
    }
    if is_wanted("record") || is_wanted("record-storage") {
        record::storage(scale).await;
    }
}
