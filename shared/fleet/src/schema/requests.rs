//! The shapes of what is sent to be graded, run or recorded.
#![allow(dead_code, reason = "only the schemas are used")]

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use gradefleet_engine::language::Language;
use gradefleet_engine::results::Comparison;
use schemars::JsonSchema;
use serde_json::json;

use super::AnyObject;
use super::assignment::{Asset, Assignment};
use crate::SCHEMA_VERSION;
use crate::request::Lane;

/// A message to the requests exchange.
#[derive(JsonSchema)]
pub(super) struct GradingRequest {
    #[schemars(extend("const" = SCHEMA_VERSION))]
    schema_version: u64,
    /// The caller's own. The same id with the same content is graded once.
    #[schemars(length(min = 1, max = 200))]
    request_id: String,
    #[schemars(flatten)]
    work: Work,
}

#[derive(JsonSchema)]
#[schemars(untagged)]
enum Work {
    Grade {
        #[schemars(extend("enum" = ["grade", null]))]
        kind: Option<String>,
        submission: Submission,
        /// For this request alone. By default, the saved one that the submission names.
        assignment: Option<Box<Assignment>>,
    },
    /// It is answered at its `reply_to`, and not stored.
    Execute {
        #[schemars(extend("const" = "execute"))]
        kind: String,
        submission: Execution,
        /// A Unix time after which it is not started.
        not_after: Option<u64>,
    },
}

#[derive(JsonSchema)]
#[schemars(example = json!({
    "external_assignment_id": "hello", "external_user_id": "1", "username": "student-1",
    "files": [{"filename": "main.py", "content": "print('hello')"}],
}))]
pub struct Submission {
    external_assignment_id: String,
    #[schemars(length(max = 255))]
    external_user_id: String,
    #[schemars(length(max = 255))]
    username: String,
    files: Vec<File>,
    /// The assignment's first by default.
    language: Option<Language>,
    /// `en` or `pt_br`. Anything else means `en`.
    locale: Option<String>,
    /// It comes back unchanged, as `submission_metadata`.
    metadata: Option<AnyObject>,
    evaluation_scope: Option<Scope>,
    /// An earlier `result_tree`, to get a `comparison`.
    baseline_result_tree: Option<AnyObject>,
    /// In a message, the routing key decides instead.
    lane: Option<Lane>,
}

#[derive(JsonSchema)]
struct File {
    /// Relative; `/` makes folders.
    #[schemars(length(min = 1))]
    filename: String,
    content: String,
    /// `utf-8` (default) or `base64`.
    #[schemars(extend("enum" = ["utf-8", "base64", null]))]
    encoding: Option<String>,
    /// Without it the whole file counts as changed.
    changed_lines: Option<Vec<NonZeroU64>>,
    /// It reaches the tests of this file unchanged.
    file_metadata: Option<AnyObject>,
}

/// The files that are the subject. Without it, all are.
#[derive(JsonSchema)]
struct Scope {
    scoped_files: Vec<String>,
}

#[derive(JsonSchema)]
#[schemars(example = json!({
    "language": "python", "program_command": "python3 main.py", "test_cases": [["2", "3"]],
    "submission_files": [{"filename": "main.py", "content": "print(int(input()) + int(input()))"}],
}))]
pub struct Execution {
    language: Language,
    submission_files: Vec<File>,
    /// A shell command, taken as written.
    #[schemars(length(min = 1))]
    program_command: String,
    /// The input lines of each run. By default there is one run, with no input.
    test_cases: Option<Vec<Vec<String>>>,
    assets: Option<Vec<Asset>>,
}

#[derive(JsonSchema)]
#[schemars(example = json!({
    "grading_config_id": 1, "external_user_id": "1", "username": "student-1", "language": "python",
    "status": "completed", "final_score": 87.5, "execution_time_ms": 1200,
}))]
pub struct ExternalResult {
    grading_config_id: u64,
    #[schemars(length(max = 255))]
    external_user_id: String,
    #[schemars(length(max = 255))]
    username: String,
    language: Language,
    #[schemars(extend("enum" = ["completed", "failed"]))]
    status: String,
    #[schemars(range(min = 0))]
    final_score: f64,
    execution_time_ms: u64,
    feedback: Option<String>,
    /// It is stored, and is in no reply.
    error_message: Option<String>,
    result_tree: Option<AnyObject>,
    focus: Option<AnyObject>,
    pipeline_execution: Option<AnyObject>,
    submission_metadata: Option<AnyObject>,
    score_vector: Option<BTreeMap<String, f64>>,
    comparison: Option<Comparison>,
}

/// A hand-in that could not be read.
#[derive(JsonSchema)]
#[schemars(example = json!({
    "external_assignment_id": "hello", "external_user_id": "1", "username": "student-1",
    "refusal": "lab.rar is not a zip or a tar archive: unpack it first",
}))]
pub struct Unreadable {
    #[schemars(length(max = 255))]
    external_assignment_id: String,
    #[schemars(length(max = 255))]
    external_user_id: String,
    #[schemars(length(max = 255))]
    username: String,
    /// Why it could not be read.
    refusal: String,
    submission_metadata: Option<AnyObject>,
}

#[derive(JsonSchema)]
#[schemars(example = serde_json::json!({"attempts": "latest"}))]
pub struct NewRegrade {
    attempts: crate::regrade::Attempts,
}
