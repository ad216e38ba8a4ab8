//! Whether a container may serve another submission, and as which user.

use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::ensure;
use gradefleet_engine::platform::End;

/// A new user for each submission, from a range that no person's account is given.
pub(super) const USERS: Range<u32> = 62_000..63_000;
/// A rebuilt image comes into use after this.
const LONGEST_LIFE: Duration = Duration::from_secs(600);
/// The next submission may be waiting, and even a busy machine starts a container in this time.
pub(super) const LONGEST_WIPE: Duration = Duration::from_secs(2);
pub(super) const MAX_RESIDUE_BYTES: u64 = 16 << 20;

/// What a container has been through.
pub(super) struct Wear {
    started: Instant,
    /// An exchange that is cut off leaves the agent in the midst of it.
    is_in_exchange: bool,
    was_stopped_at_a_limit: bool,
}

impl Wear {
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

    /// Or why there is to be none.
    pub fn user_after(&self, last: u32) -> anyhow::Result<u32> {
        ensure!(!self.is_in_exchange, "its job was cut off");
        ensure!(!self.was_stopped_at_a_limit, "a program passed a limit");
        let is_young = self.started.elapsed() < LONGEST_LIFE;
        ensure!(is_young && USERS.contains(&(last + 1)), "it has served its time");
        Ok(last + 1)
    }
}
