//! Lists the programming languages that can be graded, and what is known of each.

use std::collections::BTreeMap;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use strum::{Display, IntoStaticStr, VariantArray};

use crate::input::format::*;
use crate::input::json::{Field, Object, quote};
use crate::input::warnings;

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    JsonSchema,
    Display,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Language {
    Python,
    Java,
    Node,
    Cpp,
    C,
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("language '{asked}' is not one of this assignment's: {}", Language::list(.offered))]
pub struct LanguageNotOffered {
    asked: Language,
    offered: Vec<Language>,
}

impl Language {
    pub const ALL: [Self; Self::VARIANTS.len()] = *Self::VARIANTS.first_chunk().unwrap();

    /// Returns the format of a language's name, which is read in any letter case.
    pub fn format<'a>() -> Format<'a, Self> {
        let read = |field: &Field| {
            field.string()?.parse().map_err(|message: String| field.invalid(message))
        };
        Format::new(Shape::Text, |generator| generator.subschema_for::<Self>().to_value(), read)
    }

    /// Declares one optional key for each language. The keys are read in any letter case.
    /// Only the values of the languages in `wanted` are read.
    pub(crate) fn keys<'a, T: 'a>(
        wanted: &'a [Self],
        value: Format<'a, T>,
    ) -> Keys<'a, BTreeMap<Self, T>> {
        let described = value.clone();
        let list = move || {
            let key = |language: Self| optional(described.clone()).keys(language.name(), "");
            let keys = Self::ALL.into_iter().flat_map(key);
            keys.map(Key::in_any_case).collect()
        };
        let read = move |object: &Object<'a>| {
            let mut values = BTreeMap::new();
            for &language in wanted {
                let Some((key, field)) = object.get_in_any_case(language.name()) else { continue };
                match value.read(field) {
                    Ok(read) => drop(values.insert(language, read)),
                    // The first release ignored other spellings, so it may have stored this.
                    Err(refusal) if key != language.name() => {
                        warnings::warn(field, &format!("This key is ignored, because {refusal}."));
                    }
                    Err(refusal) => return Err(refusal),
                }
            }
            Ok(values)
        };
        Keys::new(list, read)
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Returns the command that `CMD` stands for.
    pub fn default_command(self) -> &'static str {
        match self {
            Self::Python => "python3 main.py",
            Self::Java => "java Main",
            Self::Node => "node index.js",
            Self::Cpp | Self::C => "./a.out",
        }
    }

    /// Returns true if a file's name marks it as a program in this language. A header does not,
    /// because it could belong to C or to C++.
    pub fn is_source(self, file_name: &str) -> bool {
        let extensions: &[&str] = match self {
            Self::Python => &["py"],
            Self::Java => &["java"],
            Self::Node => &["js", "mjs", "cjs"],
            Self::Cpp => &["cpp", "cc", "cxx"],
            Self::C => &["c"],
        };
        has_extension(file_name, extensions)
    }

    pub fn is_source_or_header(self, file_name: &str) -> bool {
        let has_headers = matches!(self, Self::C | Self::Cpp);
        self.is_source(file_name)
            || has_headers && has_extension(file_name, &["h", "hpp", "hh", "hxx"])
    }

    /// Returns the language that was asked for, or by default the first that is offered.
    pub fn choose(asked: Option<Self>, offered: &[Self]) -> Result<Self, LanguageNotOffered> {
        match asked {
            None => Ok(offered[0]),
            Some(asked) if offered.contains(&asked) => Ok(asked),
            Some(asked) => Err(LanguageNotOffered { asked, offered: offered.to_vec() }),
        }
    }

    pub fn list(languages: &[Self]) -> String {
        languages.iter().map(|language| language.name()).collect::<Vec<_>>().join(", ")
    }
}

pub(crate) fn has_extension(file_name: &str, extensions: &[&str]) -> bool {
    let extension = file_name.rsplit_once('.').map_or("", |(_, extension)| extension);
    extensions.iter().any(|known| known.eq_ignore_ascii_case(extension))
}

impl FromStr for Language {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(name));
        known.ok_or_else(|| {
            format!("must be one of {}, not {}", Self::list(&Self::ALL), quote(name))
        })
    }
}

impl<'de> Deserialize<'de> for Language {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        name.parse().map_err(|reason| de::Error::custom(format!("a language {reason}")))
    }
}
