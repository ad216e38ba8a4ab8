//! Connects a test to a program that is running, so that each can answer the other.

use std::time::Duration;

use bytes::Bytes;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::End;

/// The sandbox's end of a conversation. The run's output limit bounds what the channels hold.
///
/// The time in which the program waits for input counts against none of its limits, because it is the
/// other side's time. The test learns of the wait, and decides whether to go on.
pub struct Conversation {
    /// Whether the program gets a terminal, for its error output too. Otherwise it gets pipes.
    pub is_terminal: bool,
    /// How long the program must sleep before it counts as stuck.
    pub patience: Duration,
    /// An empty piece ends the program's input. When the channel closes, the program is stopped.
    pub input: UnboundedReceiver<Bytes>,
    pub events: UnboundedSender<Event>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Event {
    Output(Bytes),
    /// The program is asleep, after it was sent this many pieces of input. In a terminal this comes
    /// once at once, and in any case once more when it is stuck.
    Asleep {
        inputs: u64,
        is_stuck: bool,
    },
    Ended(End),
}

/// The test's end of a conversation. Dropping it stops the program.
pub(crate) struct Peer {
    input: UnboundedSender<Bytes>,
    events: UnboundedReceiver<Event>,
    inputs: u64,
    /// Whether the program has had all its input, and has slept for too long since.
    pub is_stuck: bool,
}

impl Conversation {
    pub(crate) fn new(is_terminal: bool, patience: Duration) -> (Self, Peer) {
        let ((send_input, input), (send_event, events)) =
            (unbounded_channel(), unbounded_channel());
        let peer = Peer { input: send_input, events, inputs: 0, is_stuck: false };
        (Self { is_terminal, patience, input, events: send_event }, peer)
    }
}

impl Peer {
    pub fn say(&mut self, piece: Bytes) {
        (self.inputs, self.is_stuck) = (self.inputs + 1, false);
        // A program that has ended reads nothing more.
        let _ = self.input.send(piece);
    }

    pub fn end_input(&mut self) {
        self.say(Bytes::new());
    }

    /// Returns `None` if the sandbox has failed. It passes over news of a sleep that our own input was
    /// still on its way to end, so a slow machine cannot make a program seem stuck.
    pub async fn next(&mut self) -> Option<Event> {
        loop {
            let event = self.events.recv().await?;
            if !matches!(event, Event::Asleep { inputs, .. } if inputs < self.inputs) {
                self.is_stuck = matches!(event, Event::Asleep { is_stuck: true, .. });
                return Some(event);
            }
        }
    }
}
