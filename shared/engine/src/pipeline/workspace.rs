//! A submission's sandbox, and the time that its commands share.

use std::time::Duration;

use crate::limits::Limits;
use crate::locale::{Locale, text};
use crate::platform::{Command, End, Execution, PlatformError, Sandbox};

pub struct Workspace {
    pub(super) sandbox: Option<Box<dyn Sandbox>>,
    /// Only commands spend it, so a slow platform costs the student nothing.
    time_left: Duration,
    pub(super) is_set_up: bool,
}

impl Workspace {
    pub(super) fn new(time: Duration) -> Self {
        Self { sandbox: None, time_left: time, is_set_up: false }
    }

    pub(super) fn sandbox(&mut self) -> Result<&mut Box<dyn Sandbox>, PlatformError> {
        self.sandbox.as_mut().ok_or_else(|| PlatformError::Refused("no sandbox was planned".into()))
    }

    pub async fn run(
        &mut self,
        line: &str,
        stdin: &[u8],
        limits: Limits,
        artifact: Option<&str>,
    ) -> Result<Execution, PlatformError> {
        let (cutoff, is_setup) = (self.time_left, !self.is_set_up);
        if cutoff.is_zero() {
            return Ok(Execution { end: End::Cutoff, ..Execution::default() });
        }
        let execution = self
            .sandbox()?
            .run(Command { line, stdin, limits, cutoff, artifact, is_setup })
            .await?;
        self.time_left = match execution.end {
            End::Cutoff => Duration::ZERO,
            _ => cutoff.saturating_sub(execution.wall),
        };
        Ok(execution)
    }
}

/// A sentence on the limit that stopped a run, if one did.
pub fn limit_reached(end: End, limits: Limits, locale: Locale) -> Option<String> {
    let cpu = limits.cpu.unwrap_or_default();
    Some(match end {
        End::Exited(_) | End::Signalled(_) => return None,
        End::CpuLimit => text!(locale, "limit-cpu", seconds = cpu.as_secs_f64()),
        End::WallLimit => text!(locale, "limit-wall", seconds = limits.wall.as_secs_f64()),
        End::Cutoff => text!(locale, "limit-submission"),
        End::MemoryLimit => text!(locale, "limit-memory", megabytes = limits.memory_mb),
        End::OutputLimit => text!(locale, "limit-output", kilobytes = limits.output_kb),
    })
}
