//! Bounds the time that a test spends on code that hangs or dies in case after case.

use std::time::Duration;

use crate::input::limits::Limits;
use crate::platform::{End, Execution};

/// This many hangs get the test's whole time. After them, each hang halves the time for a case.
const HANGS_AT_FULL_TIME: u32 = 2;
const SHORTEST_TIME: Duration = Duration::from_secs(2);
/// This many starts are always made, however little of the submission's time they leave.
const ASSURED_STARTS: u32 = 3;

/// Decides whether the tests may be started again, and how long the next case may take.
pub struct RestartBudget {
    wall: Duration,
    /// What is left of this test's half of the submission's time. Later tests get the other half.
    share: Duration,
    starts: u32,
    hangs: u32,
    is_cut_off: bool,
}

impl RestartBudget {
    pub fn new(limits: Limits, time_left: Duration) -> Self {
        Self { wall: limits.wall, share: time_left / 2, starts: 0, hangs: 0, is_cut_off: false }
    }

    /// Returns the time for a case with no limit of its own, once hangs have made that less than
    /// the whole run's time.
    pub fn shortened(&self) -> Option<Duration> {
        let halvings = (self.hangs + 1).saturating_sub(HANGS_AT_FULL_TIME).min(4);
        let time = (self.wall / (1 << halvings)).max(self.wall / 10).max(SHORTEST_TIME);
        (time < self.wall).then_some(time)
    }

    /// Returns the limits of a run of one case, which may have a time of its own.
    pub fn for_a_case(&self, limits: Limits, own_time: Option<Duration>) -> Limits {
        Limits { wall: own_time.or(self.shortened()).unwrap_or(limits.wall), ..limits }
    }

    /// Charges a run to the budget. `clock` is the time that the run's last case was given.
    pub fn spend(&mut self, run: &Execution, clock: Duration) {
        let has_hung = match run.end {
            End::CpuLimit | End::WallLimit | End::OutputLimit => true,
            // A case that used up a shorter time of its own has cost little.
            End::CaseLimit => {
                self.shortened().is_some_and(|time| clock.as_millis() >= time.as_millis())
            }
            _ => false,
        };
        self.starts += 1;
        self.hangs += u32::from(has_hung);
        self.share = self.share.saturating_sub(run.counted);
        self.is_cut_off = run.end == End::Cutoff;
    }

    pub fn is_spent(&self) -> bool {
        self.is_cut_off || self.starts >= ASSURED_STARTS && self.share.is_zero()
    }
}
