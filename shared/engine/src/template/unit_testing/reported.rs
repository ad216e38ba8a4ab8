//! What a run told of its cases, whether in a runner's events or in JUnit XML.

use std::time::Duration;

use crate::platform::{End, Execution};
use crate::verdict::CaseStatus;

/// A forged report must not cost more than a real one.
pub const MAX_DEPTH: usize = 16;
pub const MAX_CASES: usize = 50_000;
const MAX_NAME_BYTES: usize = 1024;

/// All that the runs of one test found out.
#[derive(Default)]
pub struct Results {
    pub reported: Vec<Reported>,
    /// The last run, with the time and memory of all of them.
    pub run: Execution,
    /// Whether there may be cases that `reported` does not even name.
    pub is_cut_short: bool,
    /// Sentences for the student on why no case could run.
    pub hints: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reported {
    /// The enclosing suites, outermost first.
    pub suites: Vec<String>,
    pub class: String,
    pub name: String,
    pub kind: Kind,
    pub outcome: Outcome,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Case,
    /// It holds cases: a suite, a test with subtests, or a test with its sets of parameters.
    Group,
    /// The loading of a test file, and of the student's modules that it imports.
    File,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Outcome {
    pub status: CaseStatus,
    /// What its failure or skip says of itself in brief, and at length.
    pub message: String,
    pub details: String,
    pub stop: Option<Stop>,
    /// Whether the program had asked for input by the time that it failed.
    pub wanted_input: bool,
}

/// Why a case did not come to its own end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    /// The process ended, or reached one of the test's limits.
    Ended(End),
    /// The case used up this time of its own.
    Timeout(Duration),
    /// It waited for something that could no longer happen.
    Stuck,
}

impl Results {
    /// Makes `run` the last run.
    pub fn add_run(&mut self, run: Execution) {
        let earlier = std::mem::replace(&mut self.run, run);
        self.run.cpu += earlier.cpu;
        self.run.wall += earlier.wall;
        self.run.counted += earlier.counted;
        self.run.memory_kb = self.run.memory_kb.max(earlier.memory_kb);
    }
}

impl Reported {
    /// Node gives every case the class "test".
    pub fn is_of_node(&self) -> bool {
        self.class == "test" && self.suites != ["pytest"]
    }

    /// In their XML, pytest and Node report a file that did not load as a case.
    pub fn stands_for_a_file(&self) -> bool {
        self.class.is_empty() || self.is_of_node() && self.name.starts_with("/app/")
    }

    pub fn has_failed(&self) -> bool {
        self.outcome.status == CaseStatus::Failed
    }
}

impl Outcome {
    pub fn of(status: CaseStatus) -> Self {
        let (message, details, stop, wanted_input) = Default::default();
        Self { status, message, details, stop, wanted_input }
    }

    pub fn stopped(stop: Stop) -> Self {
        Self { stop: Some(stop), ..Self::of(CaseStatus::Failed) }
    }
}

impl Default for Outcome {
    fn default() -> Self {
        Self::of(CaseStatus::Missing)
    }
}

pub fn clipped_name(mut name: String) -> String {
    name.truncate(name.floor_char_boundary(MAX_NAME_BYTES));
    name
}
