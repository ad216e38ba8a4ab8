//! What grading produces. These types are stored and sent, so their JSON form is a promise.

mod comparison;
mod focus;
pub(crate) mod paths;
#[cfg(test)]
mod tests;
mod tree;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::comparison::{Change, Comparison, TestDelta};
pub use self::focus::{Focus, FocusEntry};
pub(crate) use self::tree::Marks;
pub use self::tree::{GroupResult, NodeType, ResultTree, RootResult, TestResult};
use crate::locale::{Locale, text};
use crate::pipeline::{Failure, PipelineExecution};
use crate::platform::Execution;

/// The key in a test's metadata that students never see.
pub const STAFF_MESSAGE: &str = "staff_message";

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
            feedback: Some(crate::feedback::of_failure(failure, locale)),
            pipeline_execution: Some(execution),
            staff_message: failure.staff_message(),
            ..Self::empty(Status::Failed)
        }
    }

    /// Takes out what hidden tests must not show, and what is for staff.
    pub fn into_student_view(mut self, locale: Locale) -> Self {
        let in_tree = self.result_tree.iter_mut().flat_map(ResultTree::tests_mut);
        let in_focus = self.focus.iter_mut().flat_map(Focus::tests_mut);
        for test in in_tree.chain(in_focus) {
            test.conceal_if_hidden(locale);
            test.metadata.shift_remove(STAFF_MESSAGE);
        }
        Self { staff_message: None, ..self }
    }
}

/// The student's view of a result tree or focus of any shape.
pub fn conceal_hidden_tests(node: &mut Value, locale: Locale) {
    match node {
        Value::Object(test) if test.get("hidden") == Some(&Value::Bool(true)) => {
            let mut metadata = test.get("metadata").and_then(Value::as_object).cloned();
            metadata.iter_mut().for_each(|it| it.retain(|key, _| key == Verdict::KEY));
            test.insert("report".into(), text!(locale, "hidden-test").into());
            test.insert("parameters".into(), Map::new().into());
            test.insert("metadata".into(), metadata.unwrap_or_default().into());
        }
        Value::Object(group) => {
            group.shift_remove(STAFF_MESSAGE);
            group.values_mut().for_each(|it| conceal_hidden_tests(it, locale));
        }
        Value::Array(list) => list.iter_mut().for_each(|it| conceal_hidden_tests(it, locale)),
        _ => {}
    }
}

/// How a test that ran a program ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Accepted,
    WrongAnswer,
    RuntimeError,
    TimeLimit,
    MemoryLimit,
    OutputLimit,
}

impl Verdict {
    /// Where it stands in a test's metadata.
    pub const KEY: &str = "verdict";
    pub const ALL: [Self; 6] = [
        Self::Accepted,
        Self::WrongAnswer,
        Self::RuntimeError,
        Self::TimeLimit,
        Self::MemoryLimit,
        Self::OutputLimit,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Accepted => "accepted",
            Self::WrongAnswer => "wrong_answer",
            Self::RuntimeError => "runtime_error",
            Self::TimeLimit => "time_limit",
            Self::MemoryLimit => "memory_limit",
            Self::OutputLimit => "output_limit",
        }
    }

    /// The metadata of a test that ran a program.
    pub(crate) fn with_usage(self, run: &Execution) -> Map<String, Value> {
        Map::from_iter([
            (Self::KEY.to_owned(), self.name().into()),
            ("cpu_ms".to_owned(), (run.cpu.as_millis() as u64).into()),
            ("wall_ms".to_owned(), (run.wall.as_millis() as u64).into()),
            ("memory_kb".to_owned(), run.memory_kb.into()),
        ])
    }
}

/// How one case of a unit test ended, from the best to the worst.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum CaseStatus {
    Passed,
    Skipped,
    /// The report does not have it.
    Missing,
    Failed,
}

impl CaseStatus {
    /// Where the list of cases stands in a test's metadata.
    pub const KEY: &str = "cases";
}

/// One place in a file that a test objects to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub file: String,
    /// From 1.
    pub line: u64,
    /// Plain text, in the submission's locale.
    pub message: String,
}

impl Finding {
    /// Where the list stands in a test's metadata.
    pub const KEY: &str = "findings";
}

/// Rounds the exact decimal value, which scaling by a power of ten would disturb.
fn rounded(value: f64, decimals: usize) -> f64 {
    // Adding zero turns -0 into 0.
    format!("{value:.decimals$}").parse().unwrap_or(value) + 0.0
}
