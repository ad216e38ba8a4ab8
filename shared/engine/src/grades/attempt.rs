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
    pub lms: LmsRecord,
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

// The store keeps this as JSON, so changing a field changes the stored format.
/// What the system to which the student handed the work in says of it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct LmsRecord {
    /// A student cannot send this, so a schedule heeds the other fields only if it is there.
    pub name: Option<String>,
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
    pub fn within(metadata: Option<&RawValue>) -> Self {
        let Some(Ok(metadata)) = metadata.map(|it| Field::root(it).object()) else {
            return Self::default();
        };
        let time = |field: &Field| Time::parse(&field.string().ok()?, None).ok();
        Self {
            name: metadata.get("lms").and_then(|field| field.string_up_to(MAX_LMS_CHARS).ok()),
            submitted_at: metadata.get("submitted_at").and_then(time),
            is_late: metadata.get("late").and_then(|field| field.boolean().ok()),
        }
    }

    pub fn time(&self) -> Option<Time> {
        self.name.as_ref().and(self.submitted_at)
    }

    /// Returns the LMS's late mark, if it gave that and no time.
    pub fn late_mark(&self) -> Option<bool> {
        self.name.as_ref().and(self.is_late).filter(|_| self.submitted_at.is_none())
    }
}

impl Attempt {
    pub fn handed_in_at(&self) -> Option<Time> {
        self.lms.time().or(self.accepted_at)
    }
}
