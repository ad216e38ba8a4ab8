//! Defines how a submission and its result are shown: over HTTP, in streams and on the command
//! line.

use std::collections::BTreeMap;

use gradefleet_engine::assignment::policy::Policy;
use gradefleet_engine::language::Language;
use gradefleet_engine::locale::Locale;
use gradefleet_engine::pipeline::PipelineExecution;
use gradefleet_engine::platform::Environment;
use gradefleet_engine::results::{
    Comparison, Disclosure, Fault, Focus, Outcome, ResultTree, Status,
};
use gradefleet_engine::submission::Submission;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::external_parts::ExternalParts;
use crate::request::RequestId;
use crate::{SCHEMA_VERSION, clock};

// The store keeps this as JSON, so changing a field changes the stored format.
/// Who handed in a submission, for which assignment, and when. This is fixed on acceptance.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SubmissionInfo {
    /// The id of the saved assignment. A request that was refused or brought its own has none.
    pub grading_config_id: Option<u64>,
    pub external_assignment_id: String,
    pub external_user_id: String,
    pub username: String,
    /// The language is missing only for a refused request or a hand-in that could not be read.
    pub language: Option<Language>,
    pub locale: Locale,
    pub submitted_at: String,
}

impl SubmissionInfo {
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

/// The files that a submission must have, for each language that requires any.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct RequiredFiles {
    pub required_files: BTreeMap<Language, Vec<String>>,
    /// Each of the assignment's languages, with the extensions of its files.
    #[serde(default)]
    pub languages: IndexMap<Language, Vec<String>>,
}

/// A submission together with the state of one of its runs, which may be pending, processing or
/// finished.
#[derive(Debug, Clone)]
pub struct SubmissionState {
    pub id: u64,
    pub request_id: RequestId,
    pub info: SubmissionInfo,
    /// The caller's own JSON, which is returned exactly as it was sent.
    pub metadata: Option<Box<RawValue>>,
    /// Why a request that came straight from the queue, or a hand-in, could not be graded.
    pub refusal: Option<String>,
    /// The request id of the run that was given up, if this run comes from resending its dead
    /// letter.
    pub resent_from: Option<String>,
    /// The id of the regrade that this run belongs to, if any.
    pub regrade: Option<u64>,
    /// The run's place in the queue while it is pending. The first place is 1.
    pub queue_position: Option<u64>,
    pub graded_at: Option<String>,
    /// Until the run has finished, the outcome holds only its status.
    pub outcome: Outcome,
    /// This is set only for a result that was graded elsewhere.
    pub external: Option<ExternalParts>,
}

/// This has the usual shape if the fleet graded the submission, and any shape if it was graded
/// elsewhere.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
enum ResultPart<'a, T> {
    Internal(&'a T),
    External(#[schemars(with = "serde_json::Map<String, serde_json::Value>")] &'a RawValue),
}

impl<'a, T> ResultPart<'a, T> {
    fn of(internal: &'a Option<T>, external: Option<&'a Option<Box<RawValue>>>) -> Option<Self> {
        external.map_or(internal.as_ref().map(Self::Internal), |sent| {
            sent.as_deref().map(Self::External)
        })
    }
}

/// A submission, and its result once it has one.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "SubmissionSummary")]
pub struct Summary<'a> {
    id: u64,
    request_id: &'a RequestId,
    #[serde(flatten)]
    info: &'a SubmissionInfo,
    status: Status,
    fault: Option<Fault>,
    /// Whether it was stopped before it had a result.
    cancelled: bool,
    /// Whether the submission was graded elsewhere.
    external: bool,
    refusal: &'a Option<String>,
    resent_from: &'a Option<String>,
    /// The id of the regrade that produced this result, if any.
    regrade: Option<u64>,
    queue_position: Option<u64>,
    graded_at: &'a Option<String>,
    final_score: Option<f64>,
    /// This is true while the results of hidden tests are not shown. `final_score` is then null, and all
    /// else covers only the visible tests.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    withheld: bool,
    feedback: &'a Option<String>,
    result_tree: Option<ResultPart<'a, ResultTree>>,
    focus: Option<ResultPart<'a, Focus>>,
    score_vector: &'a Option<IndexMap<String, f64>>,
    comparison: &'a Option<Comparison>,
    /// The image in which the submission ran, if it had a sandbox.
    environment: &'a Option<Environment>,
    /// What a broken checker or script printed. Only staff see this.
    #[serde(skip_serializing_if = "Option::is_none")]
    staff_message: Option<&'a str>,
}

/// A submission's summary, together with its files and the record of its grading steps.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "SubmissionDetail")]
pub struct Detail<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    schema_version: Option<u64>,
    #[serde(flatten)]
    summary: Summary<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    submission_files: Option<IndexMap<String, &'a RawValue>>,
    /// The names of the files that were sent in base64, if any were.
    #[serde(skip_serializing_if = "Option::is_none")]
    base64_files: Option<Vec<String>>,
    submission_metadata: &'a Option<Box<RawValue>>,
    pipeline_execution: Option<ResultPart<'a, PipelineExecution>>,
}

impl SubmissionState {
    pub(crate) fn pending(id: u64, request_id: RequestId, info: SubmissionInfo) -> Self {
        Self {
            id,
            request_id,
            info,
            metadata: None,
            refusal: None,
            resent_from: None,
            regrade: None,
            queue_position: None,
            graded_at: None,
            outcome: Outcome::empty(Status::Pending),
            external: None,
        }
    }

