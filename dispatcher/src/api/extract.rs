//! Parts of a request, refused in the API's own error format.

use std::collections::HashMap;
use std::num::IntErrorKind;

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use gradefleet_fleet::store::Page;

use super::ApiError;

pub(super) struct Body(pub Bytes);

impl<S: Send + Sync> FromRequest<S> for Body {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> Result<Self, ApiError> {
        let body = Bytes::from_request(request, state).await;
        body.map(Self).map_err(|rejection| match rejection.status() {
            status @ StatusCode::PAYLOAD_TOO_LARGE => {
                ApiError::new(status, "the request is larger than 15 MiB")
            }
            status => ApiError::new(status, rejection.body_text()),
        })
    }
}

/// A route's one variable part.
pub(super) struct Name(pub String);

impl<S: Send + Sync> FromRequestParts<S> for Name {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let name = Path::from_request_parts(parts, state).await;
        name.map(|Path(name)| Self(name)).map_err(|_| ApiError::unusable("path", "id", "UTF-8"))
    }
}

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

pub(super) struct Paged(pub Page);

impl Paged {
    pub const DEFAULT: Page = Page { offset: 0, limit: 100 };
}

impl<S: Send + Sync> FromRequestParts<S> for Paged {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let Query(query) =
            Query::<HashMap<String, String>>::try_from_uri(&parts.uri).unwrap_or_default();
        let count = |name: &str, default| match query.get(name).map(|text| text.parse::<u64>()) {
            None => Ok(default),
            Some(Ok(count)) => Ok(count),
            Some(Err(error)) if *error.kind() == IntErrorKind::PosOverflow => Ok(u64::MAX),
            Some(Err(_)) => Err(ApiError::unusable("query", name, "an integer of at least 0")),
        };
        let Page { offset, limit } = Self::DEFAULT;
        Ok(Self(Page { offset: count("offset", offset)?, limit: count("limit", limit)? }))
    }
}

/// `read` gives `None` for a value that is not what is `expected`.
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
