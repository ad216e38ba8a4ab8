//! `gradefleet export`: gradebooks and feedback, from a fleet or from saved results.

mod gradebook;
mod grades;
mod gradescope;
mod output;
mod worksheet;

use std::path::PathBuf;

use anyhow::{Context, ensure};
use gradefleet_fleet::regrade::Attempts;

use self::grades::{Grade, fetched, saved};
use self::output::{write_each, write_file};
use crate::assignment::read_text;
use crate::client::{Address, Client};
use crate::report::{Ending, one_line};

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
    /// What a score of 100 is worth [default: 100, or the worksheet's maximum]
    #[arg(long, value_parser = points)]
    points: Option<f64>,
    /// The heading of the scores, such as "Lab 3 (5512)" for Canvas
    #[arg(long, value_name = "HEADING")]
    column: Option<String>,
    /// The grading worksheet that Moodle gave you, to fill in
    #[arg(long, value_name = "FILE")]
    worksheet: Option<PathBuf>,
    #[command(flatten)]
    fleet: Address,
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
    text.parse().ok().filter(|&it: &f64| it > 0.0 && it <= 1e9).ok_or("it must be above 0")
}

pub async fn run(arguments: Arguments) -> anyhow::Result<Ending> {
    let Arguments { format, points, ref output, ref column, ref worksheet, .. } = arguments;
    ensure!(worksheet.is_none() || format == Format::Moodle, "--worksheet needs --format moodle");
    let attempts = if arguments.attempt == "best" { Attempts::Best } else { Attempts::Latest };
    let (mut grades, unscored) = match &arguments.results {
        Some(file) => saved(file, attempts).with_context(|| file.display().to_string())?,
        None => {
            let assignment = arguments.assignment.as_deref().unwrap_or_default();
            fetched(&Client::new(arguments.fleet)?, assignment, attempts).await?
        }
    };
    grades.sort_by_cached_key(|it| (it.username.to_lowercase(), it.external_user_id.clone()));

    let (full, column) = (points.unwrap_or(100.0), column.as_deref());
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
    match (format, worksheet) {
        (Format::Csv, _) => write_file(output, &gradebook::plain(&grades, full, column)?)?,
        (Format::Canvas, _) => write_file(output, &gradebook::canvas(&grades, full, column)?)?,
        (Format::Moodle, None) => write_file(output, &gradebook::moodle(&grades, full, column)?)?,
        (Format::Moodle, Some(file)) => {
            let filled =
                read_text(file).and_then(|it| worksheet::fill(&it, &grades, points, column));
            let (filled, absent) = filled.with_context(|| file.display().to_string())?;
            notes.extend(absent.iter().map(|name| format!("{name} is not in the worksheet.")));
            write_file(output, &filled)?;
        }
        (Format::Feedback, _) => write_each(output, &grades, ".md", |it| it.feedback.clone())?,
        (Format::Gradescope, _) => {
            write_each(output, &grades, "/results.json", |it| gradescope::results(it, full))?;
        }
    }
    notes.iter().for_each(|note| eprintln!("{}", one_line(note)));
    Ok(if notes.is_empty() { Ending::Fine } else { Ending::Trouble })
}
