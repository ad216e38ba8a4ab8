//! Holds each request to its route's rule: who may call the route, and whose record it names.

use std::sync::Arc;

use axum::RequestExt;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use gradefleet_engine::assignment::input::MAX_COURSE_CHARS;
use gradefleet_fleet::identity::Role;
use gradefleet_fleet::store::Owned;

use super::caller::Caller;
use super::extract::{Id, Name, check_length};
use super::{ApiError, audit, auth};
use crate::Dispatcher;

/// Who may call a route. Anyone else gets 403.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    /// The route needs no token.
    Open,
    AnyToken,
    NoStudents,
    StaffOrStudent,
    Staff,
    Admin,
}

/// How a route is kept to the caller's own records.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    /// The route has nothing that belongs to a course.
    Fleet,
    /// The handler limits what it lists or changes to the caller's courses.
    ByHandler,
    /// The path names a record of this kind. Another's gets 404, as one that does not exist does.
    Assignment,
    Config,
    Submission,
    Regrade,
    Course,
}

#[derive(Clone, Copy)]
pub(super) struct Rule {
    pub access: Access,
    pub scope: Scope,
    /// The audit log's name for a call, if the route changes anything.
    pub action: Option<&'static str>,
}

impl Access {
    fn allows(self, role: Role) -> bool {
        match self {
            Self::Open | Self::AnyToken => true,
            Self::NoStudents => role != Role::Student,
            Self::StaffOrStudent => role != Role::Submitter,
            Self::Staff => role.is_staff(),
            Self::Admin => role == Role::Admin,
        }
    }

    /// Returns why some callers are refused, if any are.
    pub fn refusal(self) -> Option<&'static str> {
        match self {
            Self::Open | Self::AnyToken => None,
            Self::NoStudents => Some("this is not for students"),
            Self::StaffOrStudent => Some("this needs a staff token, or the student's own"),
            Self::Staff => Some("this needs a staff token"),
            Self::Admin => Some("this needs a staff token for the whole fleet"),
        }
    }
}

impl Scope {
    /// Returns what a 404 calls the record that the path names.
    pub fn noun(self) -> Option<&'static str> {
        match self {
            Self::Fleet | Self::ByHandler => None,
            Self::Assignment | Self::Config => Some("config"),
            Self::Submission => Some("submission"),
            Self::Regrade => Some("regrade"),
            Self::Course => Some("course"),
        }
    }
}

/// This middleware adds the [`Caller`] to each request that it lets through.
pub(super) async fn guard(
    State((app, rule)): State<(Arc<Dispatcher>, Rule)>,
    mut request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let mut caller = auth::identify(&app, request.headers()).await?;
    if !rule.access.allows(caller.role) {
        return Err(ApiError::forbidden(rule.access.refusal().unwrap_or_default()));
    }
    let action = rule.action.filter(|_| caller.actor.is_some() && app.database.is_some());
    caller.audited = action.map(|_| audit::blank_subject(&caller));
    if let Some(noun) = rule.scope.noun()
        && !reaches_named_record(&app, &caller, rule.scope, &mut request).await?
    {
        return Err(ApiError::no_such(noun));
    }
    request.extensions_mut().insert(caller.clone());
    match action {
        Some(action) => audit::run_and_log(app, caller, action, next.run(request)).await,
        None => Ok(next.run(request).await),
    }
}

async fn reaches_named_record(
    app: &Dispatcher,
    caller: &Caller,
    scope: Scope,
    request: &mut Request,
) -> Result<bool, ApiError> {
    let numbered = match scope {
        Scope::Fleet | Scope::ByHandler => return Ok(true),
        Scope::Assignment => {
            let Name(id) = request.extract_parts().await?;
            return Ok(caller.reaches(app, Owned::Assignment(&id)).await?);
        }
        Scope::Course => {
            let Name(course) = request.extract_parts().await?;
            check_length("path", "course", &course, MAX_COURSE_CHARS)?;
            let is_own = caller.courses.include(Some(&course));
            caller.note(|subject| subject.courses = vec![course]);
            return Ok(is_own);
        }
        Scope::Config => Owned::Config,
        Scope::Submission => Owned::Submission,
        Scope::Regrade => Owned::Regrade,
    };
    let Id(id) = request.extract_parts().await?;
    caller.note_detail(format!("{} {id}", scope.noun().unwrap_or_default()));
    Ok(caller.reaches(app, numbered(id)).await?)
}
