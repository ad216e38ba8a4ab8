//! `gradefleet import` turns another system's grader into an assignment folder.

mod classroom;
mod gradescope;
mod kattis;
mod package;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, anyhow, bail, ensure};
use gradefleet_engine::language::Language;
use gradefleet_fleet::settings::Settings;
use serde_json::Value;

use self::package::Package;
use crate::report::{as_argument, one_line};

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder or a zip with a Kattis package, a Gradescope autograder, or a repository that has
    /// GitHub Classroom's autograding.json or workflow. Either of those two files will do alone
    package: PathBuf,
    /// The folder to make. Its name becomes the external_assignment_id
    folder: PathBuf,
    /// For Kattis: processor seconds for a test [default: the package's, or from timing its accepted solutions]
    #[arg(long, value_name = "SECONDS")]
    time_limit: Option<f64>,
    /// For Gradescope: the autograder's points [default: the sum of its tests' max_score]
    #[arg(long)]
    points: Option<f64>,
    /// For Gradescope and GitHub Classroom: the students' language [default: told from the files]
    #[arg(long)]
    language: Option<String>,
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
        let path = &arguments.package;
        if let Some(repository) = classroom::repository_around(path)? {
            return classroom::convert(&repository, arguments, &settings, self);
        } else if let Some(problem) =
            Package::read(path, kattis::is_needed)?.around("problem.yaml")?
        {
            return kattis::convert(&problem, arguments, settings, self).await;
        }
        let package = Package::read(path, package::is_a_projects_own)?;
        if classroom::is_in(&package) {
            let repository = classroom::repository_in(package);
            classroom::convert(&repository, arguments, &settings, self)
        } else if let Some(autograder) = package.around(gradescope::RUN_AUTOGRADER)? {
            gradescope::convert(&autograder, arguments, &settings, self)
        } else {
            bail!(
                "it has no problem.yaml, no run_autograder, and no tests of GitHub Classroom under .github"
            )
        }
    }

    fn write_assignment(&mut self, assignment: &Value) -> anyhow::Result<()> {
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

impl Arguments {
    /// Returns the language that was asked for, or else the one that most of the files are in.
    fn language_of<'a>(
        &self,
        names: impl Iterator<Item = &'a str> + Clone,
        settings: &Settings,
    ) -> anyhow::Result<Option<Language>> {
        if let Some(name) = &self.language {
            return settings
                .languages
                .find(name)
                .map(Some)
                .map_err(|reason| anyhow!("--language {reason}"));
        }
        let counted = settings.languages.all().iter().rev().map(|&language| {
            (language, names.clone().filter(|name| language.is_source(name)).count())
        });
        let used = counted.filter(|&(_, count)| count > 0);
        Ok(used
            .max_by_key(|(language, count)| (!language.definition().auxiliary, *count))
            .map(|it| it.0))
    }
}
