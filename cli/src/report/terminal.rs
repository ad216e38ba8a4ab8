//! Formats text for a terminal: tables, progress bars, and text that must not hold control codes.

use comfy_table::{Table, presets};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Nothing is drawn unless standard error is a terminal.
pub fn progress_bar(done: &'static str, total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {pos} of {len} {wide_bar} {eta}");
    let bar = ProgressBar::new(total).with_style(style.expect("it is valid")).with_message(done);
    bar.with_finish(ProgressFinish::AndClear)
}

pub fn columns<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let rows = rows.into_iter().map(|row| row.map(|cell| one_line(&cell)));
    Table::new().load_style(presets::NOTHING).set_header(header).add_rows(rows).trim_fmt()
}

pub fn many_lines(text: &str) -> String {
    Vec::from_iter(text.lines().map(one_line)).join("\n")
}

/// Quotes a text as it must be typed in a shell.
pub fn as_argument(text: &str) -> String {
    let is_plain = text.chars().all(|letter| letter.is_alphanumeric() || "-_./".contains(letter));
    one_line(&if is_plain { text.to_owned() } else { gradefleet_engine::shell::word(text) })
}

/// Replaces line breaks and other control characters, so that a student's text cannot control the
/// terminal.
pub fn one_line(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() && letter != '\t', "\u{fffd}")
}

/// Formats one of the fleet's timestamps without the fraction of a second.
pub fn to_the_second(time: &str) -> String {
    time.get(..19).unwrap_or_default().replace('T', " ")
}
