//! What a test type tells authors about its parameters.

use schemars::JsonSchema;
use serde::Serialize;

#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
pub struct Parameter<Text = &'static str> {
    pub name: Text,
    #[serde(rename = "type")]
    pub shape: Shape,
    pub required: bool,
    /// It states the default, if there is one.
    pub description: Text,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
pub enum Shape {
    #[serde(rename = "boolean")]
    Boolean,
    #[serde(rename = "integer")]
    Integer,
    #[serde(rename = "number")]
    Number,
    #[serde(rename = "string")]
    Text,
    #[serde(rename = "list of strings")]
    Texts,
    #[serde(rename = "string or list of strings")]
    TextOrTexts,
    #[serde(rename = "object of strings")]
    NamedTexts,
    #[serde(rename = "string or object of strings")]
    TextOrNamedTexts,
    #[serde(rename = "list of objects")]
    Objects,
    #[serde(rename = "list of strings or objects")]
    TextsOrObjects,
    #[serde(rename = "any")]
    Any,
}

impl Parameter {
    pub const fn required(name: &'static str, shape: Shape, description: &'static str) -> Self {
        Self { name, shape, required: true, description }
    }

    pub const fn optional(name: &'static str, shape: Shape, description: &'static str) -> Self {
        Self { name, shape, required: false, description }
    }
}
