//! Extracts the parts of a request. Unlike axum's own extractors, these refuse bad input in the
//! API's error format.

use std::collections::HashMap;
use std::convert::Infallible;
use std::num::IntErrorKind;

use axum::extract::{FromRequestParts, Path};
use axum::http::HeaderMap;
use axum::http::request::Parts;
use gradefleet_engine::submission::MAX_NAME_CHARS;
use gradefleet_fleet::store::Page;

use super::ApiError;

/// The text of the first variable in a route's path.
pub(super) struct Name(pub String);

/// The text of the last variable in a route's path.
pub(super) struct LastName(pub String);

async fn variables(parts: &mut Parts) -> Result<impl Iterator<Item = String>, ApiError> {
    let named = Path::<Vec<(String, String)>>::from_request_parts(parts, &()).await;
    let Path(named) = named.map_err(|_| ApiError::unusable("path", "id", "UTF-8"))?;
    Ok(named.into_iter().map(|(_, text)| text))
}

impl<S: Send + Sync> FromRequestParts<S> for Name {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        Ok(Self(variables(parts).await?.next().unwrap_or_default()))
    }
}

impl<S: Send + Sync> FromRequestParts<S> for LastName {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        Ok(Self(variables(parts).await?.last().unwrap_or_default()))
    }
}

/// The last variable in a route's path, as an `external_user_id`.
pub(super) struct User(pub String);

impl<S: Send + Sync> FromRequestParts<S> for User {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let LastName(user) = LastName::from_request_parts(parts, state).await?;
        check_length("path", "external_user_id", &user, MAX_NAME_CHARS).map(|()| Self(user))
    }
}

pub(super) fn check_length(
    place: &str,
    name: &str,
    text: &str,
    most: usize,
) -> Result<(), ApiError> {
    match text.chars().count() > most {
        true => Err(ApiError::unusable(place, name, &format!("at most {most} characters"))),
        false => Ok(()),
    }
}

/// The first variable in a route's path, as a numeric id.
pub(super) struct Id(pub u64);

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let Name(text) = Name::from_request_parts(parts, state).await?;
        let id: i128 = text.parse().map_err(|_| ApiError::unusable("path", "id", "an integer"))?;
        // Ids start at 1, so an integer out of range finds nothing.
        Ok(Self(id.try_into().unwrap_or(0)))
    }
}

/// The parameters after the `?`.
pub(super) struct Query(HashMap<String, String>);

impl<S: Send + Sync> FromRequestParts<S> for Query {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self(axum::extract::Query::try_from_uri(&parts.uri).unwrap_or_default().0))
    }
}

impl Query {
    /// Returns a parameter's text. An empty one counts as absent, since forms send their empty
    /// fields.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|text| !text.is_empty())
    }

    /// Returns the value that a parameter's text stands for.
    pub fn choice<T: Copy>(
        &self,
        name: &str,
        choices: &[(&str, T)],
    ) -> Result<Option<T>, ApiError> {
        let Some(text) = self.text(name) else { return Ok(None) };
        let names = || Vec::from_iter(choices.iter().map(|&(name, _)| name)).join(" or ");
        let chosen = choices.iter().find(|&&(name, _)| name == text).map(|&(_, value)| value);
        chosen.map(Some).ok_or_else(|| ApiError::unusable("query", name, &names()))
    }

    pub fn count(&self, name: &str) -> Result<Option<u64>, ApiError> {
        let read = |text: &String| match text.parse::<u64>() {
            Ok(count) => Ok(count),
            Err(error) if *error.kind() == IntErrorKind::PosOverflow => Ok(u64::MAX),
            Err(_) => Err(ApiError::unusable("query", name, "an integer of at least 0")),
        };
        self.0.get(name).map(read).transpose()
    }
}

/// The `offset` and `limit` of a list.
pub(super) struct Paged(pub Page);

impl Paged {
    pub const DEFAULT: Page = Page { offset: 0, limit: 100 };
}

impl<S: Send + Sync> FromRequestParts<S> for Paged {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let Ok(query) = Query::from_request_parts(parts, state).await;
        Ok(Self(Page {
            offset: query.count("offset")?.unwrap_or(Self::DEFAULT.offset),
            limit: query.count("limit")?.unwrap_or(Self::DEFAULT.limit),
        }))
    }
}

/// Reads an optional header. If `read` returns `None`, the request is refused with a message that
/// says what is `expected`.
pub(super) fn header<T>(
    headers: &HeaderMap,
    name: &str,
    expected: &str,
    read: impl FnOnce(&str) -> Option<T>,
) -> Result<Option<T>, ApiError> {
    let Some(value) = headers.get(name).filter(|value| !value.is_empty()) else { return Ok(None) };
    let read = str::from_utf8(value.as_bytes()).ok().and_then(read);
    read.map(Some).ok_or_else(|| ApiError::unusable("header", name, expected))
}
