//! Sends a request, and sends it again if its error may pass.

use std::time::Duration;

use anyhow::anyhow;
use backon::{ConstantBuilder, Retryable};
use reqwest::{RequestBuilder, Response, StatusCode};
use serde_json::Value;

pub(super) const RETRY_AFTER: Duration = Duration::from_secs(1);

/// The fleet answered with an error. This holds the HTTP status and the fleet's message.
#[derive(Debug, thiserror::Error)]
#[error("the fleet answered {1}")]
pub struct Refusal(pub u16, pub String);

/// No reply came, or the connection broke during the reply.
#[derive(Debug, thiserror::Error)]
#[error("no fleet answers at {origin} ({cause}): check --url or GRADEFLEET_URL")]
pub struct Unanswered {
    origin: String,
    cause: String,
}

pub(super) enum RequestError {
    /// The connection failed or the server did, so another try may succeed.
    Transient(anyhow::Error),
    /// The fleet refused the request, and would refuse it again.
    Permanent(anyhow::Error),
}

pub(super) fn connection_error(error: reqwest::Error) -> RequestError {
    let origin = error.url().map(|url| url.origin().ascii_serialization()).unwrap_or_default();
    let cause = anyhow!(error).root_cause().to_string();
    RequestError::Transient(Unanswered { origin, cause }.into())
}

pub(super) async fn send(request: RequestBuilder) -> Result<Response, RequestError> {
    let response = request.send().await.map_err(connection_error)?;
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let reply: Value = response.json().await.unwrap_or_default();
    let message =
        reply["detail"].as_str().or(reply["detail"][0]["msg"].as_str()).unwrap_or_default();
    let advice = "set GRADEFLEET_TOKEN to a valid token";
    let message = match status {
        StatusCode::UNAUTHORIZED if message.contains("the token") => {
            &format!("{message}; {advice}")
        }
        StatusCode::UNAUTHORIZED => advice,
        _ => message,
    };
    let error = anyhow!(Refusal(
        status.as_u16(),
        format!("{status}: {}", crate::report::one_line(message))
    ));
    let may_pass = status.is_server_error() || status == StatusCode::REQUEST_TIMEOUT;
    Err(if may_pass && status != StatusCode::NOT_IMPLEMENTED {
        RequestError::Transient(error)
    } else {
        RequestError::Permanent(error)
    })
}

/// Calls `attempt` up to `tries` times, for as long as its errors are transient.
pub(super) async fn with_retries<T>(
    tries: usize,
    attempt: impl AsyncFn() -> Result<T, RequestError>,
) -> anyhow::Result<T> {
    let backoff = ConstantBuilder::new().with_delay(RETRY_AFTER).with_max_times(tries - 1);
    let is_transient = |error: &RequestError| matches!(error, RequestError::Transient(_));
    let result = (|| attempt()).retry(backoff).when(is_transient).await;
    result.map_err(|(RequestError::Transient(error) | RequestError::Permanent(error))| error)
}
