//! Builds the JSON Schemas that stand alone, which the dispatcher serves and `gradefleet schema`
//! prints.
//!
//! No shape is declared here. The schema of an input comes from the declaration that reads it (see
//! `gradefleet_engine::input::format`), and that of an output from the type that is sent.

mod author_files;
mod test_types;

use gradefleet_engine::assignment::input::AssignmentInput;
use gradefleet_engine::execute::ExecutionInput;
use gradefleet_engine::language::Languages;
use gradefleet_engine::limits::Ceilings;
use schemars::generate::SchemaSettings;
use schemars::{Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

use crate::request::{EXECUTE, GradingRequestInput, SubmissionInput};
use crate::trail::Entry;

/// Stands in a derived schema for an object whose keys are not described.
pub type AnyObject = Map<String, Value>;

/// The name of each schema, and the function that builds it.
pub const DOCUMENTS: [(&str, Generate); 3] = [
    ("assignment", assignment_for_editors),
    ("grading-request", |_| grading_request()),
    ("trail-entry", |_| {
        SchemaSettings::default().for_serialize().into_generator().into_root_schema_for::<Entry>()
    }),
];

type Generate = fn(Languages) -> Schema;

pub fn named(name: &str, languages: Languages) -> Option<Schema> {
    DOCUMENTS.iter().find(|(known, _)| *known == name).map(|(_, generate)| generate(languages))
}

/// Adds an assignment's schema to `generator`, and returns a reference to it. It leaves the
/// operator's ceilings open, and says nothing of each test type's parameters.
pub fn assignment(generator: &mut SchemaGenerator) -> Value {
    AssignmentInput::format(&Ceilings::HIGHEST).schema(generator)
}

/// Only this schema describes the parameters of each test type. In the OpenAPI document, their
/// conditions would multiply the cases that request generators try.
fn assignment_for_editors(languages: Languages) -> Schema {
    let mut generator = SchemaGenerator::default();
    assignment(&mut generator);
    test_types::add_parameters(&mut generator);
    let mut schema = document("Assignment", generator);
    author_files::allow_shorthands(&mut schema, languages);
    schema
}

fn grading_request() -> Schema {
    let mut generator = SchemaGenerator::default();
    GradingRequestInput::format().schema(&mut generator);
    let [execution, submission] = [
        ExecutionInput::format().schema(&mut generator),
        SubmissionInput::format().schema(&mut generator),
    ]
    .map(|schema| json!({"properties": {"submission": schema}}));
    let is_execution = json!({"required": ["kind"], "properties": {"kind": {"const": EXECUTE}}});

    let mut schema = document("GradingRequest", generator);
    for (keyword, value) in [("if", is_execution), ("then", execution), ("else", submission)] {
        schema.insert(keyword.into(), value);
    }
    schema
}

/// Makes a whole document of the generator's definitions, with the one called `title` at its root.
fn document(title: &str, mut generator: SchemaGenerator) -> Schema {
    let mut definitions = generator.take_definitions(true);
    let root = definitions.shift_remove(title).expect("the root has been generated");
    let mut schema = Schema::try_from(root).expect("the root is an object");
    schema.insert("$schema".into(), json!(generator.settings().meta_schema));
    schema.insert("title".into(), title.into());
    schema.insert("$defs".into(), definitions.into());
    schema
}
