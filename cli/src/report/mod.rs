//! Prints the results of `grade` and `submit`, and decides their exit status.

mod github;
mod job_files;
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
use gradefleet_handin::notes::Summary;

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
    #[command(flatten)]
    job: job_files::JobFiles,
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

/// A command's exit status, from best to worst. It lets a script tell a low score from a failure to
/// grade.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ExitStatus {
    Success = 0,
    BelowThreshold = 1,
    Error = 2,
}

impl From<ExitStatus> for ExitCode {
    fn from(exit_status: ExitStatus) -> Self {
        Self::from(exit_status as u8)
    }
}

/// The part of a submission's detail that commands show. Other fields are ignored, so that a newer
/// fleet's reply can still be read.
#[derive(Deserialize)]
pub struct SubmissionView {
    pub language: Option<String>,
    pub final_score: Option<f64>,
    pub feedback: Option<String>,
    pub staff_message: Option<String>,
    pub result_tree: Option<ResultTree>,
    comparison: Option<Comparison>,
    pipeline_execution: Option<Steps>,
    #[serde(default)]
    cancelled: bool,
    #[serde(default)]
    withheld: bool,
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

impl SubmissionView {
    pub fn failure(&self) -> &str {
        let last_step =
            self.pipeline_execution.as_ref().and_then(|execution| execution.steps.last());
        let usual =
            if self.cancelled { "It was cancelled." } else { "Grading could not be completed." };
        last_step.map_or(usual, |step| &step.message)
    }
}

pub struct Report {
    options: Options,
    assignment_id: String,
    scores: Scores,
    /// Paragraphs that are printed after the table.
    remarks: Vec<String>,
    annotations: Vec<String>,
    /// The reply of the last hand-in, if it was graded and the job's files need it.
    last_detail: Option<String>,
    exit_status: ExitStatus,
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
            last_detail: None,
            exit_status: ExitStatus::Success,
        }
    }

    /// Adds one student's result. `detail` is the reply of `GET /submissions/{id}`, or the reason
    /// why there is none.
    pub fn add(&mut self, handin: &Handin, detail: anyhow::Result<String>) -> anyhow::Result<()> {
        let (name, path, format) = (one_line(&handin.name), &handin.path, self.options.format);
        self.last_detail = detail.as_ref().ok().filter(|_| self.options.job.are_wanted()).cloned();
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
                self.exit_status = ExitStatus::Error;
                return Ok(());
            }
        };
        let view: SubmissionView = serde_json::from_str(&detail)?;
        self.scores.add(&name, &view);
        self.remarks.extend(view.comparison.as_ref().map(|comparison| compared(&name, comparison)));
        let for_staff = view
            .staff_message
            .as_deref()
            .map(|message| format!("For staff:\n{}", many_lines(message)));
        self.remarks.extend(for_staff.filter(|remark| !self.remarks.contains(remark)));
        match view.withheld {
            true => {
                self.remarks.push("These are the visible tests. The score is not shown yet.".into())
            }
            false => self.judge(&name, view.final_score),
        }
        if format == Format::Github {
            self.annotations.extend(github::annotations(&name, path, &view));
        }
        if format == Format::Json {
            writeln!(io::stdout(), "{}", detail.replace(['\r', '\n'], " "))?;
        } else if let (true, Some(feedback)) = (self.options.feedback, &view.feedback) {
            self.print(&format!("==> {name} <==\n\n{}\n", many_lines(feedback)))?;
        }
        Ok(())
    }

    pub fn finish(self) -> anyhow::Result<ExitStatus> {
        let parts = [self.scores.to_string()].into_iter().chain(self.remarks.iter().cloned());
        let overview = Vec::from_iter(parts).join("\n\n");
        if self.options.format != Format::Json {
            self.print(&format!("\n{overview}"))?;
        }
        self.options.job.append(&overview, self.last_detail.as_deref())?;
        self.annotations.iter().try_for_each(|line| writeln!(io::stdout(), "{line}"))?;
        Ok(self.exit_status)
    }

    fn judge(&mut self, name: &str, score: Option<f64>) {
        // The rounded score is compared, so that the exit status agrees with what is shown.
        let rounded = score.and_then(|score| format!("{score:.2}").parse::<f64>().ok());
        let exit_status = match (rounded, self.options.fail_under) {
            (None, _) => ExitStatus::Error,
            (Some(score), Some(threshold)) if score < threshold => {
                self.remarks.push(format!("{name}: {score:.2} is below {threshold}."));
                ExitStatus::BelowThreshold
            }
            _ => ExitStatus::Success,
        };
        self.exit_status = self.exit_status.max(exit_status);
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
pub fn print_reading_notes(name: &str, request: &Value) {
    for note in Summary::within(&request["metadata"]).notes {
        eprintln!("{}", github::defused(&one_line(&format!("{name}: {note}"))));
    }
}

fn compared(name: &str, comparison: &Comparison) -> String {
    let changes = changed_tests(&comparison.test_deltas);
    format!("{name}: {:+.2} against the baseline.{changes}", comparison.score_delta)
}

/// Lists the tests whose result changed, each on a new line.
pub fn changed_tests(deltas: &[TestDelta]) -> String {
    let line = |test: &TestDelta| {
        let [old, new] = [test.baseline_score, test.head_score].map(table::score);
        let status = test.status.to_string();
        format!("\n  {status:<10} {}: {old} → {new}", one_line(&test.path))
    };
    deltas.iter().filter(|test| test.status != Change::Unchanged).map(line).collect()
}
