//! `gradefleet grade` grades submissions on this machine, and prints their scores.

pub mod cases;
mod live;
pub mod local;
pub mod solutions;

use std::path::PathBuf;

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

pub async fn run(arguments: Arguments, settings: Settings) -> anyhow::Result<ExitStatus> {
    let document = cases::fill_in(Document::read(&arguments.assignment)?, &settings).await?;
    let local = Local::new(&document, settings)?;
    print_warnings(&local.assignment.parsed.warnings);
    let reader = local.reader(arguments.handin)?;
    let handins = reader.handins(arguments.submissions)?;
    let mut report = Report::new(arguments.report, &local.assignment.parsed.external_id);
    local.grade(&reader, &handins, |handin, detail| report.add(handin, detail)).await?;
    Ok(report.finish()?)
}
