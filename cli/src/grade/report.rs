//! What `gradefleet grade` prints.

use std::collections::BTreeMap;
use std::io::{self, Write};

use comfy_table::{CellAlignment, Table, presets};
use gradefleet_engine::results::{Outcome, ResultTree};
use gradefleet_fleet::reply::Graded;

use super::Arguments;
use super::submission::Handed;

const NONE: &str = "-";

pub struct Report<'a> {
    arguments: &'a Arguments,
    table: Table,
    all_scored: bool,
}

impl<'a> Report<'a> {
    pub fn new(arguments: &'a Arguments) -> Self {
        let mut table = Table::new();
        table.load_style(presets::NOTHING);
        table.set_header(["Submission", "Language", "Score", "Passed", "Notes"]);
        for numbers in table.column_iter_mut().skip(2).take(2) {
            numbers.set_cell_alignment(CellAlignment::Right);
        }
        Self { arguments, table, all_scored: true }
    }

    pub fn add(&mut self, name: &str, result: anyhow::Result<(Graded, Handed)>) -> io::Result<()> {
        let name = one_line(name);
        let (graded, handed) = match result {
            Ok(result) => result,
            Err(error) => {
                let reason = one_line(&format!("Not graded: {error:#}"));
                if self.arguments.json {
                    eprintln!("{name}: {reason}");
                }
                self.table.add_row([&name, NONE, NONE, NONE, &reason]);
                self.all_scored = false;
                return Ok(());
            }
        };
        let outcome = &graded.outcome;
        self.all_scored &= outcome.final_score.is_some();
        let score = outcome.final_score.map_or(NONE.into(), |score| format!("{score:.2}"));
        let passed = outcome.result_tree.as_ref().map_or(NONE.into(), passed);
        self.table.add_row([&name, handed.language.name(), &score, &passed, &notes(outcome)]);

        if self.arguments.json {
            writeln!(
                io::stdout(),
                "{}",
                serde_json::to_string(&graded.detail(&handed.files_json)?)?
            )?;
        } else if let (true, Some(feedback)) = (self.arguments.feedback, &outcome.feedback) {
            let feedback = Vec::from_iter(feedback.lines().map(one_line)).join("\n");
            writeln!(io::stdout(), "==> {name} <==\n\n{feedback}\n")?;
        }
        Ok(())
    }

    /// Says whether every submission got a score.
    pub fn finish(self) -> io::Result<bool> {
        if !self.arguments.json {
            writeln!(io::stdout(), "\n{}", self.table.trim_fmt())?;
        }
        Ok(self.all_scored)
    }
}

/// A student's text must not steer the terminal.
pub fn one_line(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() && letter != '\t', "\u{fffd}")
}

fn passed(tree: &ResultTree) -> String {
    let tests = tree.tests();
    format!("{}/{}", tests.iter().filter(|test| test.passed()).count(), tests.len())
}

fn notes(outcome: &Outcome) -> String {
    let Some(tree) = &outcome.result_tree else {
        let last_step = outcome.pipeline_execution.as_ref().and_then(|it| it.steps.last());
        return last_step.map(|step| one_line(&step.message)).unwrap_or_default();
    };
    let mut verdicts = BTreeMap::<_, usize>::new();
    for test in tree.tests().into_iter().filter(|test| !test.passed()) {
        *verdicts.entry(test.verdict().unwrap_or("failed")).or_default() += 1;
    }
    let note = |(verdict, count): (&str, _)| format!("{} ×{count}", verdict.replace('_', " "));
    Vec::from_iter(verdicts.into_iter().map(note)).join(", ")
}
