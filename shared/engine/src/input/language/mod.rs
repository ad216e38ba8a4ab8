//! Defines a programming language, which is a name with a [`Definition`].

mod catalogue;
mod definition;
mod formats;

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;
use std::sync::{Mutex, PoisonError};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

pub use self::catalogue::Languages;
use self::catalogue::SHIPPED;
pub use self::definition::{Definition, Grammar};
use crate::input::json::{Field, Object, quote};

/// Programs that embed the engine name the first five, so those have variants. A new language
/// needs none.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Language {
    Python,
    Java,
    Node,
    Cpp,
    C,
    Other(&'static Definition),
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("language '{asked}' is not one of this assignment's: {}", Language::list(.offered))]
pub struct LanguageNotOffered {
    asked: Language,
    offered: Vec<Language>,
}

impl Language {
    /// The languages whose images every worker has from its start.
    pub const CORE: [Self; 5] = [Self::Python, Self::Java, Self::Node, Self::Cpp, Self::C];
    /// This is the name that the first release had for [`Self::CORE`].
    #[doc(hidden)]
    pub const ALL: [Self; 5] = Self::CORE;

    /// Returns the language that a stored record or a fleet names. This process may lack its
    /// definition, and the language is then only a name.
    pub fn named(name: &str) -> Result<Self, String> {
        static UNDEFINED: Mutex<Vec<Language>> = Mutex::new(Vec::new());
        let name = name.to_ascii_lowercase();
        if !definition::is_name(&name) {
            return Err(format!("{} is not the name of a language", quote(&name)));
        }
        let has_name = |language: &&Self| language.name() == name;
        if let Some(&shipped) = Languages::shipped().all().iter().find(has_name) {
            return Ok(shipped);
        }
        let mut undefined = UNDEFINED.lock().unwrap_or_else(PoisonError::into_inner);
        let known = undefined.iter().find(has_name).copied();
        Ok(known.unwrap_or_else(|| {
            let new = Self::Other(Box::leak(Box::new(Definition { name, ..Default::default() })));
            undefined.push(new);
            new
        }))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Python => "python",
            Self::Java => "java",
            Self::Node => "node",
            Self::Cpp => "cpp",
            Self::C => "c",
            Self::Other(definition) => &definition.name,
        }
    }

    pub fn definition(self) -> &'static Definition {
        match self {
            Self::Python => &SHIPPED[0],
            Self::Java => &SHIPPED[1],
            Self::Node => &SHIPPED[2],
            Self::Cpp => &SHIPPED[3],
            Self::C => &SHIPPED[4],
            Self::Other(definition) => definition,
        }
    }

    pub fn is_core(self) -> bool {
        !matches!(self, Self::Other(_))
    }

    pub fn grammar(self) -> Option<Grammar> {
        self.definition().grammar
    }

    /// Returns the command that `CMD` stands for.
    pub fn default_command(self) -> &'static str {
        &self.definition().run
    }

    /// Returns the command that builds a submission if the assignment gives none. Assignments in
    /// the core languages have always had to give their own, and their plans must not change.
    pub fn default_build(self) -> Option<&'static str> {
        self.definition().build.as_deref().filter(|_| !self.is_core())
    }

    /// Returns the name of the file in which a program usually starts.
    pub fn main_file(self) -> String {
        let Definition { main, extensions, .. } = self.definition();
        let usual = || format!("main.{}", extensions.first().map_or("", String::as_str));
        main.clone().unwrap_or_else(usual)
    }

    /// Returns true if a file's name marks it as a program in this language. A header does not,
    /// because it could belong to C or to C++.
    pub fn is_source(self, file_name: &str) -> bool {
        has_extension(file_name, &self.definition().extensions)
    }

    pub fn is_source_or_header(self, file_name: &str) -> bool {
        self.is_source(file_name) || has_extension(file_name, &self.definition().headers)
    }

    /// Returns the language that was asked for, or by default the first that is offered. The result
    /// has the offered language's definition.
    pub fn choose(asked: Option<Self>, offered: &[Self]) -> Result<Self, LanguageNotOffered> {
        let Some(asked) = asked else { return Ok(offered[0]) };
        let found = offered.iter().copied().find(|&language| language == asked);
        found.ok_or_else(|| LanguageNotOffered { asked, offered: offered.to_vec() })
    }

    pub fn list(languages: &[Self]) -> String {
        languages.iter().map(|language| language.name()).collect::<Vec<_>>().join(", ")
    }

    /// Finds the member whose key is one of this language's names, with that key as it was written.
    pub(crate) fn member_of<'o, 'a>(
        self,
        object: &'o Object<'a>,
    ) -> Option<(&'o str, &'o Field<'a>)> {
        self.definition().names().find_map(|name| object.get_in_any_case(name))
    }
}

pub fn has_extension(file_name: &str, extensions: &[impl AsRef<str>]) -> bool {
    let extension = file_name.rsplit_once('.').map_or("", |(_, extension)| extension);
    extensions.iter().any(|known| known.as_ref().eq_ignore_ascii_case(extension))
}

impl fmt::Display for Language {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name())
    }
}

impl From<Language> for &'static str {
    fn from(language: Language) -> Self {
        language.name()
    }
}

/// Only a shipped language can be parsed. [`Languages::find`] knows the operator's too.
impl FromStr for Language {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Languages::shipped().find(name)
    }
}

impl Serialize for Language {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// A record must open even after its language has been taken out of the settings.
impl<'de> Deserialize<'de> for Language {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::named(&String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

impl JsonSchema for Language {
    fn schema_name() -> Cow<'static, str> {
        "Language".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "string",
            "anyOf": [
                {"enum": Languages::shipped().all()},
                {"pattern": "^[a-z][a-z0-9_]*$", "description": "A language that the operator has defined."},
            ],
        })
    }
}
