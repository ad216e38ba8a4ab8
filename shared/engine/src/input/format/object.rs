//! Declares an object as a list of keys, and derives its reader, schema and warnings from the list.

use std::rc::Rc;

use indexmap::IndexMap;
use schemars::SchemaGenerator;
use serde_json::{Map, Value, json};

use super::{Format, Key, Member, Shape};
use crate::input::json::{Invalid, Object};
use crate::input::warnings;

/// Declares a struct that is read from a JSON object. See [the module](super) for an example.
///
/// Each line has the form `field: Type = member,` or `field as "key": Type = member,`. The member
/// is [`required`](super::required), [`optional`](super::optional), [`or`](super::or),
/// [`or_default`](super::or_default), [`or_empty`], [`flatten`] or [`skipped`]. Keys are read in
/// the order of the lines, and the first fault is the one that is reported.
///
/// Arguments in brackets after the struct's name, such as the operator's ceilings, may be used in
/// every line. A struct that borrows from the document must call its lifetime `'a`. Methods of
/// [`Keys`], such as `.ignoring(..)`, may follow the closing brace.
///
/// The struct gets two functions that take those arguments: `format`, and `keys` for reading an
/// object that has other keys too.
#[doc(hidden)]
#[macro_export]
macro_rules! __json_object {
    (
        $(#[doc = $about:literal])*
        $(#[derive($($derive:path),*)])?
        $visibility:vis struct $name:ident $(<$lifetime:lifetime>)?
        $(($($argument:ident: $argument_type:ty),*))? {
            $(
                $(#[doc = $doc:literal])*
                $field_visibility:vis $field:ident $(as $key:literal)?: $type:ty = $member:expr,
            )*
        }
        $(.$option:ident($($value:expr),*))*
    ) => {
        $(#[doc = $about])*
        $(#[derive($($derive),*)])?
        #[allow(clippy::manual_non_exhaustive, reason = "a key that is only checked is read as ()")]
        $visibility struct $name $(<$lifetime>)? {
            $($(#[doc = $doc])* $field_visibility $field: $type,)*
        }

        #[allow(dead_code, reason = "most objects need only one of the two")]
        impl<'a> $name $(<$lifetime>)? {
            $visibility fn keys(
                $($($argument: $argument_type),*)?
            ) -> $crate::input::format::Keys<'a, Self> {
                let list = move || {
                    let mut keys = Vec::new();
                    $(
                        let name = [$($key,)? stringify!($field)][0];
                        keys.extend($member.keys(name, concat!($($doc),*)));
                    )*
                    keys
                };
                let read = move |object: &$crate::input::json::Object<'a>| {
                    Ok(Self {
                        $($field: $member.read(object, [$($key,)? stringify!($field)][0])?,)*
                    })
                };
                $crate::input::format::Keys::new(list, read)
                    .named(stringify!($name).trim_end_matches("Input"))
                    .about(concat!($($about),*))
                    $(.$option($($value),*))*
            }

            $visibility fn format(
                $($($argument: $argument_type),*)?
            ) -> $crate::input::format::Format<'a, Self> {
                Self::keys($($($argument),*)?).into_format()
            }
        }
    };
}
pub use __json_object as json_object;

type ReadObject<'a, T> = Rc<dyn Fn(&Object<'a>) -> Result<T, Invalid> + 'a>;

/// The keys of an object, and the way in which they are read into a `T`.
pub struct Keys<'a, T> {
    outline: Outline<'a>,
    read: ReadObject<'a, T>,
}

/// All that is known of an object without reading one.
#[derive(Clone)]
struct Outline<'a> {
    /// The name of its schema. Without one, the schema is written out wherever it is used.
    name: Option<&'static str>,
    about: &'static str,
    example: Option<fn() -> Value>,
    ignored: &'static [&'static str],
    /// The list is made on demand, because an object may contain its own kind.
    list: Rc<dyn Fn() -> Vec<Key<'a>> + 'a>,
}

