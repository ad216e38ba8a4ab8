//! What one command has used, and whether that is too much.

use std::time::Duration;

use gradefleet_agent::{End, Run};

use crate::link::{Link, Stopwatch};
use crate::service::Service;
use crate::sys::{self, Reaped};
use crate::{cgroup, processes};

const CPU_CHECK_INTERVAL: Duration = Duration::from_millis(20);

pub struct Meter {
    pub watch: Stopwatch,
    pub max_rss_kb: u64,
    /// Beside a service, any other process that is reaped may have been the service's.
    pub only_pid: Option<u32>,
    cpu_before: Duration,
    reaped_cpu: Duration,
    waited_for_core: Duration,
}

impl Meter {
    pub fn start(link: &Link, service: &mut Service) -> Self {
        Self {
            cpu_before: cpu_of_commands(service),
            watch: Stopwatch::start(link),
            max_rss_kb: 0,
            only_pid: None,
            reaped_cpu: Duration::ZERO,
            waited_for_core: Duration::ZERO,
        }
    }

    pub fn add(&mut self, process: &Reaped) {
        if self.only_pid.is_none_or(|pid| pid == process.pid) {
            self.reaped_cpu += process.cpu;
            self.max_rss_kb = self.max_rss_kb.max(process.max_rss_kb);
        }
    }

    /// The cgroup also counts live and unwaited children; reaping works where it is hidden.
    pub fn cpu(&self, service: &mut Service) -> Duration {
        cpu_of_commands(service).saturating_sub(self.cpu_before).max(self.reaped_cpu)
    }

    /// How long the program may be left alone, or the time limit that it has passed.
    pub fn until_next_check(
        &mut self,
        run: &Run,
        link: &Link,
        service: &mut Service,
    ) -> Result<Duration, End> {
        let elapsed = self.watch.elapsed(link);
        let wall = Duration::from_millis(run.wall_ms);
        let mut patience =
            Duration::from_millis(run.cutoff_ms).checked_sub(elapsed).ok_or(End::Cutoff)?;
        if let Some(limit) = run.cpu_ms {
            if self.cpu(service) > Duration::from_millis(limit) {
                return Err(End::CpuLimit);
            }
            if elapsed > wall + self.waited_for_core {
                self.waited_for_core = self.waited_for_core.max(processes::longest_wait_for_core());
            }
            patience = patience.min(CPU_CHECK_INTERVAL);
        }
        Ok((wall + self.waited_for_core).checked_sub(elapsed).ok_or(End::WallLimit)?.min(patience))
    }
}

fn cpu_of_commands(service: &mut Service) -> Duration {
    cgroup::cpu_time().saturating_sub(sys::own_cpu_time() + service.cpu())
}
