//! The programming languages that can be graded.

use std::collections::BTreeMap;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use strum::{Display, IntoStaticStr, VariantArray};

use crate::input::json::{Field, Invalid, Object, quote};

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

    /// Reads the members that are named for a language.
    pub(crate) fn read_each<'a, T>(
        object: &Object<'a>,
        read: impl Fn(&Field<'a>) -> Result<T, Invalid>,
    ) -> Result<BTreeMap<Self, T>, Invalid> {
        let named = Self::ALL.into_iter().filter_map(|it| Some((it, it.member_of(object)?)));
        named.map(|(language, field)| Ok((language, read(field)?))).collect()
    }

    /// Returns the member that is named for this language, in any case. Lower case comes first.
    pub(crate) fn member_of<'o, 'a>(self, object: &'o Object<'a>) -> Option<&'o Field<'a>> {
        let spellings = object.members.keys().filter(|key| key.eq_ignore_ascii_case(self.name()));
        object.get(self.name()).or_else(|| { spellings }.find_map(|key| object.get(key)))
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// What `CMD` stands for.
    pub fn default_command(self) -> &'static str {
        match self {
            Self::Python => "python3 main.py",
            Self::Java => "java Main",
            Self::Node => "node index.js",
            Self::Cpp | Self::C => "./a.out",
        }
    }

    /// Whether a file's name marks it as a program in this language. Headers mark neither C nor C++.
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

    /// The first that is offered is the default.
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

    pub fn read(field: &Field) -> Result<Self, Invalid> {
        field.string()?.parse().map_err(|message: String| field.invalid(message))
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
