//! The formats of plain values, lists and maps, from which all others are built.

use std::collections::HashSet;
use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{Format, Shape};
use crate::input::json::{Field, Kind, quote};

pub fn boolean<'a>() -> Format<'a, bool> {
    Format::new(Shape::Boolean, |_| Shape::Boolean.schema(), Field::boolean)
}

pub fn string<'a>() -> Format<'a, String> {
    Format::new(Shape::Text, |_| Shape::Text.schema(), Field::string)
}

pub fn string_up_to<'a>(max_chars: usize) -> Format<'a, String> {
    string().keyword("maxLength", max_chars).read_with(move |field| field.string_up_to(max_chars))
}

/// A string in which the empty one means the same as none.
pub fn string_or_none<'a>() -> Format<'a, Option<String>> {
    string().map(|text| Some(text).filter(|text| !text.is_empty()))
}

/// A string, or an integer of any length that stands for its digits.
pub fn string_or_digits<'a>() -> Format<'a, String> {
    Format::new(Shape::Text, |_| json!({"type": ["string", "integer"]}), Field::text)
}

/// One of a few strings, each of which stands for a value.
pub fn choice<'a, T: Copy + 'a>(choices: &'a [(&'static str, T)]) -> Format<'a, T> {
    let names = move || Vec::from_iter(choices.iter().map(|&(name, _)| name));
    let read = move |field: &Field| {
        let given = field.string()?;
        let chosen = choices.iter().find(|&&(name, _)| name == given);
        chosen.map(|&(_, value)| value).ok_or_else(|| {
            let mut quoted = Vec::from_iter(names().into_iter().map(quote));
            let last = quoted.pop().unwrap_or_default();
            field.mistyped(&format!("{} or {last}", quoted.join(", ")))
        })
    };
    Format::new(Shape::Text, move |_| json!({"type": "string", "enum": names()}), read)
}

/// Returns the schema of a string that is one of `names`, in any letter case.
pub fn schema_in_any_case(names: &[&str]) -> Value {
    let either_case =
        |letter: char| format!("[{}{}]", letter.to_lowercase(), letter.to_uppercase());
    let patterns = names.iter().map(|name| String::from_iter(name.chars().map(either_case)));
    let pattern = format!("^({})$", Vec::from_iter(patterns).join("|"));
    // The pattern alone would do, but editors complete from `enum`.
    json!({"type": "string", "anyOf": [{"enum": names}, {"pattern": pattern}]})
}

/// A number between two bounds, both included. `f64::INFINITY` sets no upper bound.
pub fn number<'a>(min: f64, max: f64) -> Format<'a, f64> {
    let format =
        Format::new(Shape::Number, |_| Shape::Number.schema(), move |field| field.number(min, max));
    let format = format.keyword("minimum", min);
    if max.is_finite() { format.keyword("maximum", max) } else { format }
}

/// An integer between two bounds, both included. `u64::MAX` sets no upper bound.
/// A whole number with a point, such as `1.0`, is an integer too.
pub fn integer<'a>(min: u64, max: u64) -> Format<'a, u64> {
    let read = move |field: &Field| field.integer(min, max);
    let format = Format::new(Shape::Integer, |_| Shape::Integer.schema(), read);
    let format = format.keyword("minimum", min);
    if max < u64::MAX { format.keyword("maximum", max) } else { format }
}

/// A number of seconds above zero.
pub fn seconds_up_to<'a>(max_s: u32) -> Format<'a, Duration> {
    let read = move |field: &Field| {
        let seconds = field.number(f64::MIN_POSITIVE, max_s.into()).map(Duration::from_secs_f64);
        seconds.map_err(|_| {
            field.mistyped(&format!("a number of seconds above 0 and at most {max_s}"))
        })
    };
    let format = Format::new(Shape::Number, |_| Shape::Number.schema(), read);
    format.keyword("exclusiveMinimum", 0).keyword("maximum", max_s)
}

/// A value that serde reads whole. `expected` completes the refusal "must be ...".
pub fn deserialized<'a, T>(expected: &'static str) -> Format<'a, T>
where
    T: DeserializeOwned + JsonSchema + 'a,
{
    let read = move |field: &Field| field.typed(expected);
    Format::new(Shape::Any, |generator| generator.subschema_for::<T>().to_value(), read)
}

/// Any value at all, which is handed over unread.
pub fn any<'a>() -> Format<'a, Field<'a>> {
    Format::new(Shape::Any, |_| json!({}), |field| Ok(field.clone()))
}

/// An object that is kept exactly as it was written, and never looked into.
pub fn opaque_object<'a>() -> Format<'a, Box<RawValue>> {
    Format::new(Shape::Any, |_| json!({"type": "object"}), Field::opaque_object)
}

pub fn list<'a, T: 'a>(item: Format<'a, T>) -> Format<'a, Vec<T>> {
    let shape = if item.shape == Shape::Text { Shape::Texts } else { Shape::Objects };
    let describe_item = item.describe.clone();
    Format::new(
        shape,
        move |generator| json!({"type": "array", "items": describe_item(generator)}),
        move |field| field.each(|field| item.read(field)),
    )
}

/// A list in which no two items have the same name.
pub fn list_with_unique_names<'a, T: 'a>(
    item: Format<'a, T>,
    name_of: fn(&T) -> &str,
) -> Format<'a, Vec<T>> {
    list(item.clone()).read_with(move |field| {
        let mut names = HashSet::new();
        field.each(|field| {
            let value = item.read(field)?;
            match names.insert(name_of(&value).to_owned()) {
                true => Ok(value),
                false => Err(field.invalid(format!("is a second {}", quote(name_of(&value))))),
            }
        })
    })
}

/// An object whose keys the user chooses, and whose values all have one format.
pub fn map_of<'a, T: 'a>(value: Format<'a, T>) -> Format<'a, IndexMap<String, T>> {
    let shape = if value.shape == Shape::Text { Shape::NamedTexts } else { Shape::Any };
    let describe = value.describe.clone();
    Format::new(
        shape,
        move |generator| json!({"type": "object", "additionalProperties": describe(generator)}),
        move |field| {
            let members = field.object()?.members.into_iter();
            members.map(|(key, field)| Ok((key, value.read(&field)?))).collect()
        },
    )
}

/// A value with a short form as a string and a long form as an object. `expected` completes the
/// refusal "must be ..." for anything else.
pub fn string_or_object<'a, T: 'a>(
    expected: &'static str,
    short: Format<'a, T>,
    long: Format<'a, T>,
) -> Format<'a, T> {
    let either = short.or_if(Kind::Object, long);
    either.clone().read_with(move |field| match field.kind() {
        Kind::String | Kind::Object => either.read(field),
        _ => Err(field.mistyped(expected)),
    })
}
