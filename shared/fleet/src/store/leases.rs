//! A worker's hold on a run. Every write carries the lease's token, so a worker that was
//! replaced while it was frozen or cut off can write nothing.

use std::time::Duration;

use gradefleet_engine::results::Outcome;
use serde_json::json;

use super::runs::Described;
use super::{Call, Run, Store, StoreError, script, to_json};
use crate::clock;
use crate::reply::SubmissionState;
use crate::request::RequestId;
use crate::trail::NewEntry;

pub enum Claim {
    /// The request came straight from the queue and must be accepted first.
    Unknown,
    Claimed(Lease),
    /// No attempt is left. The lease is for writing that down.
    Exhausted(Lease),
    /// Another worker holds the run, or its next attempt is not due, for this long.
    Busy(Duration),
    /// A worker died during this run, so it may only be claimed as accountable.
    Suspect,
    Done(Run),
    /// The id is known, with other content.
    Conflict,
}

/// Why an attempt ends without a result, and for how long.
pub struct Postponement {
    pub reason: String,
    pub delay: Duration,
    /// Whether the attempt counts towards giving up.
    pub failed: bool,
}

pub struct Lease {
    pub run: Run,
    /// From the run's acceptance to this claim.
    pub waited: Duration,
    store: Store,
    token: String,
    /// Kept until Redis has confirmed them, so that a failed call leaves no gap in the trail.
    unsent: Vec<NewEntry>,
    sent: usize,
}

impl Store {
    /// `accountable` promises that the worker runs no other suspect meanwhile, so that its death
    /// can be charged to this run.
    pub async fn claim(
        &self,
        request_id: &RequestId,
        digest: &str,
        accountable: bool,
    ) -> Result<Claim, StoreError> {
        let token = uuid::Uuid::new_v4().to_string();
        let described: Option<Described> = self
            .call(script!("claim", "allow-oom"))
            .with("request_id", request_id.as_str())
            .with("digest", digest)
            .with("token", &token)
            .with("accountable", u8::from(accountable))
            .with("lease_ms", self.0.delivery.lease().as_millis() as u64)
            .with("max_attempts", self.0.delivery.max_attempts.get())
            .run()
            .await?;
        let Some(described) = described else { return Ok(Claim::Unknown) };
        let (store, wait) = (self.clone(), Duration::from_millis(described.3));
        let lease = |run| Lease { run, waited: wait, store, token, unsent: Vec::new(), sent: 0 };
        Ok(match described.0.as_str() {
            "claimed" => Claim::Claimed(lease(Run::read(described)?)),
            "exhausted" => Claim::Exhausted(lease(Run::read(described)?)),
            "done" => Claim::Done(Run::read(described)?),
            "busy" => Claim::Busy(wait),
            "suspect" => Claim::Suspect,
            _ => Claim::Conflict,
        })
    }

    pub async fn dead_letter_sent(&self, request_id: &RequestId) -> Result<(), StoreError> {
        let mut clear = redis::cmd("HDEL");
        clear.arg(self.key(&["run", request_id.as_str()])).arg("dead_letter_due");
        Ok(clear.exec_async(&mut self.connection().await?).await?)
    }
}

/// The writing methods may be called again after an error. They give `false` when the
/// lease is lost.
impl Lease {
    /// The entry is written by the next call that reaches Redis.
    pub fn note(&mut self, entry: NewEntry) {
        self.unsent.push(entry);
    }

    pub async fn renew(&mut self) -> Result<bool, StoreError> {
        let lease_ms = self.store.0.delivery.lease().as_millis() as u64;
        let held =
            self.call(script!("report", "allow-oom")).with("lease_ms", lease_ms).run().await?;
        self.sent += std::mem::take(&mut self.unsent).len();
        Ok(held)
    }

    pub async fn release(&self, pause: &Postponement) -> Result<bool, StoreError> {
        let delay_ms = pause.delay.as_millis() as u64;
        self.call(script!("release", "allow-oom"))
            .with("delay_ms", delay_ms)
            .with("failed", u8::from(pause.failed))
            .with("data", json!({"reason": pause.reason, "delay_ms": delay_ms}).to_string())
            .run()
            .await
    }

    /// The run as [`Lease::commit`] should store it.
    pub fn finished(&self, outcome: Outcome, given_up: Option<String>) -> Run {
        let mut run = self.run.clone();
        run.submission =
            SubmissionState { graded_at: Some(clock::now()), outcome, ..run.submission };
        // A regrade that failed has taken nothing away, and can be started again.
        run.dead_letter_due = given_up.filter(|_| run.submission.regrade.is_none());
        run
    }

    pub async fn commit(&self, finished: &Run) -> Result<bool, StoreError> {
        self.call(script!("commit", "allow-oom"))
            .concluding(&finished.submission)
            .with_any("dead_letter_due", finished.dead_letter_due.as_ref())
            .run()
            .await
    }

    fn call(&self, script: &'static redis::Script) -> Call<'_> {
        self.store
            .call(script)
            .with("request_id", self.run.submission.request_id.as_str())
            .with("token", &self.token)
            .with("entries", to_json(&self.unsent))
            .with("entries_before", self.sent)
    }
}
