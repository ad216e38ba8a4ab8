//! The model behind the AI tests: any endpoint that speaks one of OpenAI's two protocols.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use gradefleet_engine::platform::{Model, PlatformError};
use gradefleet_engine::prompt::{Answers, Prompt};
use gradefleet_fleet::clock;
use gradefleet_fleet::settings::{Ai, AiProtocol};
use http_body_util::{BodyExt, Limited};
use reqwest::header::RETRY_AFTER;
use reqwest::{Client, Response};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};

/// The waits before the second and the third call, at most.
const BACKOFF: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(4)];
/// A longer wait is spent in the queue, and not with a slot and a sandbox in hand.
const MAX_WAIT: Duration = Duration::from_secs(60);
/// An endpoint that asks for more is asked again after this.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(600);
const MAX_REPLY_BYTES: usize = 8 << 20;
const SCHEMA_NAME: &str = "grading_results";

/// Loading the system's authorities takes time and can fail, and most assignments need no model.
static HTTP: LazyLock<reqwest::Result<Client>> =
    LazyLock::new(|| Client::builder().redirect(reqwest::redirect::Policy::none()).build());

pub struct ModelClient {
    settings: Ai,
    /// A `Retry-After` holds for all of a worker's slots.
    not_before: Mutex<Instant>,
}

impl ModelClient {
    pub fn new(settings: &Ai) -> Self {
        Self { settings: settings.clone(), not_before: Mutex::new(Instant::now()) }
    }

    /// What is left of a pause that is too long to wait out in a slot. Each length of delay takes
    /// a queue, so it is in whole minutes.
    pub(crate) fn long_pause(&self) -> Option<Duration> {
        let left = self.not_before().saturating_duration_since(Instant::now());
        (left > MAX_WAIT / 2).then(|| Duration::from_mins(left.as_secs().div_ceil(60)))
    }

    fn not_before(&self) -> MutexGuard<'_, Instant> {
        self.not_before.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Students read the error, so the endpoint's address and words go only to the log.
    async fn call(&self, key: &str, prompt: &Prompt) -> Result<Answers, PlatformError> {
        let Ai { base_url, model, protocol, timeout_s, .. } = &self.settings;
        let http = HTTP.as_ref().map_err(|error| unanswered(error.into()))?;
        let (path, body) = request(*protocol, model, prompt);
        let mut url = base_url.clone();
        url.set_path(&format!("{}/{path}", base_url.path().trim_end_matches('/')));
        let request = http.post(url).timeout(Duration::from_secs(timeout_s.get()));
        let response = request.bearer_auth(key).json(&body).send().await;
        let response = response.map_err(|error| unanswered(error.into()))?;

        let status = response.status();
        if let Some(wait) = response.headers().get(RETRY_AFTER).and_then(clock::retry_after) {
            let mut not_before = self.not_before();
            *not_before = (*not_before).max(Instant::now() + wait.min(MAX_RETRY_AFTER));
        }
        let reply = read_json(response).await;
        if !status.is_success() {
            let said = reply.unwrap_or_default()["error"].to_string().replace(key, "<key>");
            tracing::warn!(%status, "the model's endpoint said {said:.500}");
            let cause = format!("its endpoint answered {status}");
            let may_pass = status.is_server_error() || matches!(status.as_u16(), 408 | 429);
            return Err(if may_pass { unavailable(cause) } else { PlatformError::Refused(cause) });
        }
        let reply = reply.map_err(unanswered)?;
        let text =
            text_of(*protocol, &reply).ok_or_else(|| unavailable("its reply has no text"))?;
        prompt.read_reply(text).map_err(|cause| {
            tracing::warn!(
                "the reply broke its JSON Schema: it was cut short, or the endpoint ignores \
                 schemas under this ai.protocol"
            );
            unavailable(cause)
        })
    }
}

#[async_trait]
impl Model for ModelClient {
    async fn ask(&self, prompt: &Prompt) -> Result<Answers, PlatformError> {
        let no_key = || PlatformError::Refused("no API key is configured".into());
        let key = self.settings.api_key.as_ref().ok_or_else(no_key)?.expose().trim();
        let (mut backoff, mut wait) = (BACKOFF.into_iter(), Duration::ZERO);
        loop {
            let due = (Instant::now() + wait).max(*self.not_before());
            if due > Instant::now() + MAX_WAIT {
                return Err(unavailable("its endpoint asked for a long pause"));
            }
            sleep_until(due).await;
            match (self.call(key, prompt).await, backoff.next()) {
                (Err(PlatformError::Unavailable(cause)), Some(longest)) => {
                    tracing::warn!("the model is asked again, because {cause}");
                    // Slots that failed together must not come back together.
                    wait = longest.mul_f64(0.5 + fastrand::f64() / 2.0);
                }
                (answers, _) => return answers,
            }
        }
    }
}

fn request(protocol: AiProtocol, model: &str, prompt: &Prompt) -> (&'static str, Value) {
    let messages = json!([
        {"role": "system", "content": prompt.system},
        {"role": "user", "content": prompt.user},
    ]);
    let mut format = json!({"name": SCHEMA_NAME, "strict": true, "schema": prompt.schema});
    match protocol {
        AiProtocol::Responses => {
            format["type"] = "json_schema".into();
            // The provider would otherwise keep students' code.
            let body = json!({"model": model, "input": messages, "text": {"format": format}, "store": false});
            ("responses", body)
        }
        AiProtocol::ChatCompletions => {
            let format = json!({"type": "json_schema", "json_schema": format});
            (
                "chat/completions",
                json!({"model": model, "messages": messages, "response_format": format}),
            )
        }
    }
}

fn text_of(protocol: AiProtocol, reply: &Value) -> Option<&str> {
    fn first<'a>(list: &'a Value, kind: &str) -> Option<&'a Value> {
        list.as_array()?.iter().find(|item| item["type"] == kind)
    }
    match protocol {
        AiProtocol::Responses => {
            first(&first(&reply["output"], "message")?["content"], "output_text")?["text"].as_str()
        }
        AiProtocol::ChatCompletions => reply["choices"][0]["message"]["content"].as_str(),
    }
}

async fn read_json(response: Response) -> anyhow::Result<Value> {
    let body = Limited::new(reqwest::Body::from(response), MAX_REPLY_BYTES).collect().await;
    let body = body.map_err(anyhow::Error::from_boxed)?.to_bytes();
    Ok(serde_json::from_slice(&body)?)
}

fn unanswered(error: anyhow::Error) -> PlatformError {
    tracing::warn!("the call to the model failed: {error:#}");
    unavailable("its endpoint gave no readable answer in time")
}

fn unavailable(cause: impl Into<String>) -> PlatformError {
    PlatformError::Unavailable(cause.into())
}
