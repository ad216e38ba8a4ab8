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
use crate::files::{File, file_name, folders_of};
use crate::language::Language;
use crate::limits::Limits;
use crate::pipeline::{Failure, Workspace};
use crate::platform::{End, Execution, PlatformError, SandboxFile};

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
const SET_ASIDE: &str = r#"failed=0
while IFS= read -r path; do
    if [ -e "./$path" ] || [ -L "./$path" ]; then
        rm -rf "./$path.set-aside" && mv "./$path" "./$path.set-aside" || failed=1
    fi
done
exit $failed"#;
const PUT_BACK: &str = r#"while IFS= read -r path; do
    if [ -e "./$path" ]; then rm -rf "./$path"; fi
    if [ -e "./$path.set-aside" ]; then mv "./$path.set-aside" "./$path"; fi
done"#;

#[derive(Debug)]
struct UnitTests {
    framework: Framework,
    /// It prints the report, and everything else on standard error.
    line: String,
    files: Vec<File>,
    /// The student's files that must be out of the way, sorted: each folder before what it holds.
    displaced: Vec<String>,
    cases: Arc<[Expected]>,
    case_timeout: Option<Duration>,
}

#[async_trait]
impl Check for UnitTests {
    async fn run(&self, context: Context<'_>) -> Result<Mark, Failure> {
        let Context { language, locale, limits, workspace, provided, .. } = context;
        if !self.framework.suits(language) {
            return Ok(Mark::without_command(language, locale));
        }
        let run = match self.run_in(workspace, provided, limits).await {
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
        provided: &[File],
        limits: Limits,
    ) -> Result<Execution, PlatformError> {
        let listed = |paths: Vec<&String>| {
            String::from_iter(paths.iter().flat_map(|it| [it.as_str(), "\n"]))
        };
        let forwards = listed(self.displaced.iter().collect());
        let backwards = listed(self.displaced.iter().rev().collect());
        let cleared =
            workspace.run(SET_ASIDE, forwards.as_bytes(), for_chores(limits), None).await?;
        let placed = match cleared.end {
            End::Exited(1..) => {
                let said = String::from_utf8_lossy(&cleared.stderr);
                Err(PlatformError::Refused(said.lines().next().unwrap_or_default().into()))
            }
            _ => workspace.put(self.own_files(provided)).await,
        };
        let run = match placed {
            Ok(()) => Ok(workspace.run(&self.line, &[], limits, None).await?),
            Err(error) => Err(error),
        };
        workspace.run(PUT_BACK, backwards.as_bytes(), for_chores(limits), None).await?;
        run
    }

    /// The test files, after those of the assignment's setup that were set aside.
    fn own_files(&self, provided: &[File]) -> Vec<SandboxFile> {
        let was_set_aside = |file: &&File| {
            let mut places = folders_of(&file.name).chain([&*file.name]);
            places.any(|place| self.displaced.binary_search_by(|it| (**it).cmp(place)).is_ok())
        };
        // It was set aside to keep a module from being taken for a package.
        let makes_a_package = |file: &&File| file_name(&file.name) == "__init__.py";
        provided
            .iter()
            .filter(|file| was_set_aside(file) && !makes_a_package(file))
            .chain(&self.files)
            .map(SandboxFile::from)
            .collect()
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
