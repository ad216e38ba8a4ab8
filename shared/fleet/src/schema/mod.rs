//! JSON Schemas of what others write and read.
//!
//! Replies derive theirs from the types that are sent. What comes in is read field by field, so
//! its shapes are declared here. A test holds those of assignments, submissions, executions and
//! external results against their readers.

mod assignment;
mod requests;
mod template;
#[cfg(test)]
mod tests;

use schemars::generate::SchemaSettings;
use schemars::{Schema, schema_for};
use serde_json::{Map, Value};

pub use self::assignment::{Assignment, AssignmentUpdate};
pub use self::requests::{Execution, ExternalResult, NewRegrade, Submission, Unreadable};
pub use self::template::CustomTemplate;
use crate::trail::Entry;

pub type AnyObject = Map<String, Value>;

/// The schemas that stand alone, by name.
pub const DOCUMENTS: [(&str, Generate); 3] = [
    ("assignment", || schema_for!(Assignment)),
    ("grading-request", || schema_for!(requests::GradingRequest)),
    ("trail-entry", || {
        SchemaSettings::default().for_serialize().into_generator().into_root_schema_for::<Entry>()
    }),
];

type Generate = fn() -> Schema;

pub fn named(name: &str) -> Option<Schema> {
    DOCUMENTS.iter().find(|(known, _)| *known == name).map(|(_, generate)| generate())
}
