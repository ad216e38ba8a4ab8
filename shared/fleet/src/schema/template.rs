//! The shape of a custom template.
#![allow(dead_code, reason = "only the schemas are used")]

use schemars::JsonSchema;
use serde_json::json;

use super::assignment::{Block, ByLanguage};

const NAME: &str = "^[A-Za-z0-9_-]{1,64}$";

/// Setup for each language, and tests that are scripts.
#[derive(JsonSchema)]
#[schemars(example = json!({"tests": [{"name": "full", "script": "echo '{\"score\": 100}'"}]}))]
pub struct CustomTemplate {
    /// It is required in an assignment. A route takes it from its path.
    #[schemars(regex(pattern = NAME))]
    name: Option<String>,
    description: Option<String>,
    setup_config: Option<ByLanguage<Block>>,
    tests: Option<Vec<ScriptTest>>,
    /// In an assignment: it is the copy of a stored template.
    stored: Option<bool>,
}

#[derive(JsonSchema)]
struct ScriptTest {
    #[schemars(regex(pattern = NAME))]
    name: String,
    description: Option<String>,
    script: Script,
    parameters: Option<Vec<ScriptParameter>>,
    /// Whether it runs the student's program, so that passing a limit is the student's doing.
    runs_program: Option<bool>,
}

#[derive(JsonSchema)]
#[schemars(untagged)]
enum Script {
    ForAll(String),
    ByLanguage(ByLanguage<String>),
}

#[derive(JsonSchema)]
struct ScriptParameter {
    #[schemars(regex(pattern = NAME))]
    name: String,
    description: Option<String>,
    required: Option<bool>,
}
