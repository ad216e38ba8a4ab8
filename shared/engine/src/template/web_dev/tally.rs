//! What a query found, against what it needs.

use crate::text::words::shortened;

/// A result is stored and sent whole, so it must stay small however bad the file.
const MAX_LISTED: usize = 10;
const MAX_SHOWN_CHARS: usize = 80;

pub struct Tally {
    pub found: usize,
    pub need: Need,
    /// The first few of the things that cost points.
    pub faults: Vec<Fault>,
    pub unlisted_faults: usize,
    /// The key of a text that says why the score is 0, whatever was found.
    pub objection: Option<&'static str>,
    lowest_score: u8,
}

#[derive(Clone, Copy)]
pub enum Need {
    /// Fewer get their share of the score.
    AtLeast(i64),
    /// More get nothing.
    AtMost(i64),
}

pub struct Fault {
    /// Stated by tests that read several files.
    pub file: Option<String>,
    pub line: usize,
    pub text: String,
}

impl Fault {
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
        Self::counted(found.count(), Need::AtLeast(needed))
    }

    pub fn any(found: impl Iterator) -> Self {
        Self::at_least(1, found)
    }

    pub fn at_most(allowed: i64, faults: impl Iterator<Item = Fault>) -> Self {
        let tally = Self::counted(0, Need::AtMost(allowed)).listing(faults);
        Self { found: tally.faults.len() + tally.unlisted_faults, ..tally }
    }

    pub fn none(faults: impl Iterator<Item = Fault>) -> Self {
        Self::at_most(0, faults)
    }

    pub fn counted(found: usize, need: Need) -> Self {
        Self {
            found,
            need,
            faults: Vec::new(),
            unlisted_faults: 0,
            objection: None,
            lowest_score: 0,
        }
    }

    pub fn listing(self, all: impl Iterator<Item = Fault>) -> Self {
        let mut all = all.fuse();
        let faults = all.by_ref().take(MAX_LISTED).collect();
        Self { faults, unlisted_faults: all.count(), ..self }
    }

    /// The first objection that holds is kept.
    pub fn zero_if(self, holds: bool, objection: &'static str) -> Self {
        Self { objection: self.objection.or(holds.then_some(objection)), ..self }
    }

    pub fn never_below(self, lowest_score: u8) -> Self {
        Self { lowest_score, ..self }
    }

    pub fn score(&self) -> u8 {
        let found = self.found as i64;
        let earned = match self.need {
            _ if self.objection.is_some() => 0,
            Need::AtLeast(needed) if found < needed => (100 * found / needed) as u8,
            Need::AtMost(allowed) if found > allowed => 0,
            _ => 100,
        };
        earned.max(self.lowest_score)
    }
}
