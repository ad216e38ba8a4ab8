//! `gradefleet export` writes gradebooks and feedback, from a fleet or from saved results.

mod gradebook;
mod grades;
mod gradescope;
mod moodle_names;
mod output;
mod placement;
mod worksheet;

use std::path::PathBuf;

use anyhow::{Context, ensure};
use gradefleet_fleet::regrade::Attempts;

use self::grades::{Grade, fetch, read_file};
use self::output::{write_each, write_file};
use crate::assignment::read_text;
use crate::client::{Address, Client};
use crate::report::{ExitStatus, one_line};

const MOODLE_OVERWRITING: &str = "Moodle skips a row that was graded before, unless the file has \
    the time of that grade. To replace such grades, tick \"Allow updating records that have been \
    modified more recently in Moodle than in the spreadsheet\" when you upload, which lets it \
    overwrite them.";
const MOODLE_UNCHECKED_IDS: &str = "The ids are taken as those of participants. If the students \
    submitted in groups, do not upload this: give --worksheet the whole worksheet from Moodle.";

#[derive(clap::Args)]
pub struct Arguments {
    /// The external_assignment_id of an assignment that the fleet has
    #[arg(required_unless_present = "results")]
    assignment: Option<String>,
    /// Read what `grade --json` printed, and ask no fleet
    #[arg(long, value_name = "FILE", conflicts_with = "assignment")]
    results: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t = Format::Csv)]
    format: Format,
    /// Which of each student's submissions counts
    #[arg(long, alias = "attempts", default_value = "latest", value_parser = ["latest", "best"])]
    attempt: String,
    /// The file to write, or the folder for feedback and gradescope [default: standard output]
    #[arg(long, short, value_name = "PATH")]
    output: Option<PathBuf>,
    /// What a score of 100 is worth. An assignment that Canvas has needs it [default: 100, or
    /// the worksheet's maximum]
    #[arg(long, value_parser = points)]
    points: Option<f64>,
    /// The heading of the scores, such as "Lab 3 (5512)" for Canvas
    #[arg(long, value_name = "HEADING")]
    column: Option<String>,
    /// The grading worksheet that Moodle gave you, to fill in
    #[arg(long, value_name = "FILE")]
    worksheet: Option<PathBuf>,
    /// The heading of the worksheet's groups [default: Group, or where Moodle puts them]
    #[arg(long, value_name = "HEADING", requires = "worksheet")]
    group_column: Option<String>,
    #[command(flatten)]
    fleet: Address,
}

/// A gradebook, and what its user must know of it.
#[derive(Default)]
struct Export {
    content: Vec<u8>,
    /// A sentence for each grade that will not arrive. Any of them makes the exit status 2.
    problems: Vec<String>,
    advice: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// A gradebook for a spreadsheet
    Csv,
    /// A gradebook that Canvas imports
    Canvas,
    /// A grading worksheet or gradebook that Moodle imports
    Moodle,
    /// A Markdown file for each student
    Feedback,
    /// A results.json for each student
    Gradescope,
}

fn points(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|&points: &f64| points > 0.0 && points <= 1e9)
        .ok_or("it must be above 0")
}

pub async fn run(arguments: Arguments) -> anyhow::Result<ExitStatus> {
    let Arguments { format, points, ref output, ref column, ref worksheet, .. } = arguments;
    ensure!(worksheet.is_none() || format == Format::Moodle, "--worksheet needs --format moodle");
    let attempts = arguments.attempt.parse::<Attempts>()?;
    let (mut grades, unscored) = match &arguments.results {
        Some(file) => read_file(file, attempts).with_context(|| file.display().to_string())?,
        None => {
            let assignment = arguments.assignment.as_deref().unwrap_or_default();
            fetch(&Client::new(arguments.fleet)?, assignment, attempts).await?
        }
    };
    grades.sort_by_cached_key(|grade| {
        (grade.username.to_lowercase(), grade.external_user_id.clone())
    });

    let (full_points, column) = (points.unwrap_or(100.0), column.as_deref());
    let mut notes = Vec::from_iter(grades.iter().filter_map(|grade| {
        Some(format!("{} has no score: {}.", grade.username, grade.why_unscored()?))
    }));
    let may_rise = |grade: &&Grade| {
        attempts == Attempts::Best
            && grade.final_score.is_some()
            && unscored.contains(&grade.external_user_id)
    };
    notes.extend(grades.iter().filter(may_rise).map(|grade| {
        format!("{} also has an attempt without a score, which may be better.", grade.username)
    }));
    let output = output.as_deref();
    let book = match (format, worksheet) {
        (Format::Csv, _) => Some(gradebook::plain(&grades, full_points, column)?),
        (Format::Canvas, _) => Some(gradebook::canvas(&grades, points, column)?),
        (Format::Moodle, None) => Some(gradebook::moodle(&grades, full_points, column)?),
        (Format::Moodle, Some(file)) => {
            let group_column = arguments.group_column.as_deref();
            let filled = read_text(file)
                .and_then(|text| worksheet::fill(&text, &grades, points, column, group_column));
            Some(filled.with_context(|| file.display().to_string())?)
        }
        (Format::Feedback, _) => {
            write_each(output, &grades, ".md", Grade::feedback_or_refusal)?;
            None
        }
        (Format::Gradescope, _) => {
            write_each(output, &grades, "/results.json", |grade| {
                gradescope::results(grade, full_points)
            })?;
            None
        }
    };
    if let Some(book) = &book {
        write_file(output, &book.content)?;
    }
    let Export { problems, advice, .. } = book.unwrap_or_default();
    notes.extend(problems);
    notes.iter().chain(&advice).for_each(|note| eprintln!("{}", one_line(note)));
    Ok(if notes.is_empty() { ExitStatus::Success } else { ExitStatus::Error })
}
