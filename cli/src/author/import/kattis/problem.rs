//! Reads `problem.yaml`, in the legacy format or a later one.

use anyhow::{bail, ensure};
use gradefleet_engine::language::{Language, Languages};
use gradefleet_engine::limits::Ceilings;
use serde_json::Value;

use super::limits;
use crate::author::import::package::Package;

pub const LEGACY_SCORING_KEYS: &[&str] =
    &["on_reject", "grading", "grader_flags", "accept_score", "reject_score", "range"];

pub struct Problem {
    pub is_legacy: bool,
    pub is_scored: bool,
    pub is_interactive: bool,
    /// Kattis's own tools score a later package by the legacy keys too, so some have them.
    pub has_legacy_scoring: bool,
    /// Whether a folder of test data is a group only if it has a settings file.
    pub has_plain_folders: bool,
    /// A legacy package must ask for its validator to be used.
    pub may_have_checker: bool,
    pub validator_flags: Vec<String>,
    pub languages: Vec<Language>,
    pub memory_mb: u64,
    pub output_mb: u64,
    pub compiler_limits: Value,
    pub checker_limits: Value,
    pub limits_code_size: bool,
    pub time_limit_s: Option<f64>,
    time_multiplier: f64,
    time_resolution_s: f64,
}

impl Problem {
    pub fn read(package: &Package, max: &Ceilings) -> anyhow::Result<Self> {
        let yaml = package.yaml("problem.yaml")?.unwrap_or_default();
        let version = yaml["problem_format_version"].as_str().unwrap_or("legacy");
        let is_legacy = match version {
            "legacy" | "legacy-icpc" => true,
            "2023-07" | "2023-07-draft" | "2025-09" => false,
            _ => bail!("problem_format_version '{version}' is not supported"),
        };
        let (kinds, validation) = (words(&yaml["type"]), words(&yaml["validation"]));
        if let Some(kind) = kinds
            .iter()
            .find(|kind| !["pass-fail", "scoring", "interactive"].contains(&kind.as_str()))
        {
            bail!("problems of type '{kind}' are not supported");
        } else if let Some(kind) = validation
            .iter()
            .find(|word| !["default", "custom", "interactive"].contains(&word.as_str()))
        {
            bail!("problems with the validation '{kind}' are not supported");
        }
        let is_minimised = ["grading", "scoring"].iter().any(|key| yaml[key]["objective"] == "min");
        ensure!(!is_minimised, "problems with the objective 'min' are not supported");
        ensure!(yaml["constants"].is_null(), "problems with 'constants' are not supported");
        for folder in ["static_validator", "static_validators"] {
            ensure!(
                package.under(folder).is_empty(),
                "static validators, as in {folder}/, are not supported"
            );
        }
        let data = package.under("data");
        let mut has_legacy_scoring = is_legacy;
        for (name, _) in data.iter().filter(|(name, _)| {
            name.ends_with("testdata.yaml") || name.ends_with("test_group.yaml")
        }) {
            let settings = package.yaml(&format!("data/{name}"))?.unwrap_or_default();
            has_legacy_scoring |= LEGACY_SCORING_KEYS.iter().any(|key| !settings[key].is_null());
        }
        // Early drafts, which had `testdata.yaml`, made a group of every folder.
        let has_plain_folders = !has_legacy_scoring
            && (version == "2025-09"
                || data.iter().any(|(name, _)| name.ends_with("test_group.yaml")));

        let named = words(&yaml["languages"]);
        let is_allowed = |language: &Language| {
            named.is_empty()
                || named.iter().any(|code| code == "all" || codes(*language).contains(&&**code))
        };
        let languages = Vec::from_iter(languages().filter(is_allowed));
        ensure!(!languages.is_empty(), "none of its languages is supported: {}", named.join(", "));

        let limits = &yaml["limits"];
        let multiplier = limits["time_multiplier"]
            .as_f64()
            .or(limits["time_multipliers"]["ac_to_time_limit"].as_f64());
        Ok(Self {
            is_legacy,
            is_scored: kinds.iter().any(|kind| kind == "scoring"),
            is_interactive: kinds.iter().chain(&validation).any(|word| word == "interactive"),
            has_legacy_scoring,
            has_plain_folders,
            may_have_checker: !is_legacy || validation.iter().any(|word| word == "custom"),
            validator_flags: words(&yaml["validator_flags"]),
            languages,
            memory_mb: limits::stated(limits, "memory", max.max_memory_mb)?.unwrap_or(2048),
            output_mb: limits::stated(limits, "output", max.max_output_kb / 1024)?.unwrap_or(8),
            compiler_limits: limits::for_compiling(limits, max)?,
            checker_limits: limits::for_validating(limits, max)?,
            limits_code_size: !limits["code"].is_null(),
            time_limit_s: limits["time_limit"].as_f64().or_else(|| contest_time_limit(package)),
            time_multiplier: multiplier.unwrap_or(if is_legacy { 5.0 } else { 2.0 }),
            time_resolution_s: limits["time_resolution"].as_f64().unwrap_or(1.0),
        })
    }

    pub fn time_limit_for(&self, slowest_accepted_s: f64) -> f64 {
        let steps = slowest_accepted_s * self.time_multiplier / self.time_resolution_s;
        steps.ceil().max(1.0) * self.time_resolution_s
    }
}

/// Lists the languages in which a package's programs can be run.
pub fn languages() -> impl Iterator<Item = Language> {
    Languages::shipped().all().iter().copied().filter(|&language| !codes(language).is_empty())
}

/// Returns the names that the package format has for a language.
pub fn codes(language: Language) -> &'static [&'static str] {
    match language {
        Language::Python => &["python3", "python"],
        Language::Java => &["java"],
        Language::Node => &["javascript"],
        Language::Cpp => &["cpp"],
        Language::C => &["c"],
        Language::Other(_) if language.name() == "go" => &["go"],
        Language::Other(_) if language.name() == "rust" => &["rust"],
        Language::Other(_) => &[],
    }
}

/// Reads a list, which the format allows as a YAML list or as one string with spaces.
pub fn words(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::String(text) => text.split_whitespace().map(Into::into).collect(),
        Value::Array(items) => items
            .iter()
            .map(|item| item.as_str().map_or_else(|| item.to_string(), Into::into))
            .collect(),
        other => vec![other.to_string()],
    }
}

/// Reads the time limit from the extra files in which contest systems keep it.
fn contest_time_limit(package: &Package) -> Option<f64> {
    let text = |name| package.file(name).map(String::from_utf8_lossy).unwrap_or_default();
    let (own_file, settings) = (text(".timelimit"), text("domjudge-problem.ini"));
    let setting =
        settings.lines().find_map(|line| line.trim().strip_prefix("timelimit")?.split('=').nth(1));
    let number = |text: &str| text.trim().trim_matches(['\'', '"']).parse().ok();
    number(&own_file).or_else(|| number(setting?))
}
