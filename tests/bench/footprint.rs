//! Measures the memory and the processor time that jobs take, for sizing a fleet.

use std::collections::BTreeMap;
use std::fs;

use redis::{AsyncCommands, InfoDict};

use crate::postgres::{table_sizes, total_kib};
use crate::support::fleet::{Fleet, redis};
use crate::support::service::Service;

/// `/proc` counts processor time in ticks of this length.
const TICK_MS: f64 = 10.0;

/// What a fleet has stored for good, and the number of scripts that Redis has run.
pub struct Stored {
    /// This is all of PostgreSQL's share. Without a database it is Redis's, but for the stream of
    /// all events, which is capped.
    kib: f64,
    server: &'static str,
    scripts: f64,
}

impl Stored {
    pub async fn now(fleet: &Fleet) -> Self {
        let (server, kib) = if fleet.has_database() {
            ("PostgreSQL", total_kib(&table_sizes(fleet).await))
        } else {
            ("Redis", kib_in_redis(fleet, "*").await - kib_in_redis(fleet, "events").await)
        };
        let mut read = redis::cmd("INFO");
        let info: InfoDict =
            read.arg("commandstats").query_async(&mut redis().await.unwrap()).await.unwrap();
        let calls: String = info.get("cmdstat_evalsha").unwrap();
        let scripts = calls.split([',', '=']).nth(1).unwrap().parse().unwrap();
        Self { kib, server, scripts }
    }

    pub fn since(&self, before: &Self, jobs: usize) -> String {
        format!(
            "{:.1} KiB in {}, {:.1} Redis scripts",
            (self.kib - before.kib) / jobs as f64,
            self.server,
            (self.scripts - before.scripts) / jobs as f64,
        )
    }
}

async fn kib_in_redis(fleet: &Fleet, pattern: &str) -> f64 {
    let mut redis = redis().await.unwrap();
    let keys: Vec<String> = redis.keys(format!("{}:{pattern}", fleet.namespace)).await.unwrap();
    if keys.is_empty() {
        return 0.0;
    }
    let mut sizes = redis::pipe();
    for key in keys {
        sizes.cmd("MEMORY").arg(&["USAGE", &key, "SAMPLES", "0"]);
    }
    let sizes: Vec<Option<f64>> = sizes.query_async(&mut redis).await.unwrap();
    sizes.iter().flatten().sum::<f64>() / 1024.0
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
                "postgres" => "PostgreSQL",
                "dockerd" | "containerd" | "docker-proxy" => "Docker's daemons",
                _ if let Some((_, own)) =
                    ours.iter().find(|service| service.0 == pid.parse().ok()) =>
                {
                    own
                }
                _ => continue,
            };
            // PostgreSQL has a process for each connection, whose time passes to its parent.
            let places = if name == "postgres" { &[11, 12, 13, 14][..] } else { &[11, 12] };
            *ticks.entry(owner).or_default() += sum(fields, places);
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
