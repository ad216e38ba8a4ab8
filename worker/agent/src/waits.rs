//! Follows the sleep of a program in a conversation.
//!
//! While a program waits for input, the time is the other side's, or the relay's on a busy machine. So
//! it counts against no limit. The worker is told of the wait, and ends a conversation that is stuck.

use std::time::Duration;

use gradefleet_agent::{Asleep, Conversation};

use crate::clock::Clock;
use crate::link::Link;

pub struct Waits {
    conversation: Conversation,
    inputs: u64,
    is_input_open: bool,
    /// How long the program had slept in all at its last input, and at its last input or output.
    slept_at_input: Duration,
    slept_at_activity: Duration,
    /// What the worker has been told since the last input or output.
    told: Option<Asleep>,
}

impl Waits {
    pub fn new(conversation: Conversation) -> Self {
        let (inputs, slept_at_input, slept_at_activity, told) = Default::default();
        Self { conversation, inputs, is_input_open: true, slept_at_input, slept_at_activity, told }
    }

    pub fn note_input(&mut self, is_last: bool, clock: &mut Clock, link: &Link) {
        self.inputs += 1;
        self.is_input_open &= !is_last;
        self.slept_at_input = clock.slept();
        self.note_activity(clock, link);
    }

    pub fn note_activity(&mut self, clock: &mut Clock, link: &Link) {
        (self.slept_at_activity, self.told) = (clock.slept(), None);
        if self.conversation.is_terminal {
            clock.hurry(link);
        }
    }

    /// Returns the sleep that ended with input. A last wait that nothing ended is the program's own.
    pub fn answered(&self) -> Duration {
        self.slept_at_input
    }

    /// Returns the sleep that counts against no limit: all that input has ended, or may yet end.
    pub fn excused(&self, clock: &Clock) -> Duration {
        self.answered() + self.present_wait(clock)
    }

    /// Returns what the worker has yet to be told.
    pub fn news(&mut self, clock: &Clock) -> Option<Asleep> {
        let patience = Duration::from_millis(self.conversation.patience_ms);
        let is_stuck = self.is_input_open && self.present_wait(clock) >= patience;
        let asleep = Asleep { inputs: self.inputs, is_stuck };
        let is_news = match self.told {
            Some(told) => is_stuck && !told.is_stuck,
            None => is_stuck || clock.has_seen_sleep(),
        };
        is_news.then(|| *self.told.insert(asleep))
    }

    fn present_wait(&self, clock: &Clock) -> Duration {
        match self.is_input_open {
            true => clock.slept().saturating_sub(self.slept_at_activity),
            false => Duration::ZERO,
        }
    }
}
