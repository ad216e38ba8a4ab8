//! Rebuilds a result as if its rubric had no hidden tests, so that no number in it depends on them.

use super::{Disclosure, Focus, FocusEntry, GroupResult, Outcome, ResultTree, TestResult, rounded};
use crate::assignment::criteria::balance;
use crate::verdict::OVERALL;

impl Outcome {
    pub fn has_hidden_tests(&self) -> bool {
        self.result_tree.iter().flat_map(ResultTree::tests).any(|test| test.hidden)
    }

    /// The outcome that this returns has no feedback.
    pub(crate) fn without_hidden_tests(mut self) -> Self {
        if let Some((tree, scores)) = self.result_tree.as_ref().zip(self.score_vector.as_mut()) {
            let mut in_the_same_order = tree.tests().into_iter();
            scores.retain(|_, _| in_the_same_order.next().is_some_and(|test| !test.is_withheld()));
        }
        let steps = self.pipeline_execution.iter_mut().flat_map(|it| &mut it.steps);
        steps.for_each(|step| step.withhold_score());
        let result_tree = self.result_tree.map(ResultTree::of_visible_tests);
        Self {
            final_score: None,
            feedback: None,
            comparison: None,
            focus: result_tree.as_ref().map(Focus::of_tree),
            result_tree,
            disclosure: Disclosure::Withheld,
            ..self
        }
    }
}

impl TestResult {
    /// An imported autograder's total counts its hidden tests too.
    fn is_withheld(&self) -> bool {
        self.hidden || self.name == OVERALL && self.metadata.contains_key("max_points")
    }
}

impl ResultTree {
    fn of_visible_tests(self) -> Self {
        let scored =
            |mut group: GroupResult| group.keep_visible().then_some((group.clone(), group.score));
        let mut base = self.children.base;
        base.keep_visible();
        let base_score = base.score;
        Self::of_categories(
            (base, base_score),
            self.children.bonus.and_then(scored),
            self.children.penalty.and_then(scored),
        )
    }
}

impl GroupResult {
    /// Scores the group by the mean of its visible tests. Returns false if it has none.
    fn keep_visible(&mut self) -> bool {
        let Self { subjects, tests, score, .. } = self;
        tests.retain(|test| !test.is_withheld());
        subjects.retain_mut(Self::keep_visible);
        let of_subjects = subjects.iter_mut().map(|subject| (subject.score, &mut subject.weight));
        let mut parts = Vec::from_iter(
            of_subjects.chain(tests.iter_mut().map(|it| (it.score, &mut it.weight))),
        );
        balance(parts.iter_mut().map(|(_, weight)| &mut **weight).collect(), 100.0);
        *score = rounded(parts.iter().map(|(score, weight)| score * **weight / 100.0).sum(), 2);
        !parts.is_empty()
    }

    /// `share` is the group's fraction of the final score.
    fn losses(&self, share: f64) -> Vec<FocusEntry> {
        let of_subjects = self.subjects.iter().flat_map(|it| it.losses(share * it.weight / 100.0));
        let own = self.tests.iter().map(|test| FocusEntry {
            diff_score: (100.0 - test.score) * share * test.weight / 100.0,
            test_result: test.clone(),
        });
        of_subjects.chain(own).collect()
    }
}

impl Focus {
    fn of_tree(ResultTree { children: root, .. }: &ResultTree) -> Self {
        let weighted =
            |category: &GroupResult| FocusEntry::ranked(category.losses(category.weight / 100.0));
        Self {
            base: FocusEntry::ranked(root.base.losses(1.0)),
            penalty: root.penalty.as_ref().map(weighted),
            bonus: root.bonus.as_ref().map(weighted),
        }
    }
}
