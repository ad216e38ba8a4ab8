//! Describes why a step ended the run, and whose fault that is.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};

use crate::text::locale::{Locale, text};

const MAX_STAFF_MESSAGE_BYTES: usize = 4096;

/// Who is to blame for a failed submission. Only a student's fault is scored.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Fault {
    Student,
    Assignment,
    Platform,
}

impl Fault {
    pub const ALL: [Self; Self::VARIANTS.len()] = *Self::VARIANTS.first_chunk().unwrap();

    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The reason that grading stopped early. A test that merely scores 0 is not a failure.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure {
    pub fault: Fault,
    pub error: StepError,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "error_type", rename_all = "snake_case")]
pub enum StepError {
    RequiredFileMissing {
        missing_file: String,
        missing_files: Vec<String>,
    },
    SetupCommandFailed {
        command_name: String,
        failed_command: Box<FailedCommand>,
        /// A sentence on the limit that stopped the command, if one did.
        #[serde(skip_serializing_if = "Option::is_none")]
        limit: Option<String>,
    },
    AssetInjectionFailed {
        message: String,
    },
    SandboxCreationFailed {
        message: String,
    },
    AiBatchFailed {
        message: String,
        /// This is false when only the operator can help, as with a wrong API key.
        retryable: bool,
    },
    InternalError {
        message: String,
        /// What a broken checker or script printed. Only staff see it, as it may give answers away.
        #[serde(skip)]
        staff_message: Option<String>,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FailedCommand {
    pub command: String,
    pub exit_code: i32,
    pub stdout: String,
    pub stderr: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ErrorDetails {
    #[serde(flatten)]
    pub error: StepError,
    pub phase: String,
}

impl Failure {
    pub fn internal(message: impl Into<String>) -> Self {
        Self {
            fault: Fault::Platform,
            error: StepError::InternalError { message: message.into(), staff_message: None },
        }
    }

    pub(crate) fn not_parsed_in_time(file: &str) -> Self {
        Self::internal(format!("{} was not parsed in time", crate::input::json::quote(file)))
    }

    /// Returns the failure for an assignment that cannot work as written. Trying again is no use.
    pub fn of_assignment(message: impl Into<String>) -> Self {
        Self { fault: Fault::Assignment, ..Self::internal(message) }
    }

    /// Appends the end of a program's output to the message that only staff may read.
    pub(crate) fn with_output(mut self, output: &[u8]) -> Self {
        if let StepError::InternalError { staff_message, .. } = &mut self.error {
            let end = &output[output.len().saturating_sub(MAX_STAFF_MESSAGE_BYTES)..];
            let end = String::from_utf8_lossy(end.trim_ascii()).into_owned();
            let parts =
                staff_message.take().into_iter().chain([end]).filter(|part| !part.is_empty());
            *staff_message = parts.reduce(|earlier, later| format!("{earlier}\n{later}"));
        }
        self
    }

    pub(crate) fn staff_message(&self) -> Option<String> {
        match &self.error {
            StepError::InternalError { staff_message, .. } => staff_message.clone(),
            _ => None,
        }
    }

    /// An internal error has no phase of its own, so it is given `default_phase`.
    pub(crate) fn details(&self, default_phase: &str) -> ErrorDetails {
        let phase = match self.error {
            StepError::RequiredFileMissing { .. } => "required_files",
            StepError::SetupCommandFailed { .. } => "setup_commands",
            StepError::AssetInjectionFailed { .. } => "asset_injection",
            StepError::SandboxCreationFailed { .. } => "sandbox",
            StepError::AiBatchFailed { .. } => "ai_batch",
            StepError::InternalError { .. } => default_phase,
        };
        ErrorDetails { error: self.error.clone(), phase: phase.to_owned() }
    }

    /// Describes the failure in one line, for the trail and the log.
    pub(crate) fn summary(&self, locale: Locale) -> String {
        let with_cause = |key, cause| format!("{} ({cause})", text!(locale, key));
        let summary = match &self.error {
            StepError::RequiredFileMissing { missing_files, .. } => {
                text!(locale, "missing-files", names = missing_files.join(", "))
            }
            StepError::SetupCommandFailed { command_name, failed_command, .. } => {
                text!(
                    locale,
                    "command-failed",
                    name = command_name,
                    code = failed_command.exit_code
                )
            }
            StepError::AssetInjectionFailed { message } => with_cause("asset-failed", message),
            StepError::SandboxCreationFailed { message } => with_cause("sandbox-failed", message),
            StepError::AiBatchFailed { message, .. } => with_cause("ai-failed", message),
            StepError::InternalError { message, .. } => with_cause("internal-error", message),
        };
        summary.replace(char::is_control, " ")
    }
}

impl From<tokio::task::JoinError> for Failure {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::internal(error.to_string())
    }
}
