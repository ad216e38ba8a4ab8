//! The HTTP client through which commands call a dispatcher.

mod assets;
mod events;
mod retry;

use std::cell::Cell;
use std::time::Duration;

use anyhow::{Context, ensure};
use gradefleet_engine::json::quote;
use gradefleet_fleet::grades::AssignmentOutline;
use gradefleet_fleet::identity::{Identity, Role};
use gradefleet_fleet::listing::{SubmissionList, SubmissionRow};
use gradefleet_fleet::reply::RequiredFiles;
use gradefleet_fleet::request::{MAX_REQUEST_BYTES, RequestId};
use gradefleet_fleet::unreadable;
use reqwest::{Method, RequestBuilder, Response, Url};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

pub use self::retry::{Refusal, Unanswered};
use self::retry::{RequestError, connection_error, send, with_retries};

pub const NOT_OURS: &str = "the reply is not gradefleet's";
/// This is how base64 writes the `{"` with which a JSON Web Token begins.
const JWT_START: &str = "eyJ";
/// A wrong address should be reported soon. Once it has answered, a restart is worth waiting for.
const TRIES_AT_FIRST: usize = 4;
const TRIES_LATER: usize = 120;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// This is long enough for a quiet event stream, on which the dispatcher writes every 15 s.
const READ_TIMEOUT: Duration = Duration::from_secs(60);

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

