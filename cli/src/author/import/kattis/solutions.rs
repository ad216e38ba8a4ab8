//! Copies a package's example solutions into the assignment as sample solutions.

use std::collections::BTreeMap;

use anyhow::Context;
use gradefleet_engine::language::Language;
use serde_json::{Map, Value};

use super::expectations::{Expectation, Expectations, FILE};
use super::problem::{Problem, codes};
use super::programs::language_of;
use crate::author::import::Import;
use crate::author::import::package::Package;

#[derive(Default)]
pub struct Solutions {
    /// The assignment's `solutions`.
    pub entries: Map<String, Value>,
    /// The paths of the solutions that the time limit must leave room for.
    pub timed: Vec<String>,
}

/// Copies each solution that can be run and checked. `full_points` is the top score of a scoring
/// problem.
pub fn copy(
    package: &Package,
    problem: &Problem,
    full_points: Option<f64>,
    import: &mut Import,
) -> anyhow::Result<Solutions> {
    let mut programs = BTreeMap::<_, Vec<_>>::new();
    for (path, content) in package.under("submissions") {
        let mut parts = path.split('/');
        if let Some(place) = parts.next().zip(parts.next()) {
            programs.entry(place).or_default().push((path, content));
        }
    }
    let expectations = Expectations::read(package, problem.is_legacy)?;
    let mut solutions = Solutions::default();
    for ((folder, name), files) in programs {
        let path = format!("{folder}/{name}");
        let mut expectation = expectations.of(folder, name)?;
        let entry = expectation.entry(full_points).with_context(|| format!("{FILE}: {path}"))?;
        let entry = entry.ok_or("its folder names no result");
        let entry =
            entry.and_then(|entry| check_runnable(&files, &expectation, problem).map(|()| entry));
        match entry {
            Ok(entry) => {
                solutions.entries.insert(format!("solutions/{path}"), entry);
                solutions.timed.extend(expectation.is_timed.then(|| format!("solutions/{path}")));
                import.copy(files, "solutions");
                for key in expectation.unchecked {
                    import.note(format!(
                        "The solution {path} is not held to '{key}' in submissions.yaml."
                    ));
                }
            }
            Err(lack) => import.note(format!("The solution {path} is left out: {lack}.")),
        }
    }
    Ok(solutions)
}

/// A sample solution is run as a student's is, so its files must show how.
fn check_runnable(
    files: &[(&str, &[u8])],
    expectation: &Expectation,
    problem: &Problem,
) -> Result<(), &'static str> {
    let is_as_stated = |language: &Language| {
        expectation.language.as_deref().is_none_or(|code| codes(*language).contains(&code))
    };
    let language = language_of(files).filter(|language| problem.languages.contains(language));
    let language = language.filter(is_as_stated).ok_or("its language is not supported")?;
    let sources = files.iter().filter(|(name, _)| language.is_source(name)).count();
    let usual = ["__main__.py", "main.py", "main.js", "Main"];
    match expectation.entrypoint.as_deref() {
        Some(entrypoint) if sources > 1 && !usual.contains(&entrypoint) => {
            Err("an 'entrypoint' other than the language's usual one is not supported")
        }
        _ => Ok(()),
    }
}
