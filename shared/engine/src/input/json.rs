//! Reads users' JSON field by field, so that every refusal names its place.
//!
//! Values stay as raw text until they are asked for. That keeps long integers and opaque metadata
//! exactly as they were written.

use std::fmt;
use std::time::Duration;

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::text::words::shortened;

/// Each level reads its content again, so deeper values are compared as written.
const MAX_COMPARED_DEPTH: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Segment {
    Key(String),
    Index(usize),
}

impl From<&str> for Segment {
    fn from(key: &str) -> Self {
        Self::Key(key.to_owned())
    }
}

/// Why a document was refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct Invalid {
    pub code: &'static str,
    pub path: Vec<Segment>,
    pub message: String,
}

impl fmt::Display for Invalid {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, segment) in self.path.iter().enumerate() {
            match segment {
                Segment::Key(key) if position == 0 => write!(out, "{}", tame(key))?,
                Segment::Key(key) => write!(out, ".{}", tame(key))?,
                Segment::Index(index) => write!(out, "[{index}]")?,
            }
        }
        let subject = if self.path.is_empty() { "the document" } else { "" };
        write!(out, "{subject} {}", tame(&self.message))
    }
}

/// A user's value in a message: quoted, on one line and short.
pub fn quote(value: &str) -> String {
    const MAX_CHARS: usize = 200;
    format!("'{}'", tame(&shortened(value, MAX_CHARS)))
}

/// Messages end up in logs and on terminals.
fn tame(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Null,
    Boolean,
    Number,
    String,
    List,
    Object,
}

/// A value, and where it stands in its document.
#[derive(Debug, Clone)]
pub struct Field<'a> {
    raw: &'a RawValue,
    path: Vec<Segment>,
}

impl<'a> Field<'a> {
    pub fn parse(document: &'a [u8]) -> Result<Self, Invalid> {
        let document = document.strip_prefix("\u{feff}".as_bytes()).unwrap_or(document);
        serde_json::from_slice(document).map(Self::root).map_err(|error| Invalid {
            code: "json_invalid",
            path: Vec::new(),
            message: format!("is not valid JSON: {error}"),
        })
    }

    pub fn root(raw: &'a RawValue) -> Self {
        Self { raw, path: Vec::new() }
    }

    pub fn raw(&self) -> &'a RawValue {
        self.raw
    }

    /// The same value, called `name` in refusals.
    pub fn renamed(mut self, name: String) -> Self {
        self.path.pop();
        self.path.push(Segment::Key(name));
        self
    }

    pub fn kind(&self) -> Kind {
        match self.raw.get().as_bytes().first() {
            Some(b'n') => Kind::Null,
            Some(b't' | b'f') => Kind::Boolean,
            Some(b'"') => Kind::String,
            Some(b'[') => Kind::List,
            Some(b'{') => Kind::Object,
            _ => Kind::Number,
        }
    }

    /// `message` continues a sentence that starts with the field's name.
    pub fn invalid(&self, message: impl Into<String>) -> Invalid {
        Invalid { code: "value_error", path: self.path.clone(), message: message.into() }
    }

    pub fn mistyped(&self, expected: &str) -> Invalid {
        let found = match self.kind() {
            Kind::List => "a list".to_owned(),
            Kind::Object => "an object".to_owned(),
            Kind::String => format!("the text {}", quote(self.raw.get().trim_matches('"'))),
            _ => self.raw.get().chars().take(40).collect(),
        };
        Invalid { code: "type_error", ..self.invalid(format!("must be {expected}, not {found}")) }
    }

    pub fn typed<T: DeserializeOwned>(&self, expected: &str) -> Result<T, Invalid> {
        serde_json::from_str(self.raw.get()).map_err(|_| self.mistyped(expected))
    }

    pub fn string(&self) -> Result<String, Invalid> {
        self.typed(if self.kind() == Kind::String { "valid Unicode text" } else { "a string" })
    }

    pub fn string_up_to(&self, max_chars: usize) -> Result<String, Invalid> {
        let text = self.string()?;
        if text.chars().count() > max_chars {
            return Err(self.invalid(format!("is longer than {max_chars} characters")));
        }
        Ok(text)
    }

    pub fn boolean(&self) -> Result<bool, Invalid> {
        self.typed("true or false")
    }

    pub fn number(&self, min: f64, max: f64) -> Result<f64, Invalid> {
        self.in_range("a number", min, max, |_| true)
    }

    pub fn integer(&self, min: u64, max: u64) -> Result<u64, Invalid> {
        let max = if max == u64::MAX { f64::INFINITY } else { max as f64 };
        let whole = |number: f64| number.fract() == 0.0;
        self.in_range("an integer", min as f64, max, whole).map(|number| number as u64)
    }

    fn in_range(
        &self,
        noun: &str,
        min: f64,
        max: f64,
        fits: impl Fn(f64) -> bool,
    ) -> Result<f64, Invalid> {
        let number = serde_json::from_str(self.raw.get()).ok();
        number.filter(|&number| (min..=max).contains(&number) && fits(number)).ok_or_else(|| {
            if max.is_finite() {
                self.mistyped(&format!("{noun} from {min} to {max}"))
            } else {
                self.mistyped(&format!("{noun} of at least {min}"))
            }
        })
    }

    /// Reads every item of a list.
    pub fn each<T>(
        &self,
        mut read: impl FnMut(&Self) -> Result<T, Invalid>,
    ) -> Result<Vec<T>, Invalid> {
        let items: Vec<&RawValue> =
            serde_json::from_str(self.raw.get()).map_err(|_| self.mistyped("a list"))?;
        let item = |(index, raw)| read(&self.child(Segment::Index(index), raw));
        items.into_iter().enumerate().map(item).collect()
    }

    pub fn object(&self) -> Result<Object<'a>, Invalid> {
        let members: IndexMap<String, &RawValue> =
            serde_json::from_str(self.raw.get()).map_err(|_| self.mistyped("an object"))?;
        let member = |(key, raw): (String, _)| (key.clone(), self.child(Segment::Key(key), raw));
        Ok(Object { members: members.into_iter().map(member).collect(), whole: self.clone() })
    }

    /// An object that is kept as written and never looked into.
    pub fn opaque_object(&self) -> Result<Box<RawValue>, Invalid> {
        match self.kind() {
            Kind::Object => Ok(self.raw.to_owned()),
            _ => Err(self.mistyped("an object")),
        }
    }

    /// Numbers count by value and keys in any order. Types never mix.
    pub fn same_value(&self, other: &Field) -> bool {
        same_value(self.raw, other.raw, MAX_COMPARED_DEPTH)
    }

    /// A string, or an integer of any length standing for its digits.
    pub(crate) fn text(&self) -> Result<String, Invalid> {
        match self.kind() {
            Kind::String => self.string(),
            Kind::Number if is_integer(self.raw) => Ok(self.raw.get().to_owned()),
            _ => Err(self.mistyped("a string in quotes or an integer")),
        }
    }

    /// Seconds, above zero.
    pub(crate) fn duration_up_to(&self, max_s: u32) -> Result<Duration, Invalid> {
        let seconds = self.number(f64::MIN_POSITIVE, max_s.into());
        let expected = format!("a number of seconds above 0 and at most {max_s}");
        seconds.map(Duration::from_secs_f64).map_err(|_| self.mistyped(&expected))
    }

    fn child(&self, segment: Segment, raw: &'a RawValue) -> Self {
        Self { raw, path: self.path.iter().cloned().chain([segment]).collect() }
    }
}

