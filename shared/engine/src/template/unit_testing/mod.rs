//! Runs the assignment's unit tests on the student's code, and scores the cases that it expects.
//!
//! One test goes through four stages. `staging` puts the test files in place. `runner`, `compiled` or
//! `command` runs them. `cases` matches the reported cases to the expected ones. `report` scores them.

mod cargo;
mod cases;
mod command;
mod compiled;
mod events;
mod framework;
mod go;
mod hints;
mod java;
mod java_sources;
mod junit;
mod junit_dialects;
mod parameters;
mod report;
mod reported;
mod restart_budget;
mod runner;
mod staging;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use self::cases::Expected;
use self::command::OwnCommand;
use self::compiled::Compiled;
use self::framework::Framework;
use self::reported::Results;
use self::runner::Runner;
use self::staging::Staging;
use crate::check::{Check, Context, Mark, Template};
use crate::input::files::File;
use crate::input::language::Language;
use crate::input::limits::Limits;
use crate::platform::{JEST, PlatformError};
use crate::text::locale::Locale;
use crate::verdict::Failure;
use crate::workspace::Workspace;

pub static TEMPLATE: Template = Template {
    name: "unit_testing",
    aliases: &[],
    title: "Unit testing",
    about: "Runs your unit tests on the student's code, with credit for each case.",
    needs_sandbox: true,
    tests: &[parameters::UNIT_TESTS],
};

/// The same template for an author's sample solution: a test without `cases` lists all that it
/// finds. Students are never graded with it, because their code could choose what is found.
pub static LISTING_CASES: Template = Template { tests: &[parameters::LISTING_CASES], ..TEMPLATE };

#[derive(Debug)]
struct UnitTests {
    framework: Framework,
    method: Method,
    staging: Staging,
    /// The cases that earn credit. This is `None` only under [`LISTING_CASES`].
    cases: Option<Arc<[Expected]>>,
    case_timeout: Option<Duration>,
}

/// How the tests are run: by our runner within a known framework, as compiled programs, or by the
/// assignment's command.
#[derive(Debug)]
enum Method {
    Runner(Runner),
    Compiled(Compiled),
    Command(OwnCommand),
}

/// Everything that one test needs while it runs on one submission.
struct Run<'a> {
    test: &'a UnitTests,
    workspace: &'a mut Workspace,
    provided: &'a [File],
    language: Language,
    locale: Locale,
    limits: Limits,
}

#[async_trait]
impl Check for UnitTests {
    async fn run(&self, context: Context<'_>) -> Result<Mark, Failure> {
        let Context { language, locale, limits, workspace, provided, grading_files, .. } = context;
        if !self.framework.suits(language) {
            return Err(Failure::of_assignment(format!(
                "the assignment lists {language}, but has unit tests whose framework is for \
                 another language"
            )));
        }
        let mut run = Run { test: self, workspace, provided, language, locale, limits };
        let results = match self.staging.install(run.workspace, provided, limits).await {
            Ok(()) => Ok(self.run_cases(&mut run).await?),
            Err(PlatformError::Refused(reason)) => Err(reason),
            Err(error) => return Err(error.into()),
        };
        self.staging.restore(run.workspace, limits).await?;
        let results = match results {
            Ok(results) => results,
            Err(reason) => return Ok(Mark::obstructed(&reason, locale)),
        };
        let expected = self.cases.clone();
        // Thousands of cases must not hold up the threads that renew leases.
        let match_cases = move || {
            let expected = expected.unwrap_or_else(|| cases::list_all(&results.reported).into());
            (cases::match_to_reported(&expected, &results.reported, results.is_cut_short), results)
        };
        let (matched, mut results) = tokio::task::spawn_blocking(match_cases).await?;
        let matched = matched?;
        if results.hints.is_empty() {
            results.hints =
                hints::for_failures(self.framework, &matched, &results, grading_files, locale);
        }
        Ok(report::mark(matched, &results, limits, locale))
    }

    fn toolchain(&self, language: Language) -> Option<&'static str> {
        (self.framework == Framework::Jest && language == Language::Node).then_some(JEST)
    }

    fn case_timeout(&self) -> Option<Duration> {
        self.case_timeout
    }
}

impl UnitTests {
    async fn run_cases(&self, run: &mut Run<'_>) -> Result<Results, Failure> {
        match &self.method {
            Method::Runner(runner) => runner.run(run).await,
            Method::Compiled(compiled) => compiled.run(run).await,
            Method::Command(command) => command.run(run).await,
        }
    }
}
