//! Tells a caller's role from the request's token, and limits what each role may do and see.

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use gradefleet_fleet::reply::SubmissionState;
use gradefleet_fleet::settings::{Auth, Secret};
use subtle::ConstantTimeEq;

use super::{ApiError, App};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Staff,
    Submitter,
}

impl Role {
    /// Hides what a student must not see, unless the caller is staff.
    pub fn view_of(self, state: SubmissionState) -> SubmissionState {
        match self {
            Self::Staff => state,
            Self::Submitter => state.into_student_view(),
        }
    }

    fn from_headers(headers: &HeaderMap, auth: &Auth) -> Option<Self> {
        if !auth.has_tokens() {
            return Some(Self::Staff);
        }
        let credentials = str::from_utf8(headers.get(AUTHORIZATION)?.as_bytes()).ok()?;
        let (scheme, token) = credentials.split_once(' ')?;
        let matches_token =
            |known: &Secret| known.expose().as_bytes().ct_eq(token.trim().as_bytes()).into();
        let roles = [(Self::Staff, &auth.staff_tokens), (Self::Submitter, &auth.submit_tokens)];
        let (role, _) = roles.into_iter().find(|(_, tokens)| tokens.iter().any(matches_token))?;
        scheme.eq_ignore_ascii_case("bearer").then_some(role)
    }
}

/// This middleware refuses a request without a valid token, and adds the caller's [`Role`] to any
/// other.
pub(super) async fn identify(
    State(app): App,
    mut request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let role = Role::from_headers(request.headers(), &app.settings.auth).ok_or_else(|| {
        ApiError::new(StatusCode::UNAUTHORIZED, "send a valid token as 'Authorization: Bearer …'")
    })?;
    request.extensions_mut().insert(role);
    Ok(next.run(request).await)
}

pub(super) async fn require_staff(
    Extension(role): Extension<Role>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    match role {
        Role::Staff => Ok(next.run(request).await),
        Role::Submitter => Err(ApiError::new(StatusCode::FORBIDDEN, "this needs a staff token")),
    }
}
