//! Grades submissions in this process, with the same engine and sandboxes that a worker uses.

use std::collections::BTreeSet;

use anyhow::Context;
use async_trait::async_trait;
use futures::StreamExt;
use futures::stream::FuturesOrdered;
use gradefleet_engine::json::Field;
use gradefleet_engine::language::Language;
use gradefleet_engine::pipeline::{self, Step};
use gradefleet_engine::platform::{Platform, PlatformError, Requirements, Sandbox, Sandboxes};
use gradefleet_engine::submission::Submission;
use gradefleet_fleet::reply::{SubmissionInfo, SubmissionState};
use gradefleet_fleet::settings::{ImagePatterns, Isolation, Settings};
use gradefleet_worker::assets::AssetStore;
use gradefleet_worker::model::ModelClient;
use gradefleet_worker::sandbox::Pool;
use gradefleet_worker::{docker, images};
use serde_json::Value;
use tokio::sync::Semaphore;
use tokio::task::block_in_place;

use super::live::Board;
use crate::assignment::{Document, ParsedAssignment};
use crate::handin::{self, Handin, Reader};
use crate::report::print_reading_notes;

pub struct Local {
    pub assignment: ParsedAssignment,
    settings: Settings,
    assets: AssetStore,
    model: ModelClient,
}

struct Grader<'a> {
    local: &'a Local,
    reader: &'a Reader<'a>,
    sandboxes: &'a dyn Sandboxes,
    slots: Semaphore,
    board: Board,
}

impl Local {
    pub fn new(document: &Document, mut settings: Settings) -> anyhow::Result<Self> {
        let mut assignment = document.parse(&settings)?;
        // Whoever grades on their own machine chooses the assignment too.
        settings.sandbox.allowed_images = ImagePatterns::any();
        // Only a dispatcher calls webhooks.
        assignment.parsed.webhooks.clear();
        if settings.assets.s3.is_none() {
            settings.assets.dir.get_or_insert(document.folder()?);
        }
        let assets =
            AssetStore::new(&settings.assets)?.with_files(document.large_data.files.clone());
        let model = ModelClient::new(&settings.ai);
        Ok(Self { assignment, settings, assets, model })
    }

    pub fn reader(&self, options: handin::Options) -> anyhow::Result<Reader<'_>> {
        Reader::new(options, &self.assignment.parsed.external_id, Some(&self.assignment))
    }

    /// Grades the hand-ins, and calls `take` in their order with what `GET /submissions/{id}` would
    /// return for each.
    pub async fn grade(
        &self,
        reader: &Reader<'_>,
        handins: &[Handin],
        mut take: impl FnMut(&Handin, anyhow::Result<String>) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let plan = Step::plan(&self.assignment.parsed);
        let mut grade_in = async |sandboxes: &dyn Sandboxes| {
            let slots = Semaphore::new(self.settings.worker.slots.get());
            let board = Board::new(plan.len(), handins.len());
            let grader = &Grader { local: self, reader, sandboxes, slots, board };
            let grade = async |(id, handin)| (handin, grader.grade(id, handin).await);
            let mut results = FuturesOrdered::from_iter((1..).zip(handins).map(grade));
            while let Some((handin, detail)) = results.next().await {
                grader.board.aside(|| take(handin, detail))?;
            }
            Ok(())
        };
        if !plan.contains(&Step::Sandbox) {
            return grade_in(&WithoutDocker).await;
        }
        let pool = self.open_pool(reader, handins).await?;
        let interrupt = crate::signals::stop_signal()?;
        let graded = tokio::select! {
            () = interrupt.cancelled() => Err(anyhow::anyhow!("interrupted")),
            graded = grade_in(&pool) => graded,
            never = pool.keep_sweeping() => match never {},
        };
        pool.close().await;
        graded
    }

    /// Images are built first, so that no build slows a program that is being timed.
    async fn open_pool(&self, reader: &Reader<'_>, handins: &[Handin]) -> anyhow::Result<Pool> {
        let docker = docker::connect_for_grading().await?;
        let assignment = &self.assignment.parsed;
        let needs_of = |languages: &[Language]| {
            Vec::from_iter(
                languages.iter().flat_map(|&it| pipeline::sandboxes_needed(assignment, it)),
            )
        };
        let image = |needed: &Requirements| images::meeting(&self.settings.sandbox, needed);
        let mut languages = assignment.languages.clone();
        languages.retain(|&offered| reader.language().is_none_or(|asked| asked == offered));
        let mut lacks_any = false;
        for needed in needs_of(&languages) {
            lacks_any |= !images::exists(&docker, &image(&needed)).await?;
        }
        // Reading every hand-in twice is worth it only to spare a build that nobody needs.
        if lacks_any {
            let used = handins.iter().filter_map(|handin| Some(self.read(reader, handin).ok()?.1));
            languages = Vec::from_iter(BTreeSet::from_iter(used));
        }
        let needed = needs_of(&languages);
        for image in BTreeSet::from_iter(needed.iter().map(image)) {
            images::ensure(&docker, &image, &crate::images::announce).await?;
        }
        // A spare container would be wasted on the last submission.
        let pool = Pool::open(docker, &self.settings, 0).await?;
        // If nesting is asked for and cannot be had, that is said once and not for each hand-in.
        if let (Isolation::Nested, Some(first)) = (self.settings.sandbox.isolation, needed.first())
            && let Err(error) = pool.choose_isolation(first).await
        {
            pool.close().await;
            return Err(error);
        }
        Ok(pool)
    }

    /// Reads a hand-in as a submission. It also returns the language, and the request that it was
    /// read from.
    fn read(
        &self,
        reader: &Reader,
        handin: &Handin,
    ) -> anyhow::Result<(Submission, Language, Value)> {
        block_in_place(|| {
            let request = reader.request(handin)?;
            let text = request.to_string();
            let body = Field::parse(text.as_bytes())?.knowing(self.settings.languages);
            let submission = Submission::read(&body)?;
            let language = self.assignment.parsed.language_for(submission.language)?;
            Ok((submission, language, request))
        })
    }
}

struct WithoutDocker;

#[async_trait]
impl Sandboxes for WithoutDocker {
    async fn take(&self, _: Language) -> Result<Box<dyn Sandbox>, PlatformError> {
        Err(PlatformError::Refused("no sandbox was planned".into()))
    }
}

impl Grader<'_> {
    async fn grade(&self, id: u64, handin: &Handin) -> anyhow::Result<String> {
        let _slot = self.slots.acquire().await?;
        let trail = &self.board.line_for(&handin.name);
        let Local { assignment, assets, model, .. } = self.local;
        let (submission, language, request) = self.local.read(self.reader, handin)?;
        self.board.aside(|| print_reading_notes(&handin.name, &request));
        let files = request["files"].to_string();
        let info = SubmissionInfo::of(&submission, language, None);
        let platform = Platform { sandboxes: self.sandboxes, assets, model, trail };
        let outcome = pipeline::grade(&assignment.parsed, &submission, language, platform).await;
        let graded = SubmissionState {
            metadata: submission.metadata,
            ..SubmissionState::finished_now(id, info, outcome)
        };
        serde_json::to_string(&graded.detail(&files)?).context("the result was not written")
    }
}
