//! Defines the result tree, which mirrors the rubric, and computes its scores.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::rounded;
use crate::assignment::criteria::{Criteria, Group, Test};
use crate::check::Mark;
use crate::verdict::{Finding, Verdict};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ResultTree {
    /// The final score. Unlike the scores of the nodes, it is not rounded.
    pub final_score: f64,
    pub children: RootResult,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NodeType {
    Root,
    Category,
    Subject,
    Test,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RootResult {
    pub name: String,
    pub r#type: NodeType,
    pub score: f64,
    pub metadata: Map<String, Value>,
    pub base: GroupResult,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bonus: Option<GroupResult>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub penalty: Option<GroupResult>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GroupResult {
    pub name: String,
    pub r#type: NodeType,
    pub weight: f64,
    pub score: f64,
    pub subjects: Vec<GroupResult>,
    pub tests: Vec<TestResult>,
    pub metadata: Map<String, Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TestResult {
    pub name: String,
    pub r#type: NodeType,
    pub score: f64,
    pub weight: f64,
    pub report: String,
    pub file_target: Option<[String; 1]>,
    pub parameters: Map<String, Value>,
    pub metadata: Map<String, Value>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hidden: bool,
}

/// The mark of every test of a rubric, by the test's path.
pub type Marks = std::collections::HashMap<String, Mark>;

impl ResultTree {
    pub(crate) fn new(criteria: &Criteria, marks: &Marks) -> Self {
        let category = |group| GroupResult::new(group, NodeType::Category, marks);
        let (bonus, penalty) = (criteria.bonus.as_ref(), criteria.penalty.as_ref());
        Self::of_categories(category(&criteria.base), bonus.map(category), penalty.map(category))
    }

    /// Each category comes with its unrounded score.
    pub(super) fn of_categories(
        (base, base_score): (GroupResult, f64),
        bonus: Option<(GroupResult, f64)>,
        penalty: Option<(GroupResult, f64)>,
    ) -> Self {
        let added = bonus.as_ref().map_or(0.0, |(bonus, score)| score * bonus.weight / 100.0);
        let taken = penalty
            .as_ref()
            .map_or(0.0, |(penalty, score)| (100.0 - score) * penalty.weight / 100.0);
        let final_score = (base_score + added - taken).clamp(0.0, 100.0);
        let children = RootResult {
            name: "root".to_owned(),
            r#type: NodeType::Root,
            score: rounded(final_score, 2),
            metadata: Map::new(),
            base,
            bonus: bonus.map(|(bonus, _)| bonus),
            penalty: penalty.map(|(penalty, _)| penalty),
        };
        Self { final_score, children }
    }

    /// Returns every test: base, bonus, then penalty, and in each group its subjects first.
    pub fn tests(&self) -> Vec<&TestResult> {
        fn tests_of(group: &GroupResult) -> Vec<&TestResult> {
            group.subjects.iter().flat_map(tests_of).chain(&group.tests).collect()
        }
        let RootResult { base, bonus, penalty, .. } = &self.children;
        [base].into_iter().chain(bonus).chain(penalty).flat_map(tests_of).collect()
    }

    pub(super) fn tests_mut(&mut self) -> Vec<&mut TestResult> {
        fn tests_of(group: &mut GroupResult) -> Vec<&mut TestResult> {
            group.subjects.iter_mut().flat_map(tests_of).chain(&mut group.tests).collect()
        }
        let RootResult { base, bonus, penalty, .. } = &mut self.children;
        [base].into_iter().chain(bonus).chain(penalty).flat_map(tests_of).collect()
    }
}

impl GroupResult {
    /// Returns the group's node together with its unrounded score.
    pub(super) fn new(group: &Group, r#type: NodeType, marks: &Marks) -> (Self, f64) {
        let (subjects, subject_scores): (Vec<_>, Vec<_>) = group
            .subjects
            .iter()
            .map(|subject| Self::new(subject, NodeType::Subject, marks))
            .unzip();
        let mark = |test: &Test| &marks[test.path.as_str()];
        let weighted: Vec<(f64, f64)> = (subject_scores.into_iter())
            .zip(subjects.iter().map(|subject| subject.weight))
            .chain(group.tests.iter().map(|test| (mark(test).score, test.weight)))
            .filter(|&(_, weight)| weight > 0.0)
            .collect();
        // Thirds and sevenths do not add up to exactly 100, and full marks must.
        let score = if let Some(score) = group.given_score {
            score
        } else if weighted.iter().all(|&(score, _)| score == 100.0) {
            100.0
        } else if group.takes_minimum {
            weighted.iter().map(|&(score, _)| score).fold(100.0, f64::min)
        } else {
            weighted.iter().map(|(score, weight)| score * weight).sum::<f64>() / 100.0
        };
        let node = Self {
            name: group.name.clone(),
            r#type,
            weight: group.weight,
            score: rounded(score, 2),
            subjects,
            tests: group.tests.iter().map(|test| TestResult::new(test, mark(test))).collect(),
            metadata: Map::new(),
        };
        (node, score)
    }
}

impl TestResult {
    pub(crate) fn new(test: &Test, mark: &Mark) -> Self {
        Self {
            name: test.name.clone(),
            r#type: NodeType::Test,
            score: rounded(mark.score, 2),
            weight: test.weight,
            report: mark.report.clone(),
            file_target: test.file.clone().map(|file| [file]),
            parameters: mark.parameters.clone(),
            metadata: mark.metadata.clone(),
            hidden: test.hidden,
        }
    }

    pub fn passed(&self) -> bool {
        self.score == 100.0
    }

    pub fn verdict(&self) -> Option<&str> {
        self.metadata.get(Verdict::KEY)?.as_str()
    }

    pub fn findings(&self) -> Vec<Finding> {
        self.metadata
            .get(Finding::KEY)
            .and_then(|list| Vec::deserialize(list).ok())
            .unwrap_or_default()
    }
}
