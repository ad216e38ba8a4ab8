//! `gradefleet status` shows a fleet's lanes and workers, and warns of what is wrong.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::Context;
use gradefleet_fleet::status::{FleetStatus, LaneStatus, Period, WorkerState, WorkerStatus};
use indicatif::HumanDuration;

use crate::client::{Address, Client, NOT_OURS};
use crate::report::{columns, one_line};
use crate::webhooks;

const RECENT_S: u64 = 300;
const NEARLY_FULL: f64 = 0.8;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print the reply of GET /fleet
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    fleet: Address,
}

pub async fn run(Arguments { json, fleet }: Arguments) -> anyhow::Result<()> {
    let reply = Client::new(fleet)?.get(&["fleet"]).await?;
    let status = serde_json::from_str(&reply).context(NOT_OURS)?;
    Ok(writeln!(io::stdout(), "{}", if json { reply } else { page(&status) })?)
}

fn page(status: &FleetStatus) -> String {
    let lanes = columns(["Lane", "Waiting", "Longest wait"], status.lanes.iter().map(lane));
    let headings = ["Worker", "Busy", "Warm", "Lanes", "State", "Isolation"];
    let workers = columns(headings, status.workers.iter().map(worker));
    let workers = (!status.workers.is_empty()).then_some(workers);
    let notes = [recent(status)].into_iter().chain(warnings(status));
    let notes = Vec::from_iter(notes.map(|note| format!(" {note}"))).join("\n");
    Vec::from_iter([lanes].into_iter().chain(workers).chain([notes])).join("\n\n")
}

fn lane(lane: &LaneStatus) -> [String; 3] {
    let wait = lane.oldest_wait_s.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let wait = wait.map_or("-".into(), |wait| HumanDuration(wait).to_string());
    [lane.name.name().into(), lane.waiting.to_string(), wait]
}

fn worker(worker: &WorkerStatus) -> [String; 6] {
    let state = [worker.state.name()].into_iter().chain(worker.reason.as_deref());
    [
        worker.name.clone(),
        format!("{}/{}", worker.busy, worker.slots),
        worker.warm.to_string(),
        Vec::from_iter(worker.lanes.iter().map(|lane| lane.name())).join(", "),
        Vec::from_iter(state).join(": "),
        worker.isolation.as_ref().map_or("-", |isolation| isolation.mode.into()).into(),
    ]
}

fn recent(status: &FleetStatus) -> String {
    let periods = status.history.iter().rev().take((RECENT_S / status.period_s.max(1)) as usize);
    let sum = |count: fn(&Period) -> u64| periods.clone().map(count).sum::<u64>();
    let waited_ms = sum(|period| period.started * period.mean_wait_ms.unwrap_or(0));
    let wait = waited_ms.checked_div(sum(|period| period.started));
    format!(
        "{} running. In the last {} minutes {} completed and {} failed{}.",
        status.running,
        RECENT_S / 60,
        sum(|period| period.completed),
        sum(|period| period.failed),
        wait.map(|ms| format!(", after a mean wait of {:.1} s", ms as f64 / 1000.0))
            .unwrap_or_default(),
    )
}

fn warnings(status: &FleetStatus) -> Vec<String> {
    let working = status.workers.iter().filter(|worker| worker.state == WorkerState::Working);
    let served = Vec::from_iter(working.flat_map(|worker| &worker.lanes));
    let unserved = status.lanes.iter().filter(|lane| !served.contains(&&lane.name));
    let mut warnings =
        Vec::from_iter(unserved.map(|lane| format!("No worker takes {} work.", lane.name.name())));
    warnings.extend((!status.rabbitmq_up).then(|| "RabbitMQ does not answer.".into()));
    warnings.extend(status.rabbitmq_alarm.as_deref().map(one_line).map(|reason| {
        format!("RabbitMQ has an alarm: it is {reason}. Submissions wait until that is over.")
    }));
    if let Some(used) = status.redis_memory_used.filter(|&used| used >= NEARLY_FULL) {
        let effect = match status.database {
            Some(_) => "workers pause at 98%",
            None => "refuses new work at 90%",
        };
        warnings.push(format!("Redis is {:.0}% full, and {effect}.", used * 100.0));
    }
    if let Some(count @ 1..) = status.dead_letters.count {
        warnings.push(format!("Dead letters: {count}. `gradefleet dead-letters list` shows them."));
    }
    let owed = status
        .webhooks
        .iter()
        .filter(|webhook| webhook.disabled || webhook.waiting + webhook.given_up > 0);
    warnings
        .extend(owed.map(|webhook| format!("Webhook {}.", one_line(&webhooks::backlog(webhook)))));
    warnings
}
