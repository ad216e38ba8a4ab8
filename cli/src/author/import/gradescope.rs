//! Converts a Gradescope autograder. Its files stay as they are, and go into the assignment's image.

use std::collections::BTreeSet;

use anyhow::ensure;
use gradefleet_fleet::settings::Settings;
use serde_json::json;

use super::package::Package;
use super::{Arguments, Import};
use crate::author::name_of;

pub const RUN_AUTOGRADER: &str = "run_autograder";
const SUBMISSION: &str = "/autograder/submission/";
/// These are at least what Gradescope gives an autograder by default.
const WALL_S: u64 = 600;
const MEMORY_MB: u64 = 1024;
const FOLDER_MB: u64 = 512;

pub(super) fn convert(
    package: &Package,
    arguments: &Arguments,
    settings: &Settings,
    import: &mut Import,
) -> anyhow::Result<()> {
    ensure!(
        package.file("setup.sh").is_some(),
        "it has {RUN_AUTOGRADER}, but no setup.sh beside it"
    );
    ensure!(arguments.points.is_none_or(|points| points > 0.0), "--points must be above 0");
    let script = package.text(RUN_AUTOGRADER).unwrap_or_default();
    let (copied, named) = submitted_files(&script);
    // Many autograders are in Python whatever the students write, so the students' files count first.
    let helpers = package.names().filter(|name| name.ends_with(".sh"));
    let helpers = Vec::from_iter(helpers.filter_map(|name| package.text(name))).join("\n");
    let all_named = Vec::from_iter(named.iter().copied().chain(submitted_files(&helpers).1));
    let language = match arguments.language_of(all_named.into_iter(), settings)? {
        Some(language) => Some(language),
        None => arguments.language_of(package.names(), settings)?,
    };
    let language = language.expect("setup.sh is in a language");

    let max = &settings.limits;
    let mut assignment = json!({
        "external_assignment_id": name_of(&arguments.folder)?,
        "template_name": "gradescope",
        "languages": [language],
        "dockerfile": "Dockerfile",
        "setup_config": {"limits": {
            "wall_s": WALL_S.min(max.max_run_s),
            "memory_mb": MEMORY_MB.min(max.max_memory_mb),
            "folder_mb": FOLDER_MB.min(max.max_folder_mb),
        }},
        "criteria_config": {"base": {"weight": 100, "tests": [{"name": "Autograder", "type": "gradescope"}]}},
        "feedback_config": {"general": {"show_passed_tests": true}},
    });
    // Work without the only file that is graded can earn nothing, and knowing its name helps to find it.
    if let [only] = Vec::from_iter(&named)[..]
        && copied.contains(only)
    {
        assignment["setup_config"][language.name()] = json!({"required_files": [only]});
    }
    match arguments.points {
        Some(points) => assignment["criteria_config"]["base"]["tests"][0]["points"] = points.into(),
        None => import.note(
            "A full score is the sum of the max_score of the tests that results.json lists. If the autograder \
             may leave tests out or gives only a total, set `points` in assignment.yaml.",
        ),
    }
    import.note("List a right solution under `solutions` in assignment.yaml, so that `check` runs the autograder.");
    import.copy(package.files(), "autograder");
    import.files.insert("Dockerfile".into(), include_str!("gradescope.Dockerfile").into());
    import.files.insert(".dockerignore".into(), "*\n!autograder\n".into());
    import.write_assignment(&assignment)
}

/// Returns the student's files that the script always copies, and all that it names.
fn submitted_files(script: &str) -> (BTreeSet<&str>, BTreeSet<&str>) {
    let (mut copied, mut named) = (BTreeSet::new(), BTreeSet::new());
    for line in script.lines().filter(|line| !line.trim_start().starts_with('#')) {
        for rest in line.split(SUBMISSION).skip(1) {
            let name = rest
                .split(|it: char| it.is_whitespace() || "\"';".contains(it))
                .next()
                .unwrap_or_default();
            let is_plain = name.chars().all(|it| it.is_alphanumeric() || "._-/".contains(it));
            let is_a_file = is_plain
                && name.rsplit('/').next().is_some_and(|it| it.trim_matches('.').contains('.'));
            if is_a_file && line.starts_with("cp ") && !line.contains("||") {
                copied.insert(name);
            }
            named.insert(name);
        }
    }
    (copied, named)
}
