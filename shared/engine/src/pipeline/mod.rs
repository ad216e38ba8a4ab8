//! Takes one submission through the steps of grading, in order, until one of them fails.
//!
//! [`grade`] is the entry point. `plan` decides which steps the assignment needs, and
//! `Job::perform` lists the method that carries out each one.

mod file_check;
mod grading;
mod notebooks;
mod plan;
mod setup;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Instant;

use futures::FutureExt;
use tracing::field::Empty;
use tracing::{Instrument, Span};

use self::notebooks::Notebooks;
use crate::assignment::Assignment;
use crate::assignment::criteria::{Criteria, Test};
use crate::feedback;
use crate::input::files::File;
use crate::input::language::Language;
use crate::platform::prompt::Answers;
use crate::platform::{Platform, Requirements};
pub use crate::progress::{
    CaseProgress, Category, PipelineExecution, PipelineStatus, Progress, Step, StepRecord,
    StepStatus, TestProgress,
};
use crate::results::{Disclosure, Marks, Outcome, Status};
use crate::setup::checker::Checker;
use crate::submission::Submission;
use crate::syntax::Analysis;
use crate::verdict::Fault;
pub use crate::verdict::{ErrorDetails, FailedCommand, Failure, StepError};
pub use crate::workspace::Workspace;
use crate::workspace::ending::out_of_real_time;

/// Holds a step's message for the trail, or the failure with which the step ended the run.
type StepResult = Result<String, Failure>;

/// The state of one submission that is being graded. Each step leaves its results here for the
/// later ones.
struct Job<'a> {
    assignment: &'a Assignment,
    submission: &'a Submission,
    language: Language,
    platform: Platform<'a>,
    /// The moment at which the job is ended, however little processor time it has been given.
    deadline: Instant,
    /// The assignment's tests in the order in which they run.
    run_order: Vec<&'a Test>,
    workspace: Workspace,
    files_by_name: HashMap<&'a str, &'a File>,
    notebooks: Notebooks,
    /// The rubric, in which each test that turned out to have parts has become a subject.
    criteria: Cow<'a, Criteria>,
    /// The model's answers to the AI tests.
    answers: Answers,
    analysis: Arc<Analysis>,
    marks: Marks,
    outcome: Outcome,
}

/// Grades a submission. It always returns an outcome: a fault of the platform gives one without a
/// score.
pub async fn grade(
    assignment: &Assignment,
    submission: &Submission,
    language: Language,
    platform: Platform<'_>,
) -> Outcome {
    let started = Instant::now();
    // A language that comes from a stored record may be only a name.
    let language = assignment.language_for(Some(language)).unwrap_or(language);
    let plan = Step::plan(assignment);
    let service = assignment.services.get(&language).cloned();
    let mut job = Job {
        assignment,
        submission,
        language,
        platform,
        deadline: started + assignment.time_per_job,
        run_order: Vec::new(),
        workspace: Workspace::new(assignment.time_per_submission, service),
        files_by_name: submission.files.iter().map(|file| (file.name.as_str(), file)).collect(),
        notebooks: Notebooks::default(),
        criteria: Cow::Borrowed(&assignment.criteria),
        answers: Answers::new(),
        analysis: Arc::default(),
        marks: Marks::new(),
        outcome: Outcome::empty(Status::Completed),
    };
    let mut records = Vec::new();
    for &step in &plan {
        platform.trail.record(Progress::StepStarted(step));
        let span = tracing::info_span!("step", %step, otel.name = step.name(), otel.status_description = Empty);
        let (record, failure) = job.perform_and_record(step).instrument(span).await;
        let mut announced = record.clone();
        if job.outcome.disclosure == Disclosure::Delayed {
            announced.withhold_score();
        }
        platform.trail.record(Progress::StepFinished(announced));
        records.push(record);
        if let Some(failure) = failure {
            let execution = PipelineExecution::failed(plan.len(), records, started.elapsed());
            let feedback =
                Some(feedback::failure_report(&failure, job.grading_files(), submission.locale));
            let failed = Outcome::failed(&failure, execution, submission.locale);
            return Outcome { feedback, environment: job.workspace.environment, ..failed };
        }
    }
    let execution = PipelineExecution::succeeded(records, started.elapsed());
    let environment = job.workspace.environment;
    Outcome { pipeline_execution: Some(execution), environment, ..job.outcome }
}

impl Job<'_> {
    async fn perform(&mut self, step: Step) -> StepResult {
        match step {
            Step::LoadTemplate => self.load_templates(),
            Step::BuildTree => self.read_notebooks().await.and_then(|()| self.order_tests()),
            Step::FileCheck => self.check_files(),
            Step::Sandbox => self.take_sandbox().await,
            Step::AssetInjection => self.inject_assets().await,
            Step::SetupCommands => self.run_setup_commands().await,
            Step::AiBatch => self.ask_model().await,
            Step::StructuralAnalysis => self.parse_sources().await,
            Step::Grade => self.run_tests().await,
            Step::Focus => self.rank_tests(),
            Step::Feedback => self.write_feedback(),
            Step::Exporter => self.name_destinations(),
        }
    }

    /// Performs a step within the job's deadline, and turns a panic or a timeout into a failure.
    async fn perform_and_record(&mut self, step: Step) -> (StepRecord, Option<Failure>) {
        let started = Instant::now();
        let (deadline, allowed) = (self.deadline, self.assignment.time_per_job);
        // The panic itself is logged by the panic hook.
        let performed = AssertUnwindSafe(self.perform(step)).catch_unwind();
        // The model's client has a time limit of its own, which an operator may have set higher.
        let is_bounded = step != Step::AiBatch;
        let performed = match is_bounded {
            true => tokio::time::timeout_at(deadline.into(), performed).await,
            false => Ok(performed.await),
        };
        let result = match performed {
            Ok(Ok(result)) => result,
            Ok(Err(_)) => Err(Failure::internal("the grader panicked")),
            Err(_) => Err(Failure::internal(out_of_real_time(allowed))),
        };
        let elapsed = started.elapsed();
        if !is_bounded {
            self.deadline += elapsed;
        }
        match result {
            Ok(message) => {
                tracing::info!(?elapsed, "{message}");
                (StepRecord::succeeded(step, message, elapsed), None)
            }
            Err(failure) => {
                let record = StepRecord::failed(step, &failure, self.submission.locale, elapsed);
                tracing::warn!(?elapsed, fault = failure.fault.name(), "{}", record.message);
                // A student's mistake is not an error of the service.
                if failure.fault != Fault::Student {
                    Span::current().record("otel.status_description", &record.message);
                }
                (record, Some(failure))
            }
        }
    }
}

/// Returns what each sandbox that grading may take must be like, so that a caller can get their
/// images first.
pub fn sandboxes_needed(assignment: &Assignment, language: Language) -> Vec<Requirements> {
    let language = assignment.language_for(Some(language)).unwrap_or(language);
    let of_checkers = assignment.setup.checkers.values().map(Checker::requirements);
    match plan::needs_sandbox(assignment) {
        true => [assignment.requirements(language)].into_iter().chain(of_checkers).collect(),
        false => Vec::new(),
    }
}

/// Writes a count with its noun, as in `1 file` or `2 files`.
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
