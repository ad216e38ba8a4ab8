//! Formats the entries of a submission's trail as lines of text.

use std::io::{self, Write};

use gradefleet_fleet::trail::{Entry, Event};
use serde_json::Value;

use super::{one_line, table};

/// Prints an entry that tells of a step, a test or a retry, for someone who follows one submission.
pub fn print_progress(entry: &Entry, out: &mut impl Write) -> io::Result<()> {
    let data = Data::of(entry);
    let mark = |good: bool| if good { '✓' } else { '✗' };
    match entry.event {
        Event::StepFinished => {
            let mark = mark(data.0["status"] == "success");
            writeln!(out, "{mark} {}: {}", data.text("name"), data.text("message"))
        }
        Event::TestFinished => {
            writeln!(out, "    {} {}", mark(data.0["score"] == 100.0), data.text("name"))?;
            data.0["cases"].as_array().into_iter().flatten().try_for_each(|case| {
                let name = one_line(case["name"].as_str().unwrap_or_default());
                writeln!(out, "        {} {name}", mark(case["status"] == "passed"))
            })
        }
        Event::Retrying => writeln!(out, "It will be tried again. {}", data.text("reason")),
        _ => Ok(()),
    }
}

/// The events that [`headline`] can format.
pub const HEADLINES: [Event; 4] =
    [Event::Queued, Event::AttemptStarted, Event::Retrying, Event::Finished];

/// Formats an entry as one line, for a list in which many submissions are mixed.
pub fn headline(entry: &Entry) -> String {
    let data = Data::of(entry);
    let who = format!("{}, {}", data.text("username"), data.text("external_assignment_id"));
    let (what, more) = match entry.event {
        Event::Queued => ("queued".into(), format!("{who}, {} lane", data.text("lane"))),
        Event::AttemptStarted => ("started".into(), format!("attempt {}", entry.attempt)),
        Event::Retrying => ("retrying".into(), data.text("reason")),
        _ => (data.text("status"), format!("{who}: {}", data.score())),
    };
    let time = entry.at.get(11..19).unwrap_or_default();
    format!("{time}  {:>6}  {what:<9}  {more}", entry.submission_id)
}

/// Formats a `finished` entry as a sentence with the submission's status and score.
pub fn conclusion(entry: &Entry) -> String {
    let data = Data::of(entry);
    format!("Submission {} {}: {}.", entry.submission_id, data.text("status"), data.score())
}

struct Data(Value);

impl Data {
    fn of(entry: &Entry) -> Self {
        Self(serde_json::from_str(entry.data.get()).unwrap_or_default())
    }

    fn text(&self, key: &str) -> String {
        one_line(self.0[key].as_str().unwrap_or_default())
    }

    fn score(&self) -> String {
        let score = self.0["final_score"].as_f64();
        let score = score.map_or("no score".into(), |score| table::score(Some(score)));
        match self.0["fault"].is_null() {
            true => score,
            false => format!("{score}, by the {}'s fault", self.text("fault")),
        }
    }
}
