//! Compiles the tests into programs, and starts one once for each of its tests.
//!
//! A start takes a millisecond. With a process of its own, a test that crashes or hangs costs no other.

use std::collections::VecDeque;
use std::fmt::Debug;
use std::time::Duration;

use super::Run;
use super::cases::{Expected, ExpectedNames};
use super::framework::SCRATCH;
use super::reported::{Kind, MAX_CASES, Outcome, ReportedCase, Results, Stop};
use super::restart_budget::RestartBudget;
use super::runner::{are_files_lost, cannot_start};
use crate::input::limits::Limits;
use crate::input::shell;
use crate::platform::{End, Execution};
use crate::verdict::{CaseStatus, Failure};

/// The test's limits are for the student's code, and may be too tight for a compiler.
const COMPILER_TIME: Duration = Duration::from_secs(120);
const MAX_DETAILS_BYTES: usize = 4096;

/// A language's own way to build and run tests.
pub trait Harness: Debug + Sync {
    /// Returns the program that the image must have.
    fn tool(&self) -> &'static str;

    /// Returns a script that builds `program` as `$binary`, in a copy of the working directory. On
    /// standard output it then lists the program's tests.
    fn build(&self, program: &Program) -> String;

    /// Returns the name of the test that a line of that list stands for.
    fn listed<'a>(&self, line: &'a str) -> Option<&'a str>;

    /// Returns a script that has `$binary` run one test.
    fn start(&self, program: &Program, test: &str) -> String;

    /// Returns the case that stands for a test, without a result.
    fn case(&self, program: &Program, test: &str) -> ReportedCase;

    /// Returns the results that one test's output reports.
    fn results(&self, program: &Program, test: &str, output: &str) -> Vec<ReportedCase>;
}

#[derive(Debug)]
pub struct Program {
    /// What the cases' names may start with: a package's folder, or a file's name.
    pub name: String,
    pub test_files: Vec<String>,
}

#[derive(Debug)]
pub struct Compiled {
    pub harness: &'static dyn Harness,
    pub programs: Vec<Program>,
}

impl Compiled {
    pub async fn run(&self, run: &mut Run<'_>) -> Result<Results, Failure> {
        let mut results = Results::default();
        let mut budget = RestartBudget::new(run.limits, run.workspace.time_left());
        for program in &self.programs {
            let listed = self.build(program, run, &mut results).await?;
            let mut pending = self.wanted(program, &listed, run.test.cases.as_deref());
            while let Some(test) = pending.pop_front().filter(|_| !budget.is_spent()) {
                let limits = budget.for_a_case(run.limits, run.test.case_timeout);
                let line =
                    format!("binary={SCRATCH}/tests\n{} 2>&1", self.harness.start(program, &test));
                let mut ran = run.workspace.run(&line, &[], limits, None).await?;
                let mut cases = self.cases_of(
                    program,
                    &test,
                    &std::mem::take(&mut ran.stdout),
                    ran.end,
                    limits,
                );

                // A subtest that crashes or hangs takes the later ones with it, so they start again.
                if ran.end != End::Exited(0) && !test.contains('/') {
                    let subtests =
                        subtests_of(&test, run.test.cases.as_deref().unwrap_or_default());
                    pending.extend(subtests.filter(|name| cases.iter().all(|it| it.name != *name)));
                }
                results.reported.append(&mut cases);
                budget.spend(&ran, limits.wall);
                let may_be_lost = ran.end == End::MemoryLimit;
                results.add_run(ran);
                if may_be_lost && are_files_lost(run).await? {
                    run.test.staging.install(run.workspace, run.provided, run.limits).await?;
                    self.build(program, run, &mut results).await?;
                }
            }
        }
        Ok(results)
    }

