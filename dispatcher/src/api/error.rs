//! Defines the API's error reply, and the HTTP status that each kind of failure gets.

use std::time::Duration;

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use gradefleet_engine::json::{Invalid, Segment};
use gradefleet_fleet::admission::{AdmissionError, Refusal};
use gradefleet_fleet::store::StoreError;
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Debug, Serialize, JsonSchema, thiserror::Error)]
#[error("the request gets {status}")]
#[schemars(rename = "Error")]
pub(crate) struct ApiError {
    #[serde(skip)]
    status: StatusCode,
    #[serde(skip)]
    retry_after_s: Option<u64>,
    detail: Detail,
}

/// A list for 422, and otherwise text.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
enum Detail {
    Text(String),
    Problems(Vec<Problem>),
}

#[derive(Debug, Serialize, JsonSchema)]
struct Problem {
    r#type: &'static str,
    /// The path to the value, such as `["body", "files", 0]`.
    #[schemars(with = "Vec<serde_json::Value>")]
    loc: Vec<Segment>,
    msg: String,
}

impl ApiError {
    pub fn new(status: StatusCode, detail: impl ToString) -> Self {
        let retry_after_s = (status == StatusCode::SERVICE_UNAVAILABLE).then_some(5);
        Self { status, retry_after_s, detail: Detail::Text(detail.to_string()) }
    }

    pub fn status(&self) -> StatusCode {
        self.status
    }

    pub fn forbidden(detail: impl ToString) -> Self {
        Self::new(StatusCode::FORBIDDEN, detail)
    }

    pub fn too_many(cause: &str, wait: Duration) -> Self {
        let seconds = wait.as_secs_f64().ceil().max(1.0) as u64;
        let detail = format!("{cause}; try again in {seconds} s");
        Self { retry_after_s: Some(seconds), ..Self::new(StatusCode::TOO_MANY_REQUESTS, detail) }
    }

    pub fn no_such(thing: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("there is no such {thing}"))
    }

    /// Refuses a value in the path, the query or a header. `place` says which of those it is in.
    pub fn unusable(place: &str, name: &str, expected: &str) -> Self {
        Self::unprocessable(
            "value_error",
            vec![place.into(), name.into()],
            format!("{name} must be {expected}"),
        )
    }

    /// Refuses the files of an upload.
    pub fn unreadable_files(cause: String) -> Self {
        Self::unprocessable("value_error", vec!["body".into(), "file".into()], cause)
    }

    pub fn internal(error: impl ToString) -> Self {
        tracing::error!("{}", error.to_string());
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, error)
    }

    fn unprocessable(r#type: &'static str, loc: Vec<Segment>, msg: String) -> Self {
        let detail = Detail::Problems(vec![Problem { r#type, loc, msg }]);
        Self { status: StatusCode::UNPROCESSABLE_ENTITY, retry_after_s: None, detail }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let challenge =
            (self.status == StatusCode::UNAUTHORIZED).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        let retry = self.retry_after_s.map(|seconds| [(RETRY_AFTER, seconds)]);
        (self.status, challenge, retry, Json(self)).into_response()
    }
}

impl From<Invalid> for ApiError {
    fn from(invalid: Invalid) -> Self {
        let place = [&["body".into()], &invalid.path[..]].concat();
        Self::unprocessable(invalid.code, place, invalid.to_string())
    }
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        Self::from(&error)
    }
}

impl From<&StoreError> for ApiError {
    fn from(error: &StoreError) -> Self {
        let message = match error {
            StoreError::Damaged(_) => return Self::internal(error),
            StoreError::NoDatabase => return Self::new(StatusCode::NOT_IMPLEMENTED, error),
            StoreError::Importing => return Self::new(StatusCode::SERVICE_UNAVAILABLE, error),
            StoreError::Full { .. } => "the store is too full for new work; try again later",
            _ => "the store is not available; try again shortly",
        };
        tracing::warn!("{error}");
        Self::new(StatusCode::SERVICE_UNAVAILABLE, message)
    }
}

impl From<AdmissionError> for ApiError {
    fn from(error: AdmissionError) -> Self {
        match error {
            AdmissionError::Store(error) => error.into(),
            AdmissionError::Incompatible(_) => Self::internal(error),
            AdmissionError::Refused(refusal) => match refusal {
                Refusal::Message(invalid)
                | Refusal::Submission(invalid)
                | Refusal::Assignment(invalid) => invalid.into(),
                Refusal::UnknownAssignment(_) => Self::new(StatusCode::NOT_FOUND, refusal),
                Refusal::Language(_) => Self::new(StatusCode::BAD_REQUEST, refusal),
                Refusal::Schedule(_) => Self::new(StatusCode::CONFLICT, refusal),
            },
        }
    }
}
