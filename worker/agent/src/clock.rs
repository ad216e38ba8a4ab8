//! The clock that every time limit is measured on. It stops while a program waits for a core, for
//! the image's files or for the worker, so that load does not change a verdict.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use crate::ledger::{Interval, Ledger};
use crate::link::Link;
use crate::threads::{self, State, Thread};
use crate::{cgroup, children};

/// Samples cost processor time, so a long run gets them less often than a short one.
const FIRST_INTERVAL: Duration = Duration::from_millis(20);
const LONGEST_INTERVAL: Duration = Duration::from_millis(100);
const SHORTEST_INTERVAL: Duration = Duration::from_millis(5);

/// How many cores the sandbox may use at once. The worker gives it as the agent's first argument.
static CORES: LazyLock<f64> =
    LazyLock::new(|| std::env::args().nth(1).and_then(|it| it.parse().ok()).unwrap_or(1.0));

/// Without the kernel's counters, as in gVisor, all elapsed time has to count.
static HAS_COUNTERS: LazyLock<bool> =
    LazyLock::new(|| threads::agent().is_some() && !cgroup::cpu_time().is_zero());

pub struct Clock {
    started: Instant,
    blocked_before: Duration,
    ledger: Ledger,
    /// The elapsed time, the programs' processor time and the agent's thread at the last sample.
    sampled_at: Duration,
    cpu: Duration,
    agent: Option<Thread>,
    /// Whether the program may have been waiting for the agent since the last sample.
    has_relayed: bool,
    /// Time that counts although the ledger takes it for waiting.
    thrashing: Duration,
    cpu_at_start: Duration,
    /// The elapsed time at the last call of [`Self::hurry`].
    hurried_at: Option<Duration>,
    pub samples: u64,
}

impl Clock {
    pub fn start(link: &Link) -> Self {
        let cpu = cpu_of_programs();
        Self {
            cpu,
            cpu_at_start: cpu,
            hurried_at: None,
            samples: 0,
            started: Instant::now(),
            blocked_before: link.blocked,
            ledger: Ledger::new(*CORES),
            sampled_at: Duration::ZERO,
            agent: None,
            has_relayed: false,
            thrashing: Duration::ZERO,
        }
    }

    pub fn can_tell_sleep() -> bool {
        *HAS_COUNTERS
    }

    /// Returns the real time since the start, less the time that the worker or Docker has stalled.
    pub fn elapsed(&self, link: &Link) -> Duration {
        self.started.elapsed().saturating_sub(link.blocked - self.blocked_before)
    }

    /// Notes that the agent has moved data which the program may have been waiting for.
    pub fn note_relaying(&mut self) {
        self.has_relayed = true;
    }

    /// Returns the time that had counted against limits at the last sample.
    pub fn counted(&self) -> Duration {
        match *HAS_COUNTERS {
            true => (self.ledger.counted() + self.thrashing).min(self.sampled_at),
            false => self.sampled_at,
        }
    }

    /// Returns the part of the counted time in which the programs used no processor.
    pub fn slept(&self) -> Duration {
        self.counted().saturating_sub(self.cpu - self.cpu_at_start)
    }

    /// Takes samples in quick succession for a moment, to learn soon when the programs fall asleep.
    pub fn hurry(&mut self, link: &Link) {
        self.hurried_at = Some(self.elapsed(link));
    }

    /// Returns whether a sample has found the programs asleep since [`Self::hurry`] was called.
    pub fn has_seen_sleep(&self) -> bool {
        let is_recent = self.hurried_at.is_some_and(|at| self.sampled_at >= at + SHORTEST_INTERVAL);
        is_recent && (self.ledger.state == State::Asleep || !*HAS_COUNTERS)
    }

    /// Returns how long the caller may wait before it asks again, or `None` once `limit` is passed.
    pub fn patience(&mut self, limit: Duration, link: &Link) -> Option<Duration> {
        let elapsed = self.elapsed(link);
        if elapsed >= self.next_sample(limit)? {
            self.sample(elapsed);
        }
        Some(self.next_sample(limit)?.saturating_sub(elapsed))
    }

    /// Returns all the time that has counted, for a program that has just ended or answered.
    pub fn total(&self, link: &Link) -> Duration {
        let elapsed = self.elapsed(link);
        // It is too late for a sample, so a program is taken to have gone on as it was last seen.
        let rest = match self.ledger.state {
            _ if !*HAS_COUNTERS => elapsed,
            State::Asleep => elapsed.saturating_sub(self.sampled_at).min(self.interval()),
            _ => cpu_of_programs().saturating_sub(self.cpu),
        };
        (self.counted() + rest).min(elapsed)
    }

    fn interval(&self) -> Duration {
        match self.hurried_at {
            Some(at) => {
                (self.sampled_at.saturating_sub(at) / 10).clamp(SHORTEST_INTERVAL, LONGEST_INTERVAL)
            }
            None => (self.sampled_at / 10).clamp(FIRST_INTERVAL, LONGEST_INTERVAL),
        }
    }

    fn next_sample(&self, limit: Duration) -> Option<Duration> {
        let left = limit.checked_sub(self.counted())?;
        Some(self.sampled_at + left.clamp(SHORTEST_INTERVAL, self.interval()))
    }

    fn sample(&mut self, elapsed: Duration) {
        let length = elapsed.saturating_sub(std::mem::replace(&mut self.sampled_at, elapsed));
        self.samples += 1;
        if !*HAS_COUNTERS {
            return;
        }
        let (threads, cpu, agent) =
            (threads::all(&self.ledger.threads), cpu_of_programs(), threads::agent());
        let relaying = match self.agent.zip(agent).filter(|_| self.has_relayed) {
            Some((before, now)) => {
                (now.ran + now.waited).saturating_sub(before.ran + before.waited)
            }
            None => Duration::ZERO,
        };
        let used = cpu.saturating_sub(self.cpu);
        self.ledger.add(Interval { length, cpu: used, relaying, threads });
        (self.cpu, self.agent, self.has_relayed) = (cpu.max(self.cpu), agent, false);
        // A program that has filled its memory loads its own code over and over, by its own doing.
        if self.ledger.state == State::Loading && cgroup::is_memory_full() {
            self.thrashing += length.saturating_sub(used);
        }
    }
}

/// Returns the processor time that everything in the sandbox but the agent has used.
pub fn cpu_of_programs() -> Duration {
    cgroup::cpu_time().saturating_sub(children::own_cpu_time())
}
