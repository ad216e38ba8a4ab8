//! Defines who takes turns within a course.

use crate::digest;
use crate::reply::SubmissionState;

pub enum Sender<'a> {
    /// The external id of a user.
    User(&'a str),
    /// A regrade counts as one sender, however many users it has.
    Regrade(u64),
}

impl<'a> Sender<'a> {
    pub fn of(submission: &'a SubmissionState) -> Self {
        submission.regrade.map_or(Self::User(&submission.info.external_user_id), Self::Regrade)
    }

    /// Returns a short name that does not show who the user is.
    pub fn name(&self) -> String {
        match self {
            Self::User(id) => digest::of_text(id)[..16].into(),
            Self::Regrade(id) => format!("regrade {id}"),
        }
    }
}
