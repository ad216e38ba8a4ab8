//! Works out how long a program would have taken on an idle machine, from samples of its threads.
//!
//! That time is its processor time and its sleep. The kernel measures the first exactly. The second
//! is what remains of each interval after the threads' running and waiting for a core. Where the
//! samples cannot tell sleep from waiting, the program gets the benefit of the doubt.

use std::time::Duration;

use crate::threads::{State, Thread, Threads};

/// Beyond this, time in doubt is taken for sleep. A program that naps very briefly may never be
/// seen asleep on a busy machine, and must still reach its limit.
const MAX_DOUBT: Duration = Duration::from_secs(1);

/// What happened between two samples.
pub struct Interval {
    pub length: Duration,
    /// The processor time of all threads, those that have ended included.
    pub cpu: Duration,
    /// How long the agent, with the program's input or output in hand, ran or waited for a core.
    pub relaying: Duration,
    /// The threads at the end of the interval.
    pub threads: Threads,
}

#[derive(Default)]
pub struct Ledger {
    /// How many cores the sandbox may use at once.
    cores: f64,
    counted: Duration,
    /// Time that is not explained yet. It is sleep if the program is next seen asleep.
    in_doubt: Duration,
    /// These two are as the last sample found them.
    pub threads: Threads,
    pub state: State,
}

impl Ledger {
    pub fn new(cores: f64) -> Self {
        Self { cores: cores.max(1.0), ..Self::default() }
    }

    pub fn counted(&self) -> Duration {
        self.counted
    }

    pub fn add(&mut self, Interval { length, cpu, relaying, threads }: Interval) {
        let demands = Vec::from_iter(threads.iter().map(|(id, now)| self.demand(*id, now, length)));
        let demand = demands.iter().map(|&it| it.min(length)).sum::<Duration>().max(cpu);
        let parallelism = demand.div_duration_f64(length.max(Duration::from_nanos(1)));
        self.counted += cpu.div_f64(parallelism.clamp(1.0, self.cores));

        // A wait that is longer than the interval began earlier, and explains time in doubt.
        let earlier_wait = demands.into_iter().max().unwrap_or_default().saturating_sub(length);
        let unexplained = length.saturating_sub(demand + relaying);
        self.in_doubt = self.in_doubt.saturating_sub(earlier_wait) + unexplained;

        let state = threads.values().map(|thread| thread.state).max().unwrap_or_default();
        // The kernel forgets the waits of a thread that has ended.
        let is_incomplete =
            self.threads.is_empty() || self.threads.keys().any(|id| !threads.contains_key(id));
        let slept_throughout = (self.state, state) == (State::Asleep, State::Asleep);
        if state == State::Loading || is_incomplete && !slept_throughout {
            self.in_doubt = Duration::ZERO;
        }
        let remaining_doubt = if state == State::Asleep { Duration::ZERO } else { MAX_DOUBT };
        self.counted += self.in_doubt.saturating_sub(remaining_doubt);
        self.in_doubt = self.in_doubt.min(remaining_doubt);
        (self.threads, self.state) = (threads, state);
    }

    /// Returns how long a thread has wanted a core since the last sample.
    fn demand(&self, id: u32, now: &Thread, length: Duration) -> Duration {
        let Some(before) = self.threads.get(&id) else { return now.ran + now.waited };
        let measured = (now.ran + now.waited).saturating_sub(before.ran + before.waited);
        // This also covers time that a hypervisor took, and a wait that is not over yet.
        let never_slept = before.state != State::Asleep && before.sleeps == now.sleeps;
        if never_slept { measured.max(length) } else { measured }
    }
}

#[cfg(test)]
mod tests {
    use super::State::*;
    use super::*;

    /// A thread's id and state, then its totals: milliseconds run, milliseconds waited and sleeps.
    type Seen = (u32, State, u64, u64, u64);

    /// Each sample follows 100 ms, in which the given processor time was used.
    fn counted_ms(cores: f64, samples: impl IntoIterator<Item = (u64, Vec<Seen>)>) -> u64 {
        let ms = Duration::from_millis;
        let thread = |(id, state, ran, waited, sleeps)| {
            (id, Thread { state, ran: ms(ran), waited: ms(waited), sleeps })
        };
        let mut ledger = Ledger::new(cores);
        for (cpu, seen) in samples {
            let threads = seen.into_iter().map(thread).collect();
            ledger.add(Interval { length: ms(100), cpu: ms(cpu), relaying: ms(0), threads });
        }
        (ledger.counted().as_secs_f64() * 1000.0).round() as u64
    }

    #[test]
    fn a_program_that_computes_is_charged_its_processor_time() {
        let waiting = (1..=50).map(|n| (10, vec![(2, Runnable, 10 * n, 90 * n, 0)]));
        assert_eq!(counted_ms(1.0, waiting), 500);
        let robbed_by_the_hypervisor = (1..=50).map(|n| (10, vec![(2, Runnable, 10 * n, 0, 0)]));
        assert_eq!(counted_ms(1.0, robbed_by_the_hypervisor), 500);
    }

    #[test]
    fn sleep_is_charged_from_the_first_sample_on() {
        assert_eq!(counted_ms(1.0, (0..=10).map(|_| (0, vec![(2, Asleep, 0, 0, 1)]))), 1000);
        let in_children =
            (0..=10).map(|n| (0, vec![(2, Asleep, 0, 0, 1), (3 + n, Asleep, 0, 0, 1)]));
        assert_eq!(counted_ms(1.0, in_children), 1000);
    }

    #[test]
    fn naps_that_no_sample_sees_are_charged_in_the_end() {
        let napping = (0..=100).map(|n| (0, vec![(2, Runnable, 0, 80 * n, 20 * n)]));
        assert_eq!(counted_ms(1.0, napping), 100 * 20 - 1000);
    }

    #[test]
    fn a_wait_that_the_kernel_reports_late_is_not_sleep() {
        let woken_after_30_ms = [
            (0, vec![(2, Asleep, 0, 0, 1)]),
            (0, vec![(2, Runnable, 0, 0, 1)]),
            (10, vec![(2, Asleep, 10, 70 + 90, 2)]),
        ];
        assert_eq!(counted_ms(1.0, woken_after_30_ms), 30 + 10);
    }

    #[test]
    fn a_build_of_short_processes_and_a_slow_image_are_charged_no_waiting() {
        let build =
            (0..50).map(|n| (10, vec![(2, Asleep, 0, 0, n), (3 + n as u32, Runnable, 0, 0, 0)]));
        assert_eq!(counted_ms(1.0, build), 500);
        let loading = (1..=50).map(|n| (10, vec![(2, Loading, 10 * n, 0, 30 * n)]));
        assert_eq!(counted_ms(1.0, loading), 500);
    }

    #[test]
    fn threads_share_the_cores_that_the_sandbox_has() {
        let four = |n: u64| Vec::from_iter((2..6).map(|id| (id, Runnable, 10 * n, 90 * n, 0)));
        for (cores, expected) in [(0.5, 400), (1.0, 400), (2.0, 200), (8.0, 100)] {
            assert_eq!(counted_ms(cores, (1..=10).map(|n| (40, four(n)))), expected);
        }
    }
}
