//! Why a request failed, and whether to send it again.

use std::time::Duration;

use anyhow::anyhow;
use reqwest::{RequestBuilder, Response};
use serde_json::Value;

pub(super) const RETRY_AFTER: Duration = Duration::from_secs(1);

/// A status other than success, and what the fleet said with it.
#[derive(Debug, thiserror::Error)]
#[error("the fleet answered {1}")]
pub struct Refusal(pub u16, pub String);

#[derive(Debug, thiserror::Error)]
#[error("no fleet answers at {place} ({cause}): check --url or GRADEFLEET_URL")]
pub struct Unanswered {
    place: String,
    cause: String,
}

pub(super) enum Trouble {
    Passing(anyhow::Error),
    Lasting(anyhow::Error),
}

pub(super) fn passing(error: reqwest::Error) -> Trouble {
    let place = error.url().map(|url| url.origin().ascii_serialization()).unwrap_or_default();
    let cause = anyhow!(error).root_cause().to_string();
    Trouble::Passing(Unanswered { place, cause }.into())
}

pub(super) async fn send(request: RequestBuilder) -> Result<Response, Trouble> {
    let response = request.send().await.map_err(passing)?;
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let reply: Value = response.json().await.unwrap_or_default();
    let said = reply["detail"].as_str().or(reply["detail"][0]["msg"].as_str()).unwrap_or_default();
    let said = if status == 401 { "set GRADEFLEET_TOKEN to a valid token" } else { said };
    let error =
        anyhow!(Refusal(status.as_u16(), format!("{status}: {}", crate::report::one_line(said))));
    Err(if status.is_server_error() { Trouble::Passing(error) } else { Trouble::Lasting(error) })
}

pub(super) async fn persist<T>(
    mut tries: u32,
    attempt: impl AsyncFn() -> Result<T, Trouble>,
) -> anyhow::Result<T> {
    loop {
        tries -= 1;
        match attempt().await {
            Ok(value) => return Ok(value),
            Err(Trouble::Passing(_)) if tries > 0 => tokio::time::sleep(RETRY_AFTER).await,
            Err(Trouble::Passing(error) | Trouble::Lasting(error)) => return Err(error),
        }
    }
}
