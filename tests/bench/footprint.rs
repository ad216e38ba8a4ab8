//! The memory that the standard jobs take, for sizing.

use redis::{AsyncCommands, InfoDict};

use crate::support::fleet::{Fleet, redis};
use crate::support::service::Service;

/// Bytes of Redis's memory, less the stream of all events, which is capped.
pub struct Stored {
    trails: u64,
    rest: u64,
}

impl Stored {
    pub async fn now(fleet: &Fleet) -> Self {
        let mut redis = redis().await.unwrap();
        let mut bytes_of = async |pattern: &str| {
            let keys: Vec<String> =
                redis.keys(format!("{}:{pattern}", fleet.namespace)).await.unwrap();
            let mut sizes = redis::pipe();
            for key in keys {
                sizes.cmd("MEMORY").arg(&["USAGE", &key, "SAMPLES", "0"]);
            }
            sizes.query_async::<Vec<u64>>(&mut redis).await.unwrap().iter().sum::<u64>()
        };
        let (trails, events) = (bytes_of("trail:*").await, bytes_of("events").await);
        let info: InfoDict = redis::cmd("INFO").query_async(&mut redis).await.unwrap();
        let bytes = |name| info.get::<u64>(name).unwrap();
        Self { trails, rest: bytes("used_memory") - bytes("mem_clients_normal") - trails - events }
    }
}

pub fn peak_mib(service: &Service) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", service.process.id().unwrap()));
    let status = status.unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    peak.trim_end_matches("kB").trim().parse::<u64>().unwrap() / 1024
}

pub fn print(before: &Stored, after: &Stored, jobs: usize, [dispatcher, worker]: [u64; 2]) {
    let kib_a_job = |before: u64, after: u64| (after - before) as f64 / jobs as f64 / 1024.0;
    println!(
        "\nRedis memory a job: {:.1} KiB of trail, and {:.1} KiB more",
        kib_a_job(before.trails, after.trails),
        kib_a_job(before.rest, after.rest),
    );
    println!("peak resident memory: dispatcher {dispatcher} MiB, worker {worker} MiB");
}
