//! Tells the student how the output was judged.

use super::compare::{Matcher, Mode};
use super::data;
use super::mismatch::common_start;
use crate::platform::Content;
use crate::setup::checker::CheckerResult;
use crate::text::locale::{Locale, text};
use crate::text::markdown::{fenced, labelled_excerpt, spelled_out};
use crate::verdict::Failure;

/// A long line is cut to this many characters on each side of its difference.
const CHARS_AROUND: usize = 40;
/// This much is shown of an input that is on disk.
const STORED_INPUT_BYTES: usize = 4000;

/// A test's report in two parts, so that hints and the input can stand between them.
pub struct Report {
    pub summary: String,
    /// The blocks that show the expected and the actual text.
    pub outputs: Vec<String>,
}

impl From<String> for Report {
    fn from(summary: String) -> Self {
        Self { summary, outputs: Vec::new() }
    }
}

impl Report {
    pub fn around(self, middle: Vec<String>) -> String {
        [vec![self.summary], middle, self.outputs].concat().join("\n\n")
    }
}

pub async fn input(stdin: &Content, locale: Locale) -> Result<String, Failure> {
    let label = text!(locale, "label-input");
    let is_in_memory = matches!(stdin, Content::InMemory(_));
    let start =
        data::start_of(stdin, if is_in_memory { usize::MAX } else { STORED_INPUT_BYTES }).await?;
    let mut shown = String::from_utf8_lossy(&start);
    if let rest @ 1.. = stdin.size() - start.len() as u64 {
        shown = format!("{shown}\n[{}]", text!(locale, "clipped", bytes = rest)).into();
    }
    Ok(match &*shown {
        "\n" => format!("{label} {}", text!(locale, "empty-line")),
        shown => labelled_excerpt(locale, &label, shown),
    })
}

pub fn mismatch(headline: String, matcher: &Matcher, actual: &str, locale: Locale) -> Report {
    let expected = &matcher.expected;
    let (label, offsets) = match matcher.mode {
        Mode::Exact => {
            let same = common_start(expected, actual).len();
            ("label-expected", Some((same, same)))
        }
        Mode::Tokens(rules) => ("label-expected", rules.first_difference(expected, actual)),
        Mode::Contains => ("label-expected-part", None),
        Mode::Pattern(_) => ("label-expected-pattern", None),
    };
    let difference = offsets.map(|offsets| first_difference(expected, actual, offsets, locale));
    let headline = difference.into_iter().fold(headline, |start, rest| format!("{start} {rest}"));
    let expected = labelled_excerpt(locale, &text!(locale, label), expected);
    let actual = labelled_excerpt(locale, &text!(locale, "label-actual"), actual);
    Report { summary: headline, outputs: vec![expected, actual] }
}

fn first_difference(
    expected: &str,
    actual: &str,
    (mut in_expected, mut in_actual): (usize, usize),
    locale: Locale,
) -> String {
    // The two blocks of the report look the same in this case.
    if expected.strip_suffix('\n') == Some(actual) || actual.strip_suffix('\n') == Some(expected) {
        return text!(locale, "final-newline-differs");
    }
    if expected.lines().eq(actual.lines()) && expected.ends_with('\n') == actual.ends_with('\n') {
        return text!(locale, "line-ends-differ");
    }
    // Where one text ends with a whole line, the difference is the other's next line.
    let rests = [&expected[in_expected..], &actual[in_actual..]];
    let line = 1 + actual[..in_actual].matches('\n').count();
    let past_the_end = rests.contains(&"") && rests.iter().any(|rest| rest.starts_with('\n'));
    if past_the_end {
        (in_expected, in_actual) = (in_expected + 1, in_actual + 1);
    }
    let labels = ["label-expected", "label-actual"].map(|label| text!(locale, label));
    let width = labels.iter().map(|label| label.chars().count()).max().unwrap_or_default();
    let show = |label: &str, whole, offset| {
        let line = line_around(whole, offset).unwrap_or_else(|| text!(locale, "empty-text"));
        format!("{label:width$} {line}")
    };
    let lines = [show(&labels[0], expected, in_expected), show(&labels[1], actual, in_actual)];
    let sentence = text!(locale, "first-difference", line = line + usize::from(past_the_end));
    format!("{sentence}\n\n{}", fenced(&lines.join("\n")))
}

/// Returns the line at `offset`, cut short and spelled out, or `None` if it is empty or absent.
fn line_around(text: &str, offset: usize) -> Option<String> {
    let (before, after) = text.split_at_checked(offset)?;
    let (before, after) = (before.rsplit('\n').next()?, after.split('\n').next()?);
    let start = before.char_indices().rev().nth(CHARS_AROUND).map(|(at, _)| at);
    let end = after.char_indices().nth(CHARS_AROUND).map(|(at, _)| at);
    let shown = [&before[start.unwrap_or(0)..], &after[..end.unwrap_or(after.len())]].concat();
    let [opening, closing] = [start, end].map(|cut| if cut.is_some() { "…" } else { "" });
    (!shown.is_empty()).then(|| format!("{opening}{}{closing}", spelled_out(&shown)))
}

pub fn ruling(ruling: &CheckerResult, output: Option<&str>, locale: Locale) -> Report {
    let headline = if ruling.is_accepted { "checker-accepts" } else { "checker-rejects" };
    let mut report = Report::from(text!(locale, headline));
    let message = Some(ruling.student_message.as_str()).filter(|message| !message.is_empty());
    for (label, content) in
        [("label-details", message), ("label-actual", output.filter(|_| ruling.score < 100.0))]
    {
        report
            .outputs
            .extend(content.map(|shown| labelled_excerpt(locale, &text!(locale, label), shown)));
    }
    report
}
