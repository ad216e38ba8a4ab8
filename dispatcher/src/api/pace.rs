//! Decides when a client is too slow, in sending a body or in taking a reply.

use std::time::Duration;

use tokio::time::Instant;

/// A client must keep up this rate, because memory is set aside for it meanwhile.
const SLOWEST_BYTES_PER_SECOND: f64 = 32.0 * 1024.0;

pub(super) struct Pace {
    patience: Duration,
    /// How much longer the client may keep us waiting. Each byte earns some back.
    credit: Duration,
}

impl Pace {
    pub fn new(patience: Duration) -> Self {
        Self { patience, credit: patience }
    }

    /// Returns the end of a wait that starts now.
    pub fn deadline(&self) -> Instant {
        Instant::now() + self.credit
    }

    pub fn note(&mut self, deadline: Instant, bytes: usize) {
        let earned = Duration::from_secs_f64(bytes as f64 / SLOWEST_BYTES_PER_SECOND);
        self.credit =
            (deadline.saturating_duration_since(Instant::now()) + earned).min(self.patience);
    }
}
