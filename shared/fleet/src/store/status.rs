//! What Redis knows of the fleet as a whole.

use std::time::Duration;

use super::{Store, StoreError, script, to_json};
use crate::clock;
use crate::reply::SubmissionInfo;
use crate::request::Lane;
use crate::status::{DeadLetters, FleetStatus, GivenUp, LaneStatus, Period, WorkerStatus};

const NEWEST_GIVEN_UP: usize = 20;
const MAX_REASON_BYTES: usize = 500;

/// Submission, request, facts, reason and time.
type Letter = (u64, String, String, String, String);
/// Start, completed, failed, started, and the sum and the longest of their waits.
type Counts = (i64, u64, u64, u64, u64, u64);
/// The time, running jobs, used and allowed memory, lanes, workers, letters, and the history.
type Reading =
    (i64, u64, u64, u64, Vec<(u64, Option<u64>)>, Vec<String>, Vec<Letter>, u64, Vec<Counts>);

impl Store {
    /// Lists a worker for `lasting`. Zero takes it off the list.
    pub async fn announce(
        &self,
        worker_id: &str,
        status: &WorkerStatus,
        lasting: Duration,
    ) -> Result<(), StoreError> {
        self.call(script!("announce", "allow-oom"))
            .with("id", worker_id)
            .with("status", to_json(status))
            .with("lasting_ms", lasting.as_millis() as u64)
            .run()
            .await
    }

    /// Without the broker's part and the webhooks.
    pub async fn status(&self) -> Result<FleetStatus, StoreError> {
        let call = self.call(script!("read_status", "no-writes"));
        let call = call.with("lanes", to_json(&Lane::ALL)).with("letters", NEWEST_GIVEN_UP);
        let (now, running, used, allowed, lanes, workers, letters, period_ms, history): Reading =
            call.run().await?;
        let lane = |(name, (waiting, oldest_ms)): (_, (_, Option<u64>))| LaneStatus {
            name,
            waiting,
            oldest_wait_s: oldest_ms.map(|ms| ms as f64 / 1000.0),
        };
        // A newer worker that cannot be read is no reason to show nothing.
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
    (submission_id, request_id, info, mut reason, at): Letter,
) -> Result<GivenUp, StoreError> {
    let SubmissionInfo { username, external_assignment_id, .. } =
        serde_json::from_str(&info).map_err(|_| StoreError::Damaged("facts"))?;
    reason.truncate(reason.floor_char_boundary(MAX_REASON_BYTES));
    Ok(GivenUp { submission_id, request_id, username, external_assignment_id, reason, at })
}

fn period((start_ms, completed, failed, started, wait_ms, max_wait_ms): Counts) -> Period {
    Period {
        at: clock::of_unix_ms(start_ms),
        completed,
        failed,
        started,
        mean_wait_ms: wait_ms.checked_div(started),
        max_wait_ms: (started > 0).then_some(max_wait_ms),
    }
}
