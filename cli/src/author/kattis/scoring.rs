//! How a group of a scored problem turns its cases into points.

use anyhow::{bail, ensure};
use serde_json::{Map, Value};

use super::problem::words;

#[derive(Clone, Copy, PartialEq)]
pub enum Aggregation {
    Sum,
    Mean,
    Min,
}

pub struct Rule {
    pub aggregation: Aggregation,
    pub case_points: f64,
    /// If the package states it; otherwise it follows from the parts.
    pub max_score: Option<f64>,
    pub counts_samples: bool,
    /// Whether Kattis would leave out cases after a failed one, and so give fewer points.
    pub stops_early: bool,
}

impl Rule {
    pub fn legacy(settings: &Map<String, Value>, has_cases: bool) -> anyhow::Result<Self> {
        let get = |key: &str| settings.get(key).unwrap_or(&Value::Null);
        let number = |key| words(get(key)).first().and_then(|it| it.parse::<f64>().ok());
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
        let case_points = number("accept_score").unwrap_or(1.0);
        Ok(Self {
            aggregation,
            case_points,
            max_score: None,
            counts_samples: !flags.iter().any(|flag| flag == "ignore_sample"),
            stops_early: aggregation != Aggregation::Min
                && get("on_reject") != "continue"
                && (!has_cases || case_points > 0.0),
        })
    }

    pub fn later(settings: &Map<String, Value>, path: &str) -> anyhow::Result<Self> {
        // The draft had these under `scoring`.
        let get = |key: &str, in_draft: &str| {
            settings
                .get(key)
                .or_else(|| settings.get("scoring")?.get(in_draft))
                .unwrap_or(&Value::Null)
        };
        let requires = words(get("require_pass", "require_pass"));
        ensure!(requires.is_empty(), "'require_pass' is not supported");
        let max_score = get("max_score", "score");
        ensure!(
            max_score.is_null() || max_score.is_number(),
            "the max_score {max_score} is not supported"
        );
        let by_default = if path.contains('/') { "pass-fail" } else { "sum" };
        let aggregation =
            match get("score_aggregation", "aggregation").as_str().unwrap_or(by_default) {
                "sum" => Aggregation::Sum,
                "min" | "pass-fail" => Aggregation::Min,
                other => bail!("the score_aggregation '{other}' is not supported"),
            };
        let max_score = max_score.as_f64();
        Ok(Self {
            aggregation,
            case_points: 1.0,
            max_score,
            counts_samples: false,
            stops_early: false,
        })
    }
}
