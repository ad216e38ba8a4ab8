//! Times the cases of a unit-test run, which the test runner announces on its standard output.

use std::time::Duration;

use gradefleet_agent::CASE_MARK;

#[derive(Default)]
pub struct CaseTimer {
    /// The number of a mark whose line has not ended yet.
    partial: Option<u64>,
    /// The time that the present case may take.
    limit: Option<Duration>,
    /// The clock's reading when the present case was announced, and its next reading.
    announced: Option<Duration>,
    started: Option<Duration>,
}

impl CaseTimer {
    /// Looks for marks in the next piece of output.
    pub fn read(&mut self, output: &[u8]) {
        for &byte in output {
            self.partial = match (byte, self.partial) {
                (CASE_MARK, _) => Some(0),
                (b'0'..=b'9', Some(ms)) => {
                    Some(ms.saturating_mul(10).saturating_add(u64::from(byte - b'0')))
                }
                (b'\n', Some(ms)) => {
                    let limit = (ms > 0).then(|| Duration::from_millis(ms));
                    *self = Self { limit, ..Self::default() };
                    None
                }
                _ => None,
            };
        }
    }

    /// Returns the reading of the clock at which the present case has had its time.
    pub fn deadline(&mut self, counted: Duration) -> Option<Duration> {
        let limit = self.limit?;
        // The clock moves in steps, and the step that holds the mark is partly the last case's.
        if *self.announced.get_or_insert(counted) < counted {
            self.started.get_or_insert(counted);
        }
        self.started.map(|started| started.saturating_add(limit))
    }
}

/// Returns whether a piece of output holds only marks, which the worker does not need at once.
pub fn has_only_marks(output: &[u8]) -> bool {
    output.starts_with(&[CASE_MARK])
        && output.iter().all(|&byte| matches!(byte, CASE_MARK | b'0'..=b'9' | b'\n'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_or_its_end_is_not_taken_for_marks() {
        let pieces: [&[u8]; 3] = [b"\x1e25\n\x1e0\n", b"\x1e0\n{}\n", b"\n"];
        assert_eq!(pieces.map(has_only_marks), [true, false, false]);
    }

    #[test]
    fn a_mark_may_come_in_pieces_and_starts_its_case_at_the_next_reading() {
        let ms = Duration::from_millis;
        let mut timer = CaseTimer::default();
        timer.read(b"12\n\x1enot a mark\n\x1e25");
        assert_eq!(timer.deadline(ms(0)), None);
        timer.read(b"00\n");
        let deadlines = [100, 100, 200, 900].map(|now| timer.deadline(ms(now)));
        assert_eq!(deadlines, [None, None, Some(ms(2700)), Some(ms(2700))]);
        timer.read(b"\x1e0\n");
        assert_eq!([1000, 1100].map(|now| timer.deadline(ms(now))), [None, None]);
    }
}
