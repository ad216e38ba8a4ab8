//! Cuts out the place where two texts first differ, so that a viewer can draw a diff of it.

use serde::Serialize;

const LINES_BEFORE: usize = 3;
const WINDOW_BYTES: usize = 2048;

#[derive(Debug, PartialEq, Serialize)]
pub struct Mismatch {
    /// The number of the line on which both excerpts start.
    first_line: usize,
    expected: String,
    actual: String,
    /// Whether a text goes on after its excerpt, or the excerpts start in the middle of a line.
    clipped: bool,
}

impl Mismatch {
    /// The key of the mismatch in a test's metadata.
    pub const KEY: &str = "mismatch";

    pub fn of(expected: &str, actual: &str) -> Self {
        let same = common_start(expected, actual);
        // Long lines must not push the difference out of the window.
        let earliest = same.ceil_char_boundary(same.len().saturating_sub(WINDOW_BYTES / 2));
        let line_starts = same.rmatch_indices('\n').map(|(at, _)| at + 1).chain([0]);
        let line_start = line_starts.take(LINES_BEFORE + 1).take_while(|&at| at >= earliest).last();
        let start = line_start.unwrap_or(earliest);
        let window =
            |text: &str| text[start..text.floor_char_boundary(start + WINDOW_BYTES)].into();
        Self {
            first_line: 1 + same[..start].matches('\n').count(),
            expected: window(expected),
            actual: window(actual),
            clipped: line_start.is_none()
                || expected.len().max(actual.len()) > start + WINDOW_BYTES,
        }
    }
}

pub fn common_start<'a>(expected: &'a str, actual: &str) -> &'a str {
    let same = expected.bytes().zip(actual.bytes()).take_while(|(one, other)| one == other);
    &expected[..expected.floor_char_boundary(same.count())]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(expected: &str, actual: &str) -> (usize, String, String, bool) {
        let Mismatch { first_line, expected, actual, clipped } = Mismatch::of(expected, actual);
        (first_line, expected, actual, clipped)
    }

    #[test]
    fn short_texts_start_three_lines_before_their_difference() {
        assert_eq!(parts("é", "è"), (1, "é".into(), "è".into(), false));
        assert_eq!(parts("a\n", ""), (1, "a\n".into(), "".into(), false));
        let shown = parts("1\n2\n3\n4\n5\n6", "1\n2\n3\n4\nx");
        assert_eq!(shown, (2, "2\n3\n4\n5\n6".into(), "2\n3\n4\nx".into(), false));
    }

    #[test]
    fn a_difference_deep_in_a_long_line_stays_in_view() {
        let around = |middle| format!("a\n{0}{middle}{0}", "é".repeat(5000));
        let (first_line, expected, actual, clipped) = parts(&around("1"), &around("2"));
        assert_eq!((first_line, clipped), (2, true));
        assert!(expected.contains('1') && actual.contains('2') && actual.len() <= WINDOW_BYTES);
    }
}
