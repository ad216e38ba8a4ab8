//! `make bench`. Each part sets two things side by side, measured in one run.

mod footprint;
mod scope;
#[allow(dead_code, reason = "the system tests use the rest")]
#[path = "../support/mod.rs"]
mod support;
mod throughput;

use std::time::Duration;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    throughput::run().await;
    scope::run().await;
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}
