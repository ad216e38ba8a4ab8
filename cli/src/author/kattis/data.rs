//! A package's test data as a rubric: each case is a test, and each scored group a subject.

use std::collections::BTreeSet;

use anyhow::{Context, bail, ensure};
use gradefleet_engine::shell;
use serde_json::{Map, Value, json};

use super::Import;
use super::package::Package;
use super::problem::{Problem, words};
use super::programs::{CHECKER, RUN};
use super::scoring::{Aggregation, Rule};

const GOES_ON: &str = "Every case counts, also after a failed one, where Kattis would stop.";

struct Reader<'a> {
    package: &'a Package,
    problem: &'a Problem,
    has_checker: bool,
    import: &'a mut Import,
}

/// A folder under `data`.
#[derive(Default)]
struct Group {
    /// Such as `secret/large`, or empty for `data` itself.
    path: String,
    settings: Map<String, Value>,
    has_settings_file: bool,
    cases: usize,
    tests: Vec<Value>,
    groups: Vec<Group>,
}

pub fn rubric(
    package: &Package,
    problem: &Problem,
    has_checker: bool,
    import: &mut Import,
) -> anyhow::Result<Value> {
    let mut reader = Reader { package, problem, has_checker, import };
    let root = reader.group("", &Map::new())?;
    ensure!(!root.groups.is_empty(), "it has no test case under data/sample or data/secret");
    if !problem.is_scored {
        return Ok(json!({"weight": 100, "tests": root.flattened().tests}));
    }
    let (mut base, _) = reader.scored(root)?;
    base.as_object_mut().into_iter().for_each(|base| base.retain(|key, _| key != "subject_name"));
    Ok(base)
}

impl Reader<'_> {
    fn group(&mut self, path: &str, inherited: &Map<String, Value>) -> anyhow::Result<Group> {
        let folder = format!("data/{path}");
        let folder = folder.trim_end_matches('/');
        let own = self.package.yaml(&format!("{folder}/test_group.yaml"))?;
        let own = own.or(self.package.yaml(&format!("{folder}/testdata.yaml"))?);
        let mut settings = inherited.clone();
        // Later formats pass on only how a case is run.
        settings.retain(|key, _| {
            self.problem.is_legacy || key.ends_with("args") || key.ends_with("flags")
        });
        settings.extend(
            own.iter()
                .filter_map(Value::as_object)
                .flatten()
                .map(|(key, it)| (key.clone(), it.clone())),
        );

        let files = self.package.under(folder);
        let mut group = Group {
            path: path.into(),
            settings,
            has_settings_file: own.is_some(),
            ..Group::default()
        };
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
            if let Some(Value::Object(own)) = self
                .package
                .yaml(&format!("data/{path}/{stem}.yaml"))?
                .filter(|_| !self.problem.is_legacy)
            {
                settings.extend(own);
            }
            cases.push(
                self.parameters(path, &settings).with_context(|| format!("data/{path}/{stem}"))?,
            );
        }
        group.cases = cases.len();
        let with = |mut start: Value, parameters: &Map<String, Value>| {
            start.as_object_mut().into_iter().for_each(|it| it.extend(parameters.clone()));
            start
        };
        group.tests = match cases.first() {
            Some(first) if group.groups.is_empty() && cases.iter().all(|it| it == first) => {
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
        let list = |key: &str| settings.get(key).map(words).unwrap_or_default();
        let flags = [
            self.problem.validator_flags.clone(),
            list("output_validator_flags"),
            list("output_validator_args"),
        ]
        .concat();
        let mut parameters = Map::new();
        let mut set = |key: &str, value: Value| drop(parameters.insert(key.into(), value));
        set("program_command", format!("{RUN} {}", shell::words(list("args"))).trim_end().into());
        if !path.starts_with("sample") {
            set("hidden", true.into());
        }
        if self.has_checker {
            set("checker", CHECKER.into());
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
            let tolerance = flags.next().and_then(|it| it.parse::<f64>().ok());
            let tolerance = tolerance.with_context(|| format!("{flag} needs a number"))?;
            tolerances.iter().for_each(|key| set(key, tolerance.into()));
        }
        Ok(parameters)
    }

    /// The subject, and the most that it can score in the package's own points.
    fn scored(&mut self, mut group: Group) -> anyhow::Result<(Value, f64)> {
        let rule = match self.problem.is_legacy {
            true => Rule::legacy(&group.settings, group.cases > 0),
            false => Rule::later(&group.settings, &group.path),
        };
        let rule = rule.with_context(|| format!("data/{}", group.path))?;
        if rule.stops_early && !self.import.notes.iter().any(|note| note == GOES_ON) {
            self.import.notes.push(GOES_ON.into());
        }
        let mut parts = Vec::new();
        for inner in std::mem::take(&mut group.groups) {
            // In later formats a folder without settings only keeps cases in order.
            if !self.problem.is_legacy && !group.path.is_empty() && !inner.has_settings_file {
                let inner = inner.flattened();
                group.cases += inner.cases;
                group.tests.extend(inner.tests);
            } else {
                let counts = inner.path != "sample" || rule.counts_samples;
                parts.push(
                    self.scored(inner).map(|(it, most)| (it, if counts { most } else { 0.0 }))?,
                );
            }
        }
        let each_case = std::iter::repeat_n(rule.case_points, group.cases);
        let maxima = Vec::from_iter(parts.iter().map(|&(_, most)| most).chain(each_case));
        let total: f64 = maxima.iter().sum();

        let name = group.path.rsplit('/').next().unwrap_or_default();
        let mut subject = json!({"subject_name": name, "weight": 100});
        if rule.aggregation == Aggregation::Min {
            subject["aggregation"] = "min".into();
        }
        if parts.is_empty() {
            subject["tests"] = group.tests.into();
        } else {
            let mut own = subject.clone();
            (own["subject_name"], own["tests"]) = ("cases".into(), group.tests.into());
            parts.extend((group.cases > 0).then_some((own, rule.case_points * group.cases as f64)));
            let weighted = |(mut part, most): (Value, f64)| {
                part["weight"] = if total > 0.0 { 100.0 * (most / total) } else { 0.0 }.into();
                part
            };
            subject["subjects"] = parts.into_iter().map(weighted).collect();
        }
        let most = rule.max_score.unwrap_or(match rule.aggregation {
            Aggregation::Sum => total,
            Aggregation::Mean => total / maxima.len() as f64,
            Aggregation::Min => maxima.iter().copied().fold(f64::INFINITY, f64::min),
        });
        Ok((subject, most))
    }
}

impl Group {
    fn flattened(mut self) -> Self {
        for inner in std::mem::take(&mut self.groups).into_iter().map(Self::flattened) {
            self.cases += inner.cases;
            self.tests.extend(inner.tests);
        }
        self
    }
}
