//! A submission and its result as others see it: over HTTP, in streams and on the command line.

use gradefleet_engine::language::Language;
use gradefleet_engine::locale::Locale;
use gradefleet_engine::pipeline::PipelineExecution;
use gradefleet_engine::results::{Comparison, Fault, Focus, Outcome, ResultTree, Status};
use gradefleet_engine::submission::Submission;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::request::RequestId;
use crate::{SCHEMA_VERSION, clock};

/// What is settled when a submission is accepted. It is stored in this form.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Facts {
    pub grading_config_id: Option<u64>,
    pub external_assignment_id: String,
    pub external_user_id: String,
    pub username: String,
    /// `None` only for a request that was refused.
    pub language: Option<Language>,
    pub locale: Locale,
    pub submitted_at: String,
}

impl Facts {
    pub fn of(submission: &Submission, language: Language, grading_config_id: Option<u64>) -> Self {
        Self {
            grading_config_id,
            external_assignment_id: submission.external_assignment_id.clone(),
            external_user_id: submission.external_user_id.clone(),
            username: submission.username.clone(),
            language: Some(language),
            locale: submission.locale,
            submitted_at: clock::now(),
        }
    }
}

/// A submission, and how far one of its runs has got.
#[derive(Debug, Clone)]
pub struct Graded {
    pub id: u64,
    pub request_id: RequestId,
    pub facts: Facts,
    pub metadata: Option<Box<RawValue>>,
    /// Why a request that came straight from the queue could not be graded.
    pub refusal: Option<String>,
    /// The request that was given up, if this run is its second chance.
    pub resent_from: Option<String>,
    /// From 1, while it is pending.
    pub queue_position: Option<u64>,
    pub graded_at: Option<String>,
    pub outcome: Outcome,
}

#[derive(Serialize)]
pub struct Summary<'a> {
    id: u64,
    request_id: &'a RequestId,
    #[serde(flatten)]
    facts: &'a Facts,
    status: Status,
    fault: Option<Fault>,
    refusal: &'a Option<String>,
    resent_from: &'a Option<String>,
    queue_position: Option<u64>,
    graded_at: &'a Option<String>,
    final_score: Option<f64>,
    feedback: &'a Option<String>,
    result_tree: &'a Option<ResultTree>,
    focus: &'a Option<Focus>,
    score_vector: &'a Option<IndexMap<String, f64>>,
    comparison: &'a Option<Comparison>,
}

#[derive(Serialize)]
pub struct Detail<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    schema_version: Option<u64>,
    #[serde(flatten)]
    summary: Summary<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    submission_files: Option<IndexMap<String, &'a RawValue>>,
    submission_metadata: &'a Option<Box<RawValue>>,
    pipeline_execution: &'a Option<PipelineExecution>,
}

impl Graded {
    pub fn into_student_view(self) -> Self {
        Self { outcome: self.outcome.into_student_view(self.facts.locale), ..self }
    }

    pub fn summary(&self) -> Summary<'_> {
        Summary {
            id: self.id,
            request_id: &self.request_id,
            facts: &self.facts,
            status: self.outcome.status,
            fault: self.outcome.fault,
            refusal: &self.refusal,
            resent_from: &self.resent_from,
            queue_position: self.queue_position,
            graded_at: &self.graded_at,
            final_score: self.outcome.final_score,
            feedback: &self.outcome.feedback,
            result_tree: &self.outcome.result_tree,
            focus: &self.outcome.focus,
            score_vector: &self.outcome.score_vector,
            comparison: &self.outcome.comparison,
        }
    }

    /// `files` is the submission's list, as it was sent.
    pub fn detail<'a>(&'a self, files: &'a str) -> serde_json::Result<Detail<'a>> {
        #[derive(Deserialize)]
        struct File<'a> {
            filename: String,
            #[serde(borrow)]
            content: &'a RawValue,
        }
        let files: Vec<File> = serde_json::from_str(files)?;
        let files = files.into_iter().map(|file| (file.filename, file.content)).collect();
        Ok(Detail { submission_files: Some(files), ..self.detail_without_files() })
    }

    /// What the streams and `reply_to` carry. Its readers are never staff.
    pub fn into_message(self) -> String {
        let view = self.into_student_view();
        let detail = Detail { schema_version: Some(SCHEMA_VERSION), ..view.detail_without_files() };
        serde_json::to_string(&detail).expect("a result holds only JSON")
    }

    /// The message without its bulky parts, and marked as such.
    pub fn brief(&self) -> String {
        let Outcome { status, fault, final_score, .. } = self.outcome;
        let mut brief = serde_json::json!({
            "schema_version": SCHEMA_VERSION, "brief": true, "id": self.id, "request_id": self.request_id,
            "status": status, "fault": fault, "final_score": final_score, "graded_at": self.graded_at,
        });
        for (name, fact) in serde_json::json!(self.facts).as_object().into_iter().flatten() {
            brief[name] = fact.clone();
        }
        brief.to_string()
    }

    fn detail_without_files(&self) -> Detail<'_> {
        Detail {
            schema_version: None,
            summary: self.summary(),
            submission_files: None,
            submission_metadata: &self.metadata,
            pipeline_execution: &self.outcome.pipeline_execution,
        }
    }
}
