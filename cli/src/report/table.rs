//! Builds the table of scores that `grade` and `submit` print.

use std::collections::BTreeMap;
use std::fmt;

use comfy_table::{CellAlignment, Table, presets};
use gradefleet_engine::results::ResultTree;

use super::{SubmissionView, one_line};

const NONE: &str = "-";

pub struct Scores(Table);

impl Scores {
    pub fn new() -> Self {
        let mut table = Table::new();
        table.load_style(presets::NOTHING);
        table.set_header(["Submission", "Language", "Score", "Passed", "Notes"]);
        for numbers in table.column_iter_mut().skip(2).take(2) {
            numbers.set_cell_alignment(CellAlignment::Right);
        }
        Self(table)
    }

    pub fn add(&mut self, name: &str, view: &SubmissionView) {
        let (passed, notes) = (view.result_tree.as_ref().map_or(NONE.into(), passed), notes(view));
        let language = view.language.as_deref().unwrap_or(NONE);
        self.0.add_row([name, language, &score(view.final_score), &passed, &notes]);
    }

    pub fn add_unread(&mut self, name: &str, reason: &str) {
        self.0.add_row([name, NONE, NONE, NONE, reason]);
    }
}

impl fmt::Display for Scores {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0.trim_fmt())
    }
}

pub fn score(score: Option<f64>) -> String {
    score.map_or(NONE.into(), |score| format!("{score:.2}"))
}

fn passed(tree: &ResultTree) -> String {
    let tests = tree.tests();
    format!("{}/{}", tests.iter().filter(|test| test.passed()).count(), tests.len())
}

/// Sums up what failed. Failed programs are counted by their verdict, and other failed tests by
/// name.
pub fn notes(view: &SubmissionView) -> String {
    let Some(tree) = &view.result_tree else { return one_line(view.failure()) };
    let mut counts = BTreeMap::<_, usize>::new();
    for test in tree.tests().into_iter().filter(|test| !test.passed()) {
        let label = test
            .verdict()
            .map_or_else(|| one_line(&test.name), |verdict| verdict.replace('_', " "));
        *counts.entry(label).or_default() += test.findings().len().max(1);
    }
    Vec::from_iter(counts.iter().map(|(label, count)| format!("{label} ×{count}"))).join(", ")
}