impl Client {
    pub fn new(Address { url: mut api, token }: Address) -> anyhow::Result<Self> {
        ensure!(
            ["http", "https"].contains(&api.scheme()),
            "the URL must start with http:// or https://"
        );
        let root = api.path().trim_end_matches('/').trim_end_matches("/api/v1");
        api.set_path(&format!("{root}/api/v1"));
        let http = reqwest::Client::builder()
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(READ_TIMEOUT)
            .build()?;
        Ok(Self {
            http,
            api,
            has_answered: Cell::new(false),
            token: token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty()),
        })
    }

    /// Fetches an assignment as JSON. Returns `None` if it does not exist, or if this token may not
    /// read it.
    pub async fn config(&self, external_id: &str) -> anyhow::Result<Option<String>> {
        match self.get(&["configs", external_id]).await {
            Err(error) if matches!(error.downcast_ref(), Some(Refusal(403 | 404, _))) => Ok(None),
            config => config.map(Some),
        }
    }

    /// Returns the user whom a signed token names.
    pub async fn user(&self) -> anyhow::Result<Option<String>> {
        Ok(self.identity().await?.and_then(|identity| identity.external_user_id))
    }

    /// Works like [`Self::user`], for a student's token alone.
    pub async fn student(&self) -> anyhow::Result<Option<String>> {
        Ok(self
            .identity()
            .await?
            .and_then(|it| it.external_user_id.filter(|_| it.role == Role::Student)))
    }

    async fn identity(&self) -> anyhow::Result<Option<Identity>> {
        if self.token.as_ref().is_none_or(|token| !token.starts_with(JWT_START)) {
            return Ok(None);
        }
        match self.read(&["me"], &[]).await {
            Err(error) if matches!(error.downcast_ref(), Some(Refusal(404, _))) => Ok(None),
            identity => identity.map(Some),
        }
    }

    /// Returns the address of the course pages, with a token that signs its reader in.
    pub fn link_with(&self, token: &str) -> String {
        format!("{}/course#/?token={token}", self.api.as_str().trim_end_matches("/api/v1"))
    }

    /// Fetches the files that a submission must have. The list is empty if there is no such
    /// assignment, or if the fleet is too old to have the route.
    pub async fn required_files(&self, external_id: &str) -> anyhow::Result<RequiredFiles> {
        match self.read(&["assignments", external_id, "required-files"], &[]).await {
            Err(error) if matches!(error.downcast_ref(), Some(Refusal(403 | 404, _))) => {
                Ok(RequiredFiles::default())
            }
            required => required,
        }
    }

    /// Lists an assignment's submissions, newest first, without the unreadable hand-ins that later
    /// ones have replaced.
    pub async fn submissions(&self, assignment: &str) -> anyhow::Result<Vec<SubmissionRow>> {
        let (mut rows, mut before) = (Vec::new(), None);
        loop {
            let mut query = vec![("assignment", assignment.to_owned()), ("limit", "500".into())];
            query.extend(before.map(|id: u64| ("before", id.to_string())));
            let page: SubmissionList = self.read(&["submissions"], &query).await?;
            rows.extend(page.submissions);
            before = page.next_before;
            if before.is_none() {
                ensure!(!rows.is_empty(), "the fleet has no submission to {}", quote(assignment));
                unreadable::drop_replaced(&mut rows);
                return Ok(rows);
            }
        }
    }

    /// Sends a request that changes something. It is never retried, since that might make the
    /// change twice.
    pub async fn change<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &[&str],
        body: String,
    ) -> anyhow::Result<T> {
        self.change_in(None, method, path, body).await
    }

    /// Stores a record, or removes it if there is no `body`.
    pub async fn put_or_delete(&self, path: &[&str], body: Option<Value>) -> anyhow::Result<()> {
        let method = if body.is_some() { Method::PUT } else { Method::DELETE };
        let body = body.map(|body| body.to_string()).unwrap_or_default();
        self.change::<IgnoredAny>(method, path, body).await.map(drop)
    }

    /// Works like [`Self::change`], on a route that can be kept to one course.
    pub async fn change_in<T: DeserializeOwned>(
        &self,
        course: Option<&str>,
        method: Method,
        path: &[&str],
        body: String,
    ) -> anyhow::Result<T> {
        let mut url = self.url(path);
        if let Some(course) = course {
            url.query_pairs_mut().append_pair("course", course);
        }
        let reply = with_retries(1, async || {
            let request = self.request(method.clone(), url.clone());
            self.text(request.header("Content-Type", "application/json").body(body.clone())).await
        });
        serde_json::from_str(&reply.await?).context(NOT_OURS)
    }

    /// Sends a submission and returns its id. An idempotency key makes retries count only once.
    pub async fn submit(&self, request: &Value) -> anyhow::Result<u64> {
        self.store(&["submissions"], request.to_string(), RequestId::random().as_str()).await
    }

    /// Stores a submission under an idempotency key, and returns its id.
    pub async fn store(&self, path: &[&str], body: String, key: &str) -> anyhow::Result<u64> {
        ensure!(body.len() <= MAX_REQUEST_BYTES, "the request is larger than 15 MiB");
        let accepted: Value = with_retries(self.tries(), async || {
            let post = self.request(Method::POST, self.url(path)).header("Idempotency-Key", key);
            let post = post.header("Content-Type", "application/json").body(body.clone());
            self.send(post).await?.json().await.map_err(connection_error)
        })
        .await?;
        accepted["id"].as_u64().context(NOT_OURS)
    }

    pub async fn outlines(&self, course: &str) -> anyhow::Result<Vec<AssignmentOutline>> {
        let mut outlines = Vec::new();
        loop {
            let query = [("course", course.to_owned()), ("offset", outlines.len().to_string())];
            match self.read::<Vec<_>>(&["assignments"], &query).await? {
                page if page.is_empty() => return Ok(outlines),
                page => outlines.extend(page),
            }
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
        with_retries(self.tries(), get).await
    }

    async fn text(&self, request: RequestBuilder) -> Result<String, RequestError> {
        self.send(request).await?.text().await.map_err(connection_error)
    }

    fn tries(&self) -> usize {
        if self.has_answered.get() { TRIES_LATER } else { TRIES_AT_FIRST }
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, RequestError> {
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
        self.authorised(self.http.request(method, url))
    }

    fn authorised(&self, request: RequestBuilder) -> RequestBuilder {
        self.token.iter().fold(request, RequestBuilder::bearer_auth)
    }
}
