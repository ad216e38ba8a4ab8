//! Reads the result that a package expects of each example solution, from the name of its folder
//! and from `submissions.yaml`.

use std::collections::BTreeSet;

use anyhow::{Context, bail};
use globset::{GlobBuilder, GlobMatcher};
use serde_json::{Map, Value, json};

use super::problem::words;
use crate::author::import::package::Package;

pub const FILE: &str = "submissions/submissions.yaml";
/// These change nothing in how a solution is graded or checked.
const CREDITS: [&str; 2] = ["authors", "model_solution"];

type Verdicts = BTreeSet<&'static str>;

pub struct Expectations {
    rules: Vec<Rule>,
    is_legacy: bool,
}

struct Rule {
    pattern: String,
    matcher: GlobMatcher,
    keys: Map<String, Value>,
}

/// Everything that the package says of one solution.
#[derive(Default)]
pub struct Expectation {
    pub language: Option<String>,
    pub entrypoint: Option<String>,
    /// Whether its running time goes into the time limit.
    pub is_timed: bool,
    /// The keys of `submissions.yaml` that gradefleet cannot check.
    pub unchecked: BTreeSet<String>,
    permitted: Option<Verdicts>,
    /// For each of these sets, at least one test must end with a verdict in it.
    required: Vec<Verdicts>,
    /// The lowest and the highest allowed score, in the package's own points.
    score: Option<(f64, f64)>,
    is_partial: bool,
}

impl Expectations {
    pub fn read(package: &Package, is_legacy: bool) -> anyhow::Result<Self> {
        let rule = |(pattern, keys): (String, Value)| {
            let mut glob = GlobBuilder::new(pattern.trim_end_matches('/'));
            let glob = glob.literal_separator(true).empty_alternates(true).build()?;
            let keys = serde_json::from_value::<Option<_>>(keys).context(pattern.clone())?;
            anyhow::Ok(Rule {
                pattern,
                matcher: glob.compile_matcher(),
                keys: keys.unwrap_or_default(),
            })
        };
        let rules: Option<Map<_, _>> =
            serde_json::from_value(package.yaml(FILE)?.unwrap_or_default()).context(FILE)?;
        let rules =
            rules.into_iter().flatten().map(rule).collect::<Result<_, _>>().context(FILE)?;
        Ok(Self { rules, is_legacy })
    }

    /// Returns what is expected of the solution `name`, which is a file or a folder within
    /// `folder`.
    pub fn of(&self, folder: &str, name: &str) -> anyhow::Result<Expectation> {
        let path = format!("{folder}/{name}");
        let applies = |rule: &&Rule| rule.matcher.is_match(folder) || rule.matcher.is_match(&path);
        // The folder's own name replaces its defaults, and any other pattern adds to them.
        let (own, added): (Vec<_>, Vec<_>) =
            self.rules.iter().filter(applies).partition(|rule| rule.pattern == folder);
        let mut of_folder = defaults(folder, self.is_legacy);
        of_folder.extend(own.into_iter().flat_map(|rule| rule.keys.clone()));

        let mut expectation =
            Expectation { is_partial: folder == "partially_accepted", ..Expectation::default() };
        let mut asks_for_timing = None;
        for (key, value) in of_folder.iter().chain(added.into_iter().flat_map(|rule| &rule.keys)) {
            match (key.as_str(), value.as_bool()) {
                ("use_for_time_limit", Some(is_used)) => asks_for_timing = Some(is_used),
                ("use_for_time_limit", None) if value == "lower" => asks_for_timing = Some(true),
                _ => {
                    expectation.add(key, value).with_context(|| format!("{FILE}: {path}: {key}"))?
                }
            }
        }
        let is_accepted = expectation.permitted == Some(BTreeSet::from(["accepted"]));
        let may_be_slow =
            expectation.required.iter().any(|verdicts| verdicts.contains("time_limit"));
        expectation.is_timed = asks_for_timing.unwrap_or(is_accepted) && !may_be_slow;
        Ok(expectation)
    }
}

