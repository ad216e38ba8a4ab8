//! Measures the memory and the processor time that jobs take, for sizing a fleet.

use std::collections::BTreeMap;
use std::fs;

use redis::{AsyncCommands, InfoDict};

use crate::support::fleet::{Fleet, redis};
use crate::support::service::Service;

/// `/proc` counts processor time in ticks of this length.
const TICK_MS: f64 = 10.0;

/// The memory that a fleet uses in Redis, and the number of scripts that Redis has run. The stream
/// of all events is left out, because it is capped.
pub struct RedisUsage {
    trail_bytes: f64,
    other_bytes: f64,
    scripts: f64,
}

impl RedisUsage {
    pub async fn now(fleet: &Fleet) -> Self {
        let mut redis = redis().await.unwrap();
        let mut bytes_of = async |pattern: &str| {
            let keys: Vec<String> =
                redis.keys(format!("{}:{pattern}", fleet.namespace)).await.unwrap();
            if keys.is_empty() {
                return 0.0;
            }
            let mut sizes = redis::pipe();
            for key in keys {
                sizes.cmd("MEMORY").arg(&["USAGE", &key, "SAMPLES", "0"]);
            }
            sizes.query_async::<Vec<f64>>(&mut redis).await.unwrap().iter().sum::<f64>()
        };
        let (all, trail_bytes, events) =
            (bytes_of("*").await, bytes_of("trail:*").await, bytes_of("events").await);
        let info: InfoDict =
            redis::cmd("INFO").arg("commandstats").query_async(&mut redis).await.unwrap();
        let calls: String = info.get("cmdstat_evalsha").unwrap();
        let scripts = calls.split([',', '=']).nth(1).unwrap().parse().unwrap();
        Self { trail_bytes, other_bytes: all - trail_bytes - events, scripts }
    }

    pub fn since(&self, before: &Self, jobs: usize) -> String {
        let each = |of: fn(&Self) -> f64| (of(self) - of(before)) / jobs as f64;
        format!(
            "{:.1} KiB of trail, {:.1} KiB more, {:.1} scripts",
            each(|usage| usage.trail_bytes) / 1024.0,
            each(|usage| usage.other_bytes) / 1024.0,
            each(|usage| usage.scripts),
        )
    }
}

/// Processor ticks by the process that spent them. "The rest" is the students' programs and the
/// short processes of Docker's runtime.
#[derive(Default)]
pub struct ProcessorTime(BTreeMap<&'static str, f64>);

impl ProcessorTime {
    pub fn now(fleet: &Fleet, worker: &Service) -> Self {
        let mut ticks = BTreeMap::<_, f64>::new();
        let ours = [(fleet.dispatcher.process.id(), "dispatcher"), (worker.process.id(), "worker")];
        for entry in fs::read_dir("/proc").unwrap().flatten() {
            let stat = fs::read_to_string(entry.path().join("stat")).unwrap_or_default();
            let Some((head, fields)) = stat.rsplit_once(") ") else { continue };
            let (pid, name) = head.split_once(" (").unwrap();
            let owner = match name {
                "beam.smp" => "RabbitMQ",
                "redis-server" => "Redis",
                "dockerd" | "containerd" | "docker-proxy" => "Docker's daemons",
                _ if let Some((_, own)) =
                    ours.iter().find(|service| service.0 == pid.parse().ok()) =>
                {
                    own
                }
                _ => continue,
            };
            *ticks.entry(owner).or_default() += sum(fields, &[11, 12]);
        }
        let machine = fs::read_to_string("/proc/stat").unwrap();
        let busy = sum(&machine, &[1, 2, 3, 6, 7]);
        ticks.insert("the rest", busy - ticks.values().sum::<f64>());
        ticks.insert("idle", sum(&machine, &[4, 5]));
        Self(ticks)
    }

    pub fn add_since(&mut self, before: &Self, fleet: &Fleet, worker: &Service) {
        for (owner, ticks) in Self::now(fleet, worker).0 {
            *self.0.entry(owner).or_default() += ticks - before.0.get(owner).unwrap_or(&0.0);
        }
    }

    pub fn for_each_of(&self, jobs: usize) -> String {
        let share = |(owner, ticks)| format!("{owner} {:.1}", ticks * TICK_MS / jobs as f64);
        Vec::from_iter(self.0.iter().map(share)).join(", ")
    }
}

fn sum(fields: &str, places: &[usize]) -> f64 {
    let field =
        |&place: &usize| fields.split_whitespace().nth(place).unwrap().parse::<f64>().unwrap();
    places.iter().map(field).sum()
}

/// Returns a service's memory in MiB. `kind` is `VmRSS` for the present use, or `VmHWM` for the
/// peak.
pub fn mib(kind: &str, service: &Service) -> f64 {
    let status =
        fs::read_to_string(format!("/proc/{}/status", service.process.id().unwrap())).unwrap();
    sum(status.lines().find(|line| line.starts_with(kind)).unwrap(), &[1]) / 1024.0
}

pub fn memory(kind: &str, fleet: &Fleet, worker: &Service) -> String {
    format!("dispatcher {:.0}, worker {:.0}", mib(kind, &fleet.dispatcher), mib(kind, worker))
}
