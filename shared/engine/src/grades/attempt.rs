//! Defines an attempt, which is what a grade needs to know of one submission.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::ManualScore;
use crate::input::json::Field;
use crate::input::time::Time;
use crate::results::{Fault, Status};

const MAX_LMS_CHARS: usize = 100;

#[derive(Debug, Clone)]
pub struct Attempt {
    pub submission_id: u64,
    pub user: String,
    pub username: String,
    /// A result that was read from a file may lack this.
    pub accepted_at: Option<Time>,
    pub lms: Option<LmsRecord>,
    pub state: AttemptState,
    pub raw_score: Option<f64>,
    pub refusal: Option<String>,
    pub manual_scores: Vec<ManualScore>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AttemptState {
    Scored,
    /// It is still being graded.
    Waiting,
    Cancelled,
    /// Its request was refused, or its hand-in could not be read.
    Refused,
    AssignmentFault,
    PlatformFault,
}

/// What the system to which the student handed the work in says of it.
#[derive(Debug, Clone)]
pub struct LmsRecord {
    pub name: String,
    pub submitted_at: Option<Time>,
    pub is_late: Option<bool>,
}

impl AttemptState {
    pub fn of(status: Status, score: Option<f64>, fault: Option<Fault>, is_refused: bool) -> Self {
        match (status, fault) {
            _ if score.is_some() => Self::Scored,
            _ if is_refused => Self::Refused,
            (Status::Pending | Status::Processing, _) => Self::Waiting,
            (_, Some(Fault::Assignment)) => Self::AssignmentFault,
            (_, Some(_)) => Self::PlatformFault,
            (_, None) => Self::Cancelled,
        }
    }

    /// Says whether it uses up one of the student's attempts.
    pub fn is_counted(self) -> bool {
        matches!(self, Self::Scored | Self::Waiting)
    }
}

impl LmsRecord {
    /// Reads the keys `lms`, `submitted_at` and `late` of a submission's metadata.
    pub fn within(metadata: &RawValue) -> Option<Self> {
        let metadata = Field::root(metadata).object().ok()?;
        let time = |field: &Field| Time::parse(&field.string().ok()?, None).ok();
        Some(Self {
            name: metadata.get("lms")?.string_up_to(MAX_LMS_CHARS).ok()?,
            submitted_at: metadata.get("submitted_at").and_then(time),
            is_late: metadata.get("late").and_then(|field| field.boolean().ok()),
        })
    }
}

impl Attempt {
    pub fn handed_in_at(&self) -> Option<Time> {
        self.lms.as_ref().and_then(|lms| lms.submitted_at).or(self.accepted_at)
    }

    /// Returns the LMS's late mark, if it gave that and no time.
    pub(super) fn late_mark(&self) -> Option<bool> {
        self.lms.as_ref().filter(|lms| lms.submitted_at.is_none())?.is_late
    }
}
