//! Computes scores, and defines the outcome of grading.
//!
//! These types are stored and sent to clients, so their JSON form must stay compatible.

mod comparison;
mod focus;
mod student_view;
#[cfg(test)]
mod tests;
mod tree;
mod withholding;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};

pub use self::comparison::{Change, Comparison, TestDelta};
pub use self::focus::{Focus, FocusEntry};
pub use self::student_view::conceal_hidden_tests;
pub(crate) use self::tree::Marks;
pub use self::tree::{GroupResult, NodeType, ResultTree, RootResult, TestResult};
use crate::platform::Environment;
use crate::progress::PipelineExecution;
use crate::text::locale::{Locale, text};
pub use crate::verdict::{CaseStatus, Fault, Finding, STAFF_MESSAGE, Verdict};

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Pending,
    Processing,
    Completed,
    Failed,
}

impl Status {
    pub const ALL: [Self; Self::VARIANTS.len()] = *Self::VARIANTS.first_chunk().unwrap();

    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The result of one run of the pipeline. Until there is a result, only `status` is set.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Outcome {
    pub status: Status,
    pub fault: Option<Fault>,
    pub final_score: Option<f64>,
    pub feedback: Option<String>,
    pub result_tree: Option<ResultTree>,
    pub focus: Option<Focus>,
    /// The score of each test, by the test's path in the rubric.
    pub score_vector: Option<IndexMap<String, f64>>,
    pub comparison: Option<Comparison>,
    pub pipeline_execution: Option<PipelineExecution>,
    /// The image in which the submission ran, if it had a sandbox.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub environment: Option<Environment>,
    /// What a broken checker or script printed. Students never see it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub staff_message: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cancelled: bool,
    #[serde(default, skip_serializing_if = "Disclosure::is_full")]
    pub disclosure: Disclosure,
}

/// How much an outcome tells of its hidden tests' results.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Disclosure {
    #[default]
    Full,
    /// The outcome has them, but its assignment delays them, so no message may carry them.
    Delayed,
    /// They have been removed, with everything that depends on them.
    Withheld,
}

impl Disclosure {
    fn is_full(&self) -> bool {
        *self == Self::Full
    }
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
            environment: None,
            staff_message: None,
            cancelled: false,
            disclosure: Disclosure::Full,
        }
    }

    /// A cancellation is nobody's fault, and gives no score.
    pub fn cancelled(locale: Locale) -> Self {
        let feedback = Some(format!(
            "# {}\n\n{}\n",
            text!(locale, "cancelled-title"),
            text!(locale, "cancelled")
        ));
        Self { feedback, cancelled: true, ..Self::empty(Status::Failed) }
    }
}

/// Rounds by way of text, because multiplying by a power of ten would change the exact value.
pub(crate) fn rounded(value: f64, decimals: usize) -> f64 {
    // Adding zero turns -0 into 0.
    format!("{value:.decimals$}").parse().unwrap_or(value) + 0.0
}
