//! The rough type of a value, in the words that `GET /templates` uses for a test's parameters.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::Key;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[allow(unpredictable_function_pointer_comparisons, reason = "nothing compares two `Declared`")]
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
    /// Marks a parameter whose exact format is among the keys that the function returns. It is a
    /// variant because `Parameter` cannot gain a field without breaking programs that embed us.
    #[serde(skip)]
    Declared(fn() -> Vec<Key<'static>>),
}

impl Shape {
    /// Returns the loosest JSON Schema that the shape's name promises.
    pub fn schema(self) -> Value {
        let string = json!({"type": "string"});
        match self {
            Self::Boolean => json!({"type": "boolean"}),
            Self::Integer => json!({"type": "integer"}),
            Self::Number => json!({"type": "number"}),
            Self::Text => string,
            Self::Texts => json!({"type": "array", "items": string}),
            Self::TextOrTexts => json!({"type": ["string", "array"], "items": string}),
            Self::NamedTexts => json!({"type": "object", "additionalProperties": string}),
            Self::TextOrNamedTexts => {
                json!({"type": ["string", "object"], "additionalProperties": string})
            }
            Self::Objects => json!({"type": "array", "items": {"type": "object"}}),
            Self::TextsOrObjects => {
                json!({"type": "array", "items": {"type": ["string", "object"]}})
            }
            Self::Any | Self::Declared(_) => json!({}),
        }
    }
}