fn is_integer(number: &RawValue) -> bool {
    !number.get().contains(['.', 'e', 'E'])
}

fn same_value(a: &RawValue, b: &RawValue, depth_left: usize) -> bool {
    fn both<'a, T: Deserialize<'a>>(a: &'a RawValue, b: &'a RawValue) -> Option<(T, T)> {
        serde_json::from_str(a.get()).ok().zip(serde_json::from_str(b.get()).ok())
    }
    let same = |a: &RawValue, b: &RawValue| same_value(a, b, depth_left - 1);
    match Field::root(a).kind() {
        _ if a.get() == b.get() => true,
        _ if depth_left == 0 => false,
        // Long integers that differ can round to one float.
        Kind::Number => both::<f64>(a, b)
            .is_some_and(|(x, y)| x == y && (x == 0.0 || !(is_integer(a) && is_integer(b)))),
        Kind::String => both::<String>(a, b).is_some_and(|(a, b)| a == b),
        Kind::List => both::<Vec<&RawValue>>(a, b)
            .is_some_and(|(a, b)| a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))),
        Kind::Object => both::<IndexMap<String, &RawValue>>(a, b).is_some_and(|(a, b)| {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }),
        Kind::Null | Kind::Boolean => false,
    }
}

/// An object's members. A member that is `null` reads as absent.
#[derive(Debug, Clone)]
pub struct Object<'a> {
    pub members: IndexMap<String, Field<'a>>,
    pub whole: Field<'a>,
}

impl<'a> Object<'a> {
    pub fn get(&self, key: &str) -> Option<&Field<'a>> {
        self.members.get(key).filter(|field| field.kind() != Kind::Null)
    }

    pub fn required(&self, key: &str) -> Result<&Field<'a>, Invalid> {
        self.get(key).ok_or_else(|| self.missing(key, "is required"))
    }

    pub fn optional<T>(
        &self,
        key: &str,
        read: impl FnOnce(&Field<'a>) -> Result<T, Invalid>,
    ) -> Result<Option<T>, Invalid> {
        self.get(key).map(read).transpose()
    }

    /// Reads every item of a list that is empty by default.
    pub fn list<T>(
        &self,
        key: &str,
        read: impl FnMut(&Field<'a>) -> Result<T, Invalid>,
    ) -> Result<Vec<T>, Invalid> {
        Ok(self.optional(key, |list| list.each(read))?.unwrap_or_default())
    }

    pub fn flag(&self, key: &str, default: bool) -> Result<bool, Invalid> {
        Ok(self.optional(key, Field::boolean)?.unwrap_or(default))
    }

    pub fn missing(&self, key: &str, message: &str) -> Invalid {
        let absent = self.whole.child(Segment::Key(key.to_owned()), RawValue::NULL);
        Invalid { code: "missing", ..absent.invalid(message) }
    }
}
