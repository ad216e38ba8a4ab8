//! Defines what is known of a language. `languages.toml` and the operator's settings both have this
//! shape.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

const MAX_NAME_BYTES: usize = 32;
/// These keys stand beside the languages' own in `setup_config`.
const RESERVED_NAMES: [&str; 5] = ["assets", "checkers", "global", "limits", "packages"];

/// Two definitions with one name stand for the same language.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "LanguageDefinition")]
pub struct Definition {
    #[serde(skip)]
    pub name: String,
    /// Other names that are accepted for it.
    #[serde(default, deserialize_with = "words")]
    pub aliases: Vec<String>,
    /// The extensions that mark a file as a program in it, without their dots.
    #[serde(deserialize_with = "words")]
    pub extensions: Vec<String>,
    /// The extensions of source files that other languages use too.
    #[serde(default, deserialize_with = "words")]
    pub headers: Vec<String>,
    /// The file in which a program starts. By default it is `main` with the first extension.
    pub main: Option<String>,
    pub image: String,
    /// The command that builds a submission.
    pub build: Option<String>,
    /// The command that `CMD` stands for.
    pub run: String,
    /// Static tests need a grammar.
    pub grammar: Option<Grammar>,
    /// Whether its files often lie beside a program in another language, as shell scripts do.
    #[serde(default)]
    pub auxiliary: bool,
}

/// The tree-sitter grammars that are compiled in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Grammar {
    Python,
    Java,
    JavaScript,
    Cpp,
    C,
    Go,
    Rust,
    Bash,
}

impl Definition {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.name).chain(&self.aliases).map(String::as_str)
    }

    /// Returns the first rule that the definition breaks, as the rest of a sentence about it.
    pub(super) fn problem(&self) -> Option<&'static str> {
        let rules = [
            (
                self.names().all(is_name),
                "needs names of up to 32 small letters, digits or '_', which start with a letter",
            ),
            (
                self.names().all(|name| !RESERVED_NAMES.contains(&name)),
                "has a name that is a key of setup_config",
            ),
            (!self.extensions.is_empty(), "needs at least one of `extensions`"),
            (!self.image.trim().is_empty(), "needs an `image`"),
            (!self.run.trim().is_empty(), "needs a command in `run`"),
        ];
        rules.into_iter().find(|(holds, _)| !holds).map(|(_, problem)| problem)
    }
}

pub(super) fn is_name(name: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_';
    name.len() <= MAX_NAME_BYTES
        && name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.bytes().all(is_plain)
}

/// Reads a list, or the comma-separated text that an environment variable holds. People write an
/// extension with or without its dot.
fn words<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "it must be a list of words")]
    enum Words {
        Listed(Vec<String>),
        Joined(String),
    }
    let joined = match Words::deserialize(input)? {
        Words::Listed(words) => words.join(","),
        Words::Joined(text) => text,
    };
    let words = joined.split(',').map(|word| word.trim().trim_start_matches('.'));
    Ok(words.filter(|word| !word.is_empty()).map(str::to_owned).collect())
}

impl fmt::Debug for Definition {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(out)
    }
}

impl PartialEq for Definition {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Definition {}

impl PartialOrd for Definition {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Definition {
    fn cmp(&self, other: &Self) -> Ordering {
        self.name.cmp(&other.name)
    }
}

impl Hash for Definition {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}
