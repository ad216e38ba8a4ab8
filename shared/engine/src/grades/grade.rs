//! Defines a student's grade, with how it came about. The API returns these types as they are.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Adjustment, AttemptState};
use crate::assignment::schedule::{Extension, Terms};
use crate::input::time::Time;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Grade {
    pub external_user_id: String,
    /// The name on the roster, or else the one on the student's latest submission.
    pub name: String,
    pub team: Option<String>,
    /// This is null if the course has no roster.
    pub on_roster: Option<bool>,
    /// It is out of 100. A student who has no score has no grade either, and never a zero.
    pub grade: Option<f64>,
    /// Whether manual items are still to be scored. Until then they count as 0.
    pub incomplete: bool,
    /// Whether the grade, and all that it came from, is left out because it is not shown yet.
    pub withheld: bool,
    /// The attempt that counts, or else the one that has no score.
    #[serde(flatten)]
    pub counted: AttemptSummary,
    pub manual: Vec<ManualResult>,
    pub adjustment: Option<Adjustment>,
    pub extension: Option<Extension>,
    /// The schedule, with the extensions that hold for this student.
    pub terms: Terms,
    pub attempts_used: u64,
    /// An attempt without a score, which may yet change the grade.
    pub unscored: Option<Unscored>,
    /// Every attempt, oldest first. The grades of a whole class leave this empty.
    pub attempts: Vec<AttemptSummary>,
}

/// One attempt. Its fields are null for a student who has handed in nothing.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct AttemptSummary {
    /// Its number among the attempts that are counted, from 1.
    pub attempt: Option<u64>,
    pub submission_id: Option<u64>,
    /// The `external_user_id` of the member of the team who sent it.
    pub handed_in_by: Option<String>,
    /// The name that the submission came with.
    pub username: Option<String>,
    pub handed_in_at: Option<Time>,
    /// The system from which it came, such as `canvas`.
    pub lms: Option<String>,
    pub state: Option<AttemptState>,
    /// The submission's `final_score`.
    pub raw_score: Option<f64>,
    pub late: bool,
    /// This is null if it is on time, or if an LMS has only marked it as late.
    pub hours_late: Option<f64>,
    /// The percentage of the score that lateness takes.
    pub penalty: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ManualResult {
    pub name: String,
    /// This is null until staff have scored the attempt that counts.
    pub points: Option<f64>,
    pub out_of: f64,
    pub comment: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Unscored {
    pub submission_id: u64,
    pub state: AttemptState,
    /// Why it has no score, in English.
    pub reason: String,
}

impl Grade {
    /// Returns the grade as its student may see it.
    pub fn into_student_view(mut self, is_withheld: bool) -> Self {
        self.adjustment.iter_mut().for_each(|adjustment| adjustment.by = None);
        if !is_withheld {
            return self;
        }
        self.attempts.iter_mut().for_each(|attempt| attempt.raw_score = None);
        // Which attempt is the best would say something of the hidden tests too.
        let (grade, incomplete, counted, manual, adjustment, unscored) = Default::default();
        Self { withheld: true, grade, incomplete, counted, manual, adjustment, unscored, ..self }
    }

    /// Returns the grade out of `full_points`, to two decimals, unless it is not fit to hand back.
    pub fn points(&self, full_points: f64) -> Option<f64> {
        self.grade.filter(|_| !self.incomplete).map(|grade| (grade * full_points).round() / 100.0)
    }

    /// Returns the name that Moodle's download gave the student, unless a teammate handed the work in.
    pub fn name_in_moodle(&self) -> Option<&str> {
        let AttemptSummary { lms, handed_in_by, username, .. } = &self.counted;
        let is_own = handed_in_by.as_ref() == Some(&self.external_user_id);
        username.as_deref().filter(|_| is_own && lms.as_deref() == Some("moodle"))
    }

    pub fn has_handed_in(&self) -> bool {
        self.counted.submission_id.is_some()
    }
}
