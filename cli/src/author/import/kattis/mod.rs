//! `gradefleet import` turns a Kattis problem package into an assignment folder.

mod data;
mod expectations;
mod group;
mod limits;
mod package;
mod problem;
mod programs;
mod scoring;
mod solutions;
mod subjects;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use gradefleet_fleet::settings::Settings;
use serde_json::{Value, json};

use self::package::Package;
use self::problem::Problem;
use crate::assignment::Document;
use crate::grade::local::Local;
use crate::handin::Handin;
use crate::report::{SubmissionView, as_argument, one_line};

/// The processor time that an accepted solution gets while it is being timed.
const TIMING_CPU_S: f64 = 60.0;

#[derive(clap::Args)]
pub struct Arguments {
    /// A Kattis problem package: a folder, a .zip or a .kpp
    package: PathBuf,
    /// The folder to make. Its name becomes the external_assignment_id
    folder: PathBuf,
    /// Processor seconds for a test [default: the package's, or from timing its accepted solutions]
    #[arg(long, value_name = "SECONDS")]
    time_limit: Option<f64>,
}

/// The assignment folder that is being built. It stays in memory until the import has succeeded.
#[derive(Default)]
struct Import {
    files: BTreeMap<String, Vec<u8>>,
    /// Sentences that tell the instructor what was left out or changed.
    notes: BTreeSet<String>,
}

pub async fn run(arguments: Arguments, settings: Settings) -> anyhow::Result<()> {
    let taken = arguments.folder.join("assignment.yaml");
    ensure!(!taken.exists(), "{} is there already", taken.display());
    let mut import = Import::default();
    let made = import.make(&arguments, settings).await;
    made.with_context(|| arguments.package.display().to_string())?;
    super::write_new(&arguments.folder, &import.files)?;
    import.notes.iter().try_for_each(|note| writeln!(io::stdout(), "{}", one_line(note)))?;
    let folder = as_argument(&arguments.folder.to_string_lossy());
    Ok(writeln!(io::stdout(), "Wrote the assignment. Next: gradefleet check {folder}")?)
}

impl Import {
    async fn make(&mut self, arguments: &Arguments, settings: Settings) -> anyhow::Result<()> {
        let package = Package::read(&arguments.package)?;
        let problem = Problem::read(&package, &settings.limits)?;
        let mut setup = programs::setup(&package, &problem, self)?;
        let (base, full_points) =
            data::rubric(&package, &problem, setup.get("checkers").is_some(), self)?;
        let solutions = solutions::copy(&package, &problem, full_points, self)?;
        if problem.limits_code_size {
            self.note("limits.code is not enforced: a submission may be larger.");
        }
        for folder in ["problem_statement", "statement"] {
            self.copy(package.under(folder), "statement");
        }
        setup["limits"] =
            json!({"memory_mb": problem.memory_mb, "output_kb": problem.output_mb * 1024});
        let mut assignment = json!({
            "external_assignment_id": super::name_of(&arguments.folder)?,
            "template_name": "input_output",
            "languages": problem.languages,
            "setup_config": setup,
            "criteria_config": {"base": base},
            "solutions": solutions.entries,
        });

        let stated = arguments.time_limit.or(problem.time_limit_s);
        self.write_assignment(&mut assignment, stated.unwrap_or(TIMING_CPU_S))?;
        let trial = tempfile::tempdir()?;
        super::write_new(trial.path(), &self.files)?;
        let local = Local::new(&Document::read(trial.path())?, settings)?;
        if stated.is_none() {
            let slowest = slowest_accepted(&local, trial.path(), &solutions.timed).await?;
            let limit = problem.time_limit_for(slowest);
            self.note(format!(
                "The time limit is {limit} s, since the slowest accepted solution took {slowest:.2} s here."
            ));
            self.write_assignment(&mut assignment, limit)?;
        }
        Ok(())
    }

    fn write_assignment(&mut self, assignment: &mut Value, cpu_s: f64) -> anyhow::Result<()> {
        assignment["setup_config"]["limits"]["cpu_s"] = cpu_s.into();
        assignment["setup_config"]["limits"]["wall_s"] = (2.0 * cpu_s + 1.0).into();
        self.files.insert("assignment.yaml".into(), serde_saphyr::to_string(assignment)?.into());
        Ok(())
    }

    fn note(&mut self, note: impl Into<String>) {
        self.notes.insert(note.into());
    }

    fn copy<'a>(&mut self, files: impl IntoIterator<Item = (&'a str, &'a [u8])>, folder: &str) {
        let placed = |(name, content): (_, &[u8])| (format!("{folder}/{name}"), content.to_vec());
        self.files.extend(files.into_iter().map(placed));
    }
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
