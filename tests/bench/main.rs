//! The benchmark that `make bench` runs. Each part compares only things that were measured in the
//! same run.

mod events;
mod floor;
mod footprint;
mod growth;
mod jobs;
mod load;
mod scope;
mod spread;
#[allow(dead_code, reason = "the system tests use the rest")]
#[path = "../support/mod.rs"]
mod support;
mod throughput;
mod without_sandbox;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let named = Vec::from_iter(std::env::args().skip(1).filter(|word| !word.starts_with("--")));
    let is_wanted = |part: &str| named.is_empty() || named.iter().any(|name| name == part);
    for job in jobs::ALL.iter().filter(|job| is_wanted(job.language)) {
        throughput::run(job).await;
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
}
