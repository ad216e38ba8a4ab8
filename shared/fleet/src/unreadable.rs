//! Handles a hand-in that a client could not read. The fleet keeps it as a submission with no
//! score, so that its student still has a row in the gradebook.

use std::collections::HashSet;

use gradefleet_engine::input::format::*;
use gradefleet_engine::json::{Field, Invalid};
use gradefleet_engine::locale::Locale;
use gradefleet_engine::results::{Outcome, Status};
use gradefleet_engine::submission::MAX_NAME_CHARS;
use serde_json::json;
use serde_json::value::RawValue;

use crate::clock;
use crate::listing::SubmissionRow;
use crate::reply::{SubmissionInfo, SubmissionState};

json_object! {
    /// A hand-in that could not be read.
    pub struct UnreadableInput {
        external_assignment_id: String = required(string_up_to(MAX_NAME_CHARS)),
        external_user_id: String = required(string_up_to(MAX_NAME_CHARS)),
        username: String = required(string_up_to(MAX_NAME_CHARS)),
        /// Why the hand-in could not be read.
        refusal: String = required(string()),
        submission_metadata: Option<Box<RawValue>> = optional(opaque_object()),
    }
    .example(|| json!({
        "external_assignment_id": "hello", "external_user_id": "1", "username": "student-1",
        "refusal": "lab.rar is not a zip or a tar archive: unpack it first",
    }))
}

/// Reads the body of `POST /submissions/unreadable`. The caller fills in the config's id, and the
/// store assigns the submission's id.
pub fn read(field: &Field) -> Result<SubmissionState, Invalid> {
    let body = UnreadableInput::format().read(field)?;
    let info = SubmissionInfo {
        grading_config_id: None,
        external_assignment_id: body.external_assignment_id,
        external_user_id: body.external_user_id,
        username: body.username,
        language: None,
        locale: Locale::default(),
        submitted_at: clock::now(),
    };
    Ok(SubmissionState {
        graded_at: Some(info.submitted_at.clone()),
        refusal: Some(body.refusal),
        metadata: body.submission_metadata,
        ..SubmissionState::finished_now(0, info, Outcome::empty(Status::Failed))
    })
}

/// Recognises an unreadable hand-in, which is the only kind of submission that has a saved
/// assignment but no language.
pub fn is_unreadable(info: &SubmissionInfo) -> bool {
    info.grading_config_id.is_some() && info.language.is_none()
}

/// Drops each unreadable hand-in whose student has a later submission among `newest_first`.
pub fn drop_replaced(newest_first: &mut Vec<SubmissionRow>) {
    let mut seen = HashSet::new();
    newest_first
        .retain(|row| seen.insert(row.info.external_user_id.clone()) || !is_unreadable(&row.info));
}
