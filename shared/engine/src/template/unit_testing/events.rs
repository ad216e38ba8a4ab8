//! Follows the events of a runner through one or more starts.
//!
//! A runner works in steps: files that it loads, suites, and cases. It reads the file `plan` in
//! its own folder, whose lines are the milliseconds for a case, those for any other step (0 for no
//! limit), and the id of each step to pass over. To descriptor 3 it writes one [`Event`] a line, and
//! the marks that start and stop the sandbox's clock for a case.
//!
//! When a runner dies, the step that began last is to blame. The tested code can write events too,
//! so they decide nothing beyond what a report could claim.

use std::time::Duration;

use indexmap::IndexMap;
use serde::Deserialize;

use super::reported::{Kind, MAX_CASES, MAX_DEPTH, Outcome, ReportedCase, Stop, clipped_name};
use crate::platform::{CASE_MARK, End, Execution};
use crate::verdict::CaseStatus;

/// This much of the error output is kept to explain a file that did not load.
const MAX_ERROR_BYTES: usize = 4096;

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Event {
    /// The framework has started, and none of the student's code has run yet.
    Ready,
    /// The runner has discovered a step.
    Found(FoundStep),
    Begin {
        id: String,
    },
    /// A hook begins: code that runs once before or after the cases of this step.
    Hook {
        id: String,
    },
    /// The step or hook that began is over. It has no result, so a later start runs it again.
    Leave {
        id: String,
    },
    /// The step has ended. The status is its own, whatever became of the cases in it.
    End {
        id: String,
        status: CaseStatus,
        #[serde(default)]
        details: String,
    },
    Cause {
        cause: Cause,
    },
    /// Nothing is left to run.
    Done,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct FoundStep {
    id: String,
    parent: String,
    kind: StepKind,
    suites: Vec<String>,
    class: String,
    name: String,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StepKind {
    #[default]
    Case,
    Suite,
    File,
}

/// What a runner knows about the failure of the current step.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Cause {
    Memory,
    Output,
    Stuck,
    /// An exception was raised, which the error output shows.
    Error,
    /// The program asked for input. This holds for the rest of the file.
    Input,
    /// The framework cannot work with the assignment's settings.
    Unusable,
}

struct Step {
    parent: Option<usize>,
    depth: usize,
    kind: StepKind,
    reported: ReportedCase,
    /// The number of the start in which it got its result.
    settled_in: Option<usize>,
}

/// The steps and their results, gathered over all starts of a runner.
#[derive(Default)]
pub struct EventLog {
    steps: IndexMap<String, Step>,
    starts: usize,
}

/// How one start of a runner went.
#[derive(Default)]
pub struct StartSummary {
    pub was_ready: bool,
    pub is_done: bool,
    pub has_progressed: bool,
    /// The time that the last mark allowed.
    pub clock: Duration,
    /// The steps that have begun and not ended, and whether each is in a hook.
    open: Vec<(usize, bool)>,
    cause: Option<Cause>,
    wanted_input: bool,
}

impl EventLog {
    /// Returns the content of the file `plan` for the next start.
    pub fn plan(&self, for_a_case: Duration, for_a_step: Duration) -> String {
        let times =
            [for_a_case, for_a_step].map(|time| time.as_micros().div_ceil(1000).to_string());
        let settled = self.steps.iter().filter(|(_, step)| step.settled_in.is_some());
        let lines = times.iter().chain(settled.map(|(id, _)| id));
        String::from_iter(lines.flat_map(|line| [line, "\n"]))
    }

    /// Reads the events that one start of the runner printed.
    pub fn follow(&mut self, run: &Execution) -> StartSummary {
        self.starts += 1;
        let mut start = StartSummary::default();
        for line in run.stdout.split(|&byte| byte == b'\n') {
            if let Some(digits) = line.strip_prefix(&[CASE_MARK]) {
                let milliseconds = String::from_utf8_lossy(digits).parse();
                start.clock = milliseconds.map_or(start.clock, Duration::from_millis);
            } else if let Ok(event) = serde_json::from_slice(line) {
                self.apply(event, &mut start);
            }
        }
        start.was_ready &= start.cause != Some(Cause::Unusable);
        self.blame(run, &start);
        start.has_progressed = self.has_progressed();
        start
    }

    fn has_progressed(&self) -> bool {
        self.steps.values().any(|step| step.settled_in == Some(self.starts))
    }

    fn apply(&mut self, event: Event, start: &mut StartSummary) -> Option<()> {
        let is_hook = matches!(event, Event::Hook { .. });
        match event {
            Event::Ready => (start.was_ready, start.wanted_input) = (true, false),
            Event::Done => start.is_done = true,
            Event::Cause { cause: Cause::Input } => start.wanted_input = true,
            Event::Cause { cause } => start.cause = Some(cause),
            Event::Found(found) => self.add(found),
            Event::Begin { id } | Event::Hook { id } => {
                let (index, _, step) = self.steps.get_full_mut(&id)?;
                // A file that seemed finished may define more tests.
                if step.kind == StepKind::File && !step.reported.has_failed() {
                    step.settled_in = None;
                }
                if start.open.last() != Some(&(index, is_hook)) && start.open.len() < 1000 {
                    start.open.push((index, is_hook));
                }
                start.cause = None;
            }
            Event::Leave { id } => {
                let index = self.steps.get_index_of(&id)?;
                start.open.remove(start.open.iter().rposition(|open| open.0 == index)?);
            }
            Event::End { id, status, details } => {
                let index = self.steps.get_index_of(&id)?;
                start.open.retain(|open| open.0 != index);
                let is_full = start.cause.take() == Some(Cause::Memory);
                let stop = is_full.then_some(Stop::Ended(End::MemoryLimit));
                let wanted_input = start.wanted_input;
                self.settle(index, Outcome { details, stop, wanted_input, ..Outcome::of(status) });
            }
        }
        Some(())
    }

    fn add(&mut self, FoundStep { id, parent, kind, mut suites, class, name }: FoundStep) {
        let parent = self.steps.get_index_of(&parent);
        let depth = parent.map_or(0, |parent| self.steps[parent].depth + 1);
        if self.steps.len() >= MAX_CASES || depth > MAX_DEPTH || self.steps.contains_key(&id) {
            return;
        }
        parent.into_iter().for_each(|parent| self.steps[parent].reported.kind = Kind::Group);
        suites.truncate(MAX_DEPTH);
        let reported = ReportedCase {
            suites: suites.into_iter().map(clipped_name).collect(),
            class: clipped_name(class),
            name: clipped_name(name),
            kind: match kind {
                StepKind::Case => Kind::Case,
                StepKind::Suite => Kind::Group,
                StepKind::File => Kind::File,
            },
            outcome: Outcome::default(),
        };
        self.steps.insert(id, Step { parent, depth, kind, reported, settled_in: None });
    }

    /// A step that ends twice keeps the worse result.
    fn settle(&mut self, index: usize, outcome: Outcome) {
        let step = &mut self.steps[index];
        if step.settled_in.is_none() || outcome.status > step.reported.outcome.status {
            step.reported.outcome = outcome;
        }
        step.settled_in.get_or_insert(self.starts);
    }

    /// Fails the step that was running when the runner died.
    fn blame(&mut self, run: &Execution, start: &StartSummary) {
        let Some(&(index, is_in_hook)) = start.open.last() else { return };
        let kind = self.steps[index].kind;
        // A limit can run out between two cases, and that must not cost a whole suite.
        let is_case = |step: &&Step| step.kind == StepKind::Case;
        let mut cases = self.steps.values().filter(is_case);
        let has_run_cases = cases.any(|step| step.settled_in == Some(self.starts));
        if kind != StepKind::Case && !is_in_hook && has_run_cases {
            return;
        }
        let mut outcome = match (start.cause, run.end) {
            (Some(Cause::Memory), _) => Outcome::stopped(Stop::Ended(End::MemoryLimit)),
            (Some(Cause::Output), _) => Outcome::stopped(Stop::Ended(End::OutputLimit)),
            (Some(Cause::Stuck), _) => Outcome::stopped(Stop::Stuck),
            (Some(Cause::Error), End::Exited(_)) => {
                let end = &run.stderr[run.stderr.len().saturating_sub(MAX_ERROR_BYTES)..];
                let details = String::from_utf8_lossy(end).into_owned();
                Outcome { details, ..Outcome::of(CaseStatus::Failed) }
            }
            (_, End::CaseLimit) => Outcome::stopped(Stop::Timeout(start.clock)),
            (_, end) => Outcome::stopped(Stop::Ended(end)),
        };
        outcome.wanted_input = start.wanted_input;
        self.settle(index, outcome);
    }

    /// Returns the results, after passing failures down and up the tree. A group that fails by
    /// itself fails its cases too, unless it is a test that `is_listed` and so loses credit of its
    /// own. A case that fails also fails its groups.
    pub fn into_reported(mut self, is_listed: impl Fn(&ReportedCase) -> bool) -> Vec<ReportedCase> {
        let passes_on = Vec::from_iter(self.steps.values().map(|step| {
            let is_bad = [CaseStatus::Failed, CaseStatus::Skipped].contains(&status_of(step));
            is_bad && (step.kind != StepKind::Case || !is_listed(&step.reported))
        }));
        let mut inherited = Vec::new();
        for (index, step) in self.steps.values().enumerate() {
            // After a restart a group has lost the state that its earlier cases built, so its
            // failure says nothing about them.
            let affects = |&group: &usize| {
                let (is_unsettled, by) = (step.settled_in.is_none(), &self.steps[group]);
                let is_of_its_start =
                    step.settled_in == by.settled_in && !step.reported.has_failed();
                passes_on[group] && (is_unsettled || is_of_its_start)
            };
            inherited.extend(self.groups_of(index).find(affects).map(|group| (index, group)));
        }
        for (index, group) in inherited.into_iter().rev() {
            self.steps[index].reported.outcome = self.steps[group].reported.outcome.clone();
        }
        for index in 0..self.steps.len() {
            if self.steps[index].reported.has_failed() {
                let is_unaware = |&group: &usize| !self.steps[group].reported.has_failed();
                for group in Vec::from_iter(self.groups_of(index).filter(is_unaware)) {
                    self.steps[group].reported.outcome = self.steps[index].reported.outcome.clone();
                }
            }
        }
        self.steps.into_values().map(|step| step.reported).collect()
    }

    /// Returns the steps that hold this one, the nearest first.
    fn groups_of(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.steps[index].parent, |&group| self.steps[group].parent)
    }
}

fn status_of(step: &Step) -> CaseStatus {
    step.reported.outcome.status
}
