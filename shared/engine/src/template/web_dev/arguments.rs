//! Reads a web test's parameters in the way that its entry in the catalogue declares them.

use serde_json::{Map, Value};

use crate::check::{Parameter, Shape};
use crate::input::json::{Field, Invalid, Kind, Object};

/// Holds a value of the right shape for every declared parameter, with defaults filled in.
#[derive(Debug, Default)]
pub struct Arguments(Map<String, Value>);

impl Arguments {
    pub fn read(declared: &[Parameter], given: &Object) -> Result<Self, Invalid> {
        let read = |&Parameter { name, shape, required, .. }: &Parameter| {
            let value = match (given.get(name), shape) {
                (None, Shape::Integer) if !required => 0.into(),
                (None, _) if !required => "".into(),
                _ => read_value(given.required(name)?, shape)?,
            };
            Ok((name.to_owned(), value))
        };
        declared.iter().map(read).collect::<Result<_, _>>().map(Self)
    }

    pub fn values(&self) -> &Map<String, Value> {
        &self.0
    }

    pub fn integer(&self, name: &str) -> i64 {
        self.0[name].as_i64().expect("declared as an integer")
    }

    pub fn text(&self, name: &str) -> &str {
        self.0[name].as_str().expect("declared as a string")
    }

    /// Returns a list of strings. A single string counts as a list of one.
    pub fn texts(&self, name: &str) -> Vec<&str> {
        match &self.0[name] {
            Value::Array(items) => items.iter().filter_map(Value::as_str).collect(),
            _ => vec![self.text(name)],
        }
    }

    pub fn lowercase(&self, name: &str) -> String {
        self.text(name).to_lowercase()
    }
}

fn read_value(field: &Field, shape: Shape) -> Result<Value, Invalid> {
    Ok(match (shape, field.kind()) {
        (Shape::Integer, _) => match field.typed::<f64>("an integer")? {
            number if number.fract() == 0.0 => (number as i64).into(),
            _ => return Err(field.mistyped("an integer")),
        },
        (Shape::Text, _) | (Shape::TextOrTexts, Kind::String) => field.string()?.into(),
        (Shape::Texts, _) | (Shape::TextOrTexts, Kind::List) => field.each(Field::string)?.into(),
        (Shape::TextOrTexts, _) => return Err(field.mistyped("a string or a list of strings")),
        _ => unreachable!("no web test declares {shape:?}"),
    })
}
