//! Reads users' JSON field by field, so that every refusal names its place.
//!
//! Values stay as raw text until they are asked for. That keeps long integers and opaque metadata
//! exactly as they were written. The formats of whole documents are built on this in
//! [`format`](super::format).

use std::fmt;

use indexmap::IndexMap;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};

use crate::input::language::Languages;
use crate::input::warnings::Warnings;
use crate::text::words::shortened;

/// One step of the path from the top of a document to a value.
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
    /// The `type` of the API's 422 reply, such as `missing` or `type_error`.
    pub code: &'static str,
    pub path: Vec<Segment>,
    /// Continues a sentence that starts with the path.
    pub message: String,
}

impl fmt::Display for Invalid {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subject =
            if self.path.is_empty() { "the document".into() } else { dotted_path(&self.path) };
        write!(out, "{subject} {}", without_controls(&self.message))
    }
}

/// Writes a path as in `base.tests[0].name`.
pub(super) fn dotted_path(path: &[Segment]) -> String {
    let step = |(position, segment): (usize, &Segment)| match segment {
        Segment::Key(key) if position == 0 => without_controls(key),
        Segment::Key(key) => format!(".{}", without_controls(key)),
        Segment::Index(index) => format!("[{index}]"),
    };
    path.iter().enumerate().map(step).collect()
}

/// Quotes a user's value for a message, on one line and cut short if it is long.
pub fn quote(value: &str) -> String {
    const MAX_CHARS: usize = 200;
    format!("'{}'", without_controls(&shortened(value, MAX_CHARS)))
}

/// Messages end up in logs and on terminals, where a control character could act as a command.
fn without_controls(text: &str) -> String {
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
    warnings: Option<&'a Warnings>,
    languages: Languages,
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
        Self { raw, path: Vec::new(), warnings: None, languages: Languages::shipped() }
    }

    /// Has the readers of this value, and of all within it, record their warnings in `warnings`.
    pub fn reporting_to(self, warnings: &'a Warnings) -> Self {
        Self { warnings: Some(warnings), ..self }
    }

    /// Lets this value, and all within it, name these languages. By default it may name the shipped
    /// ones.
    pub fn knowing(self, languages: Languages) -> Self {
        Self { languages, ..self }
    }

    pub fn languages(&self) -> Languages {
        self.languages
    }

    pub(super) fn warnings(&self) -> Option<&'a Warnings> {
        self.warnings
    }

    pub(super) fn path(&self) -> &[Segment] {
        &self.path
    }

    pub fn raw(&self) -> &'a RawValue {
        self.raw
    }

    /// Returns the same value with `name` as the last step of its path.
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

    /// Refuses the value. `message` continues a sentence that starts with the field's name.
    pub fn invalid(&self, message: impl Into<String>) -> Invalid {
        Invalid { code: "value_error", path: self.path.clone(), message: message.into() }
    }

    /// Refuses the value as missing. `message` continues a sentence that starts with its name.
    pub fn missing(&self, message: &str) -> Invalid {
        Invalid { code: "missing", ..self.invalid(message) }
    }

    /// Refuses the value with "must be `expected`, not ...".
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

    /// Checks that the value is an object, and returns it exactly as it was written.
    pub fn opaque_object(&self) -> Result<Box<RawValue>, Invalid> {
        match self.kind() {
            Kind::Object => Ok(self.raw.to_owned()),
            _ => Err(self.mistyped("an object")),
        }
    }

    /// Reads a string, or an integer of any length as its digits.
    pub fn text(&self) -> Result<String, Invalid> {
        match self.kind() {
            Kind::String => self.string(),
            Kind::Number if is_integer(self.raw) => Ok(self.raw.get().to_owned()),
            _ => Err(self.mistyped("a string in quotes or an integer")),
        }
    }

    fn child(&self, segment: Segment, raw: &'a RawValue) -> Self {
        let path = self.path.iter().cloned().chain([segment]).collect();
        Self { raw, path, warnings: self.warnings, languages: self.languages }
    }
}

pub(super) fn is_integer(number: &RawValue) -> bool {
    !number.get().contains(['.', 'e', 'E'])
}

/// An object's members. A member that is `null` reads as absent.
#[derive(Debug, Clone)]
pub struct Object<'a> {
    pub members: IndexMap<String, Field<'a>>,
    /// The object itself, for a refusal that concerns no single member.
    pub whole: Field<'a>,
}

impl<'a> Object<'a> {
    pub fn get(&self, key: &str) -> Option<&Field<'a>> {
        self.members.get(key).filter(|field| field.kind() != Kind::Null)
    }

    /// Finds a member whose key is `key` in any letter case, and returns the key as it was written.
    /// The exact spelling wins over others.
    pub(crate) fn get_in_any_case(&self, key: &str) -> Option<(&str, &Field<'a>)> {
        let exact = self.members.get_key_value(key);
        let others = self.members.iter().filter(|(written, _)| written.eq_ignore_ascii_case(key));
        let found = exact.into_iter().chain(others).find(|(_, field)| field.kind() != Kind::Null);
        found.map(|(written, field)| (written.as_str(), field))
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
        self.place_of(key).missing(message)
    }

    /// Returns the object's text with some members added or replaced. A member that is replaced
    /// keeps its place.
    pub fn with_members(&self, new: &[(&str, &RawValue)]) -> Box<RawValue> {
        let members = self.members.iter().map(|(key, field)| (key.as_str(), field.raw()));
        let members = IndexMap::<_, _>::from_iter(members.chain(new.iter().copied()));
        to_raw_value(&members).expect("it holds only JSON")
    }

    /// Returns a `null` that stands where the member `key` would.
    pub(super) fn place_of(&self, key: &str) -> Field<'a> {
        self.whole.child(Segment::Key(key.to_owned()), RawValue::NULL)
    }
}
