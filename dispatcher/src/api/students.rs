//! Refuses the parts of a submission that are not a student's to choose.

use gradefleet_engine::json::{Field, quote};
use gradefleet_engine::submission::Submission;
use gradefleet_fleet::request::Lane;

use super::ApiError;

pub(super) fn check_submission(
    student: &str,
    submission: &Submission,
    lane: Lane,
) -> Result<(), ApiError> {
    if submission.external_user_id != student {
        let own = quote(student);
        return Err(ApiError::forbidden(format!("this token submits only as the user {own}")));
    }
    let metadata = submission.metadata.as_deref().and_then(|it| Field::root(it).object().ok());
    let chosen = [
        (lane != Lane::Interactive, "lane"),
        (submission.scope.is_some(), "evaluation_scope"),
        (submission.files.iter().any(|file| file.changed_lines.is_some()), "changed_lines"),
        (submission.files.iter().any(|file| file.metadata.is_some()), "file_metadata"),
        // A grade trusts the time, and an export the name, on a submission that says it came from an LMS.
        (metadata.is_some_and(|metadata| metadata.get("lms").is_some()), "metadata.lms"),
    ];
    match chosen.into_iter().find(|(is_chosen, _)| *is_chosen) {
        Some((_, key)) => Err(ApiError::forbidden(format!("a student cannot set {key}"))),
        None => Ok(()),
    }
}
