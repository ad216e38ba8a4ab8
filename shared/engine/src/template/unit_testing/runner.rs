//! Starts a framework's runner again after each case that ends it, until all cases have a result.

use std::time::Duration;

use super::cases::ExpectedNames;
use super::events::EventLog;
use super::reported::Results;
use super::restart_budget::RestartBudget;
use super::staging::housekeeping_limits;
use super::{Run, framework, java};
use crate::input::limits::Limits;
use crate::platform::{End, Execution};
use crate::verdict::Failure;
use crate::workspace::ending::how_it_ended;

#[derive(Debug)]
pub enum Runner {
    /// The command line of a runner that needs no compiler.
    Script(String),
    Java,
}

impl Runner {
    pub async fn run(&self, run: &mut Run<'_>) -> Result<Results, Failure> {
        let mut results = Results::default();
        let Some(line) = self.build(run, &mut results).await? else { return Ok(results) };
        // The events must fit, however little the program may print.
        let output_kb = run.limits.output_kb.max(Limits::default().output_kb);
        let limits = Limits { output_kb, ..run.limits };
        let mut budget = RestartBudget::new(limits, run.workspace.time_left());
        let (mut log, mut is_first) = (EventLog::default(), true);
        loop {
            let for_a_step = budget.shortened().unwrap_or(Duration::ZERO);
            let plan = log.plan(run.test.case_timeout.unwrap_or(for_a_step), for_a_step);
            let ran = run.workspace.run_cases(&line, plan.as_bytes(), limits).await?;
            // Megabytes of events must not hold up the threads that renew leases.
            let follow = move || (log.follow(&ran), log, ran);
            let (start, followed, ran) = tokio::task::spawn_blocking(follow).await?;
            log = followed;
            let is_students_end = matches!(ran.end, End::Cutoff | End::MemoryLimit);
            if std::mem::take(&mut is_first) && !start.was_ready && !is_students_end {
                return Err(cannot_start(run, &ran));
            }
            budget.spend(&ran, start.clock);
            let may_be_lost = ran.end == End::MemoryLimit;
            results.add_run(ran);
            if start.is_done || !start.has_progressed || budget.is_spent() {
                break;
            } else if may_be_lost && are_files_lost(run).await? {
                run.test.staging.install(run.workspace, run.provided, run.limits).await?;
                self.build(run, &mut results).await?;
            }
        }
        let names = ExpectedNames::of(run.test.cases.as_deref().unwrap_or_default());
        let into_reported = move || log.into_reported(|case| names.has(case));
        results.reported = tokio::task::spawn_blocking(into_reported).await?;
        Ok(results)
    }

    /// Returns the command line that starts the runner, or `None` if the code does not compile.
    async fn build(
        &self,
        run: &mut Run<'_>,
        results: &mut Results,
    ) -> Result<Option<String>, Failure> {
        match self {
            Self::Script(line) => Ok(Some(line.clone())),
            Self::Java => java::compile(run, results).await,
        }
    }
}

/// Returns true if the test's files are gone. At the memory limit a sandbox may be replaced by one
/// that has none of them.
pub async fn are_files_lost(run: &mut Run<'_>) -> Result<bool, Failure> {
    let line = format!("test -d {}", framework::SCRATCH);
    let looked = run.workspace.run(&line, &[], housekeeping_limits(run.limits), None).await?;
    Ok(looked.end == End::Exited(1))
}

/// Blames the assignment for a framework that does not start, which must not look like failed
/// tests.
pub fn cannot_start(run: &Run, ran: &Execution) -> Failure {
    let ending = match ran.end {
        End::Exited(0) => "refused its settings".to_owned(),
        end => how_it_ended(end),
    };
    let message = format!(
        "the test runner {ending} before any case began: the {} image must have {}, and the \
         test's limits and settings must let it start",
        run.language,
        run.test.framework.requirement(),
    );
    Failure::of_assignment(message).with_output(&ran.stderr)
}
