//! Declares one key of an object: its format, and what happens when it is left out.

use std::rc::Rc;

use schemars::SchemaGenerator;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Describe, Format, Shape};
use crate::input::json::{Field, Invalid, Object};

/// Describes one key of an object, for schemas and for the search for unknown keys.
#[derive(Clone)]
pub struct Key<'a> {
    pub name: &'static str,
    pub about: &'static str,
    pub shape: Shape,
    pub is_required: bool,
    /// Whether the schema allows `null`, which reads as if the key were left out.
    pub is_nullable: bool,
    /// The value that an absent key stands for, if the declaration states one.
    pub default: Option<Value>,
    /// Whether the key names a language. An object with such a key takes the operator's languages
    /// too, under any of their names and in any letter case.
    pub(super) is_of_a_language: bool,
    describe: Describe<'a>,
}

impl<'a> Key<'a> {
    /// Describes a key of which only the rough shape is known.
    pub fn of_shape(
        name: &'static str,
        about: &'static str,
        shape: Shape,
        is_required: bool,
    ) -> Self {
        let (is_nullable, describe) = (!is_required, Rc::new(move |_: &mut _| shape.schema()));
        let (default, is_of_a_language) = (None, false);
        Self { name, about, shape, is_required, is_nullable, default, is_of_a_language, describe }
    }

    /// Keeps all that is said of the key, and replaces the schema of its value.
    pub fn with_schema(self, describe: impl Fn(&mut SchemaGenerator) -> Value + 'a) -> Self {
        Self { describe: Rc::new(describe), ..self }
    }

    pub(crate) fn of_a_language(self) -> Self {
        Self { is_of_a_language: true, ..self }
    }

    pub fn schema(&self, generator: &mut SchemaGenerator) -> Value {
        let mut schema = (self.describe)(generator);
        if self.is_nullable {
            schema = or_null(schema);
        }
        if !self.about.is_empty() {
            schema["description"] = self.about.into();
        }
        if let Some(default) = &self.default {
            schema["default"] = default.clone();
        }
        schema
    }
}

fn or_null(mut schema: Value) -> Value {
    // These keywords apply to values of every type, so they would refuse a null.
    let limits_values = ["enum", "const", "anyOf"].iter().any(|name| schema.get(name).is_some());
    match schema.get_mut("type").filter(|_| !limits_values) {
        Some(Value::Array(types)) => types.push("null".into()),
        Some(only_type) => *only_type = json!([only_type.take(), "null"]),
        None => return json!({"anyOf": [schema, {"type": "null"}]}),
    }
    schema
}

/// One key of one object in a document.
struct Entry<'a> {
    /// The value, unless the key is absent.
    given: Option<Field<'a>>,
    /// The place at which a refusal says that the key is missing.
    place: Field<'a>,
}

type ReadEntry<'a, T> = Rc<dyn Fn(Entry<'a>) -> Result<T, Invalid> + 'a>;

/// The right-hand side of one line in a [`json_object!`](super::json_object).
pub struct Member<'a, T> {
    key: Key<'a>,
    takes_null: bool,
    read: ReadEntry<'a, T>,
}

/// A key that must be given.
pub fn required<'a, T: 'a>(format: Format<'a, T>) -> Member<'a, T> {
    let mut member = Member::new(format, |place| Err(place.missing("is required")));
    (member.key.is_required, member.key.is_nullable) = (true, false);
    member
}

/// A key that reads as `None` when it is left out.
pub fn optional<'a, T: 'a>(format: Format<'a, T>) -> Member<'a, Option<T>> {
    or_default(format.map(Some))
}

/// A key that reads as `default` when it is left out. The schema states the default.
pub fn or<'a, T: Clone + Serialize + 'a>(format: Format<'a, T>, default: T) -> Member<'a, T> {
    let stated = json!(default);
    let mut member = Member::new(format, move |_| Ok(default.clone()));
    member.key.default = Some(stated);
    member
}

/// A key that reads as its type's default, such as an empty list, when it is left out.
pub fn or_default<'a, T: Default + 'a>(format: Format<'a, T>) -> Member<'a, T> {
    Member::new(format, |_| Ok(T::default()))
}

impl<'a, T: 'a> Member<'a, T> {
    pub(super) fn new(
        format: Format<'a, T>,
        when_absent: impl Fn(&Field<'a>) -> Result<T, Invalid> + 'a,
    ) -> Self {
        let key = Key {
            name: "",
            about: "",
            shape: format.shape,
            is_required: false,
            is_nullable: true,
            default: None,
            is_of_a_language: false,
            describe: format.describe.clone(),
        };
        let read = move |entry: Entry<'a>| match &entry.given {
            Some(field) => format.read(field),
            None => when_absent(&entry.place),
        };
        Self { key, takes_null: false, read: Rc::new(read) }
    }

    /// Makes `null` a value of its own, where it otherwise means that the key is left out.
    pub fn taking_null(mut self) -> Self {
        (self.takes_null, self.key.is_nullable) = (true, false);
        self
    }

    /// Puts off reading the key until the caller asks. Use it for a key that counts only in some
    /// cases, or that a later check must be able to name in a refusal.
    pub fn deferred(self) -> Member<'a, Deferred<'a, T>> {
        let Self { key, takes_null, read } = self;
        let defer = move |entry| Ok(Deferred { entry, read: read.clone() });
        Member { key, takes_null, read: Rc::new(defer) }
    }

    pub fn keys(self, name: &'static str, about: &'static str) -> Vec<Key<'a>> {
        vec![Key { name, about: about.trim(), ..self.key }]
    }

    pub fn read(self, object: &Object<'a>, name: &str) -> Result<T, Invalid> {
        let given = if self.takes_null { object.members.get(name) } else { object.get(name) };
        (self.read)(Entry { given: given.cloned(), place: object.place_of(name) })
    }
}

/// A key that has been looked up, and not yet read or checked.
pub struct Deferred<'a, T> {
    entry: Entry<'a>,
    read: ReadEntry<'a, T>,
}

impl<'a, T> Deferred<'a, T> {
    pub fn read(&self) -> Result<T, Invalid> {
        (self.read)(Entry { given: self.entry.given.clone(), place: self.entry.place.clone() })
    }

    /// Returns the value as it was written, or `None` if the key was left out.
    pub fn given(&self) -> Option<&Field<'a>> {
        self.entry.given.as_ref()
    }

    /// Returns the field to name in a refusal, whether or not the key was given.
    pub fn field(&self) -> &Field<'a> {
        self.given().unwrap_or(&self.entry.place)
    }

    /// Refuses the key as missing. `message` continues a sentence that starts with its name.
    pub fn missing(&self, message: &str) -> Invalid {
        self.entry.place.missing(message)
    }
}