impl<'a, T: 'a> Keys<'a, T> {
    pub fn new(
        list: impl Fn() -> Vec<Key<'a>> + 'a,
        read: impl Fn(&Object<'a>) -> Result<T, Invalid> + 'a,
    ) -> Self {
        let list = Rc::new(list);
        let outline = Outline { name: None, about: "", example: None, ignored: &[], list };
        Self { outline, read: Rc::new(read) }
    }

    /// Names the schema. By default it has the struct's name, without the ending `Input`.
    pub fn named(mut self, name: &'static str) -> Self {
        self.outline.name = Some(name);
        self
    }

    pub fn about(mut self, about: &'static str) -> Self {
        self.outline.about = about.trim();
        self
    }

    pub fn example(mut self, example: fn() -> Value) -> Self {
        self.outline.example = Some(example);
        self
    }

    /// Names keys that are expected although they have no effect, so that they draw no warning.
    pub fn ignoring(mut self, names: &'static [&'static str]) -> Self {
        self.outline.ignored = names;
        self
    }

    pub fn map<U: 'a>(self, convert: impl Fn(T) -> U + 'a) -> Keys<'a, U> {
        let Self { outline, read } = self;
        Keys { outline, read: Rc::new(move |object| read(object).map(&convert)) }
    }

    /// Keeps the keys in the schema, and leaves reading them to other code.
    pub fn unread(self) -> Keys<'a, ()> {
        Keys { outline: self.outline, read: Rc::new(|_| Ok(())) }
    }

    pub fn list(&self) -> Vec<Key<'a>> {
        (self.outline.list)()
    }

    pub fn names(&self) -> Vec<&'static str> {
        self.list().iter().map(|key| key.name).collect()
    }

    /// Reads the declared keys, and says nothing of any others.
    pub fn read(&self, object: &Object<'a>) -> Result<T, Invalid> {
        (self.read)(object)
    }

    /// Returns the format of an object that has these keys. It warns of any other key.
    pub fn into_format(self) -> Format<'a, T> {
        let outline = self.outline.clone();
        Format::new(
            Shape::Any,
            move |generator| outline.schema(generator),
            move |field| {
                let object = field.object()?;
                if field.warnings().is_some() {
                    self.outline.warn_of_unknown_keys(&object);
                }
                self.read(&object)
            },
        )
    }
}

impl Outline<'_> {
    fn schema(&self, generator: &mut SchemaGenerator) -> Value {
        let describe = |generator: &mut SchemaGenerator| {
            let mut schema = object_schema(&(self.list)(), generator);
            if !self.about.is_empty() {
                schema["description"] = self.about.into();
            }
            if let Some(example) = self.example {
                schema["examples"] = json!([example()]);
            }
            schema
        };
        match self.name {
            Some(name) => named_schema(name, generator, describe),
            None => describe(generator),
        }
    }

    fn warn_of_unknown_keys(&self, object: &Object) {
        let keys = (self.list)();
        let mut known = Vec::from_iter(keys.iter().map(|key| key.name));
        known.extend(self.ignored);
        let takes_languages = keys.iter().any(|key| key.is_of_a_language);
        let languages = object.whole.languages().all().iter().filter(|_| takes_languages);
        // Of several spellings of one name, only one is read.
        let respelled = Vec::from_iter(languages.filter_map(|it| Some(it.member_of(object)?.0)));
        for (name, field) in &object.members {
            if !known.contains(&name.as_str()) && !respelled.contains(&name.as_str()) {
                warnings::unknown_key(field, name, &known, warnings::NO_EFFECT);
            }
        }
    }
}

pub fn object_schema(keys: &[Key], generator: &mut SchemaGenerator) -> Value {
    let properties = keys.iter().map(|key| (key.name.to_owned(), key.schema(generator)));
    let mut schema = json!({"type": "object", "properties": Map::from_iter(properties)});
    let required = Vec::from_iter(keys.iter().filter(|key| key.is_required).map(|key| key.name));
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema
}

/// Adds a schema to the generator's definitions unless it is there, and returns a reference to it.
pub fn named_schema(
    name: &str,
    generator: &mut SchemaGenerator,
    describe: impl FnOnce(&mut SchemaGenerator) -> Value,
) -> Value {
    if !generator.definitions().contains_key(name) {
        // The placeholder ends the recursion of an object that contains its own kind.
        generator.definitions_mut().insert(name.to_owned(), Value::Null);
        let schema = describe(generator);
        generator.definitions_mut().insert(name.to_owned(), schema);
    }
    json!({"$ref": format!("#{}/{name}", generator.settings().definitions_path)})
}

/// A key whose value is an object, and which reads as `{}` when it is left out.
pub fn or_empty<'a, T: 'a>(keys: Keys<'a, T>) -> Member<'a, T> {
    let read = keys.read.clone();
    Member::new(keys.into_format(), move |place| {
        read(&Object { members: IndexMap::new(), whole: place.clone() })
    })
}

/// A line of a [`json_object!`] that does not stand for a key of its own.
pub struct Flattened<'a, T>(Keys<'a, T>);

/// Reads the keys of another declaration from the same object.
pub fn flatten<T>(keys: Keys<'_, T>) -> Flattened<'_, T> {
    Flattened(keys)
}

/// Leaves a field out of the JSON. It starts with the given value.
pub fn skipped<'a, T: Clone + 'a>(value: T) -> Flattened<'a, T> {
    Flattened(Keys::new(Vec::new, move |_| Ok(value.clone())))
}

impl<'a, T: 'a> Flattened<'a, T> {
    pub fn keys(self, _name: &str, _about: &str) -> Vec<Key<'a>> {
        self.0.list()
    }

    pub fn read(self, object: &Object<'a>, _name: &str) -> Result<T, Invalid> {
        self.0.read(object)
    }
}
