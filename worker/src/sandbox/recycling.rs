//! Decides whether a container may serve another submission, and as which user.

use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::ensure;
use gradefleet_engine::platform::End;

/// Each submission gets a new user from this range, which no person's account is in.
pub(super) const USERS: Range<u32> = 62_000..63_000;
/// A container is replaced after this long, so that a rebuilt image comes into use.
const LONGEST_LIFE: Duration = Duration::from_secs(600);
/// A slower wipe is given up, because even a busy machine starts a new container in this time.
pub(super) const LONGEST_WIPE: Duration = Duration::from_secs(2);
pub(super) const MAX_RESIDUE_BYTES: u64 = 16 << 20;

/// What a container has been through.
pub(super) struct UsageHistory {
    started: Instant,
    /// Whether a request to the agent is unanswered, as it stays if the job was cancelled.
    is_in_exchange: bool,
    was_stopped_at_a_limit: bool,
}

impl UsageHistory {
    pub fn new() -> Self {
        Self { started: Instant::now(), is_in_exchange: false, was_stopped_at_a_limit: false }
    }

    pub fn begin_exchange(&mut self) {
        self.is_in_exchange = true;
    }

    pub fn end_exchange(&mut self, end: Option<End>) {
        self.is_in_exchange = false;
        self.was_stopped_at_a_limit |=
            !matches!(end, None | Some(End::Exited(_) | End::Signalled(_)));
    }

    /// Returns the next submission's user, or the reason why the container must not be used again.
    pub fn user_after(&self, last: u32) -> anyhow::Result<u32> {
        ensure!(!self.is_in_exchange, "its job was cut off");
        ensure!(!self.was_stopped_at_a_limit, "a program passed a limit");
        let is_young = self.started.elapsed() < LONGEST_LIFE;
        ensure!(is_young && USERS.contains(&(last + 1)), "it has served its time");
        Ok(last + 1)
    }
}
