//! Converts a Kattis problem package.

mod data;
mod expectations;
mod group;
mod limits;
mod problem;
mod programs;
mod scoring;
mod solutions;
mod subjects;

use std::path::Path;

use anyhow::{Context, ensure};
use gradefleet_fleet::settings::Settings;
use serde_json::{Value, json};

use self::problem::Problem;
use super::package::{Package, is_a_projects_own};
use super::{Arguments, Import};
use crate::assignment::Document;
use crate::author::{name_of, write_new};
use crate::grade::local::Local;
use crate::handin::Handin;
use crate::report::SubmissionView;

/// The processor time that an accepted solution gets while it is being timed.
const TIMING_CPU_S: f64 = 60.0;
/// This is the only hidden file that an import needs.
const TIME_LIMIT_FILE: &str = ".timelimit";

/// The format counts hidden names as absent, and the problem setter's tools are not needed.
pub(super) fn is_needed(name: &str) -> bool {
    let unused = ["input_validators", "input_format_validators", "answer_validators", "generators"];
    name == TIME_LIMIT_FILE
        || !name.starts_with(['.', '-']) && is_a_projects_own(name) && !unused.contains(&name)
}

pub(super) async fn convert(
    package: &Package,
    arguments: &Arguments,
    settings: Settings,
    import: &mut Import,
) -> anyhow::Result<()> {
    let problem = Problem::read(package, &settings.limits)?;
    let mut setup = programs::setup(package, &problem, import)?;
    let (base, full_points) =
        data::rubric(package, &problem, setup.get("checkers").is_some(), import)?;
    let solutions = solutions::copy(package, &problem, full_points, import)?;
    if problem.limits_code_size {
        import.note("limits.code is not enforced: a submission may be larger.");
    }
    for folder in ["problem_statement", "statement"] {
        import.copy(package.under(folder), "statement");
    }
    if let Some(checker) = setup.pointer_mut(&format!("/checkers/{}", programs::CHECKER))
        && let Some(folder_mb) = limits::folder_for_cases(package)
    {
        checker["limits"]["folder_mb"] = folder_mb.into();
    }
    setup["limits"] =
        json!({"memory_mb": problem.memory_mb, "output_kb": problem.output_mb * 1024});
    let mut assignment = json!({
        "external_assignment_id": name_of(&arguments.folder)?,
        "template_name": "input_output",
        "languages": problem.languages,
        "setup_config": setup,
        "criteria_config": {"base": base},
        "solutions": solutions.entries,
    });

    let stated = arguments.time_limit.or(problem.time_limit_s);
    write_assignment(import, &mut assignment, stated.unwrap_or(TIMING_CPU_S))?;
    let trial = tempfile::tempdir()?;
    write_new(trial.path(), &import.files)?;
    let local = Local::new(&Document::read(trial.path())?, settings)?;
    if stated.is_none() {
        let slowest = slowest_accepted(&local, trial.path(), &solutions.timed).await?;
        let limit = problem.time_limit_for(slowest);
        import.note(format!(
                "The time limit is {limit} s, since the slowest accepted solution took {slowest:.2} s here."
            ));
        write_assignment(import, &mut assignment, limit)?;
    }
    Ok(())
}

fn write_assignment(import: &mut Import, assignment: &mut Value, cpu_s: f64) -> anyhow::Result<()> {
    assignment["setup_config"]["limits"]["cpu_s"] = cpu_s.into();
    assignment["setup_config"]["limits"]["wall_s"] = (2.0 * cpu_s + 1.0).into();
    import.write_assignment(assignment)
}

/// Returns the most processor time, in seconds, that any of these solutions takes on one test.
async fn slowest_accepted(local: &Local, folder: &Path, paths: &[String]) -> anyhow::Result<f64> {
    let handins =
        Vec::from_iter(paths.iter().map(|path| Handin::at(folder.join(path), path.clone())));
    let (mut slowest_ms, mut failure) = (None, String::new());
    let time = |handin: &Handin, detail: anyhow::Result<String>| {
        let view: SubmissionView = serde_json::from_str(&detail.context(handin.name.clone())?)?;
        let tests = Vec::from_iter(view.result_tree.iter().flat_map(|tree| tree.tests()));
        // A solution that is meant to pass and fails here says nothing of the time it would need.
        let is_meant_to_pass = handin.name.starts_with("solutions/accepted/");
        let is_slow = tests.iter().any(|test| test.verdict() == Some("time_limit"));
        if view.final_score == Some(100.0) || !is_meant_to_pass && !is_slow {
            let times = tests.iter().map(|test| test.metadata["cpu_ms"].as_u64());
            slowest_ms = times.fold(slowest_ms, Option::max);
        } else {
            failure = format!(" ({}: {})", handin.name, crate::report::table::notes(&view));
        }
        Ok(())
    };
    if !handins.is_empty() {
        local.grade(&local.reader(Default::default())?, &handins, time).await?;
    }
    ensure!(
        slowest_ms.is_some(),
        "it states no time limit, and no accepted solution passes here{failure}: give --time-limit"
    );
    Ok(slowest_ms.unwrap_or_default() as f64 / 1000.0)
}
