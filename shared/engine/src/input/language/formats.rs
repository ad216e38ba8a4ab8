//! Reads languages from users' JSON, both as values and as keys.

use std::collections::BTreeMap;

use super::{Language, Languages};
use crate::input::format::*;
use crate::input::json::{Field, Object};
use crate::input::warnings;

impl Language {
    /// Returns the format of a language's name, which is read in any letter case.
    pub fn format<'a>() -> Format<'a, Self> {
        let read = |field: &Field| {
            field.languages().find(&field.string()?).map_err(|message| field.invalid(message))
        };
        Format::new(Shape::Text, |generator| generator.subschema_for::<Self>().to_value(), read)
    }

    /// Declares one optional key for each language. The keys are read in any letter case.
    /// Only the values of the languages in `offered` are read.
    pub(crate) fn keys<'a, T: 'a>(
        offered: &'a [Self],
        value: Format<'a, T>,
    ) -> Keys<'a, BTreeMap<Self, T>> {
        keys(value, move |_| offered.iter().map(|&language| (language, true)).collect())
    }

    /// Works like [`Self::keys`], but reads the value of every known language.
    pub(crate) fn all_keys<'a, T: 'a>(
        offered: &'a [Self],
        value: Format<'a, T>,
    ) -> Keys<'a, BTreeMap<Self, T>> {
        // A document may have been stored before a language was known, with anything under its key.
        let must_be_valid = move |language: Self| language.is_core() || offered.contains(&language);
        keys(value, move |known| known.all().iter().map(|&it| (it, must_be_valid(it))).collect())
    }
}

/// `wanted` lists the languages to read, and says of each whether a faulty value is refused.
fn keys<'a, T: 'a>(
    value: Format<'a, T>,
    wanted: impl Fn(Languages) -> Vec<(Language, bool)> + 'a,
) -> Keys<'a, BTreeMap<Language, T>> {
    let described = value.clone();
    let list = move || {
        let key = |language: &Language| optional(described.clone()).keys(language.name(), "");
        Languages::shipped().all().iter().flat_map(key).map(Key::of_a_language).collect()
    };
    let read = move |object: &Object<'a>| {
        let mut values = BTreeMap::new();
        for (language, must_be_valid) in wanted(object.whole.languages()) {
            let Some((key, field)) = language.member_of(object) else { continue };
            match value.read(field) {
                Ok(read) => drop(values.insert(language, read)),
                // The first release ignored other spellings, so it may have stored those too.
                Err(refusal)
                    if must_be_valid && (key == language.name() || !language.is_core()) =>
                {
                    return Err(refusal);
                }
                Err(refusal) => {
                    warnings::warn(field, &format!("This key is ignored, because {refusal}."));
                }
            }
        }
        Ok(values)
    };
    Keys::new(list, read)
}
