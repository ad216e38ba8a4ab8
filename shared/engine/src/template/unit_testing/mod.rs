//! Runs the assignment's unit tests on the student's code, and scores the cases that it expects.

mod cases;
mod framework;
mod junit;
mod parameters;
mod report;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use self::cases::Expected;
use self::framework::Framework;
use super::{Check, Context, Mark, Template};
use crate::language::Language;
use crate::limits::Limits;
use crate::locale::text;
use crate::pipeline::{Failure, Workspace};
use crate::platform::{End, Execution, PlatformError, SandboxFile};
use crate::submission::File;

pub static TEMPLATE: Template = Template {
    name: "unit_testing",
    aliases: &[],
    title: "Unit testing",
    about: "Runs your unit tests on the student's code, with credit for each case.",
    needs_sandbox: true,
    tests: &[parameters::UNIT_TESTS],
};

/// Both read one path a line. They leave the student's folder as it was, so that no later test
/// finds the test files.
const SET_ASIDE: &str = r#"while IFS= read -r path; do
    if [ -e "./$path" ] || [ -L "./$path" ]; then mv -T "./$path" "./$path.set-aside"; fi
done"#;
const PUT_BACK: &str = r#"while IFS= read -r path; do
    if [ -e "./$path" ]; then rm -rf "./$path"; fi
    if [ -e "./$path.set-aside" ]; then mv -T "./$path.set-aside" "./$path"; fi
done"#;

#[derive(Debug)]
struct UnitTests {
    framework: Framework,
    /// It prints the report, and everything else on standard error.
    line: String,
    files: Vec<File>,
    /// The student's files that must be out of the way, each folder before what it holds.
    displaced: Vec<String>,
    cases: Arc<[Expected]>,
    case_timeout: Option<Duration>,
}

#[async_trait]
impl Check for UnitTests {
    async fn run(&self, context: Context<'_>) -> Result<Mark, Failure> {
        let Context { language, locale, limits, workspace, .. } = context;
        if !self.framework.suits(language) {
            let report = text!(locale, "no-command", language = language.name());
            return Ok(Mark { report, ..Mark::default() });
        }
        let run = match self.run_in(workspace, limits).await {
            Err(PlatformError::Refused(reason)) => return Ok(Mark::obstructed(&reason, locale)),
            run => run?,
        };
        if run.stdout.is_empty() && matches!(run.end, End::Exited(1..)) {
            self.require_framework(workspace, limits, language).await?;
        }
        let (cases, framework) = (Arc::clone(&self.cases), self.framework);
        // A report of megabytes must not hold up the threads that renew leases.
        tokio::task::spawn_blocking(move || {
            let reported = junit::read(&String::from_utf8_lossy(&run.stdout));
            let settled = cases::settle(&cases, &reported, framework.was_cut_short(run.end))?;
            Ok(report::mark(settled, &run, limits, locale))
        })
        .await?
    }

    fn case_timeout(&self) -> Option<Duration> {
        self.case_timeout
    }
}

impl UnitTests {
    async fn run_in(
        &self,
        workspace: &mut Workspace,
        limits: Limits,
    ) -> Result<Execution, PlatformError> {
        let listed = |paths: Vec<&String>| {
            String::from_iter(paths.iter().flat_map(|it| [it.as_str(), "\n"]))
        };
        let forwards = listed(self.displaced.iter().collect());
        let backwards = listed(self.displaced.iter().rev().collect());
        workspace.run(SET_ASIDE, forwards.as_bytes(), for_chores(limits), None).await?;
        let run = match workspace.put(self.files.iter().map(SandboxFile::from).collect()).await {
            Ok(()) => Ok(workspace.run(&self.line, &[], limits, None).await?),
            Err(error) => Err(error),
        };
        workspace.run(PUT_BACK, backwards.as_bytes(), for_chores(limits), None).await?;
        run
    }

    /// An image without the framework must not look like a class that failed.
    async fn require_framework(
        &self,
        workspace: &mut Workspace,
        limits: Limits,
        language: Language,
    ) -> Result<(), Failure> {
        let Some((name, probe)) = self.framework.probe() else { return Ok(()) };
        match workspace.run(probe, &[], for_chores(limits), None).await?.end {
            End::Exited(1..) => {
                Err(Failure::of_assignment(format!("the {language} image does not have {name}")))
            }
            _ => Ok(()),
        }
    }
}

/// A test's time limit is not for them, and changing the memory limit is slow.
fn for_chores(limits: Limits) -> Limits {
    Limits { memory_mb: limits.memory_mb, ..Limits::default() }
}
