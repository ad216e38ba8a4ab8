//! The dispatcher's API, from outside.

use std::cell::Cell;
use std::collections::HashMap;
use std::io;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use futures::TryStreamExt;
use gradefleet_engine::json::quote;
use gradefleet_fleet::request::{MAX_REQUEST_BYTES, RequestId};
use gradefleet_fleet::store::{Listing, Row};
use gradefleet_fleet::trail::Entry;
use reqwest::{Method, RequestBuilder, Response, Url};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::io::AsyncBufReadExt;
use tokio_util::io::StreamReader;

const NOT_OURS: &str = "the reply is not gradefleet's";
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// A wrong address should be reported soon. Once it has answered, a restart is worth waiting for.
const TRIES_AT_FIRST: u32 = 4;
const TRIES_LATER: u32 = 120;
/// A quiet trail is kept alive every 15 s.
const SILENCE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Address {
    /// The dispatcher
    #[arg(long, env = "GRADEFLEET_URL", default_value = "http://127.0.0.1:8000")]
    url: Url,
    /// The fleet's token; prefer the variable, which other users cannot see
    #[arg(long, env = "GRADEFLEET_TOKEN", hide_env_values = true)]
    token: Option<String>,
}

pub struct Client {
    http: reqwest::Client,
    api: Url,
    token: Option<String>,
    has_answered: Cell<bool>,
}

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

enum Trouble {
    Passing(anyhow::Error),
    Lasting(anyhow::Error),
}

impl Client {
    pub fn new(Address { url: mut api, token }: Address) -> anyhow::Result<Self> {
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
            has_answered: Cell::new(false),
            token: token.map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()),
        })
    }

    /// `None` if there is none, or if this token may not read it.
    pub async fn config(&self, external_id: &str) -> anyhow::Result<Option<String>> {
        match self.get(&["configs", external_id]).await {
            Err(error) if matches!(error.downcast_ref(), Some(Refusal(403 | 404, _))) => Ok(None),
            config => config.map(Some),
        }
    }

    /// Newest first.
    pub async fn submissions(&self, assignment: &str) -> anyhow::Result<Vec<Row>> {
        let (mut rows, mut before) = (Vec::new(), None);
        loop {
            let mut query = vec![("assignment", assignment.to_owned()), ("limit", "500".into())];
            query.extend(before.map(|id: u64| ("before", id.to_string())));
            let page: Listing = self.read(&["submissions"], &query).await?;
            rows.extend(page.submissions);
            before = page.next_before;
            if before.is_none() {
                ensure!(!rows.is_empty(), "the fleet has no submission to {}", quote(assignment));
                return Ok(rows);
            }
        }
    }

    /// It is sent once, since sending it again might do it twice.
    pub async fn change<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &[&str],
        body: String,
    ) -> anyhow::Result<T> {
        let reply = persist(1, async || {
            let request = self.request(method.clone(), self.url(path));
            self.text(request.header("Content-Type", "application/json").body(body.clone())).await
        });
        serde_json::from_str(&reply.await?).context(NOT_OURS)
    }

    /// Gives the submission's id. However often it is sent, it counts once.
    pub async fn submit(&self, request: &Value) -> anyhow::Result<u64> {
        let (body, key) = (request.to_string(), RequestId::random());
        ensure!(body.len() <= MAX_REQUEST_BYTES, "the request is larger than 15 MiB");
        let accepted: Value = persist(self.tries(), async || {
            let post = self
                .request(Method::POST, self.url(&["submissions"]))
                .header("Idempotency-Key", key.as_str());
            let post = post.header("Content-Type", "application/json").body(body.clone());
            self.send(post).await?.json().await.map_err(passing)
        })
        .await?;
        accepted["id"].as_u64().context(NOT_OURS)
    }

    /// Hands each entry of a submission's trail to `tell` once, until the last.
    pub async fn follow(
        &self,
        id: u64,
        tell: impl Fn(&Entry) -> io::Result<()>,
    ) -> anyhow::Result<()> {
        self.listen(
            &["submissions", &id.to_string(), "events"],
            None,
            || {},
            |name, data| {
                tell(&serde_json::from_str(data)?)?;
                Ok(name != Entry::FINISHED)
            },
        )
        .await
    }

    /// Hands over each event's name and data once, for as long as `hear` gives `true`. Nothing
    /// is missed from the call of `opened` on.
    pub async fn listen(
        &self,
        path: &[&str],
        only: Option<&str>,
        opened: impl Fn(),
        hear: impl Fn(&str, &str) -> anyhow::Result<bool>,
    ) -> anyhow::Result<()> {
        let (mut url, mut last_id) = (self.url(path), String::new());
        url.query_pairs_mut().extend_pairs(only.map(|names| ("only", names)));
        loop {
            let response = persist(self.tries(), async || {
                let events =
                    self.request(Method::GET, url.clone()).header("Last-Event-ID", &last_id);
                self.send(events).await
            });
            let mut lines =
                StreamReader::new(response.await?.bytes_stream().map_err(io::Error::other)).lines();
            let mut fields = HashMap::new();
            // A broken stream is taken up again after the last whole event.
            while let Ok(Some(line)) = lines.next_line().await {
                if let Some((name, value)) = line.split_once(": ") {
                    fields.insert(name.to_owned(), value.to_owned());
                } else if line.is_empty() {
                    if let Some((name, data)) = fields.remove("event").zip(fields.remove("data"))
                        && !hear(&name, &data)?
                    {
                        return Ok(());
                    }
                    if let Some(id) = fields.remove("id")
                        && std::mem::replace(&mut last_id, id).is_empty()
                    {
                        opened();
                    }
                }
            }
            tokio::time::sleep(RETRY_AFTER).await;
        }
    }

    pub async fn get(&self, path: &[&str]) -> anyhow::Result<String> {
        self.fetch(self.url(path)).await
    }

    pub async fn read<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, String)],
    ) -> anyhow::Result<T> {
        let mut url = self.url(path);
        url.query_pairs_mut().extend_pairs(query);
        serde_json::from_str(&self.fetch(url).await?).context(NOT_OURS)
    }

    async fn fetch(&self, url: Url) -> anyhow::Result<String> {
        let get = async || self.text(self.request(Method::GET, url.clone())).await;
        persist(self.tries(), get).await
    }

    async fn text(&self, request: RequestBuilder) -> Result<String, Trouble> {
        self.send(request).await?.text().await.map_err(passing)
    }

    fn tries(&self) -> u32 {
        if self.has_answered.get() { TRIES_LATER } else { TRIES_AT_FIRST }
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, Trouble> {
        let response = send(request).await?;
        self.has_answered.set(true);
        Ok(response)
    }

    fn url(&self, path: &[&str]) -> Url {
        let mut url = self.api.clone();
        url.path_segments_mut().expect("an HTTP address has a path").extend(path);
        url
    }

    fn request(&self, method: Method, url: Url) -> RequestBuilder {
        let request = self.http.request(method, url);
        self.token.iter().fold(request, RequestBuilder::bearer_auth)
    }
}

fn passing(error: reqwest::Error) -> Trouble {
    let place = error.url().map(|url| url.origin().ascii_serialization()).unwrap_or_default();
    let cause = anyhow!(error).root_cause().to_string();
    Trouble::Passing(Unanswered { place, cause }.into())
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
    let error =
        anyhow!(Refusal(status.as_u16(), format!("{status}: {}", crate::report::one_line(said))));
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