    /// Returns the program's list of its tests, which is empty if it did not build.
    async fn build(
        &self,
        program: &Program,
        run: &mut Run<'_>,
        results: &mut Results,
    ) -> Result<String, Failure> {
        // The tools may change what they find, and the student's folder must stay as it is.
        let line = format!(
            "command -v {} >/dev/null || exit 127
            binary={SCRATCH}/tests
            (rm -rf {SCRATCH}/copy && mkdir -p {SCRATCH} && cp -R . {SCRATCH}/copy && cd {SCRATCH}/copy || exit
            set -- {}
            {}) || exit 1",
            self.harness.tool(),
            shell::words(&program.test_files),
            self.harness.build(program),
        );
        let memory_mb = run.limits.memory_mb.max(Limits::default().memory_mb);
        let limits =
            Limits { wall: COMPILER_TIME.max(run.limits.wall), memory_mb, ..Limits::default() };
        let mut built = run.workspace.run(&line, &[], limits, None).await?;
        let (listed, errors) =
            (std::mem::take(&mut built.stdout), std::mem::take(&mut built.stderr));
        let (end, failed) =
            (built.end, Outcome { details: readable(&errors), ..Outcome::of(CaseStatus::Failed) });
        let outcome = match end {
            End::Exited(127) => return Err(cannot_start(run, &built)),
            End::Exited(0) => None,
            End::Exited(_) => Some(failed),
            end => Some(Outcome { stop: Some(Stop::Ended(end)), ..failed }),
        };
        // The compiler's time and memory are not the student's program's.
        results.add_run(Execution { end, ..Execution::default() });
        let Some(outcome) = outcome else { return Ok(String::from_utf8_lossy(&listed).into()) };
        let name = program.test_files.join(", ");
        results.reported.push(ReportedCase {
            name,
            kind: Kind::File,
            outcome,
            ..Default::default()
        });
        Ok(String::new())
    }

    /// A test that earns no credit is not run, since it may belong to a hidden test of the rubric.
    fn wanted(
        &self,
        program: &Program,
        listed: &str,
        expected: Option<&[Expected]>,
    ) -> VecDeque<String> {
        let names = ExpectedNames::of(expected.unwrap_or_default());
        let is_wanted = |test: &&str| {
            expected.is_none_or(|expected| {
                names.has(&self.harness.case(program, test))
                    || subtests_of(test, expected).next().is_some()
            })
        };
        let tests = listed.lines().filter_map(|line| self.harness.listed(line)).take(MAX_CASES);
        tests.filter(is_wanted).map(str::to_owned).collect()
    }

    /// Returns what the output reports, and a failure for the test itself if it did not come to its end.
    fn cases_of(
        &self,
        program: &Program,
        test: &str,
        output: &[u8],
        end: End,
        limits: Limits,
    ) -> Vec<ReportedCase> {
        let mut cases = self.harness.results(program, test, &String::from_utf8_lossy(output));
        cases
            .iter_mut()
            .for_each(|case| case.outcome.details = readable(case.outcome.details.as_bytes()));
        let mut own = self.harness.case(program, test);
        let is_own = |case: &ReportedCase| (&case.class, &case.name) == (&own.class, &own.name);
        let is_explained = |case: &ReportedCase| end == End::Exited(0) || case.has_failed();
        if !cases.iter().any(|case| is_own(case) && is_explained(case)) {
            cases.retain(|case| !is_own(case));
            let stop =
                if end == End::WallLimit { Stop::Timeout(limits.wall) } else { Stop::Ended(end) };
            own.outcome = Outcome { details: readable(output), ..Outcome::stopped(stop) };
            cases.push(own);
        }
        cases
    }
}

/// Returns the expected cases that are within a test, as `TestSum/empty` is in `TestSum`.
fn subtests_of(test: &str, expected: &[Expected]) -> impl Iterator<Item = String> {
    let start = format!("{test}/");
    expected.iter().filter_map(move |Expected { name, .. }| {
        let at = name
            .match_indices(&start)
            .map(|(at, _)| at)
            .find(|&at| at == 0 || name[..at].ends_with(['.', '/']))?;
        Some(name[at..].to_owned())
    })
}

/// Returns the start of an output, with the paths that the student knows.
fn readable(output: &[u8]) -> String {
    let start = String::from_utf8_lossy(&output[..output.len().min(MAX_DETAILS_BYTES)]);
    start.replace(&format!("{SCRATCH}/copy/"), "")
}
