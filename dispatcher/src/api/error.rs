//! Replies that are not 200.

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use gradefleet_engine::json::{Invalid, Segment};
use gradefleet_fleet::admission::{AdmissionError, Refusal};
use gradefleet_fleet::store::StoreError;
use serde_json::{Value, json};

pub(super) struct ApiError {
    status: StatusCode,
    detail: Value,
}

impl ApiError {
    pub fn new(status: StatusCode, detail: impl ToString) -> Self {
        Self { status, detail: detail.to_string().into() }
    }

    /// A path or header value that cannot be used.
    pub fn unusable(place: &str, name: &str, expected: &str) -> Self {
        Self::unprocessable(
            "value_error",
            json!([place, name]),
            format!("{name} must be {expected}"),
        )
    }

    pub fn internal(error: impl ToString) -> Self {
        tracing::error!("{}", error.to_string());
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, error)
    }

    fn unprocessable(code: &str, place: Value, message: String) -> Self {
        let detail = json!([{"type": code, "loc": place, "msg": message}]);
        Self { status: StatusCode::UNPROCESSABLE_ENTITY, detail }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let header = match self.status {
            StatusCode::UNAUTHORIZED => Some([(WWW_AUTHENTICATE, "Bearer")]),
            StatusCode::SERVICE_UNAVAILABLE => Some([(RETRY_AFTER, "5")]),
            _ => None,
        };
        (self.status, header, Json(json!({"detail": self.detail}))).into_response()
    }
}

impl From<Invalid> for ApiError {
    fn from(invalid: Invalid) -> Self {
        let place = [&[Segment::Key("body".into())], &invalid.path[..]].concat();
        Self::unprocessable(invalid.code, json!(place), invalid.to_string())
    }
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        let trouble = match error {
            StoreError::Damaged(_) => return Self::internal(error),
            StoreError::Full => "the store is too full for new work; try again later",
            _ => "the store is not available; try again shortly",
        };
        tracing::warn!("{error}");
        Self::new(StatusCode::SERVICE_UNAVAILABLE, trouble)
    }
}

impl From<AdmissionError> for ApiError {
    fn from(error: AdmissionError) -> Self {
        match error {
            AdmissionError::Store(error) => error.into(),
            AdmissionError::Unfit(_) => Self::internal(error),
            AdmissionError::Refused(refusal) => match refusal {
                Refusal::Message(it) | Refusal::Submission(it) | Refusal::Assignment(it) => {
                    it.into()
                }
                Refusal::UnknownAssignment(_) => Self::new(StatusCode::NOT_FOUND, refusal),
                Refusal::Language(_) => Self::new(StatusCode::BAD_REQUEST, refusal),
            },
        }
    }
}
