//! Defines the time, memory and output that one run of a program may use, and the operator's
//! ceilings on them.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::input::format::*;

const DEFAULT_WALL_S: f64 = 30.0;
const CHECKER_CPU_S: f64 = 60.0;
const DEFAULT_MEMORY_MB: u64 = 512;
const DEFAULT_OUTPUT_KB: u64 = 8 * 1024;
pub const DEFAULT_FOLDER_MB: u64 = 128;
/// With less memory, the shell that starts a program does not fit beside the agent.
const MIN_MEMORY_MB: u64 = 8;
const MIN_SECONDS: f64 = 0.001;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    pub cpu: Option<Duration>,
    pub wall: Duration,
    pub memory_mb: u64,
    pub output_kb: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            cpu: None,
            wall: Duration::from_secs_f64(DEFAULT_WALL_S),
            memory_mb: DEFAULT_MEMORY_MB,
            output_kb: DEFAULT_OUTPUT_KB,
        }
    }
}

/// The highest limits that an assignment may ask for. The operator sets them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Ceilings {
    pub max_run_s: u64,
    pub max_memory_mb: u64,
    pub max_output_kb: u64,
    pub max_folder_mb: u64,
    /// The time that all commands of one submission share.
    pub submission_s: u64,
    /// The real time that grading one submission may take. See [`Self::job_time`] for the default.
    pub job_s: Option<u64>,
}

impl Ceilings {
    /// Ceilings that refuse no limit. Use them to read a document that a fleet will judge later.
    pub const HIGHEST: Self = Self {
        max_run_s: u32::MAX as u64,
        max_memory_mb: u32::MAX as u64,
        max_output_kb: u32::MAX as u64,
        max_folder_mb: u32::MAX as u64,
        submission_s: u32::MAX as u64,
        job_s: None,
    };

    /// Returns the real time after which a job is ended as the platform's fault.
    pub fn job_time(&self) -> Duration {
        // Twenty programs may share a core, but the default job still ends within the 20 minutes
        // that the chart and the Compose file give a stopping worker.
        let waiting_s = self.submission_s.saturating_mul(20).clamp(120, 540);
        let seconds = self.job_s.unwrap_or(self.submission_s.saturating_add(waiting_s));
        // A deadline much further off would overflow the clock.
        Duration::from_secs(seconds.min(u32::MAX.into()))
    }
}

impl Default for Ceilings {
    fn default() -> Self {
        Self {
            max_run_s: 600,
            max_memory_mb: 4096,
            max_output_kb: 64 * 1024,
            max_folder_mb: 2048,
            submission_s: 600,
            job_s: None,
        }
    }
}

json_object! {
    /// The limits of one run of a program. A limit that is left out is taken from the level above.
    #[derive(Debug, Clone, Copy, Default)]
    pub(crate) struct StatedLimits(max: &'a Ceilings) {
        /// Processor time, in seconds.
        cpu_s: Option<f64> = optional(number(MIN_SECONDS, max.max_run_s as f64)),
        /// Real time, in seconds.
        wall_s: Option<f64> = optional(number(MIN_SECONDS, max.max_run_s as f64)),
        memory_mb: Option<u64> = optional(integer(MIN_MEMORY_MB, max.max_memory_mb)),
        output_kb: Option<u64> = optional(integer(1, max.max_output_kb)),
    }
    .named("Limits")
}

json_object! {
    /// The limits of each run in a sandbox, and the size of its folders.
    #[derive(Debug, Clone, Copy, Default)]
    pub(crate) struct SandboxLimits(max: &'a Ceilings) {
        pub of_runs: StatedLimits = flatten(StatedLimits::keys(max)),
        /// The size of `/app`, and that of `/tmp`, in MiB.
        folder_mb: Option<u64> = optional(integer(DEFAULT_FOLDER_MB, max.max_folder_mb)),
    }
}

impl SandboxLimits {
    pub fn folder_mb(self) -> u64 {
        self.folder_mb.unwrap_or(DEFAULT_FOLDER_MB)
    }
}

impl StatedLimits {
    /// A checker often reads a large answer, so it gets more time than a program does.
    pub fn for_checkers(max: &Ceilings) -> Self {
        Self { cpu_s: Some(CHECKER_CPU_S.min(max.max_run_s as f64)), ..Self::default() }
    }

    pub fn overridden_by(self, stated: Self) -> Self {
        Self {
            cpu_s: stated.cpu_s.or(self.cpu_s),
            wall_s: stated.wall_s.or(self.wall_s),
            memory_mb: stated.memory_mb.or(self.memory_mb),
            output_kb: stated.output_kb.or(self.output_kb),
        }
    }

    /// Fills in the default of each limit that is not stated.
    pub fn resolve(self, max: &Ceilings) -> Limits {
        // An unstated wall limit must leave room for the stated CPU time.
        let default_wall_s = DEFAULT_WALL_S.max(2.0 * self.cpu_s.unwrap_or_default());
        let wall_s = self.wall_s.unwrap_or(default_wall_s.min(max.max_run_s as f64));
        Limits {
            cpu: self.cpu_s.map(Duration::from_secs_f64),
            wall: Duration::from_secs_f64(wall_s),
            memory_mb: self.memory_mb.unwrap_or(DEFAULT_MEMORY_MB.min(max.max_memory_mb)),
            output_kb: self.output_kb.unwrap_or(DEFAULT_OUTPUT_KB.min(max.max_output_kb)),
        }
    }

    /// A compiler needs more than the program it builds, so tight limits are for tests only.
    /// `own` holds the limits that the setup command itself states.
    pub fn for_setup_command(self, own: Self, max: &Ceilings) -> Limits {
        let larger = self.memory_mb.filter(|&stated| stated > DEFAULT_MEMORY_MB);
        Self { memory_mb: own.memory_mb.or(larger), ..own }.resolve(max)
    }
}