    /// Describes a result that did not come through the queue, under a random request id.
    pub fn finished_now(id: u64, info: SubmissionInfo, outcome: Outcome) -> Self {
        let pending = Self::pending(id, RequestId::random(), info);
        Self { graded_at: Some(clock::now()), outcome, ..pending }
    }

    /// Removes what only staff may see, such as the details of hidden tests.
    pub fn into_student_view(self) -> Self {
        let locale = self.info.locale;
        let external = self.external.map(|external| external.into_student_view(locale));
        Self { outcome: self.outcome.into_student_view(locale), external, ..self }
    }

    /// Says whether the result may tell how hidden tests went.
    pub fn may_have_hidden_tests(&self) -> bool {
        self.external.is_some() || self.outcome.has_hidden_tests()
    }

    /// Removes all that depends on hidden tests. Of a result that was graded elsewhere, any part may.
    pub fn withholding_hidden_tests(mut self, policy: &Policy) -> Self {
        let Some(external) = &mut self.external else {
            return Self {
                outcome: self.outcome.withholding_hidden_tests(policy, self.info.locale),
                ..self
            };
        };
        (external.result_tree, external.focus, external.pipeline_execution) = (None, None, None);
        let outcome =
            Outcome { disclosure: Disclosure::Withheld, ..Outcome::empty(self.outcome.status) };
        Self { outcome, ..self }
    }

    pub fn summary(&self) -> Summary<'_> {
        let external = self.external.as_ref();
        Summary {
            id: self.id,
            request_id: &self.request_id,
            info: &self.info,
            status: self.outcome.status,
            fault: self.outcome.fault,
            cancelled: self.outcome.cancelled,
            external: external.is_some(),
            refusal: &self.refusal,
            resent_from: &self.resent_from,
            regrade: self.regrade,
            queue_position: self.queue_position,
            graded_at: &self.graded_at,
            final_score: self.outcome.final_score,
            withheld: self.outcome.disclosure == Disclosure::Withheld,
            feedback: &self.outcome.feedback,
            result_tree: ResultPart::of(
                &self.outcome.result_tree,
                external.map(|parts| &parts.result_tree),
            ),
            focus: ResultPart::of(&self.outcome.focus, external.map(|parts| &parts.focus)),
            score_vector: &self.outcome.score_vector,
            comparison: &self.outcome.comparison,
            environment: &self.outcome.environment,
            staff_message: self.outcome.staff_message.as_deref(),
        }
    }

    /// Builds the full reply. `files` is the JSON of the submission's `files` list, as it was sent.
    pub fn detail<'a>(&'a self, files: &'a str) -> serde_json::Result<Detail<'a>> {
        #[derive(Deserialize)]
        struct File<'a> {
            filename: String,
            #[serde(borrow)]
            content: &'a RawValue,
            encoding: Option<String>,
        }
        let files: Vec<File> = serde_json::from_str(files)?;
        let files = IndexMap::<_, _>::from_iter(files.iter().map(|file| (&file.filename, file)));
        let in_base64 = files.values().filter(|file| {
            file.encoding.as_ref().is_some_and(|encoding| encoding.eq_ignore_ascii_case("base64"))
        });
        let in_base64 = Vec::from_iter(in_base64.map(|file| file.filename.clone()));
        let contents = files.values().map(|file| (file.filename.clone(), file.content));
        Ok(Detail {
            submission_files: Some(contents.collect()),
            base64_files: (!in_base64.is_empty()).then_some(in_base64),
            ..self.detail_without_files()
        })
    }

    /// Returns the result as streams, `reply_to` queues and webhooks receive it. This is always
    /// the student's view, because their readers are not known to be staff.
    pub fn into_message(self) -> String {
        let mut view = self.into_student_view();
        if view.outcome.disclosure == Disclosure::Delayed {
            view = view.withholding_hidden_tests(&Policy::default());
        }
        let detail = Detail { schema_version: Some(SCHEMA_VERSION), ..view.detail_without_files() };
        serde_json::to_string(&detail).expect("a result holds only JSON")
    }

    /// Returns a short form of the message, marked `"brief": true`, for places where size matters.
    pub fn brief(&self) -> String {
        let Outcome { status, fault, final_score, cancelled, disclosure, .. } = self.outcome;
        let mut brief = serde_json::json!({
            "schema_version": SCHEMA_VERSION, "brief": true, "id": self.id, "request_id": self.request_id,
            "status": status, "fault": fault, "final_score": final_score, "graded_at": self.graded_at,
            "cancelled": cancelled,
        });
        if disclosure != Disclosure::Full {
            (brief["final_score"], brief["withheld"]) = (().into(), true.into());
        }
        for (name, value) in serde_json::json!(self.info).as_object().into_iter().flatten() {
            brief[name] = value.clone();
        }
        brief.to_string()
    }

    pub fn detail_without_files(&self) -> Detail<'_> {
        let external = self.external.as_ref().map(|parts| &parts.pipeline_execution);
        Detail {
            schema_version: None,
            summary: self.summary(),
            submission_files: None,
            base64_files: None,
            submission_metadata: &self.metadata,
            pipeline_execution: ResultPart::of(&self.outcome.pipeline_execution, external),
        }
    }
}
