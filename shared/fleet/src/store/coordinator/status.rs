//! Stores workers' reports, and reads what Redis knows about the fleet as a whole.

use std::time::Duration;

use super::Coordinator;
use crate::clock;
use crate::request::Lane;
use crate::status::{DeadLetters, FleetStatus, GivenUp, LaneStatus, Period, WorkerStatus};
use crate::store::StoreError;
use crate::store::redis_client::{script, to_json};

/// A run that was given up: its submission's id, its request id, the JSON of its
/// `SubmissionInfo`, the reason and the time.
type GivenUpReply = (u64, String, String, String, String);
/// One period of the history: its start, the numbers of runs that completed, failed and started,
/// and the total and the longest wait of the runs that started.
type PeriodReply = (i64, u64, u64, u64, u64, u64);
/// The reply of `read_status.lua`, in the order in which [`Coordinator::status`] names its parts.
type StatusReply = (
    i64,
    u64,
    u64,
    u64,
    Vec<(u64, Option<u64>)>,
    Vec<String>,
    Vec<GivenUpReply>,
    u64,
    Vec<PeriodReply>,
);

impl Coordinator {
    /// Shows a worker in the fleet's status until `expires_in` has passed. Zero removes the worker
    /// at once.
    pub async fn announce(
        &self,
        worker_id: &str,
        status: &WorkerStatus,
        expires_in: Duration,
    ) -> Result<(), StoreError> {
        self.redis
            .call(script!("announce", "allow-oom"))
            .with("id", worker_id)
            .with("status", to_json(status))
            .with("expires_in_ms", expires_in.as_millis() as u64)
            .run()
            .await
    }

    /// Reads the fleet's status. The caller fills in the fields about the other servers and
    /// the webhooks.
    pub async fn status(&self) -> Result<FleetStatus, StoreError> {
        let call = self.redis.call(script!("read_status", "no-writes"));
        let call =
            call.with("lanes", to_json(&Lane::ALL)).with("given_up_count", DeadLetters::NEWEST);
        let (now, running, used, allowed, lanes, workers, letters, period_ms, history): StatusReply =
            call.run().await?;
        let lane = |(name, (waiting, oldest_ms)): (_, (_, Option<u64>))| LaneStatus {
            name,
            waiting,
            oldest_wait_s: oldest_ms.map(|ms| ms as f64 / 1000.0),
        };
        // A newer worker's report may be unreadable here. The other workers are still shown.
        let mut workers: Vec<WorkerStatus> =
            workers.iter().filter_map(|status| serde_json::from_str(status).ok()).collect();
        workers.sort_by(|one, other| one.name.cmp(&other.name));
        let newest = letters.into_iter().map(given_up).collect::<Result<_, _>>()?;
        Ok(FleetStatus {
            at: clock::of_unix_ms(now),
            running,
            lanes: Lane::ALL.into_iter().zip(lanes).map(lane).collect(),
            rabbitmq_up: false,
            rabbitmq_alarm: None,
            database: None,
            redis_memory_used: (allowed > 0).then(|| used as f64 / allowed as f64),
            workers,
            dead_letters: DeadLetters { count: None, newest },
            webhooks: Vec::new(),
            period_s: period_ms / 1000,
            history: history.into_iter().map(period).collect(),
        })
    }
}

fn given_up(
    (submission_id, request_id, info, reason, at): GivenUpReply,
) -> Result<GivenUp, StoreError> {
    let info = serde_json::from_str(&info).map_err(|_| StoreError::Damaged("facts"))?;
    Ok(GivenUp::new(submission_id, request_id, info, reason, at))
}

fn period((start_ms, completed, failed, started, wait_ms, max_wait_ms): PeriodReply) -> Period {
    Period {
        at: clock::of_unix_ms(start_ms),
        completed,
        failed,
        started,
        mean_wait_ms: wait_ms.checked_div(started),
        max_wait_ms: (started > 0).then_some(max_wait_ms),
    }
}
