//! The dispatcher's API, from outside.

use std::io;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use futures::TryStreamExt;
use gradefleet_fleet::request::{MAX_REQUEST_BYTES, RequestId};
use gradefleet_fleet::trail::Entry;
use reqwest::{Method, RequestBuilder, Response, Url};
use serde_json::Value;
use tokio::io::AsyncBufReadExt;
use tokio_util::io::StreamReader;

const RETRY_AFTER: Duration = Duration::from_secs(1);
/// A wrong address should be reported soon. Once a submission is in, a restart is worth waiting for.
const TRIES_TO_SUBMIT: u32 = 4;
const TRIES_TO_FOLLOW: u32 = 120;
/// A quiet trail is kept alive every 15 s.
const SILENCE: Duration = Duration::from_secs(60);

pub struct Client {
    http: reqwest::Client,
    api: Url,
    token: Option<String>,
}

enum Trouble {
    Passing(anyhow::Error),
    Lasting(anyhow::Error),
}

impl Client {
    pub fn new(mut api: Url, token: Option<String>) -> anyhow::Result<Self> {
        ensure!(
            ["http", "https"].contains(&api.scheme()),
            "the URL must start with http:// or https://"
        );
        let root = api.path().trim_end_matches('/').trim_end_matches("/api/v1");
        api.set_path(&format!("{root}/api/v1"));
        let http = reqwest::Client::builder()
            .connect_timeout(SILENCE / 6)
            .read_timeout(SILENCE)
            .build()?;
        Ok(Self {
            http,
            api,
            token: token.map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()),
        })
    }

    /// `None` also if this token may not read it.
    pub async fn config(&self, external_id: &str) -> Option<String> {
        send(self.request(Method::GET, &["configs", external_id])).await.ok()?.text().await.ok()
    }

    /// Gives the submission's id. However often it is sent, it counts once.
    pub async fn submit(&self, request: &Value) -> anyhow::Result<u64> {
        let (body, key) = (request.to_string(), RequestId::random());
        ensure!(body.len() <= MAX_REQUEST_BYTES, "the request is larger than 15 MiB");
        let accepted: Value = persist(TRIES_TO_SUBMIT, async || {
            let post = self
                .request(Method::POST, &["submissions"])
                .header("Idempotency-Key", key.as_str());
            let post = post.header("Content-Type", "application/json").body(body.clone());
            send(post).await?.json().await.map_err(passing)
        })
        .await?;
        accepted["id"].as_u64().context("the reply is not gradefleet's")
    }

    /// Hands each entry to `tell` once, until the last.
    pub async fn follow(&self, id: u64, tell: impl Fn(&Entry)) -> anyhow::Result<()> {
        let mut last_id = String::new();
        loop {
            let response = persist(TRIES_TO_FOLLOW, async || {
                let events = self.request(Method::GET, &["submissions", &id.to_string(), "events"]);
                send(events.header("Last-Event-ID", &last_id)).await
            });
            let mut lines =
                StreamReader::new(response.await?.bytes_stream().map_err(io::Error::other)).lines();
            let (mut event_id, mut data) = (None, None);
            // A broken stream is taken up again after the last whole event.
            while let Ok(Some(line)) = lines.next_line().await {
                if let Some(value) = line.strip_prefix("id: ") {
                    event_id = Some(value.to_owned());
                } else if let Some(value) = line.strip_prefix("data: ") {
                    data = Some(value.to_owned());
                } else if let Some(data) = data.take_if(|_| line.is_empty()) {
                    let entry: Entry = serde_json::from_str(&data)?;
                    tell(&entry);
                    if entry.event == Entry::FINISHED {
                        return Ok(());
                    }
                    last_id = event_id.take().unwrap_or(last_id);
                }
            }
            tokio::time::sleep(RETRY_AFTER).await;
        }
    }

    pub async fn detail(&self, id: u64) -> anyhow::Result<String> {
        persist(TRIES_TO_FOLLOW, async || {
            let get = self.request(Method::GET, &["submissions", &id.to_string()]);
            send(get).await?.text().await.map_err(passing)
        })
        .await
    }

    fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.api.clone();
        url.path_segments_mut().expect("an HTTP address has a path").extend(path);
        let request = self.http.request(method, url);
        self.token.iter().fold(request, RequestBuilder::bearer_auth)
    }
}

fn passing(error: reqwest::Error) -> Trouble {
    let place = error.url().map(|url| url.origin().ascii_serialization()).unwrap_or_default();
    let cause = anyhow!(error).root_cause().to_string();
    Trouble::Passing(anyhow!(
        "no fleet answers at {place} ({cause}): check --url or GRADEFLEET_URL"
    ))
}

async fn send(request: RequestBuilder) -> Result<Response, Trouble> {
    let response = request.send().await.map_err(passing)?;
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let reply: Value = response.json().await.unwrap_or_default();
    let said = reply["detail"].as_str().or(reply["detail"][0]["msg"].as_str()).unwrap_or_default();
    let said = if status == 401 { "set GRADEFLEET_TOKEN to a valid token" } else { said };
    let error = anyhow!("the fleet answered {status}: {}", crate::report::one_line(said));
    Err(if status.is_server_error() { Trouble::Passing(error) } else { Trouble::Lasting(error) })
}

async fn persist<T>(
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
