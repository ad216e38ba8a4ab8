//! Tells from a request's token who the caller is.

use std::sync::Arc;
use std::time::Duration;

use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use gradefleet_fleet::clock;
use gradefleet_fleet::identity::{Claims, Courses, Role};
use gradefleet_fleet::settings::Secret;
use subtle::ConstantTimeEq;

use super::ApiError;
use super::caller::Caller;
use crate::Dispatcher;
use crate::tokens::TokenError;

/// An open stream ends within this long after its token is revoked.
const RECHECK_EVERY: Duration = Duration::from_secs(10);

pub(super) async fn identify(app: &Dispatcher, headers: &HeaderMap) -> Result<Caller, ApiError> {
    let auth = &app.settings.auth;
    if !auth.has_tokens() {
        return Ok(Caller::of_the_fleet(Role::Admin, None));
    }
    let token = bearer_token(headers).ok_or(TokenError::Unknown)?;
    let matches = |known: &Secret| known.expose().as_bytes().ct_eq(token.as_bytes()).into();
    if let Some(place) = auth.staff_tokens.iter().position(matches) {
        return Ok(Caller::of_the_fleet(Role::Admin, Some(format!("auth.staff_tokens[{place}]"))));
    } else if auth.submit_tokens.iter().any(matches) {
        return Ok(Caller::of_the_fleet(Role::Submitter, None));
    }
    let claims = app.tokens.verify(token).await?;
    let courses = courses_of(app, &claims).await?;
    let courses =
        courses.ok_or_else(|| TokenError::Invalid("the token has been revoked".into()))?;
    Ok(Caller::signed(claims, courses))
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let credentials = str::from_utf8(headers.get(AUTHORIZATION)?.as_bytes()).ok()?;
    let (scheme, token) = credentials.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

async fn courses_of(app: &Dispatcher, claims: &Claims) -> Result<Option<Courses>, ApiError> {
    let database = app.database()?;
    // The records that are still in Redis cannot be told apart by their course.
    if claims.role != Role::Admin {
        database.refuse_during_import().await?;
    }
    Ok(database.unrevoked_courses(claims).await?)
}

/// Returns once the caller's token has expired, or has been revoked in any course.
pub(super) async fn until_token_lapses(app: Arc<Dispatcher>, caller: Caller) {
    let Some(claims) = &caller.claims else { return std::future::pending().await };
    let revoked = async {
        loop {
            tokio::time::sleep(RECHECK_EVERY).await;
            let Ok(_turn) = app.budget.stream_turn().await else { continue };
            let Ok(database) = app.database() else { continue };
            if database
                .unrevoked_courses(claims)
                .await
                .is_ok_and(|now| now.as_ref() != Some(&caller.courses))
            {
                return;
            }
        }
    };
    let _ = tokio::time::timeout(clock::until(claims.expires_at), revoked).await;
}

impl From<TokenError> for ApiError {
    fn from(error: TokenError) -> Self {
        match error {
            TokenError::Unknown => Self::new(
                StatusCode::UNAUTHORIZED,
                "send a valid token as 'Authorization: Bearer …'",
            ),
            TokenError::Invalid(cause) => Self::new(StatusCode::UNAUTHORIZED, cause),
            TokenError::NoKeys => Self::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "the identity provider's keys are not available; try again shortly",
            ),
        }
    }
}
