//! Gets the grades to export. A fleet with a database computes them. For any other source, the same
//! computation is done here, without a schedule or a roster.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{Context, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use gradefleet_engine::assignment::schedule::Counts;
use gradefleet_engine::grades::{Attempt, AttemptState, Grade, Grading, LmsRecord};
use gradefleet_engine::json::quote;
use gradefleet_engine::locale::Locale;
use gradefleet_engine::results::{Fault, Status};
use gradefleet_fleet::clock;
use gradefleet_fleet::grades::GradeList;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Deserializer, Value, json};

use crate::assignment::read_text;
use crate::client::{Client, Refusal};
use crate::report::progress_bar;

const CONCURRENT_REQUESTS: usize = 8;

/// The fields of a submission's result that the exports use.
#[derive(Deserialize)]
pub(super) struct SubmissionResult {
    /// This is `None` for a student whose files could not be read.
    external_assignment_id: Option<String>,
    external_user_id: String,
    username: String,
    #[serde(default)]
    submitted_at: String,
    #[serde(default)]
    pub locale: Locale,
    pub refusal: Option<String>,
    status: Status,
    fault: Option<Fault>,
    final_score: Option<f64>,
    pub feedback: Option<String>,
    /// This stays untyped, because a result that was graded elsewhere may have any shape.
    #[serde(default)]
    pub result_tree: Value,
    #[serde(default)]
    pub pipeline_execution: Value,
    submission_metadata: Option<Box<RawValue>>,
}

/// An assignment's grades, and the results behind them by their submissions' ids, as far as they were read.
pub(super) struct ClassGrades {
    pub assignment: String,
    pub grades: Vec<Grade>,
    pub results: HashMap<u64, SubmissionResult>,
}

impl SubmissionResult {
    fn as_attempt(&self, submission_id: u64) -> Attempt {
        Attempt {
            submission_id,
            user: self.external_user_id.clone(),
            username: self.username.clone(),
            accepted_at: clock::moment_of(&self.submitted_at),
            lms: LmsRecord::within(self.submission_metadata.as_deref()),
            state: AttemptState::of(
                self.status,
                self.final_score,
                self.fault,
                self.refusal.is_some(),
            ),
            raw_score: self.final_score,
            refusal: self.refusal.clone(),
            manual_scores: Vec::new(),
        }
    }
}

fn compute(attempts: &[Attempt], counts: Option<Counts>) -> Vec<Grade> {
    Grading { policy: &Default::default(), class: &Default::default(), attempts, counts }.of_class()
}

/// Reads the results that `grade --json` printed.
pub(super) fn read_file(file: &Path, counts: Option<Counts>) -> anyhow::Result<ClassGrades> {
    let all: Result<Vec<SubmissionResult>, _> =
        Deserializer::from_str(&read_text(file)?).into_iter().collect();
    let all = all.context("it is not what --json prints")?;
    let assignments =
        HashSet::<_>::from_iter(all.iter().flat_map(|it| it.external_assignment_id.clone()));
    ensure!(assignments.len() == 1, "it must hold the results of one assignment");
    let attempts = Vec::from_iter(all.iter().zip(0..).map(|(result, id)| result.as_attempt(id)));
    let (assignment, grades) = (assignments.into_iter().collect(), compute(&attempts, counts));
    Ok(ClassGrades { assignment, grades, results: (0..).zip(all).collect() })
}

pub(super) async fn computed_by(
    client: &Client,
    assignment: &str,
    counts: Option<Counts>,
) -> anyhow::Result<Vec<Grade>> {
    let name = Counts::NAMES.iter().find(|&&(_, value)| Some(value) == counts);
    let query = Vec::from_iter(name.map(|&(name, _)| ("counts", name.to_owned())));
    Ok(client.read::<GradeList>(&["assignments", assignment, "grades"], &query).await?.grades)
}

pub(super) async fn fetch(
    client: &Client,
    assignment: &str,
    counts: Option<Counts>,
    with_results: bool,
) -> anyhow::Result<ClassGrades> {
    let grades = match computed_by(client, assignment, counts).await {
        // The fleet is an older one, or has no database, or the assignment came with its requests.
        Err(error) if matches!(error.downcast_ref(), Some(Refusal(404 | 501, _))) => {
            return from_list(client, assignment, counts).await;
        }
        grades => grades?,
    };
    ensure!(!grades.is_empty(), "the fleet has no submission to {}", quote(assignment));
    let wanted =
        grades.iter().filter_map(|grade| grade.counted.submission_id).filter(|_| with_results);
    let results = read_results(client, wanted.collect()).await?;
    Ok(ClassGrades { assignment: assignment.into(), grades, results })
}

async fn from_list(
    client: &Client,
    assignment: &str,
    counts: Option<Counts>,
) -> anyhow::Result<ClassGrades> {
    let mut attempts = Vec::new();
    for row in client.submissions(assignment).await?.into_iter().rev() {
        let mut attempt =
            serde_json::from_str::<SubmissionResult>(&json!(row).to_string())?.as_attempt(row.id);
        if attempt.state == AttemptState::Cancelled && !row.cancelled {
            attempt.state = AttemptState::Refused;
        }
        attempts.push(attempt);
    }
    // A list has neither refusals nor metadata, so the submissions that matter are read whole.
    let wanted =
        compute(&attempts, counts).into_iter().filter_map(|grade| grade.counted.submission_id);
    let results = read_results(client, wanted.collect()).await?;
    for attempt in &mut attempts {
        if let Some(result) = results.get(&attempt.submission_id) {
            *attempt = result.as_attempt(attempt.submission_id);
        }
    }
    Ok(ClassGrades { assignment: assignment.into(), grades: compute(&attempts, counts), results })
}

async fn read_results(
    client: &Client,
    ids: HashSet<u64>,
) -> anyhow::Result<HashMap<u64, SubmissionResult>> {
    let bar = progress_bar("Read", ids.len() as u64);
    let query = [("without", "files".to_owned())];
    let read = async |id: u64| {
        anyhow::Ok((id, client.read(&["submissions", &id.to_string()], &query).await?))
    };
    stream::iter(ids)
        .map(read)
        .buffered(CONCURRENT_REQUESTS)
        .inspect(|_| bar.inc(1))
        .try_collect()
        .await
}

impl ClassGrades {
    pub fn result_of(&self, grade: &Grade) -> Option<&SubmissionResult> {
        self.results.get(&grade.counted.submission_id?)
    }
}
