//! Turns a package's test data into a rubric: each case becomes a test, and each scored group a
//! subject.

use std::collections::BTreeSet;

use anyhow::{Context, bail, ensure};
use gradefleet_engine::shell;
use serde_json::{Map, Value, json};

use super::group::{Group, check_keys};
use super::problem::{Problem, words};
use super::programs::{CHECKER, RUN};
use super::subjects;
use crate::author::import::Import;
use crate::author::import::package::Package;

struct Reader<'a> {
    package: &'a Package,
    problem: &'a Problem,
    has_checker: bool,
    import: &'a mut Import,
}

/// Returns the rubric's base category. For a scoring problem, it also returns the points of a full
/// solution.
pub fn rubric(
    package: &Package,
    problem: &Problem,
    has_checker: bool,
    import: &mut Import,
) -> anyhow::Result<(Value, Option<f64>)> {
    let mut reader = Reader { package, problem, has_checker, import };
    let root = reader.group("", &Map::new())?;
    ensure!(!root.groups.is_empty(), "it has no test case under data/sample or data/secret");
    if !problem.is_scored {
        return Ok((json!({"weight": 100, "tests": root.flattened().tests}), None));
    }
    let base = subjects::base_category(root, problem, import)?;
    Ok((base.subject, Some(base.points)))
}

impl Reader<'_> {
    fn group(&mut self, path: &str, inherited: &Map<String, Value>) -> anyhow::Result<Group> {
        let folder = format!("data/{path}");
        let folder = folder.trim_end_matches('/');
        let own = self.settings_in(&format!("{folder}/test_group.yaml"))?;
        let own = own.or(self.settings_in(&format!("{folder}/testdata.yaml"))?);
        let is_plain_folder = own.is_none() && path.contains('/') && self.problem.has_plain_folders;
        let mut settings = inherited.clone();
        // In the later formats, a group inherits only the settings that say how a case is run.
        settings.retain(|key, _| {
            self.problem.has_legacy_scoring
                || key.ends_with("args")
                || key.ends_with("flags")
                || key == "full_feedback"
        });
        settings.extend(own.unwrap_or_default());

        let files = self.package.under(folder);
        let mut group = Group { path: path.into(), settings, is_plain_folder, ..Group::default() };
        for name in
            BTreeSet::from_iter(files.iter().filter_map(|(name, _)| Some(name.split_once('/')?.0)))
        {
            ensure!(
                !name.ends_with(".files"),
                "cases with files of their own, as {folder}/{name}, are not supported"
            );
            if !path.is_empty() || ["sample", "secret"].contains(&name) {
                let inner =
                    self.group(format!("{path}/{name}").trim_start_matches('/'), &group.settings)?;
                group.groups.extend((inner.cases > 0 || !inner.groups.is_empty()).then_some(inner));
            }
        }
        let stems = files.iter().filter_map(|(name, _)| name.strip_suffix(".in"));
        let stems = Vec::from_iter(stems.filter(|stem| !path.is_empty() && !stem.contains('/')));
        self.add_cases(&mut group, &stems)?;
        Ok(group)
    }

    fn settings_in(&mut self, file: &str) -> anyhow::Result<Option<Map<String, Value>>> {
        let settings = match self.package.yaml(file)? {
            None => return Ok(None),
            Some(Value::Null) => Map::new(),
            Some(Value::Object(settings)) => settings,
            Some(_) => bail!("{file} must be a map"),
        };
        for key in check_keys(&settings, self.problem).context(file.to_owned())? {
            self.import.note(format!("The key '{key}' in the test data's settings is not known."));
        }
        Ok(Some(settings))
    }

    fn add_cases(&mut self, group: &mut Group, stems: &[&str]) -> anyhow::Result<()> {
        let (path, mut cases) = (&group.path, Vec::new());
        for stem in stems {
            for name in ["in", "ans"].map(|extension| format!("{path}/{stem}.{extension}")) {
                let content = self.package.file(&format!("data/{name}"));
                let content = content.with_context(|| format!("data/{name} is missing"))?;
                ensure!(str::from_utf8(content).is_ok(), "data/{name} is not UTF-8 text");
                self.import.copy([(&*name, content)], "tests");
            }
            let mut settings = group.settings.clone();
            if !self.problem.is_legacy {
                settings.extend(
                    self.settings_in(&format!("data/{path}/{stem}.yaml"))?.unwrap_or_default(),
                );
            }
            cases.push(
                self.parameters(path, &settings).with_context(|| format!("data/{path}/{stem}"))?,
            );
        }
        group.cases = cases.len();
        let with = |mut start: Value, parameters: &Map<String, Value>| {
            start.as_object_mut().into_iter().for_each(|test| test.extend(parameters.clone()));
            start
        };
        group.tests = match cases.first() {
            Some(first) if group.groups.is_empty() && cases.iter().all(|case| case == first) => {
                vec![with(json!({"pairs": format!("tests/{path}"), "name": path}), first)]
            }
            _ => Vec::from_iter(stems.iter().zip(&cases).map(|(stem, parameters)| {
                let file =
                    |extension| json!({"from_file": format!("tests/{path}/{stem}.{extension}")});
                let start = json!({"name": format!("{path}/{stem}"), "type": "expect_output",
                                   "stdin": file("in"), "expected_output": file("ans")});
                with(start, parameters)
            })),
        };
        Ok(())
    }

    fn parameters(
        &self,
        path: &str,
        settings: &Map<String, Value>,
    ) -> anyhow::Result<Map<String, Value>> {
        // The legacy format may put flags in a map, beside the validator's name.
        let list = |key: &str| match settings.get(key) {
            Some(named @ Value::Object(_)) => words(&named["flags"]),
            given => given.map(words).unwrap_or_default(),
        };
        let flags = [
            self.problem.validator_flags.clone(),
            list("output_validator_flags"),
            list("output_validator_args"),
        ]
        .concat();
        let mut parameters = Map::new();
        let mut set = |key: &str, value: Value| drop(parameters.insert(key.into(), value));
        set("program_command", format!("{RUN} {}", shell::words(list("args"))).trim_end().into());
        if !path.starts_with("sample") && settings.get("full_feedback") != Some(&true.into()) {
            set("hidden", true.into());
        }
        if self.has_checker {
            set("checker", CHECKER.into());
            if self.problem.is_interactive {
                set("interactive", true.into());
            }
            if !flags.is_empty() {
                set("checker_arguments", flags.into());
            }
            return Ok(parameters);
        }
        set("match_mode", "tokens".into());
        set("ignore_ascii_case", true.into());
        let mut flags = flags.iter();
        while let Some(flag) = flags.next() {
            let tolerances: &[_] = match flag.as_str() {
                "float_tolerance" => &["absolute_tolerance", "relative_tolerance"],
                "float_absolute_tolerance" => &["absolute_tolerance"],
                "float_relative_tolerance" => &["relative_tolerance"],
                "case_sensitive" => {
                    set("ignore_ascii_case", false.into());
                    continue;
                }
                "space_change_sensitive" => {
                    set("exact_spacing", true.into());
                    continue;
                }
                _ => bail!("the default validator has no flag '{flag}'"),
            };
            let tolerance = flags.next().and_then(|word| word.parse::<f64>().ok());
            let tolerance = tolerance.with_context(|| format!("{flag} needs a number"))?;
            tolerances.iter().for_each(|key| set(key, tolerance.into()));
        }
        Ok(parameters)
    }
}
