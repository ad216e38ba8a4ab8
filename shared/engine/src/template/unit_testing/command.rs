//! Runs the assignment's own command, which writes JUnit XML.

use super::cases::{Expected, ExpectedNames};
use super::reported::{Outcome, ReportedCase, Results, Stop};
use super::restart_budget::RestartBudget;
use super::staging::housekeeping_limits;
use super::{Run, junit};
use crate::input::limits::Limits;
use crate::input::shell;
use crate::platform::{End, Execution};
use crate::verdict::Failure;

#[derive(Debug)]
pub struct OwnCommand {
    pub line: String,
    pub report_path: Option<String>,
    /// Whether it runs once for each case, whose name it finds in `$CASE`.
    pub each_case: bool,
}

impl OwnCommand {
    /// Returns a command line that prints the report on standard output, and all else on standard
    /// error.
    pub fn whole_line(&self) -> String {
        let Some(report) = self.report() else { return self.line.clone() };
        format!(
            "rm -rf {report}
            sh -c {} >&2
            status=$?
            cat {report} 2>/dev/null
            rm -f {report}
            exit $status",
            shell::word(&self.line)
        )
    }

    fn report(&self) -> Option<String> {
        self.report_path.as_ref().map(|path| shell::word(&format!("./{path}")))
    }

    pub async fn run(&self, run: &mut Run<'_>) -> Result<Results, Failure> {
        match run.test.cases.as_deref().filter(|_| self.each_case) {
            Some(cases) => self.run_each(run, cases).await,
            None => self.run_once(run, &self.whole_line(), run.limits).await,
        }
    }

    async fn run_each(&self, run: &mut Run<'_>, cases: &[Expected]) -> Result<Results, Failure> {
        let mut results = Results::default();
        let mut budget = RestartBudget::new(run.limits, run.workspace.time_left());
        for case in cases {
            let limits = budget.for_a_case(run.limits, run.test.case_timeout);
            let line = format!("export CASE={}\n{}", shell::word(&case.name), self.whole_line());
            let mut one = self.run_once(run, &line, limits).await?;
            // A framework may call the cases that it was not asked for skipped.
            let name = ExpectedNames::of(std::slice::from_ref(case));
            one.reported.retain(|reported| name.has(reported));
            let has_no_result = one.reported.is_empty() || one.is_cut_short;
            if has_no_result && !one.reported.iter().any(ReportedCase::has_failed) {
                one.reported = vec![unreported(case, &one.run, limits)];
            }
            results.reported.append(&mut one.reported);
            budget.spend(&one.run, limits.wall);
            results.add_run(one.run);
            if budget.is_spent() {
                break;
            }
        }
        Ok(results)
    }

    async fn run_once(
        &self,
        run: &mut Run<'_>,
        line: &str,
        limits: Limits,
    ) -> Result<Results, Failure> {
        let mut ran = run.workspace.run(line, &[], limits, None).await?;
        let was_stopped = !matches!(ran.end, End::Exited(_));
        if let Some(report) = self.report().filter(|_| was_stopped && ran.stdout.is_empty()) {
            let line = format!("cat {report}; rm -f {report}");
            ran.stdout =
                run.workspace.run(&line, &[], housekeeping_limits(limits), None).await?.stdout;
        }
        // A report of megabytes must not hold up the threads that renew leases.
        let read = move || {
            let report = junit::read(&String::from_utf8_lossy(&ran.stdout), ran.end);
            let is_cut_short = was_stopped || !report.is_whole;
            Results { reported: report.cases, run: ran, is_cut_short, hints: Vec::new() }
        };
        let results = tokio::task::spawn_blocking(read).await?;
        if results.reported.is_empty() || results.reported.iter().any(ReportedCase::has_failed) {
            run.workspace.require_tools(&self.line, &results.run).await?;
        }
        Ok(results)
    }
}

/// Returns the result of a case whose own run left it out of the report.
fn unreported(case: &Expected, ran: &Execution, limits: Limits) -> ReportedCase {
    let details = String::from_utf8_lossy(&ran.stderr).into_owned();
    let outcome = match ran.end {
        End::Exited(0) => Outcome::default(),
        End::WallLimit => Outcome::stopped(Stop::Timeout(limits.wall)),
        end => Outcome { details, ..Outcome::stopped(Stop::Ended(end)) },
    };
    ReportedCase { name: case.name.clone(), outcome, ..ReportedCase::default() }
}
