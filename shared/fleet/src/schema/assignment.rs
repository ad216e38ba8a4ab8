//! The shape of an assignment.
#![allow(dead_code, reason = "only the schemas are used")]

use std::collections::BTreeMap;

use gradefleet_engine::language::Language;
use gradefleet_engine::template::BUILT_IN;
use schemars::JsonSchema;
use serde_json::{Value, json};

use super::{AnyObject, CustomTemplate};

/// What is graded, and how. Unknown keys are ignored at every level.
#[derive(JsonSchema)]
#[schemars(example = example())]
pub struct Assignment {
    #[schemars(length(min = 1, max = 255))]
    external_assignment_id: String,
    /// One or more, with commas between: `input_output`, `unit_testing`, `static_analysis`,
    /// `webdev`, `api` or a custom one.
    #[schemars(length(min = 1, max = 100))]
    template_name: String,
    criteria_config: Criteria,
    /// The first is the default.
    #[schemars(length(min = 1))]
    languages: Vec<Language>,
    setup_config: Option<Setup>,
    feedback_config: Option<FeedbackOptions>,
    /// True by default.
    include_feedback: Option<bool>,
    /// The operator's destinations that get each result.
    webhooks: Option<Vec<String>>,
    /// Custom templates that `template_name` may name.
    templates: Option<Vec<CustomTemplate>>,
}

fn example() -> Value {
    json!({
        "external_assignment_id": "hello",
        "template_name": "input_output",
        "languages": ["python"],
        "criteria_config": {"base": {"weight": 100, "tests": [
            {"name": "Greets", "type": "expect_output", "program_command": "CMD", "expected_output": "hello"},
        ]}},
    })
}

/// Each field that is named is replaced as a whole. Only three of them can be cleared with null.
#[derive(JsonSchema)]
#[schemars(example = json!({"include_feedback": false}), extend("required" = []))]
pub struct AssignmentUpdate {
    #[schemars(length(min = 1, max = 100))]
    template_name: String,
    criteria_config: Criteria,
    #[schemars(length(min = 1))]
    languages: Vec<Language>,
    setup_config: Option<Setup>,
    feedback_config: Option<FeedbackOptions>,
    include_feedback: bool,
    webhooks: Vec<String>,
    templates: Option<Vec<CustomTemplate>>,
    is_active: bool,
}

#[derive(JsonSchema)]
struct Criteria {
    base: Group,
    /// Adds up to its weight.
    bonus: Option<Group>,
    /// Takes up to its weight, as its tests fail.
    penalty: Option<Group>,
}

/// It needs at least one subject or test.
#[derive(JsonSchema)]
struct Group {
    #[schemars(range(min = 0, max = 100))]
    weight: f64,
    subjects: Option<Vec<Subject>>,
    tests: Option<Vec<Test>>,
    /// The subjects' share. It is required where there are both subjects and tests.
    #[schemars(range(max = 100))]
    subjects_weight: Option<u8>,
    aggregation: Option<Aggregation>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "lowercase")]
enum Aggregation {
    Mean,
    Min,
}

#[derive(JsonSchema)]
struct Subject {
    subject_name: String,
    #[schemars(flatten)]
    group: Group,
}

/// Any other key is a parameter.
#[derive(JsonSchema)]
struct Test {
    name: String,
    /// The name by default.
    #[schemars(extend("examples" = test_types()))]
    r#type: Option<String>,
    /// 100 by default.
    #[schemars(range(min = 0))]
    weight: Option<f64>,
    /// The one file that the test sees. By default it sees all.
    file: Option<String>,
    parameters: Option<Parameters>,
    /// Only staff see its details.
    hidden: Option<bool>,
    limits: Option<Limits>,
}

fn test_types() -> Vec<&'static str> {
    BUILT_IN.iter().flat_map(|template| template.tests).map(|test| test.name).collect()
}

#[derive(JsonSchema)]
#[schemars(untagged)]
enum Parameters {
    Listed(Vec<NamedValue>),
    ByName(AnyObject),
}

#[derive(JsonSchema)]
struct NamedValue {
    name: String,
    value: Value,
}

/// For one run of a program.
#[derive(JsonSchema)]
struct Limits {
    #[schemars(range(min = 0.001))]
    cpu_s: Option<f64>,
    #[schemars(range(min = 0.001))]
    wall_s: Option<f64>,
    #[schemars(range(min = 8))]
    memory_mb: Option<u64>,
    #[schemars(range(min = 1))]
    output_kb: Option<u64>,
}

#[derive(JsonSchema)]
#[schemars(inline)]
pub(super) struct ByLanguage<T> {
    python: Option<T>,
    java: Option<T>,
    node: Option<T>,
    cpp: Option<T>,
    c: Option<T>,
}

#[derive(JsonSchema)]
struct Setup {
    #[schemars(flatten)]
    languages: ByLanguage<LanguageSetup>,
    checkers: Option<BTreeMap<String, Checker>>,
    assets: Option<Vec<Asset>>,
    global: Option<GlobalSetup>,
    limits: Option<Limits>,
}

#[derive(JsonSchema)]
struct GlobalSetup {
    /// They replace those of the level above.
    assets: Option<Vec<Asset>>,
}

/// A program that judges outputs by the Kattis protocol, in a sandbox of its own.
#[derive(JsonSchema)]
struct Checker {
    language: Language,
    files: BTreeMap<String, String>,
    build: Option<String>,
    command: String,
    /// With it, an accepted output scores the share of this that `score.txt` gives.
    #[schemars(range(min = 1e-9))]
    max_score: Option<f64>,
    limits: Option<Limits>,
}

#[derive(JsonSchema)]
struct LanguageSetup {
    #[schemars(flatten)]
    block: Block,
    service: Option<Service>,
}

#[derive(JsonSchema)]
#[schemars(rename = "TemplateSetup")]
pub(super) struct Block {
    required_files: Option<Vec<String>>,
    /// Their content by name. They replace the student's.
    files: Option<BTreeMap<String, String>>,
    setup_commands: Option<Vec<SetupCommand>>,
}

#[derive(JsonSchema)]
#[schemars(untagged)]
enum SetupCommand {
    Line(String),
    Named { name: Option<String>, command: String, limits: Option<Limits> },
}

/// The student's server. API tests need one for each language.
#[derive(JsonSchema)]
struct Service {
    command: String,
    #[schemars(range(min = 1024))]
    port: u16,
    /// 10 by default.
    #[schemars(range(max = 120), extend("exclusiveMinimum" = 0))]
    ready_timeout_s: Option<f64>,
}

#[derive(JsonSchema)]
pub(super) struct Asset {
    /// A relative key in the asset store.
    source: String,
    /// An absolute path. The file always lands under `/tmp`.
    target: String,
    /// True by default.
    read_only: Option<bool>,
}

#[derive(JsonSchema)]
struct FeedbackOptions {
    general: Option<ReportOptions>,
    default: Option<Headings>,
}

#[derive(JsonSchema)]
struct ReportOptions {
    report_title: Option<String>,
    add_report_summary: Option<bool>,
    show_passed_tests: Option<bool>,
    show_score: Option<bool>,
    online_content: Option<Vec<Link>>,
}

#[derive(JsonSchema)]
struct Headings {
    /// Under the keys `base`, `bonus` and `penalty`.
    category_headers: Option<BTreeMap<String, Option<String>>>,
}

#[derive(JsonSchema)]
struct Link {
    url: String,
    description: Option<String>,
    /// It is shown when one of these fails, or always if there are none.
    linked_tests: Option<Vec<String>>,
}
