//! Renews a run's lease while it is graded, and writes its trail with each renewal.

use std::time::Duration;

use gradefleet_engine::pipeline::Progress;
use gradefleet_engine::platform::Trail;
use gradefleet_fleet::store::Lease;
use gradefleet_fleet::trail::NewEntry;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};
use tokio::time::{Instant, sleep, timeout_at};

use crate::metrics::Metrics;

pub const REDIS_RETRY: Duration = Duration::from_millis(250);
/// Each write to the trail waits for Redis's disk. With this delay the quick first steps share one
/// write, and a job that ends within it needs only its commit.
const FIRST_WRITE_AFTER: Duration = Duration::from_millis(5);
/// Quick tests share a write too, because a write for each would be most of what a job costs Redis.
const TESTS_WRITE_EVERY: Duration = Duration::from_millis(100);

/// Collects trail entries from the pipeline until the next write to Redis takes them.
pub struct TrailBuffer<'a> {
    pub sender: UnboundedSender<NewEntry>,
    pub metrics: &'a Metrics,
}

impl TrailBuffer<'_> {
    pub fn add(&self, entry: NewEntry) {
        // The receiver outlives the pipeline.
        let _ = self.sender.send(entry);
    }
}

impl Trail for TrailBuffer<'_> {
    fn record(&self, progress: Progress) {
        self.metrics.progressed(&progress);
        self.add(NewEntry::progress(&progress));
    }
}

/// Writes the trail and renews the lease, and returns when the lease is lost. While Redis is
/// away the job goes on: nobody else can claim it either.
pub async fn keep_lease(
    lease: &mut Lease,
    entries: &mut UnboundedReceiver<NewEntry>,
    every: Duration,
) {
    let mut wait = every;
    sleep(FIRST_WRITE_AFTER).await;
    loop {
        until_a_write_is_due(entries, wait, |entry| lease.note(entry)).await;
        wait = match lease.renew().await {
            Ok(true) => every,
            Ok(false) => return,
            Err(error) => {
                if wait == every {
                    tracing::warn!("the lease was not renewed: {error}");
                }
                REDIS_RETRY
            }
        };
    }
}

/// Waits until the trail should be written. Each entry is handed to `note` as it comes, because the
/// job may end before the write.
async fn until_a_write_is_due(
    entries: &mut UnboundedReceiver<NewEntry>,
    longest: Duration,
    mut note: impl FnMut(NewEntry),
) {
    let (last_write, mut wait) = (Instant::now(), longest);
    while let Ok(Some(entry)) = timeout_at(last_write + wait, entries.recv()).await {
        wait = wait.min(if entry.is_test_result() { TESTS_WRITE_EVERY } else { Duration::ZERO });
        note(entry);
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures::FutureExt;
    use serde_json::json;
    use tokio::sync::mpsc::unbounded_channel;

    use super::*;

    #[tokio::test]
    async fn quick_tests_share_a_write_which_does_not_wait_for_the_lease() {
        let test = json!({"path": "base/a", "name": "a", "score": 0, "number": 1, "total": 2});
        let test = Progress::TestFinished(serde_json::from_value(test).unwrap());
        let (sender, mut entries) = unbounded_channel();
        let (mut noted, never) = (0, Duration::from_secs(86_400));
        {
            let mut due = pin!(until_a_write_is_due(&mut entries, never, |_| noted += 1));
            for _ in 0..2 {
                sender.send(NewEntry::progress(&test)).unwrap();
                assert!(due.as_mut().now_or_never().is_none());
            }
            tokio::time::timeout(Duration::from_secs(60), due).await.unwrap();
        }
        assert_eq!(noted, 2);
    }
}
