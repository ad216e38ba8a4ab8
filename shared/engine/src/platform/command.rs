//! Describes a command that a sandbox runs, and how it ended.

use std::time::Duration;

use serde_json::{Map, Value};

use super::content::ContentRef;
use crate::input::limits::Limits;
use crate::verdict::Verdict;

#[derive(Debug, Clone, Copy)]
pub struct Command<'a> {
    /// The command line, which `/bin/sh -c` runs.
    pub line: &'a str,
    pub stdin: ContentRef<'a>,
    pub limits: Limits,
    /// What is left of the submission's time. A run that passes it ends with [`End::Cutoff`].
    pub cutoff: Duration,
    /// A file to read back, if this run writes to it.
    pub artifact: Option<&'a str>,
    /// Whether this is a setup command. A sandbox that has to replace itself runs those again.
    pub is_setup: bool,
    /// Whether each [`CASE_MARK`](super::CASE_MARK) in its output starts a time limit.
    pub times_cases: bool,
}

impl<'a> Command<'a> {
    /// Returns a command that only its own limits bound.
    pub fn new(line: &'a str, stdin: &'a [u8], limits: Limits) -> Self {
        let (stdin, cutoff) = (ContentRef::InMemory(stdin), limits.wall);
        Self { line, stdin, limits, cutoff, artifact: None, is_setup: false, times_cases: false }
    }
}

/// The result of running one command.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Execution {
    pub end: End,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub artifact: Artifact,
    pub cpu: Duration,
    pub wall: Duration,
    /// The part of `wall` that counted against time limits.
    pub counted: Duration,
    pub memory_kb: u64,
}

impl Execution {
    /// Returns the metadata of the test that made this run: its verdict and what it used.
    pub(crate) fn metadata(&self, verdict: Verdict) -> Map<String, Value> {
        Map::from_iter([
            (Verdict::KEY.to_owned(), verdict.name().into()),
            ("cpu_ms".to_owned(), (self.cpu.as_millis() as u64).into()),
            ("wall_ms".to_owned(), (self.wall.as_millis() as u64).into()),
            ("memory_kb".to_owned(), self.memory_kb.into()),
        ])
    }
}

/// How a run ended. The sandbox measures this, so nothing that the program prints can change it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum End {
    Exited(i32),
    Signalled(i32),
    CpuLimit,
    WallLimit,
    /// A unit-test case passed the limit that its [`CASE_MARK`](super::CASE_MARK) gave it.
    CaseLimit,
    /// The submission's time ran out, during the run or before it.
    Cutoff,
    MemoryLimit,
    OutputLimit,
}

impl Default for End {
    fn default() -> Self {
        Self::Exited(0)
    }
}

impl End {
    /// Returns the exit status that a shell, or `timeout`, would report.
    pub fn exit_code(self) -> i32 {
        match self {
            Self::Exited(code) => code,
            Self::Signalled(signal) => 128 + signal,
            Self::CpuLimit | Self::WallLimit | Self::CaseLimit | Self::Cutoff => 124,
            Self::MemoryLimit | Self::OutputLimit => 137,
        }
    }
}

/// The file that a command was asked to read back.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Artifact {
    #[default]
    Missing,
    TooLarge,
    Content(Vec<u8>),
}
