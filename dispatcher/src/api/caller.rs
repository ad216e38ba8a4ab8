//! Holds who has sent a request, and answers what they may reach and see.

use std::sync::{Arc, Mutex, PoisonError};

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use gradefleet_engine::assignment::input::MAX_COURSE_CHARS;
use gradefleet_engine::json::quote;
use gradefleet_engine::submission::MAX_NAME_CHARS;
use gradefleet_fleet::audit::AuditSubject;
use gradefleet_fleet::digest;
use gradefleet_fleet::identity::{Claims, Courses, Role};
use gradefleet_fleet::reply::{SubmissionInfo, SubmissionState};
use gradefleet_fleet::request::RequestId;
use gradefleet_fleet::store::{Owned, Owner, StoreError};

use super::ApiError;
use super::extract::{Query, check_length};
use crate::Dispatcher;

#[derive(Clone)]
pub(super) struct Caller {
    pub role: Role,
    pub courses: Courses,
    /// Only a signed token has claims.
    pub claims: Option<Arc<Claims>>,
    /// The audit log's name for the caller, if their changes are logged.
    pub actor: Option<String>,
    /// What this request changes, if it is logged. The guard and the handler both fill it in.
    pub audited: Option<Arc<Mutex<AuditSubject>>>,
}

impl<S: Send + Sync> FromRequestParts<S> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        parts.extensions.get().cloned().ok_or_else(|| ApiError::internal("the route has no guard"))
    }
}

impl Caller {
    pub fn of_the_fleet(role: Role, actor: Option<String>) -> Self {
        Self { role, courses: Courses::All, claims: None, actor, audited: None }
    }

    pub fn signed(claims: Claims, courses: Courses) -> Self {
        let actor = claims.role.is_staff().then(|| claims.user.clone());
        Self { role: claims.role, courses, claims: Some(claims.into()), actor, audited: None }
    }

    /// Hides what a student must not see, unless the caller is staff.
    pub async fn view_of(
        &self,
        app: &Dispatcher,
        state: SubmissionState,
    ) -> Result<SubmissionState, StoreError> {
        if self.role.is_staff() {
            return Ok(state);
        }
        let view = state.into_student_view();
        if view.may_have_hidden_tests()
            && let Some(policy) = app.withholding(&view).await?
        {
            return Ok(view.withholding_hidden_tests(&policy));
        }
        Ok(view)
    }

    /// Returns the user's id if the caller is a student.
    pub fn student(&self) -> Option<&str> {
        self.claims.as_ref().filter(|_| self.role == Role::Student).map(|claims| &*claims.user)
    }

    pub fn may_act_for(&self, user: &str) -> bool {
        self.student().is_none_or(|student| student == user)
    }

    /// Says whether a record is the caller's to use, and notes it for the audit log. To a caller who is
    /// kept to some courses, one that does not exist is another's.
    pub async fn reaches(&self, app: &Dispatcher, record: Owned<'_>) -> Result<bool, StoreError> {
        if self.courses == Courses::All && self.audited.is_none() {
            return Ok(true);
        }
        let Owner { course, assignment, user } = app.database()?.owner_of(record).await?;
        let is_own = self.courses.include(course.as_deref())
            && match (self.student(), &user, &assignment) {
                (Some(student), Some(user), Some(assignment)) if student != user => {
                    app.are_a_team(assignment, student, user).await?
                }
                _ => true,
            };
        if is_own {
            self.note(|subject| {
                subject.courses = course.into_iter().collect();
                (subject.external_assignment_id, subject.external_user_id) = (assignment, user);
            });
        }
        Ok(is_own)
    }

    /// Refuses a course that the caller cannot change.
    pub fn require_course(&self, course: Option<&str>) -> Result<(), ApiError> {
        match self.courses.listed() {
            Some(own) if !self.courses.include(course) => {
                let own = Vec::from_iter(own.iter().map(|course| quote(course))).join(", ");
                Err(ApiError::forbidden(format!("course must be one of this token's: {own}")))
            }
            _ => Ok(()),
        }
    }

    /// Returns the caller's courses, or only the one that the query names.
    pub fn courses_asked_for(&self, app: &Dispatcher, query: &Query) -> Result<Courses, ApiError> {
        let Some(asked) = query.text("course") else { return Ok(self.courses.clone()) };
        app.database()?;
        Ok(Courses::Only(
            self.courses.include(Some(asked)).then(|| asked.to_owned()).into_iter().collect(),
        ))
    }

    /// Works like [`Self::courses_asked_for`], but refuses another's course.
    pub fn courses_to_change(&self, query: &Query) -> Result<Courses, ApiError> {
        let Some(asked) = query.text("course") else { return Ok(self.courses.clone()) };
        check_length("query", "course", asked, MAX_COURSE_CHARS)?;
        self.require_course(Some(asked))?;
        self.note(|subject| subject.courses = vec![asked.into()]);
        Ok(Courses::Only([asked.into()].into()))
    }

    /// Turns an `Idempotency-Key` into a request id. Those ids are one set for the whole fleet, so a
    /// course's key must not be able to meet another's, nor a student's anyone else's.
    pub fn request_id_for(&self, key: RequestId, assignment: &str) -> RequestId {
        if self.courses == Courses::All {
            return key;
        }
        let scoped = serde_json::json!([assignment, self.student(), key]).to_string();
        RequestId::new(&digest::of_text(&scoped)).expect("a hash is a valid id")
    }

    /// Adds to what the audit log will say of this request.
    pub fn note(&self, change: impl FnOnce(&mut AuditSubject)) {
        if let Some(subject) = &self.audited {
            change(&mut subject.lock().unwrap_or_else(PoisonError::into_inner));
        }
    }

    pub fn note_detail(&self, detail: String) {
        self.note(|subject| subject.detail = Some(detail));
    }

    /// Notes the conditions by which a request selects submissions. An id that no user can have is left out.
    pub async fn note_selection(
        &self,
        app: &Dispatcher,
        assignment: Option<&str>,
        user: Option<&str>,
    ) -> Result<(), StoreError> {
        if let Some(assignment) = assignment {
            self.reaches(app, Owned::Assignment(assignment)).await?;
        }
        let user = user.filter(|user| user.chars().count() <= MAX_NAME_CHARS);
        self.note(|subject| subject.external_user_id = user.map(Into::into));
        Ok(())
    }

    pub fn note_user(&self, user: &str) {
        self.note(|subject| subject.external_user_id = Some(user.into()));
    }

    pub fn note_submission(&self, id: u64, info: &SubmissionInfo) {
        self.note_user(&info.external_user_id);
        self.note_detail(format!("submission {id}"));
    }
}
