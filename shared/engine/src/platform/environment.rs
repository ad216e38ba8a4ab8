//! Describes the sandbox that a submission needs, and the one that it got.

use std::sync::LazyLock;

use fancy_regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::input::format::{Format, string_up_to};
use crate::input::language::Language;
use crate::input::limits::DEFAULT_FOLDER_MB;

/// Jest is too large for the image that every Node job uses.
pub const JEST: &str = "jest";
/// The tools that have an image of their own, `gradefleet/sandbox-<name>`.
pub const TOOLCHAINS: [&str; 1] = [JEST];

/// What a sandbox must be like.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Requirements {
    pub language: Language,
    /// The image that the assignment names.
    pub image: Option<String>,
    /// One of [`TOOLCHAINS`], whose image is used if the assignment names none.
    pub toolchain: Option<&'static str>,
    /// The size of each writable folder.
    pub folder_mb: u64,
}

impl From<Language> for Requirements {
    fn from(language: Language) -> Self {
        Self { language, image: None, toolchain: None, folder_mb: DEFAULT_FOLDER_MB }
    }
}

/// The image in which a submission ran.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Environment {
    /// Its name, as the assignment or the settings give it.
    pub image: String,
    /// Its digest in its registry, or its id if it comes from none. Both start with `sha256:`.
    pub digest: String,
}

/// Returns the format of an image's name. The name becomes part of an address in Docker's API, so
/// it must hold nothing else.
pub(crate) fn image_name<'a>() -> Format<'a, String> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let registry = r"[A-Za-z0-9][A-Za-z0-9.-]*(?::[0-9]+)?/";
        let part = r"[a-z0-9]+(?:[._-]+[a-z0-9]+)*";
        let version = r"(?::[A-Za-z0-9_][A-Za-z0-9_.-]*)?(?:@sha256:[0-9a-f]{64})?";
        Regex::new(&format!("^(?:{registry})?{part}(?:/{part})*{version}$")).expect("it is valid")
    });
    string_up_to(512).then(|name, field| match NAME.is_match(&name) {
        Ok(true) => Ok(name),
        _ => Err(field.mistyped("an image's name, such as registry.example.org/course/lab:1")),
    })
}
