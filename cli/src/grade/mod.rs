//! `gradefleet grade`: the workers' engine and sandboxes, in one process.

mod assignment;
mod files;
mod live;
mod report;
mod submission;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use futures::StreamExt;
use futures::stream::FuturesOrdered;
use gradefleet_engine::language::Language;
use gradefleet_engine::pipeline::{self, Step};
use gradefleet_engine::platform::Platform;
use gradefleet_fleet::clock;
use gradefleet_fleet::reply::{Facts, Graded};
use gradefleet_fleet::request::RequestId;
use gradefleet_fleet::settings::Settings;
use gradefleet_worker::assets::AssetStore;
use gradefleet_worker::sandbox::Pool;
use gradefleet_worker::{docker, images};
use tokio::sync::Semaphore;
use tokio::task::block_in_place;

use self::assignment::AssignmentFile;
use self::live::Board;
use self::report::Report;
use self::submission::Handed;

#[derive(clap::Args)]
pub struct Arguments {
    /// A JSON or YAML file, or a folder with assignment.json or assignment.yaml
    assignment: PathBuf,
    /// A file, a folder or a zip for each student
    #[arg(required = true, value_name = "SUBMISSION")]
    submissions: Vec<PathBuf>,
    /// Print one JSON object a line, in place of the table
    #[arg(long)]
    json: bool,
    /// Print each submission's feedback before the table
    #[arg(long, conflicts_with = "json")]
    feedback: bool,
    /// The language of every submission [default: told from its files]
    #[arg(long)]
    language: Option<Language>,
    /// The language of the feedback: en or pt_br
    #[arg(long, default_value = "en")]
    locale: String,
}

struct Class {
    arguments: Arguments,
    assignment: AssignmentFile,
}

struct Grader {
    class: Class,
    sandboxes: Pool,
    assets: AssetStore,
    slots: Semaphore,
    board: Board,
}

/// Succeeds if every submission got a score, whatever the score.
pub async fn run(arguments: Arguments, mut settings: Settings) -> anyhow::Result<ExitCode> {
    let assignment = AssignmentFile::read(&arguments.assignment, settings.limits)?;
    if settings.assets.s3.is_none() {
        settings.assets.dir.get_or_insert_with(|| assignment.folder.clone());
    }
    let class = Class { arguments, assignment };
    let grader = Grader {
        assets: AssetStore::new(&settings.assets)?,
        sandboxes: open_pool(&class, &settings).await?,
        slots: Semaphore::new(settings.worker.slots.get()),
        board: Board::new(Step::plan(&class.assignment.parsed).len()),
        class,
    };
    let all_scored = tokio::select! {
        all_scored = grader.grade_class() => all_scored,
        never = grader.sandboxes.keep_sweeping() => match never {},
    };
    grader.sandboxes.close().await;
    Ok(if all_scored? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Images are built first, so that no build slows a program that is being timed.
async fn open_pool(class: &Class, settings: &Settings) -> anyhow::Result<Pool> {
    let docker = docker::connect().await?;
    let readable = class.arguments.submissions.iter().filter_map(|path| class.read(path, "").ok());
    let needed = readable.map(|handed| images::for_language(&settings.sandbox, handed.language));
    for image in BTreeSet::from_iter(needed) {
        images::ensure(&docker, image, &crate::images::announce).await?;
    }
    Pool::open(docker, settings, 0).await
}

impl Class {
    fn read(&self, path: &Path, name: &str) -> anyhow::Result<Handed> {
        let Arguments { language, locale, .. } = &self.arguments;
        block_in_place(|| Handed::read(path, name, &self.assignment, *language, locale))
    }
}

impl Grader {
    async fn grade_class(&self) -> anyhow::Result<bool> {
        let arguments = &self.class.arguments;
        let names = submission::names(&arguments.submissions);
        let jobs = (1..).zip(arguments.submissions.iter().zip(&names));
        let mut results: FuturesOrdered<_> =
            jobs.map(async |(id, (path, name))| (name, self.grade(id, path, name).await)).collect();
        let mut report = Report::new(arguments);
        while let Some((name, result)) = results.next().await {
            self.board.aside(|| report.add(name, result))?;
        }
        Ok(report.finish()?)
    }

    async fn grade(&self, id: u64, path: &Path, name: &str) -> anyhow::Result<(Graded, Handed)> {
        let _slot = self.slots.acquire().await?;
        let handed = self.class.read(path, name)?;
        let (submission, language) = (&handed.submission, handed.language);
        let facts = Facts::of(submission, language, None);
        let trail = &self.board.line_for(name);
        let platform = Platform { sandboxes: &self.sandboxes, assets: &self.assets, trail };
        let outcome =
            pipeline::grade(&self.class.assignment.parsed, submission, language, platform).await;
        let graded = Graded {
            id,
            request_id: RequestId::random(),
            facts,
            metadata: None,
            refusal: None,
            graded_at: Some(clock::now()),
            outcome,
        };
        Ok((graded, handed))
    }
}
