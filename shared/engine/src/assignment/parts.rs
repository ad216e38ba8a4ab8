//! Makes room in a rubric for the parts of a test, which are known only once it has run.

use super::criteria::{Criteria, Group, Test, balance};
use super::paths::UniquePaths;
use crate::check::{Mark, Part};

impl Criteria {
    /// Replaces `test` with a subject that has a test for each part. Returns their marks by path.
    pub(crate) fn split(
        &mut self,
        test: &Test,
        score: f64,
        parts: Vec<Part>,
    ) -> Vec<(String, Mark)> {
        let mut paths = UniquePaths::default();
        self.tests_in_tree_order().iter().for_each(|other| drop(paths.claim(other.path.clone())));
        let of_part = |Part { name, weight, hidden, mark }| {
            let path = paths.claim(format!("{}/{name}", test.path));
            let hidden = hidden || test.hidden;
            (Test { name, path: path.clone(), weight, hidden, ..test.clone() }, (path, mark))
        };
        let (mut tests, marks): (Vec<_>, _) = parts.into_iter().map(of_part).unzip();
        balance(tests.iter_mut().map(|test| &mut test.weight).collect(), 100.0);

        let mut categories =
            [&mut self.base].into_iter().chain(&mut self.bonus).chain(&mut self.penalty);
        let group =
            categories.find_map(|it| it.holder_of(&test.path)).expect("the test is in the rubric");
        group.tests.retain(|other| other.path != test.path);
        group.subjects.push(Group {
            name: test.name.clone(),
            weight: test.weight,
            takes_minimum: false,
            given_score: Some(score),
            subjects: Vec::new(),
            tests,
        });
        marks
    }
}

impl Group {
    fn holder_of(&mut self, path: &str) -> Option<&mut Self> {
        match self.tests.iter().any(|test| test.path == path) {
            true => Some(self),
            false => self.subjects.iter_mut().find_map(|subject| subject.holder_of(path)),
        }
    }
}
