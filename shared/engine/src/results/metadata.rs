//! What stands in a test's metadata.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::platform::Execution;

/// The key in a test's metadata that students never see.
pub const STAFF_MESSAGE: &str = "staff_message";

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
