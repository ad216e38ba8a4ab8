//! The steps that turn a prepared submission into a score and a report.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Deserialize;
use tracing::Instrument;
use tracing::field::Empty;

use super::{Job, StepResult, TestProgress, counted};
use crate::assignment::criteria::Test;
use crate::check::Context;
use crate::feedback;
use crate::input::files::File;
use crate::platform::PlatformError;
use crate::platform::prompt::{Prompt, Question};
use crate::progress::Progress;
use crate::results::{Comparison, Disclosure, Focus, ResultTree};
use crate::setup::checker::Checkers;
use crate::syntax::{self, Analysis};
use crate::verdict::{CaseStatus, Failure, Fault, StepError, Verdict};

impl<'a> Job<'a> {
    /// Returns the file that a test names, or all submitted files if it names none.
    fn target_files(&self, test: &Test) -> &'a [File] {
        match &test.file {
            Some(name) => {
                self.files_by_name.get(&**name).map_or(&[], |&file| std::slice::from_ref(file))
            }
            None => &self.submission.files,
        }
    }

    /// Asks the model about all AI tests in one request.
    pub(super) async fn ask_model(&mut self) -> StepResult {
        let as_source = |file: &'a File| Some((&file.name, self.notebooks.as_source(file)?.0));
        let notebooks =
            HashMap::<_, _>::from_iter(self.submission.files.iter().filter_map(as_source));
        let question = |&test: &&'a Test| {
            let text = test.check.question()?;
            let in_scope =
                self.target_files(test).iter().filter(|file| self.submission.in_scope(file));
            let files =
                Vec::from_iter(in_scope.map(|file| notebooks.get(&file.name).unwrap_or(file)));
            (!files.is_empty()).then_some(Question { path: &test.path, text, files })
        };
        let questions = Vec::from_iter(self.run_order.iter().filter_map(question));
        if questions.is_empty() {
            return Ok("No AI test has a file to ask about.".to_owned());
        }
        let prompt = Prompt::new(&questions, self.submission.locale);
        self.answers = self.platform.model.ask(&prompt).await.map_err(|error| Failure {
            fault: Fault::Platform,
            error: StepError::AiBatchFailed {
                message: error.to_string(),
                retryable: matches!(error, PlatformError::Unavailable(_)),
            },
        })?;
        Ok(format!("The model answered {}.", counted(questions.len(), "test")))
    }

    pub(super) async fn parse_sources(&mut self) -> StepResult {
        if !self.run_order.iter().any(|test| test.check.reads_syntax()) {
            return Ok("No test reads the source, so nothing was parsed.".to_owned());
        }
        let (submission, language) = (self.submission, self.language);
        let sources = submission.files.iter().filter(|file| syntax::is_code(file));
        let mut notebooks = HashMap::new();
        let mut readable = |file: &File| match self.notebooks.as_source(file) {
            Some((source, cell_starts)) => {
                notebooks.insert(file.name.clone(), cell_starts);
                source
            }
            None => file.clone(),
        };
        let sources = sources.filter(|file| submission.in_scope(file)).map(&mut readable).collect();
        let parse =
            move || Analysis { notebooks, ..Analysis::of(sources, language, syntax::TIME_BUDGET) };
        let analysis = tokio::task::spawn_blocking(parse).await?;

        let mut message = format!("Parsed {}", counted(analysis.sources.len(), "file"));
        for (count, state) in [
            (analysis.files_with_errors(), "with syntax errors"),
            (analysis.unparsed.len(), "left out as binary or beyond the limits"),
        ] {
            message.extend((count > 0).then(|| format!("; {count} {state}")));
        }
        self.analysis = Arc::new(analysis);
        Ok(message + ".")
    }

    pub(super) async fn run_tests(&mut self) -> StepResult {
        let submission = self.submission;
        let total = self.run_order.len();
        let mut cache = http::Extensions::new();
        let mut checker_workspaces = HashMap::new();
        self.workspace.finish_setup();
        for (index, &test) in self.run_order.iter().enumerate() {
            let mut parts = Vec::new();
            let context = Context {
                submission,
                parts: &mut parts,
                files: self.target_files(test),
                answer: self.answers.get(&test.path),
                scope: submission.scope.as_ref(),
                analysis: &self.analysis,
                cache: &mut cache,
                language: self.language,
                locale: submission.locale,
                limits: test.limits,
                provided: &self.assignment.setup.block(self.language).files,
                grading_files: self.grading_files(),
                workspace: &mut self.workspace,
                assets: self.platform.assets,
                checkers: Checkers {
                    by_name: &self.assignment.setup.checkers,
                    time_for_each: self.assignment.time_per_submission,
                    sandboxes: self.platform.sandboxes,
                    workspaces: &mut checker_workspaces,
                },
            };
            let span =
                tracing::info_span!("test", test = test.path, score = Empty, verdict = Empty);
            let mark = test.check.run(context).instrument(span.clone()).await?;
            let verdict = mark.metadata.get(Verdict::KEY).and_then(|verdict| verdict.as_str());
            span.record("score", mark.score).record("verdict", verdict);
            let cases = mark.metadata.get(CaseStatus::KEY).filter(|_| !test.hidden);
            let progress = TestProgress {
                path: test.path.clone(),
                name: test.name.clone(),
                score: mark.score,
                verdict: verdict.map(str::to_owned),
                number: index + 1,
                total,
                cases: cases.and_then(|list| Vec::deserialize(list).ok()).unwrap_or_default(),
                hidden: test.hidden || parts.iter().any(|part| part.hidden),
            };
            match progress.hidden && self.assignment.policy.delays_hidden_results() {
                true => self.outcome.disclosure = Disclosure::Delayed,
                false => self.platform.trail.record(Progress::TestFinished(progress)),
            }
            match parts.is_empty() {
                true => drop(self.marks.insert(test.path.clone(), mark)),
                false => self.marks.extend(self.criteria.to_mut().split(test, mark.score, parts)),
            }
        }
        Ok(self.score())
    }

    /// Builds the result tree from the tests' marks, and returns the step's message.
    fn score(&mut self) -> String {
        let criteria = &*self.criteria;
        let tree = ResultTree::new(criteria, &self.marks);
        let final_score = tree.final_score;
        let scores: IndexMap<_, _> = (criteria.tests_in_tree_order().into_iter())
            .map(|test| (test.path.clone(), self.marks[test.path.as_str()].score))
            .collect();
        let passed = tree.tests().into_iter().filter(|test| test.passed()).count();
        let message = format!(
            "Passed {passed} of {}; score {final_score:.2}.",
            counted(scores.len(), "test")
        );

        let baseline = self.submission.baseline.as_deref();
        self.outcome.comparison =
            baseline.and_then(|old| Comparison::new(old, final_score, &scores));
        self.outcome.final_score = Some(final_score);
        self.outcome.score_vector = Some(scores);
        self.outcome.result_tree = Some(tree);
        message
    }

    pub(super) fn rank_tests(&mut self) -> StepResult {
        self.outcome.focus = Some(Focus::new(&self.criteria, &self.marks));
        Ok("Ranked the tests by points lost.".to_owned())
    }

    pub(super) fn write_feedback(&mut self) -> StepResult {
        let graded = self.outcome.focus.as_ref().zip(self.outcome.final_score);
        let (focus, score) = graded.ok_or_else(|| Failure::internal("nothing was graded"))?;
        let (options, locale) = (&self.assignment.policy.report, self.submission.locale);
        self.outcome.feedback = Some(feedback::grade_report(options, focus, Some(score), locale));
        Ok("Wrote the report.".to_owned())
    }

    /// Names the webhooks, but calls none. The write that stores the result queues the calls. That
    /// way an attempt that was replaced sends no grade, and a submission that failed in an earlier
    /// step is still reported.
    pub(super) fn name_destinations(&self) -> StepResult {
        let names = Vec::from_iter(self.assignment.webhooks.iter().map(String::as_str));
        Ok(format!("The result goes to {}.", names.join(", ")))
    }
}
