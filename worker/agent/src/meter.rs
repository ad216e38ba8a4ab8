//! Measures what one command has used, and holds that against its limits.

use std::time::Duration;

use gradefleet_agent::{End, Run};

use crate::cases::CaseTimer;
use crate::children::Reaped;
use crate::clock::{Clock, cpu_of_programs};
use crate::link::Link;
use crate::service::Service;
use crate::waits::Waits;

const CPU_CHECK_INTERVAL: Duration = Duration::from_millis(20);

pub struct Meter {
    pub clock: Clock,
    pub cases: CaseTimer,
    pub max_rss_kb: u64,
    /// In a conversation, this follows the program's waits for input.
    pub waits: Option<Waits>,
    /// While the student's server runs, any other process that is reaped may have been the
    /// server's.
    pub only_pid: Option<u32>,
    cpu_before: Duration,
    reaped_cpu: Duration,
}

impl Meter {
    pub fn start(run: &Run, link: &Link, service: &mut Service) -> Self {
        Self {
            cpu_before: cpu_of_commands(service),
            clock: Clock::start(link),
            cases: CaseTimer::default(),
            max_rss_kb: 0,
            waits: run.conversation.map(|it| Waits::new(it, Duration::from_millis(run.wall_ms))),
            only_pid: None,
            reaped_cpu: Duration::ZERO,
        }
    }

    pub fn add(&mut self, process: &Reaped) {
        if self.only_pid.is_none_or(|pid| pid == process.pid) {
            self.reaped_cpu += process.cpu;
            self.max_rss_kb = self.max_rss_kb.max(process.max_rss_kb);
        }
    }

    /// Returns the command's processor time. The cgroup's figure includes children that were never
    /// waited for, and the figure from reaping serves where the runtime hides the cgroup.
    pub fn cpu(&self, service: &mut Service) -> Duration {
        cpu_of_commands(service).saturating_sub(self.cpu_before).max(self.reaped_cpu)
    }

    /// Returns how long the program may be left alone, or the time limit that it has passed.
    pub fn until_next_check(
        &mut self,
        run: &Run,
        link: &Link,
        service: &mut Service,
    ) -> Result<Duration, End> {
        let cpu_limit = run.cpu_ms.map(Duration::from_millis);
        if cpu_limit.is_some_and(|limit| self.cpu(service) > limit) {
            return Err(End::CpuLimit);
        }
        let others = [
            (Duration::from_millis(run.wall_ms), End::WallLimit),
            (self.cases.deadline(self.clock.counted()).unwrap_or(Duration::MAX), End::CaseLimit),
        ];
        let cutoff = (Duration::from_millis(run.cutoff_ms), End::Cutoff);
        let (limit, end) = others.into_iter().fold(cutoff, |a, b| if b.0 < a.0 { b } else { a });
        let mut ask = || {
            let excused = self.waits.as_ref().map_or(Duration::ZERO, |it| it.excused(&self.clock));
            self.clock.patience(limit.saturating_add(excused), link)
        };
        // The first call may take a sample, which may find more time that is excused.
        let patience = ask().or_else(ask).ok_or(end)?;
        // A case starts at this reading, even if no other follows before its limit.
        self.cases.deadline(self.clock.counted());
        Ok(cpu_limit.map_or(patience, |_| patience.min(CPU_CHECK_INTERVAL)))
    }
}

fn cpu_of_commands(service: &mut Service) -> Duration {
    cpu_of_programs().saturating_sub(service.cpu())
}
