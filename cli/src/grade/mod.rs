//! `gradefleet grade` grades submissions on this machine, and prints their scores.

mod cases;
mod live;
pub mod local;
pub mod solutions;

use std::path::{Path, PathBuf};

use gradefleet_fleet::settings::Settings;

use self::local::Local;
use crate::assignment::{Document, print_warnings};
use crate::handin;
use crate::report::{self, ExitStatus, Report};

#[derive(clap::Args)]
pub struct Arguments {
    /// A JSON or YAML file, or a folder with assignment.json or assignment.yaml
    assignment: PathBuf,
    /// A file, a folder or an archive for each student
    #[arg(required = true, value_name = "SUBMISSION")]
    submissions: Vec<PathBuf>,
    #[command(flatten)]
    handin: handin::Options,
    #[command(flatten)]
    report: report::Options,
}

/// Reads an assignment, and does what must be done once before it is graded with or pushed.
pub async fn read_assignment(path: &Path, settings: &Settings) -> anyhow::Result<Document> {
    cases::fill_in(Document::read(path)?.with_images(settings).await?, settings).await
}

pub async fn run(arguments: Arguments, settings: Settings) -> anyhow::Result<ExitStatus> {
    let document = read_assignment(&arguments.assignment, &settings).await?;
    let local = Local::new(&document, settings)?;
    print_warnings(&local.assignment.parsed.warnings);
    let reader = local.reader(arguments.handin)?;
    let handins = reader.handins(arguments.submissions)?;
    let mut report = Report::new(arguments.report, &local.assignment.parsed.external_id);
    local.grade(&reader, &handins, |handin, detail| report.add(handin, detail)).await?;
    report.finish()
}
