//! `gradefleet export` writes gradebooks and feedback, from a fleet or from saved results.

mod course;
mod gradebook;
mod grades;
mod gradescope;
pub mod moodle_names;
mod output;
mod placement;
mod worksheet;

use std::path::PathBuf;

use anyhow::{Context, ensure};
use gradefleet_engine::assignment::schedule::Counts;
use gradefleet_engine::grades::Grade;
use gradefleet_fleet::gradebook::{of_assignment, of_course};
use gradefleet_fleet::spreadsheet::Table;

use self::grades::{SubmissionResult, fetch, read_file};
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
    #[arg(required_unless_present_any = ["results", "course"])]
    assignment: Option<String>,
    /// Write one gradebook with all of this course's assignments, as csv or xlsx
    #[arg(long, conflicts_with_all = ["assignment", "results", "column", "worksheet"])]
    course: Option<String>,
    /// Read what `grade --json` printed, and ask no fleet
    #[arg(long, value_name = "FILE", conflicts_with = "assignment")]
    results: Option<PathBuf>,
    /// What to write [default: xlsx for an --output that ends so, or csv]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Which of each student's submissions counts [default: as the schedule says, or latest]
    #[arg(long, alias = "attempts", value_parser = ["latest", "best"])]
    attempt: Option<String>,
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
    /// The same for Excel, which garbles the accents of a CSV file
    Xlsx,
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
    let names_a_workbook =
        output.as_ref().is_some_and(|it| it.extension() == Some("xlsx".as_ref()));
    let format = format.unwrap_or(if names_a_workbook { Format::Xlsx } else { Format::Csv });
    ensure!(worksheet.is_none() || format == Format::Moodle, "--worksheet needs --format moodle");
    ensure!(output.is_some() || format != Format::Xlsx, "name the workbook's file with --output");
    let counts = Counts::NAMES.iter().find(|(name, _)| Some(*name) == arguments.attempt.as_deref());
    let (counts, output) = (counts.map(|&(_, counts)| counts), output.as_deref());
    let (full_points, column) = (points.unwrap_or(100.0), column.as_deref());

    if let Some(course) = &arguments.course {
        ensure!(
            [Format::Csv, Format::Xlsx].contains(&format),
            "--course needs --format csv or xlsx"
        );
        let columns = course::fetch(&Client::new(arguments.fleet)?, course, counts).await?;
        write_file(output, &plain(&of_course(&columns, full_points), format)?.content)?;
        let of_column = |(name, grades): &(String, Vec<_>)| {
            Vec::from_iter(unsettled(grades).into_iter().map(|note| format!("{name}: {note}")))
        };
        return Ok(report(columns.iter().flat_map(of_column).collect(), Export::default()));
    }
    let class = match &arguments.results {
        Some(file) => read_file(file, counts).with_context(|| file.display().to_string())?,
        None => {
            let assignment = arguments.assignment.as_deref().unwrap_or_default();
            let with_results = [Format::Feedback, Format::Gradescope].contains(&format);
            fetch(&Client::new(arguments.fleet)?, assignment, counts, with_results).await?
        }
    };
    // Only a gradebook for people has a row for a student of whom there is nothing to say.
    let present =
        class.grades.iter().filter(|grade| grade.has_handed_in() || grade.grade.is_some());
    let mut grades = Vec::from_iter(present.cloned());
    if format == Format::Moodle {
        grades.iter_mut().for_each(moodle_names::take_name_from_download);
    }
    let book = match (format, worksheet) {
        (Format::Csv | Format::Xlsx, _) => {
            Some(plain(&of_assignment(&class.grades, full_points, column), format)?)
        }
        (Format::Canvas, _) => {
            Some(gradebook::canvas(&grades, points, column.unwrap_or(&class.assignment))?)
        }
        (Format::Moodle, None) => Some(gradebook::moodle(&grades, full_points, column)?),
        (Format::Moodle, Some(file)) => {
            let group_column = arguments.group_column.as_deref();
            let filled = read_text(file)
                .and_then(|text| worksheet::fill(&text, &grades, points, column, group_column));
            Some(filled.with_context(|| file.display().to_string())?)
        }
        (Format::Feedback, _) => {
            write_each(output, &grades, ".md", |grade| feedback(grade, class.result_of(grade)))?;
            None
        }
        (Format::Gradescope, _) => {
            write_each(output, &grades, "/results.json", |grade| {
                gradescope::results(grade, class.result_of(grade), full_points)
            })?;
            None
        }
    };
    if let Some(book) = &book {
        write_file(output, &book.content)?;
    }
    let mut book = book.unwrap_or_default();
    let missing = class.grades.len() - grades.len();
    book.advice
        .extend((missing > 0).then(|| format!("Students who have handed in nothing: {missing}.")));
    Ok(report(unsettled(&grades), book))
}

fn plain(table: &Table, format: Format) -> anyhow::Result<Export> {
    let content = if format == Format::Xlsx { table.to_xlsx()? } else { table.to_csv() };
    Ok(Export { content, ..Export::default() })
}

/// Returns a student's report, and after it how their grade came about.
fn feedback(grade: &Grade, result: Option<&SubmissionResult>) -> Option<String> {
    // A hand-in that could not be read has no feedback, but its student needs the reason.
    let explained = |refusal: &String| {
        format!("# Your submission was not graded\n\n    {}\n", one_line(refusal))
    };
    let report =
        result.and_then(|it| it.feedback.clone().or_else(|| it.refusal.as_ref().map(explained)));
    let explanation = grade.explanation(result.map(|it| it.locale).unwrap_or_default());
    report
        .into_iter()
        .chain(explanation)
        .reduce(|report, explanation| format!("{report}\n{explanation}"))
}

/// Returns a sentence for each student who has handed in, and whose grade is missing or may still change.
fn unsettled(grades: &[Grade]) -> Vec<String> {
    let note = |grade: &Grade| match (grade.why_unfinished(), &grade.unscored) {
        (Some(reason), _) => Some(format!("{} has no score: {reason}.", grade.name)),
        (None, Some(_)) => Some(format!(
            "{} also has an attempt without a score, which may be better.",
            grade.name
        )),
        (None, None) => None,
    };
    grades.iter().filter_map(note).collect()
}

fn report(mut notes: Vec<String>, Export { problems, advice, .. }: Export) -> ExitStatus {
    notes.extend(problems);
    notes.iter().chain(&advice).for_each(|note| eprintln!("{}", one_line(note)));
    if notes.is_empty() { ExitStatus::Success } else { ExitStatus::Error }
}
