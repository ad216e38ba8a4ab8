//! Extracts the parts of a request. Unlike axum's own extractors, these refuse bad input in the
//! API's error format.

use std::collections::HashMap;
use std::convert::Infallible;
use std::num::IntErrorKind;

use axum::extract::{FromRequestParts, Path};
use axum::http::HeaderMap;
use axum::http::request::Parts;
use gradefleet_fleet::store::Page;

use super::ApiError;

/// The text of the one variable in a route's path.
pub(super) struct Name(pub String);

impl<S: Send + Sync> FromRequestParts<S> for Name {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let name = Path::from_request_parts(parts, state).await;
        name.map(|Path(name)| Self(name)).map_err(|_| ApiError::unusable("path", "id", "UTF-8"))
    }
}

/// The variable in a route's path, as a numeric id.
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
