//! `gradefleet grade`: the workers' engine and sandboxes, in one process.

mod live;
mod names;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Context;
use async_trait::async_trait;
use futures::StreamExt;
use futures::stream::FuturesOrdered;
use gradefleet_engine::assignment::Assignment;
use gradefleet_engine::json::Field;
use gradefleet_engine::language::Language;
use gradefleet_engine::pipeline::{self, Step};
use gradefleet_engine::platform::{Platform, PlatformError, Sandbox, Sandboxes};
use gradefleet_engine::submission::Submission;
use gradefleet_fleet::clock;
use gradefleet_fleet::reply::{Facts, Graded};
use gradefleet_fleet::request::RequestId;
use gradefleet_fleet::settings::Settings;
use gradefleet_worker::assets::AssetStore;
use gradefleet_worker::model::ModelClient;
use gradefleet_worker::sandbox::Pool;
use gradefleet_worker::{docker, images};
use tokio::sync::Semaphore;
use tokio::task::block_in_place;

use self::live::Board;
use crate::assignment::Written;
use crate::handin::{self, Reader};
use crate::report::{self, Ending, Report};

#[derive(clap::Args)]
pub struct Arguments {
    /// A JSON or YAML file, or a folder with assignment.json or assignment.yaml
    assignment: PathBuf,
    /// A file, a folder or a zip for each student
    #[arg(required = true, value_name = "SUBMISSION")]
    submissions: Vec<PathBuf>,
    #[command(flatten)]
    handin: handin::Options,
    #[command(flatten)]
    report: report::Options,
}

struct Class<'a> {
    assignment: &'a Assignment,
    reader: Reader<'a>,
    paths: Vec<PathBuf>,
}

struct Grader<'a> {
    class: &'a Class<'a>,
    sandboxes: &'a dyn Sandboxes,
    assets: &'a AssetStore,
    model: &'a ModelClient,
    slots: Semaphore,
    board: Board,
}

pub async fn run(arguments: Arguments, mut settings: Settings) -> anyhow::Result<Ending> {
    let (mut written, folder) = Written::read(&arguments.assignment, settings.limits)?;
    // Only a dispatcher calls them.
    written.parsed.webhooks.clear();
    if settings.assets.s3.is_none() {
        settings.assets.dir.get_or_insert(folder);
    }
    let assignment = &written.parsed;
    let reader = Reader::new(arguments.handin, &assignment.external_id, Some(&written))?;
    let class = &Class { assignment, reader, paths: arguments.submissions };
    let (assets, plan) = (&AssetStore::new(&settings.assets)?, Step::plan(assignment));
    let model = &ModelClient::new(&settings.ai);
    let grade_in = async |sandboxes: &dyn Sandboxes| {
        let (slots, board) = (Semaphore::new(settings.worker.slots.get()), Board::new(plan.len()));
        let grader = Grader { class, sandboxes, assets, model, slots, board };
        grader.grade_class(Report::new(arguments.report)).await
    };
    if !plan.contains(&Step::Sandbox) {
        return grade_in(&WithoutDocker).await;
    }
    let pool = open_pool(class, &settings).await?;
    let interrupt = crate::stop_signal()?;
    let ending = tokio::select! {
        () = interrupt.cancelled() => Err(anyhow::anyhow!("interrupted")),
        ending = grade_in(&pool) => ending,
        never = pool.keep_sweeping() => match never {},
    };
    pool.close().await;
    ending
}

struct WithoutDocker;

#[async_trait]
impl Sandboxes for WithoutDocker {
    async fn take(&self, _: Language) -> Result<Box<dyn Sandbox>, PlatformError> {
        Err(PlatformError::Refused("no sandbox was planned".into()))
    }
}

/// Images are built first, so that no build slows a program that is being timed.
async fn open_pool(class: &Class<'_>, settings: &Settings) -> anyhow::Result<Pool> {
    let docker = docker::connect().await?;
    let readable = class.paths.iter().filter_map(|path| class.read(path, "").ok());
    let needed = readable.map(|(_, language, _)| images::for_language(&settings.sandbox, language));
    for image in BTreeSet::from_iter(needed) {
        images::ensure(&docker, image, &crate::images::announce).await?;
    }
    Pool::open(docker, settings, 0).await
}

impl Class<'_> {
    /// Also gives the `files` list of the request.
    fn read(&self, path: &Path, name: &str) -> anyhow::Result<(Submission, Language, String)> {
        block_in_place(|| {
            let request = self.reader.request(path, name)?;
            let submission = Submission::read(&Field::parse(request.to_string().as_bytes())?)?;
            let language = self.assignment.language_for(submission.language)?;
            Ok((submission, language, request["files"].to_string()))
        })
    }
}

impl Grader<'_> {
    async fn grade_class(&self, mut report: Report) -> anyhow::Result<Ending> {
        let names = names::distinguishing(&self.class.paths);
        let jobs = (1..).zip(self.class.paths.iter().zip(&names));
        let mut results: FuturesOrdered<_> = jobs
            .map(async |(id, (path, name))| (name, path, self.grade(id, path, name).await))
            .collect();
        while let Some((name, path, detail)) = results.next().await {
            self.board.aside(|| report.add(name, path, detail))?;
        }
        Ok(report.finish()?)
    }

    /// Gives what `GET /submissions/{id}` would.
    async fn grade(&self, id: u64, path: &Path, name: &str) -> anyhow::Result<String> {
        let _slot = self.slots.acquire().await?;
        let (submission, language, files) = self.class.read(path, name)?;
        let facts = Facts::of(&submission, language, None);
        let trail = &self.board.line_for(name);
        let platform =
            Platform { sandboxes: self.sandboxes, assets: self.assets, model: self.model, trail };
        let outcome = pipeline::grade(self.class.assignment, &submission, language, platform).await;
        let graded = Graded {
            id,
            request_id: RequestId::random(),
            facts,
            metadata: submission.metadata,
            refusal: None,
            resent_from: None,
            queue_position: None,
            graded_at: Some(clock::now()),
            outcome,
            external: None,
        };
        serde_json::to_string(&graded.detail(&files)?).context("the result was not written")
    }
}
