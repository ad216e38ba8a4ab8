//! Follows the sleep of a program in a conversation.
//!
//! While a program waits for input, the time is the other side's, or the relay's on a busy machine. So
//! it counts against no limit. The worker is told of the wait, and ends a conversation that is stuck.

use std::time::Duration;

use gradefleet_agent::{Asleep, Conversation};

use crate::clock::Clock;
use crate::link::Link;

/// The first samples after an input may still hold the wait for it.
const SAMPLES_IN_DOUBT: u64 = 2;

pub struct Waits {
    is_terminal: bool,
    patience: Duration,
    inputs: u64,
    is_input_open: bool,
    /// Whether the program has much input that it has not read, and so cannot be waiting for more.
    pub has_backlog: bool,
    answered: Duration,
    /// The sleep that has ended with output. No input can have been what that was waiting for.
    own_sleep: Duration,
    /// The clock's readings at the last input or output, and its sleep a few samples later.
    slept_at_activity: Duration,
    samples_at_activity: u64,
    slept_since_doubt: Option<Duration>,
    /// What the worker has been told since the last input or output.
    told: Option<Asleep>,
}

impl Waits {
    pub fn new(conversation: Conversation, wall: Duration) -> Self {
        let patience = Duration::from_millis(conversation.patience_ms);
        Self {
            is_terminal: conversation.is_terminal,
            // A clock that takes computing for sleep must leave the program all its time.
            patience: if Clock::can_tell_sleep() { patience } else { patience.max(wall) },
            inputs: 0,
            is_input_open: true,
            has_backlog: false,
            answered: Duration::ZERO,
            own_sleep: Duration::ZERO,
            slept_at_activity: Duration::ZERO,
            samples_at_activity: 0,
            slept_since_doubt: None,
            told: None,
        }
    }

    pub fn note_input(&mut self, is_last: bool, clock: &mut Clock, link: &Link) {
        self.inputs += 1;
        self.is_input_open &= !is_last;
        self.answered = clock.slept().saturating_sub(self.own_sleep);
        self.start_wait(clock, link);
    }

    pub fn note_output(&mut self, clock: &mut Clock, link: &Link) {
        let now = clock.slept();
        self.own_sleep += now.saturating_sub(self.slept_since_doubt.unwrap_or(now));
        self.start_wait(clock, link);
    }

    pub fn start_wait(&mut self, clock: &mut Clock, link: &Link) {
        (self.slept_at_activity, self.samples_at_activity) = (clock.slept(), clock.samples);
        (self.slept_since_doubt, self.told) = (None, None);
        if self.is_terminal {
            clock.hurry(link);
        }
    }

    /// Returns the sleep that ended with input. A last wait that nothing ended is the program's own.
    pub fn answered(&self) -> Duration {
        self.answered
    }

    /// Returns the sleep that counts against no limit: all that input has ended, or may yet end.
    pub fn excused(&self, clock: &Clock) -> Duration {
        self.answered() + self.present_wait(clock)
    }

    /// Returns what the worker has yet to be told.
    pub fn news(&mut self, clock: &Clock) -> Option<Asleep> {
        if clock.samples >= self.samples_at_activity + SAMPLES_IN_DOUBT {
            self.slept_since_doubt.get_or_insert(clock.slept());
        }
        let is_stuck = self.is_input_open && self.present_wait(clock) >= self.patience;
        let asleep = Asleep { inputs: self.inputs, is_stuck };
        let is_news = match self.told {
            Some(told) => is_stuck && !told.is_stuck,
            None => is_stuck || clock.has_seen_sleep(),
        };
        is_news.then(|| *self.told.insert(asleep))
    }

    fn present_wait(&self, clock: &Clock) -> Duration {
        match self.is_input_open && !self.has_backlog {
            true => clock.slept().saturating_sub(self.slept_at_activity),
            false => Duration::ZERO,
        }
    }
}
