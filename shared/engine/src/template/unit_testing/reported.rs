//! Defines the cases that a run reported, whether in a runner's events or in JUnit XML.

use std::time::Duration;

use crate::platform::{End, Execution};
use crate::verdict::CaseStatus;

/// These limits keep a forged report from costing more than a real one.
pub const MAX_DEPTH: usize = 16;
pub const MAX_CASES: usize = 50_000;
const MAX_NAME_BYTES: usize = 1024;

/// All that the runs of one test found out.
#[derive(Default)]
pub struct Results {
    pub reported: Vec<ReportedCase>,
    /// The last run, with the time and memory of all of them.
    pub run: Execution,
    /// Whether there may be cases that `reported` does not even name.
    pub is_cut_short: bool,
    /// Sentences for the student on why no case could run.
    pub hints: Vec<String>,
}

/// A case, a group of cases or a test file, as the framework reported it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ReportedCase {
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
    /// Something that holds cases: a suite, a test with subtests, or a test with sets of
    /// parameters.
    Group,
    /// The loading of a test file, and of the student's modules that it imports.
    File,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Outcome {
    pub status: CaseStatus,
    /// The short reason for a failure or a skip. `details` has the long one.
    pub message: String,
    pub details: String,
    pub stop: Option<Stop>,
    /// Whether the program had asked for input by the time that it failed.
    pub wanted_input: bool,
}

/// Why a case was stopped before it could finish.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    /// The process ended, or reached one of the test's limits.
    Ended(End),
    /// The case passed its own time limit, which is given here.
    Timeout(Duration),
    /// The case waited for something that could no longer happen.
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

impl ReportedCase {
    /// Node gives every case the class "test".
    pub fn is_from_node(&self) -> bool {
        self.class == "test" && self.suites != ["pytest"]
    }

    /// In their XML, pytest and Node report a file that did not load as a case.
    pub fn stands_for_a_file(&self) -> bool {
        self.class.is_empty() || self.is_from_node() && self.name.starts_with("/app/")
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
