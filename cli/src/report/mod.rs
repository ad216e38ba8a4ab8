//! What `grade` and `submit` print, and how they end.

mod github;
pub mod table;
mod terminal;
pub mod trail;

use std::io::{self, Write};
use std::process::ExitCode;

use gradefleet_engine::results::{Change, Comparison, ResultTree, TestDelta};
use serde::Deserialize;
use serde_json::Value;

use self::table::Scores;
pub use self::terminal::{as_argument, columns, many_lines, one_line, progress_bar, to_the_second};
use crate::handin::Handin;
use crate::handin::notes::Summary;

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// What to print
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Print the feedback before the table
    #[arg(long, conflicts_with = "json")]
    feedback: bool,
    /// Exit with status 1 if a score is below this
    #[arg(long, value_name = "SCORE", value_parser = score)]
    fail_under: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// A table of scores
    Table,
    /// One JSON object a line
    Json,
    /// The table, and findings as GitHub Actions annotations
    Github,
}

fn score(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|score| (0.0..=100.0).contains(score)).ok_or("it must be 0 to 100")
}

/// The worst that happened. A script can tell a low score from a failure to grade.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    Fine = 0,
    BelowThreshold = 1,
    Trouble = 2,
}

impl From<Ending> for ExitCode {
    fn from(ending: Ending) -> Self {
        Self::from(ending as u8)
    }
}

/// No more of a submission's detail than is shown, so that a newer fleet's can be read.
#[derive(Deserialize)]
pub struct Shown {
    pub language: Option<String>,
    pub final_score: Option<f64>,
    pub feedback: Option<String>,
    pub staff_message: Option<String>,
    pub result_tree: Option<ResultTree>,
    comparison: Option<Comparison>,
    pipeline_execution: Option<Steps>,
    #[serde(default)]
    submission_metadata: Value,
}

#[derive(Deserialize)]
struct Steps {
    steps: Vec<Step>,
}

#[derive(Deserialize)]
struct Step {
    message: String,
}

impl Shown {
    pub fn failure(&self) -> &str {
        let last_step = self.pipeline_execution.as_ref().and_then(|it| it.steps.last());
        last_step.map_or("Grading could not be completed.", |step| &step.message)
    }
}

pub struct Report {
    options: Options,
    assignment_id: String,
    scores: Scores,
    /// What follows the table.
    remarks: Vec<String>,
    annotations: Vec<String>,
    ending: Ending,
}

impl Report {
    pub fn new(mut options: Options, assignment_id: &str) -> Self {
        if options.json {
            options.format = Format::Json;
        }
        let (remarks, annotations) = Default::default();
        let assignment_id = assignment_id.to_owned();
        Self {
            options,
            assignment_id,
            scores: Scores::new(),
            remarks,
            annotations,
            ending: Ending::Fine,
        }
    }

    /// `detail` is the reply of `GET /submissions/{id}`, or why there is none.
    pub fn add(&mut self, handin: &Handin, detail: anyhow::Result<String>) -> anyhow::Result<()> {
        let (name, path, format) = (one_line(&handin.name), &handin.path, self.options.format);
        let detail = match detail {
            Ok(detail) => detail,
            Err(error) => {
                let reason = one_line(&format!("Not graded: {error:#}"));
                match format {
                    Format::Json => eprintln!("{name}: {reason}"),
                    Format::Github => self.annotations.push(github::general(&name, &reason)),
                    Format::Table => {}
                }
                // A gradebook must not take this student for one who handed in nothing.
                if format == Format::Json && handin.is_of_a_class() {
                    let mut unread = handin.unreadable(&self.assignment_id, &error);
                    unread["status"] = "failed".into();
                    (unread["final_score"], unread["result_tree"]) = (Value::Null, Value::Null);
                    writeln!(io::stdout(), "{unread}")?;
                }
                self.scores.add_unread(&name, &reason);
                self.ending = Ending::Trouble;
                return Ok(());
            }
        };
        let shown: Shown = serde_json::from_str(&detail)?;
        self.scores.add(&name, &shown);
        self.remarks.extend(shown.comparison.as_ref().map(|it| compared(&name, it)));
        let for_staff =
            shown.staff_message.as_deref().map(|it| format!("For staff:\n{}", many_lines(it)));
        self.remarks.extend(for_staff.filter(|remark| !self.remarks.contains(remark)));
        self.judge(&name, shown.final_score);
        if format == Format::Github {
            self.annotations.extend(github::annotations(&name, path, &shown));
        }
        if format == Format::Json {
            writeln!(io::stdout(), "{}", detail.replace(['\r', '\n'], " "))?;
        } else if let (true, Some(feedback)) = (self.options.feedback, &shown.feedback) {
            self.print(&format!("==> {name} <==\n\n{}\n", many_lines(feedback)))?;
        }
        Ok(())
    }

    pub fn finish(self) -> io::Result<Ending> {
        if self.options.format != Format::Json {
            let parts = [self.scores.to_string()].into_iter().chain(self.remarks.iter().cloned());
            self.print(&format!("\n{}", Vec::from_iter(parts).join("\n\n")))?;
        }
        self.annotations.iter().try_for_each(|line| writeln!(io::stdout(), "{line}"))?;
        Ok(self.ending)
    }

    fn judge(&mut self, name: &str, score: Option<f64>) {
        // The score counts as it is shown.
        let shown = score.and_then(|score| format!("{score:.2}").parse::<f64>().ok());
        let ending = match (shown, self.options.fail_under) {
            (None, _) => Ending::Trouble,
            (Some(score), Some(threshold)) if score < threshold => {
                self.remarks.push(format!("{name}: {score:.2} is below {threshold}."));
                Ending::BelowThreshold
            }
            _ => Ending::Fine,
        };
        self.ending = self.ending.max(ending);
    }

    fn print(&self, text: &str) -> io::Result<()> {
        match self.options.format {
            Format::Github => writeln!(io::stdout(), "{}", github::as_plain_text(text)),
            _ => writeln!(io::stdout(), "{text}"),
        }
    }
}

/// Says what reading a hand-in changed. It goes to standard error, so that the table and `--json`
/// keep their form.
pub fn tell_of_reading(name: &str, request: &Value) {
    for note in Summary::within(&request["metadata"]).notes {
        eprintln!("{}", github::defused(&one_line(&format!("{name}: {note}"))));
    }
}

fn compared(name: &str, comparison: &Comparison) -> String {
    let changes = changed_tests(&comparison.test_deltas);
    format!("{name}: {:+.2} against the baseline.{changes}", comparison.score_delta)
}

/// Each on a new line.
pub fn changed_tests(deltas: &[TestDelta]) -> String {
    let line = |test: &TestDelta| {
        let [old, new] = [test.baseline_score, test.head_score].map(table::score);
        let status = format!("{:?}", test.status).to_lowercase();
        format!("\n  {status:<10} {}: {old} → {new}", one_line(&test.path))
    };
    deltas.iter().filter(|test| test.status != Change::Unchanged).map(line).collect()
}
