//! Declares a test type's parameters, and describes them to authors.

use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde_json::Value;

use crate::input::format::{Key, Shape};

/// Declares a test type's parameters once, for its reader, the schema and `GET /templates`.
///
/// It is a [`json_object!`](crate::input::format::json_object) that also gives the struct a
/// constant `PARAMETERS`, for `TestType::parameters`. Each line's comment is the description that
/// authors see, so it states the default if there is one. A name in brackets after the struct's
/// name receives the assignment's languages. `template/api/test_types.rs` has short examples.
macro_rules! parameters {
    (
        $(#[doc = $about:literal])*
        $(#[derive($($derive:path),*)])?
        $visibility:vis struct $name:ident $(<$lifetime:lifetime>)? $(($languages:ident))? {
            $(
                $(#[doc = $doc:literal])*
                $field_visibility:vis $field:ident $(as $key:literal)?: $type:ty =
                    $presence:ident $arguments:tt $(.$modifier:ident())*,
            )*
        }
    ) => {
        $crate::input::format::json_object! {
            $(#[doc = $about])*
            $(#[derive($($derive),*)])?
            $visibility struct $name $(<$lifetime>)?
            $(($languages: &'a [$crate::input::language::Language]))? {
                $(
                    $(#[doc = $doc])*
                    $field_visibility $field $(as $key)?: $type =
                        $presence $arguments $(.$modifier())*,
                )*
            }
        }

        impl $(<$lifetime>)? $name $(<$lifetime>)? {
            $visibility const PARAMETERS: &'static [$crate::check::Parameter] = {
                use $crate::check::{Parameter, concatenate, total_len};
                #[allow(dead_code, reason = "a struct may consist of flattened lines alone")]
                const SHAPE: $crate::check::Shape = $crate::check::Shape::Declared(|| {
                    $(let $languages = &$crate::input::language::Language::CORE;)?
                    $name::keys($($languages)?).list()
                });
                const LINES: &[&[Parameter]] = &[$($crate::check::parameters!(
                    @line $presence $arguments,
                    [$($key,)? stringify!($field)][0],
                    concat!($($doc),*).trim_ascii()
                )),*];
                &concatenate::<{ total_len(LINES) }>(LINES)
            };
        }
    };
    (@line flatten($other:ident $($rest:tt)*), $name:expr, $about:expr) => { $other::PARAMETERS };
    (@line required $arguments:tt, $name:expr, $about:expr) => {
        &[Parameter::required($name, SHAPE, $about)]
    };
    (@line $optional:ident $arguments:tt, $name:expr, $about:expr) => {
        &[Parameter::optional($name, SHAPE, $about)]
    };
}
pub(crate) use parameters;

/// One parameter of a test type.
#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
pub struct Parameter<Text = &'static str> {
    pub name: Text,
    #[serde(rename = "type")]
    pub shape: Shape,
    pub required: bool,
    /// The description states the default, if there is one.
    pub description: Text,
}

impl Parameter {
    pub const fn required(name: &'static str, shape: Shape, description: &'static str) -> Self {
        Self { name, shape, required: true, description }
    }

    pub const fn optional(name: &'static str, shape: Shape, description: &'static str) -> Self {
        Self { name, shape, required: false, description }
    }

    /// Returns the shape that `GET /templates` shows, which is never `Shape::Declared`.
    pub fn shown_shape(&self) -> Shape {
        self.declaration().map_or(self.shape, |key| key.shape)
    }

    /// Returns the JSON Schema of the parameter's value.
    pub fn schema(&self, generator: &mut SchemaGenerator) -> Value {
        let key = self.declaration().unwrap_or_else(|| {
            Key::of_shape(self.name, self.description, self.shape, self.required)
        });
        key.schema(generator)
    }

    fn declaration(&self) -> Option<Key<'static>> {
        let Shape::Declared(keys) = self.shape else { return None };
        keys().into_iter().find(|key| key.name == self.name)
    }
}

pub(crate) const fn total_len(lists: &[&[Parameter]]) -> usize {
    match lists {
        [] => 0,
        [first, rest @ ..] => first.len() + total_len(rest),
    }
}

/// Does what `slice::concat` does, in a constant. `N` must be the total length.
pub(crate) const fn concatenate<const N: usize>(lists: &[&[Parameter]]) -> [Parameter; N] {
    let mut all = [Parameter::optional("", Shape::Any, ""); N];
    let (mut list, mut filled) = (0, 0);
    while list < lists.len() {
        let mut index = 0;
        while index < lists[list].len() {
            all[filled] = lists[list][index];
            (index, filled) = (index + 1, filled + 1);
        }
        list += 1;
    }
    all
}
