//! Templates: named sets of test types.

mod api;
mod chosen;
pub mod custom;
pub(crate) mod input_output;
mod parameter;
mod static_analysis;
#[cfg(test)]
mod tests;
mod unit_testing;
pub(crate) mod web_dev;

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Map, Value};

pub use self::chosen::{Chosen, ChosenTest};
pub use self::parameter::{Parameter, Shape};
pub use self::unit_testing::LISTING_CASES;
use crate::checker::Checkers;
use crate::hints::Work;
use crate::json::{Invalid, Object};
use crate::language::Language;
use crate::limits::Limits;
use crate::locale::{Locale, text};
use crate::markdown;
use crate::pipeline::{Failure, Workspace};
use crate::prompt::Answer;
use crate::submission::File;
use crate::syntax::Analysis;

pub static BUILT_IN: &[&Template] = &[
    &web_dev::TEMPLATE,
    &api::TEMPLATE,
    &input_output::TEMPLATE,
    &static_analysis::TEMPLATE,
    &unit_testing::TEMPLATE,
];

#[derive(Debug)]
pub struct Template {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub title: &'static str,
    pub about: &'static str,
    pub needs_sandbox: bool,
    pub tests: &'static [TestType],
}

impl Template {
    pub fn answers_to(&self, name: &str) -> bool {
        self.name == name || self.aliases.contains(&name)
    }
}

#[derive(Debug)]
pub struct TestType {
    pub name: &'static str,
    pub about: &'static str,
    pub parameters: &'static [Parameter],
    pub read: ReadCheck,
}

/// Checks a test's parameters once, when its assignment is read.
pub type ReadCheck = fn(&Object, &[Language]) -> Result<Box<dyn Check>, Invalid>;

/// A test with its parameters.
#[async_trait]
pub trait Check: Debug + Send + Sync {
    /// A wrong program is an `Ok`. `Err` means that it could not be graded.
    async fn run(&self, context: Context<'_>) -> Result<Mark, Failure>;

    /// Whether it looks at `Context::analysis`, which is empty if no test does.
    fn reads_syntax(&self) -> bool {
        false
    }

    /// Whether it talks to the student's server.
    fn needs_service(&self) -> bool {
        false
    }

    /// The name of the checker that judges it.
    fn checker(&self) -> Option<&str> {
        None
    }

    /// The time that it gives each of its cases, within its own limits.
    fn case_timeout(&self) -> Option<Duration> {
        None
    }

    /// What it asks the model about its files, in the one request of `AiBatchStep`.
    fn question(&self) -> Option<&str> {
        None
    }
}

/// What a test receives.
pub struct Context<'a> {
    /// Those that its `file` selects, with their changed lines and metadata, in scope or not.
    pub files: &'a [File],
    pub scope: Option<&'a BTreeSet<String>>,
    pub analysis: &'a Arc<Analysis>,
    pub(crate) pages: &'a web_dev::Parsed,
    /// The model's, if the test has a question and files to ask it about.
    pub answer: Option<&'a Answer>,
    pub language: Language,
    pub locale: Locale,
    pub limits: Limits,
    pub workspace: &'a mut Workspace,
    pub(crate) checkers: Checkers<'a>,
    /// The assignment's own, which were copied in with the student's.
    pub(crate) provided: &'a [File],
    /// Every file, whatever the test's `file` selects. It gives the hints for a run that failed.
    pub(crate) work: Work<'a>,
}

/// What a test gives.
#[derive(Debug, Clone, Default)]
pub struct Mark {
    /// From 0 to 100.
    pub score: f64,
    /// Markdown, for the student.
    pub report: String,
    /// Those that the student may see.
    pub parameters: Map<String, Value>,
    pub metadata: Map<String, Value>,
}

impl Mark {
    fn without_command(language: Language, locale: Locale) -> Self {
        Self { report: text!(locale, "no-command", language = language.name()), ..Self::default() }
    }

    /// The student's files, or what an earlier test left, kept ours from being written.
    fn obstructed(reason: &str, locale: Locale) -> Self {
        let report = text!(locale, "files-obstructed", reason = markdown::inline(reason));
        Self { report, ..Self::default() }
    }
}