impl Expectation {
    fn add(&mut self, key: &str, value: &Value) -> anyhow::Result<()> {
        match key {
            "language" => self.language = words(value).pop(),
            "entrypoint" => self.entrypoint = words(value).pop(),
            "permitted" => {
                let permitted = verdicts(value)?;
                self.permitted = Some(
                    self.permitted
                        .as_ref()
                        .map_or(permitted.clone(), |earlier| earlier & &permitted),
                );
            }
            "required" => self.required.push(verdicts(value)?),
            "score" => {
                let bounds = words(value)
                    .iter()
                    .map(|word| word.parse())
                    .collect::<Result<Vec<f64>, _>>()?;
                let (&[least @ most] | &[least, most]) = &bounds[..] else {
                    bail!("it must be one number or two");
                };
                let (low, high) = self.score.unwrap_or((least, most));
                self.score = Some((least.max(low), most.min(high)));
            }
            _ if CREDITS.contains(&key) => {}
            _ => drop(self.unchecked.insert(key.into())),
        }
        Ok(())
    }

    /// Returns its entry under `solutions`, if anything is expected of it. A full solution of a
    /// scoring problem gets `full_points`.
    pub fn entry(&mut self, full_points: Option<f64>) -> anyhow::Result<Option<Value>> {
        let mut entry = Map::new();
        if self.is_partial {
            entry.insert("below".into(), 100.into());
        }
        match (self.score, full_points.filter(|&points| points > 0.0)) {
            (Some((least, most)), Some(full)) if least == most && most <= full => {
                entry.insert("score".into(), (100.0 * most / full).into());
            }
            (Some(_), _) => drop(self.unchecked.insert("score".into())),
            (None, _) => {}
        }
        let within = |required: &Verdicts| {
            self.permitted.as_ref().map_or(required.clone(), |permitted| permitted & required)
        };
        let required = Vec::from_iter(self.required.iter().map(within));
        if required.iter().chain(&self.permitted).any(BTreeSet::is_empty) {
            bail!("its 'permitted' and 'required' verdicts contradict each other");
        }
        // An entry has room for one such set, and the smallest says the most.
        if let Some(smallest) = required.iter().min_by_key(|verdicts| verdicts.len()) {
            entry.insert("some".into(), json!(smallest));
            if !required.iter().all(|verdicts| verdicts.is_superset(smallest)) {
                self.unchecked.insert("required".into());
            }
        }
        entry.extend(self.permitted.iter().map(|permitted| ("only".into(), json!(permitted))));
        Ok((!entry.is_empty()).then_some(entry.into()))
    }
}

fn defaults(folder: &str, is_legacy: bool) -> Map<String, Value> {
    let (permitted, required) = match (folder, is_legacy) {
        ("accepted", _) => ("AC", ""),
        ("partially_accepted", _) => ("", "AC"),
        ("rejected", _) => ("", "WA TLE RTE"),
        ("wrong_answer", _) => ("AC WA", "WA"),
        ("time_limit_exceeded", true) => ("AC WA TLE", "TLE"),
        ("time_limit_exceeded", false) => ("AC TLE", "TLE"),
        ("run_time_error", true) => ("", "RTE"),
        ("run_time_error", false) => ("AC RTE", "RTE"),
        ("brute_force", _) => ("AC TLE RTE", "TLE RTE"),
        _ => ("", ""),
    };
    let keys = [("permitted", permitted), ("required", required)];
    keys.into_iter()
        .filter(|(_, codes)| !codes.is_empty())
        .map(|(key, codes)| (key.into(), codes.into()))
        .collect()
}

/// Judges differ on whether too much output is a wrong answer or a crash, so it counts as either.
fn verdicts(codes: &Value) -> anyhow::Result<Verdicts> {
    let mut verdicts = Verdicts::new();
    for code in words(codes) {
        verdicts.extend(match code.as_str() {
            "AC" => &["accepted"][..],
            "WA" => &["wrong_answer", "output_limit"],
            "TLE" => &["time_limit"],
            "RTE" => &["runtime_error", "memory_limit", "output_limit"],
            _ => bail!("'{code}' is none of AC, WA, TLE and RTE"),
        });
    }
    Ok(verdicts)
}
