//! What grading produces. These types are stored and sent, so their JSON form is a promise.

mod comparison;
mod focus;
mod metadata;
pub(crate) mod paths;
mod student_view;
#[cfg(test)]
mod tests;
mod tree;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::comparison::{Change, Comparison, TestDelta};
pub use self::focus::{Focus, FocusEntry};
pub use self::metadata::{CaseStatus, Finding, STAFF_MESSAGE, Verdict};
pub use self::student_view::conceal_hidden_tests;
pub(crate) use self::tree::Marks;
pub use self::tree::{GroupResult, NodeType, ResultTree, RootResult, TestResult};
use crate::locale::Locale;
use crate::pipeline::{Failure, PipelineExecution};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Pending,
    Processing,
    Completed,
    Failed,
}

impl Status {
    pub const ALL: [Self; 4] = [Self::Pending, Self::Processing, Self::Completed, Self::Failed];

    pub fn name(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Processing => "processing",
            Self::Completed => "completed",
            Self::Failed => "failed",
        }
    }
}

/// Who is to blame for a failed submission. Only a student's fault is scored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    Student,
    Assignment,
    Platform,
}

impl Fault {
    pub const ALL: [Self; 3] = [Self::Student, Self::Assignment, Self::Platform];

    pub fn name(self) -> &'static str {
        match self {
            Self::Student => "student",
            Self::Assignment => "assignment",
            Self::Platform => "platform",
        }
    }
}

/// The result of one run of the pipeline; all empty but `status` while there is none yet.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Outcome {
    pub status: Status,
    pub fault: Option<Fault>,
    pub final_score: Option<f64>,
    pub feedback: Option<String>,
    pub result_tree: Option<ResultTree>,
    pub focus: Option<Focus>,
    pub score_vector: Option<IndexMap<String, f64>>,
    pub comparison: Option<Comparison>,
    pub pipeline_execution: Option<PipelineExecution>,
    /// What a broken checker or script printed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub staff_message: Option<String>,
}

impl Outcome {
    pub fn empty(status: Status) -> Self {
        Self {
            status,
            fault: None,
            final_score: None,
            feedback: None,
            result_tree: None,
            focus: None,
            score_vector: None,
            comparison: None,
            pipeline_execution: None,
            staff_message: None,
        }
    }

    pub fn failed(failure: &Failure, execution: PipelineExecution, locale: Locale) -> Self {
        Self {
            fault: Some(failure.fault),
            final_score: (failure.fault == Fault::Student).then_some(0.0),
            feedback: Some(crate::feedback::of_failure(failure, Default::default(), locale)),
            pipeline_execution: Some(execution),
            staff_message: failure.staff_message(),
            ..Self::empty(Status::Failed)
        }
    }
}

/// Rounds the exact decimal value, which scaling by a power of ten would disturb.
fn rounded(value: f64, decimals: usize) -> f64 {
    // Adding zero turns -0 into 0.
    format!("{value:.decimals$}").parse().unwrap_or(value) + 0.0
}
