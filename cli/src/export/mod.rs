//! `gradefleet export`: gradebooks and feedback, from a fleet or from saved results.

mod gradebook;
mod gradescope;
mod worksheet;

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use gradefleet_engine::results::{Fault, Status};
use gradefleet_fleet::regrade::Attempts;
use serde::Deserialize;
use serde_json::{Deserializer, Value};

use crate::assignment::read_text;
use crate::client::{Address, Client};
use crate::report::{Ending, one_line, progress_bar};

const AT_ONCE: usize = 8;
const MAX_FILE_NAME_BYTES: usize = 180;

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

/// The submission that counts for a student.
#[derive(Deserialize)]
struct Grade {
    /// A student whose files could not be read has none.
    external_assignment_id: Option<String>,
    external_user_id: String,
    username: String,
    #[serde(default)]
    submitted_at: String,
    refusal: Option<String>,
    status: Status,
    fault: Option<Fault>,
    final_score: Option<f64>,
    feedback: Option<String>,
    /// One that was graded elsewhere may have any shape.
    #[serde(default)]
    result_tree: Value,
    #[serde(default)]
    pipeline_execution: Value,
    #[serde(default)]
    submission_metadata: Value,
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

/// What counts, and the users who have any attempt without a score.
type Found = (Vec<Grade>, HashSet<String>);

fn choose<T>(
    attempts: Attempts,
    newest_first: Vec<T>,
    describe: impl Fn(&T) -> (&str, Option<f64>),
) -> (Vec<T>, HashSet<String>) {
    let unscored = newest_first.iter().map(&describe).filter(|(_, score)| score.is_none());
    let unscored = unscored.map(|(user, _)| user.to_owned()).collect();
    (attempts.among(newest_first, describe), unscored)
}

fn saved(file: &Path, attempts: Attempts) -> anyhow::Result<Found> {
    let text = read_text(file)?;
    let all: Result<Vec<Grade>, _> = Deserializer::from_str(&text).into_iter().collect();
    let mut all = all.context("it is not what --json prints")?;
    let assignments = HashSet::<_>::from_iter(all.iter().flat_map(|it| &it.external_assignment_id));
    ensure!(assignments.len() == 1, "it must hold the results of one assignment");
    all.reverse();
    Ok(choose(attempts, all, |grade| (&grade.external_user_id, grade.final_score)))
}

async fn fetched(client: &Client, assignment: &str, attempts: Attempts) -> anyhow::Result<Found> {
    let all = client.submissions(assignment).await?;
    let (rows, unscored) =
        choose(attempts, all, |row| (&row.facts.external_user_id, row.final_score));
    let bar = progress_bar("Read", rows.len() as u64);
    let read = async |id: u64| client.read(&["submissions", &id.to_string()], &[]).await;
    let grades = stream::iter(rows).map(|row| read(row.id)).buffered(AT_ONCE);
    Ok((grades.inspect(|_| bar.inc(1)).try_collect().await?, unscored))
}

impl Grade {
    /// Out of `full`, to two decimals.
    fn points(&self, full: f64) -> Option<f64> {
        self.final_score.map(|score| (score * full).round() / 100.0)
    }

    fn why_unscored(&self) -> Option<&str> {
        match (self.final_score, self.fault) {
            (Some(_), _) => None,
            (None, _) if self.refusal.is_some() => self.refusal.as_deref(),
            (None, Some(Fault::Assignment)) => Some("the assignment needs a correction"),
            (None, _) if self.status == Status::Failed => {
                Some("grading failed, by no fault of theirs")
            }
            (None, _) => Some("it is still being graded"),
        }
    }

    /// Safe on any file system, whatever the student is called.
    fn file_name(&self) -> String {
        let (name, id) = (&self.username, &self.external_user_id);
        let whole = if name == id { name.clone() } else { format!("{name}_{id}") };
        let safe = whole.replace(|it: char| !it.is_alphanumeric() && !" -_.@".contains(it), "_");
        let safe =
            safe[..safe.floor_char_boundary(MAX_FILE_NAME_BYTES)].trim_matches([' ', '.', '-']);
        if safe.is_empty() { "_".into() } else { safe.into() }
    }
}

fn write_file(output: Option<&Path>, content: &[u8]) -> anyhow::Result<()> {
    match output {
        Some(file) => fs::write(file, content).with_context(|| file.display().to_string()),
        None => Ok(io::stdout().write_all(content)?),
    }
}

/// One student's alone may go to standard output.
fn write_each(
    folder: Option<&Path>,
    grades: &[Grade],
    ending: &str,
    content: impl Fn(&Grade) -> Option<String>,
) -> anyhow::Result<()> {
    let folder = match (folder, grades) {
        (Some(folder), _) => folder,
        (None, [only]) => return write_file(None, content(only).unwrap_or_default().as_bytes()),
        (None, _) => bail!("name a folder for the students' files with --output"),
    };
    let mut uses = HashMap::<_, usize>::new();
    for grade in grades {
        let mut name = grade.file_name();
        let count = uses.entry(name.to_lowercase()).and_modify(|count| *count += 1).or_insert(1);
        name.extend((*count > 1).then(|| format!(" ({count})")));
        let Some(content) = content(grade) else { continue };
        let file = folder.join(name + ending);
        fs::create_dir_all(file.parent().unwrap_or(folder))
            .context(folder.display().to_string())?;
        write_file(Some(&file), content.as_bytes())?;
    }
    Ok(())
}
