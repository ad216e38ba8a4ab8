//! Reads how a group of a scoring problem turns its cases into points.

use anyhow::{Context, bail, ensure};
use serde_json::{Map, Value};

use super::group::Group;
use super::problem::{Problem, words};

#[derive(Clone, Copy, PartialEq)]
pub enum Aggregation {
    Sum,
    Mean,
    Min,
    PassFail,
}

pub struct ScoringRule {
    pub aggregation: Aggregation,
    /// The points of one accepted case. Only the legacy format states them.
    pub case_points: f64,
    /// The most that the group can score. Only later formats state it, and it is optional.
    pub max_score: Option<f64>,
    pub counts_samples: bool,
    /// Whether a failed case would cost more than its own points on Kattis.
    pub is_stricter_on_kattis: bool,
}

impl ScoringRule {
    pub fn of(group: &Group, problem: &Problem) -> anyhow::Result<Self> {
        let rule = match problem.has_legacy_scoring {
            true => Self::legacy(&group.settings, group.cases > 0),
            false => Self::later(&group.settings, &group.path),
        };
        rule.with_context(|| format!("data/{}", group.path))
    }

    fn legacy(settings: &Map<String, Value>, has_cases: bool) -> anyhow::Result<Self> {
        let get = |key: &str| settings.get(key).unwrap_or(&Value::Null);
        let number = |key| words(get(key)).first().and_then(|word| word.parse::<f64>().ok());
        ensure!(get("grading") != "custom", "custom graders are not supported");
        ensure!(
            number("reject_score").unwrap_or(0.0) == 0.0,
            "a reject_score above 0 is not supported"
        );
        let (flags, mut aggregation) = (words(get("grader_flags")), Aggregation::Sum);
        for flag in &flags {
            aggregation = match flag.as_str() {
                "sum" => Aggregation::Sum,
                "avg" => Aggregation::Mean,
                "min" => Aggregation::Min,
                "max" => bail!("the grader flag 'max' is not supported"),
                _ => aggregation,
            };
        }
        let accepts_a_part =
            flags.iter().any(|flag| ["always_accept", "accept_if_any_accepted"].contains(&&**flag));
        let case_points = number("accept_score").unwrap_or(1.0);
        Ok(Self {
            aggregation,
            case_points,
            max_score: None,
            counts_samples: !flags.iter().any(|flag| flag == "ignore_sample"),
            is_stricter_on_kattis: aggregation != Aggregation::Min
                && (get("on_reject") != "continue" || !accepts_a_part)
                && (!has_cases || case_points > 0.0),
        })
    }

    fn later(settings: &Map<String, Value>, path: &str) -> anyhow::Result<Self> {
        // The format's draft version had these keys under `scoring`.
        let get = |key: &str, in_draft: &str| {
            settings
                .get(key)
                .or_else(|| settings.get("scoring")?.get(in_draft))
                .unwrap_or(&Value::Null)
        };
        let points = |word: String| {
            let points =
                word.parse().ok().filter(|points: &f64| points.is_finite() && *points >= 0.0);
            points.with_context(|| format!("the max_score '{word}' is not supported"))
        };
        let max_score = words(get("max_score", "score")).pop().map(points).transpose()?;
        let by_default = if path.contains('/') { "pass-fail" } else { "sum" };
        let aggregation =
            match get("score_aggregation", "aggregation").as_str().unwrap_or(by_default) {
                "sum" => Aggregation::Sum,
                "min" => Aggregation::Min,
                "pass-fail" => Aggregation::PassFail,
                other => bail!("the score_aggregation '{other}' is not supported"),
            };
        Ok(Self {
            aggregation,
            case_points: 1.0,
            max_score,
            counts_samples: false,
            is_stricter_on_kattis: false,
        })
    }
}
