//! Turns a scoring problem's groups into subjects, each weighted by the most that it can score.

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use super::group::Group;
use super::problem::Problem;
use super::scoring::{Aggregation, ScoringRule};
use crate::author::import::Import;

const SECRET_POINTS: f64 = 100.0;
const EVERY_CASE_COUNTS: &str = "Every case counts, also where Kattis would stop at a failed one or reject \
                       the submission for it.";

pub struct ScoredSubject {
    pub subject: Value,
    /// The most that it can score, in the package's own points.
    pub points: f64,
    is_all_or_nothing: bool,
}

pub fn base_category(
    root: Group,
    problem: &Problem,
    import: &mut Import,
) -> anyhow::Result<ScoredSubject> {
    let rule = ScoringRule::of(&root, problem)?;
    let mut base = to_subject(root, &rule, None, problem, import)?;
    if let Some(subject) = base.subject.as_object_mut() {
        subject.shift_remove("subject_name");
    }
    Ok(base)
}

/// Converts a group and those inside it. Later formats hand a `budget` of points down to each
/// group, while the legacy format adds up the points of its cases.
fn to_subject(
    mut group: Group,
    rule: &ScoringRule,
    budget: Option<f64>,
    problem: &Problem,
    import: &mut Import,
) -> anyhow::Result<ScoredSubject> {
    if rule.is_stricter_on_kattis {
        import.note(EVERY_CASE_COUNTS);
    }
    let mut inner_groups = Vec::new();
    for inner in std::mem::take(&mut group.groups) {
        if inner.is_plain_folder {
            group.absorb(inner);
        } else {
            inner_groups.push((ScoringRule::of(&inner, problem)?, inner));
        }
    }
    let stated = Vec::from_iter(inner_groups.iter().map(|(rule, _)| rule.max_score));
    let share = budget.map(|budget| share_of(budget, rule, &stated, group.cases)).transpose();
    let share = share.with_context(|| format!("data/{}", group.path))?;

    let mut parts = Vec::new();
    for (inner_rule, inner) in inner_groups {
        let counts = inner.path != "sample" || rule.counts_samples;
        if let (None, Some(share), Aggregation::Sum) =
            (inner_rule.max_score, share, rule.aggregation)
        {
            import.note(format!(
                "data/{} states no score, so it gets its share of the remainder: {share:.2} points.",
                inner.path
            ));
        }
        let budget = inner_rule.max_score.or(share).unwrap_or(SECRET_POINTS);
        let budget = (!problem.has_legacy_scoring).then_some(budget);
        let part = to_subject(inner, &inner_rule, budget, problem, import)?;
        parts.push(ScoredSubject { points: if counts { part.points } else { 0.0 }, ..part });
    }
    let case_points = share.unwrap_or(rule.case_points);
    let each_case = std::iter::repeat_n(case_points, group.cases);
    let maxima = Vec::from_iter(parts.iter().map(|part| part.points).chain(each_case));
    let total: f64 = maxima.iter().sum();
    // Without its samples, `data` has only one part that counts.
    let is_only_secret = group.path.is_empty() && !rule.counts_samples;
    let aggregation = if is_only_secret { Aggregation::Sum } else { rule.aggregation };
    let takes_minimum = matches!(aggregation, Aggregation::Min | Aggregation::PassFail);
    let parts_are_all_or_nothing = parts.iter().all(|part| part.is_all_or_nothing);
    // A subject takes the least of its parts' percentages, which is not always the least in points.
    ensure!(
        aggregation != Aggregation::Min
            || parts_are_all_or_nothing
            || maxima.iter().all(|&maximum| maximum == maxima[0]),
        "data/{}: 'min' over groups that give partial credit out of different scores is not supported",
        group.path
    );

    let name = group.path.rsplit('/').next().unwrap_or_default();
    let mut subject = json!({"subject_name": name, "weight": 100});
    if takes_minimum {
        subject["aggregation"] = "min".into();
    }
    if parts.is_empty() {
        subject["tests"] = group.tests.into();
    } else {
        let mut own = subject.clone();
        (own["subject_name"], own["tests"]) = ("cases".into(), group.tests.into());
        let own = (group.cases > 0).then_some((own, case_points * group.cases as f64));
        let weighted = |(mut part, points): (Value, f64)| {
            part["weight"] = if total > 0.0 { 100.0 * (points / total) } else { 0.0 }.into();
            part
        };
        let parts = parts.into_iter().map(|part| (part.subject, part.points)).chain(own);
        subject["subjects"] = parts.map(weighted).collect();
    }
    let budget = budget.unwrap_or(f64::INFINITY);
    let points = match aggregation {
        Aggregation::Sum => total.min(budget),
        Aggregation::Mean => total / maxima.len() as f64,
        Aggregation::Min => maxima.iter().copied().fold(budget, f64::min),
        Aggregation::PassFail => budget,
    };
    let is_all_or_nothing = parts_are_all_or_nothing && (takes_minimum || maxima.len() == 1);
    Ok(ScoredSubject { subject, points, is_all_or_nothing })
}

/// Returns the points of each case, and of each inner group that states none.
fn share_of(
    budget: f64,
    rule: &ScoringRule,
    stated: &[Option<f64>],
    cases: usize,
) -> anyhow::Result<f64> {
    let sharers = cases + stated.iter().filter(|score| score.is_none()).count();
    if rule.aggregation != Aggregation::Sum || sharers == 0 {
        return Ok(budget);
    }
    let taken: f64 = stated.iter().flatten().sum();
    ensure!(
        taken <= budget,
        "its groups' scores add up to {taken} of {budget}, which leaves no remainder for the rest"
    );
    Ok((budget - taken) / sharers as f64)
}
