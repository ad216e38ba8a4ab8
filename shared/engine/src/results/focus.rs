//! Ranks the tests by the points that they cost, so that a student knows what to fix first.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{GroupResult, Marks, NodeType, TestResult, rounded};
use crate::assignment::criteria::{Criteria, Group};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Focus {
    pub base: Vec<FocusEntry>,
    pub penalty: Option<Vec<FocusEntry>>,
    pub bonus: Option<Vec<FocusEntry>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FocusEntry {
    pub test_result: TestResult,
    /// The points of the final score that the test cost, before that score is clamped to 0 to 100.
    pub diff_score: f64,
}

impl Focus {
    pub(crate) fn new(criteria: &Criteria, marks: &Marks) -> Self {
        let weighted = |category: &Group| ranked(category, category.weight / 100.0, marks);
        Self {
            base: ranked(&criteria.base, 1.0, marks),
            penalty: criteria.penalty.as_ref().map(weighted),
            bonus: criteria.bonus.as_ref().map(weighted),
        }
    }

    /// Returns each configured category with its name, in the order of the report.
    pub fn categories(&self) -> impl Iterator<Item = (&'static str, &[FocusEntry])> {
        let lists = [Some(self.base.as_slice()), self.penalty.as_deref(), self.bonus.as_deref()];
        ["base", "penalty", "bonus"]
            .into_iter()
            .zip(lists)
            .filter_map(|(name, list)| Some((name, list?)))
    }

    pub(super) fn tests_mut(&mut self) -> impl Iterator<Item = &mut TestResult> {
        let lists = [&mut self.base].into_iter().chain(&mut self.penalty).chain(&mut self.bonus);
        lists.flatten().map(|entry| &mut entry.test_result)
    }
}

fn ranked(category: &Group, share: f64, marks: &Marks) -> Vec<FocusEntry> {
    let mut entries = Vec::new();
    collect(category, share, marks, &mut entries);
    FocusEntry::ranked(entries)
}

impl FocusEntry {
    pub(super) fn ranked(mut entries: Vec<Self>) -> Vec<Self> {
        // The sort is stable, so ties keep tree order.
        entries.sort_by_cached_key(|entry| (rounded(entry.diff_score, 6) * -1e6).round() as i64);
        entries
    }
}

/// Adds an entry for each test in `group`. `share` is the group's fraction of the final score.
fn collect(group: &Group, share: f64, marks: &Marks, entries: &mut Vec<FocusEntry>) {
    let first = entries.len();
    for subject in &group.subjects {
        collect(subject, share * subject.weight / 100.0, marks, entries);
    }
    entries.extend(group.tests.iter().map(|test| {
        let mark = &marks[test.path.as_str()];
        let diff_score = (100.0 - mark.score) * share * test.weight / 100.0;
        FocusEntry { test_result: TestResult::new(test, mark), diff_score }
    }));
    let lost_by_mean: f64 = entries[first..].iter().map(|entry| entry.diff_score).sum();
    if (group.takes_minimum || group.given_score.is_some()) && lost_by_mean > 0.0 {
        // Such a group does not lose what the mean says. Its failed tests share its whole loss.
        let lost = (100.0 - GroupResult::new(group, NodeType::Subject, marks).1) * share;
        entries[first..].iter_mut().for_each(|entry| entry.diff_score *= lost / lost_by_mean);
    }
}
