//! Holds what a web test found and what it requires, and computes the score from the two.

use crate::text::words::shortened;

/// A result is stored and sent whole, so it must stay small however bad the file.
const MAX_LISTED: usize = 10;
const MAX_SHOWN_CHARS: usize = 80;

pub struct Tally {
    pub found: usize,
    pub requirement: Requirement,
    /// The first few of the things that cost points.
    pub violations: Vec<Violation>,
    pub unlisted_violations: usize,
    /// The key of a text that says why the score is 0, whatever was found.
    pub reason_for_zero: Option<&'static str>,
    lowest_score: u8,
}

#[derive(Clone, Copy)]
pub enum Requirement {
    /// A smaller count gets its share of the score.
    AtLeast(i64),
    /// A larger count scores 0.
    AtMost(i64),
}

/// A place in a file that costs points.
pub struct Violation {
    /// Only tests that read several files set this.
    pub file: Option<String>,
    pub line: usize,
    pub text: String,
}

impl Violation {
    pub fn at(line: usize, text: &str) -> Self {
        Self { file: None, line, text: clipped(text) }
    }

    pub fn within(self, file: &str) -> Self {
        Self { file: Some(clipped(file)), ..self }
    }
}

pub fn clipped(text: &str) -> String {
    shortened(text, MAX_SHOWN_CHARS)
}

impl Tally {
    pub fn at_least(needed: i64, found: impl Iterator) -> Self {
        Self::counted(found.count(), Requirement::AtLeast(needed))
    }

    pub fn any(found: impl Iterator) -> Self {
        Self::at_least(1, found)
    }

    pub fn at_most(allowed: i64, violations: impl Iterator<Item = Violation>) -> Self {
        let tally = Self::counted(0, Requirement::AtMost(allowed)).listing(violations);
        Self { found: tally.violations.len() + tally.unlisted_violations, ..tally }
    }

    pub fn none(violations: impl Iterator<Item = Violation>) -> Self {
        Self::at_most(0, violations)
    }

    pub fn counted(found: usize, requirement: Requirement) -> Self {
        Self {
            found,
            requirement,
            violations: Vec::new(),
            unlisted_violations: 0,
            reason_for_zero: None,
            lowest_score: 0,
        }
    }

    /// Keeps the first few violations for the report, and counts the rest.
    pub fn listing(self, all: impl Iterator<Item = Violation>) -> Self {
        let mut all = all.fuse();
        let violations = all.by_ref().take(MAX_LISTED).collect();
        Self { violations, unlisted_violations: all.count(), ..self }
    }

    /// Makes the score 0 if the condition holds. The first reason that applies is the one reported.
    pub fn zero_if(self, holds: bool, reason_for_zero: &'static str) -> Self {
        Self { reason_for_zero: self.reason_for_zero.or(holds.then_some(reason_for_zero)), ..self }
    }

    pub fn never_below(self, lowest_score: u8) -> Self {
        Self { lowest_score, ..self }
    }

    pub fn score(&self) -> u8 {
        let found = self.found as i64;
        let earned = match self.requirement {
            _ if self.reason_for_zero.is_some() => 0,
            Requirement::AtLeast(needed) if found < needed => (100 * found / needed) as u8,
            Requirement::AtMost(allowed) if found > allowed => 0,
            _ => 100,
        };
        earned.max(self.lowest_score)
    }
}
