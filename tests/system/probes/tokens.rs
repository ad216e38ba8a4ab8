//! Signs tokens as an upstream service does, and calls a fleet with them.

use gradefleet_fleet::clock::unix_seconds;
use jsonwebtoken::{EncodingKey, Header};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::events::Events;
use super::local::CommandOutput;
use crate::support::fleet::{Fleet, Overrides, answer, postgres_url};

pub const SECRET: &str = "for tests only and long enough for that";

pub fn claims(user: &str, role: &str, courses: &[&str]) -> Value {
    let now = unix_seconds();
    json!({"sub": user, "role": role, "courses": courses, "aud": "gradefleet", "iat": now, "exp": now + 7200})
}

pub fn signed(claims: &Value, secret: &str) -> String {
    jsonwebtoken::encode(
        &Header::default(),
        claims,
        &EncodingKey::from_secret(secret.as_bytes()).unwrap(),
    )
    .unwrap()
}

/// Sends requests with one token.
pub struct Bearer<'a> {
    fleet: &'a Fleet,
    pub token: String,
}

impl Fleet {
    /// Starts a fleet that takes signed tokens, the staff token `admin` and the submit token `lms`.
    pub async fn with_identities(overrides: Overrides<'_>) -> Self {
        let own = [
            ("DATABASE__URL", &*postgres_url()),
            ("AUTH__SIGNING_SECRETS", SECRET),
            ("AUTH__STAFF_TOKENS", "admin"),
            ("AUTH__SUBMIT_TOKENS", "lms"),
        ];
        Self::start(&[&own, overrides].concat()).await
    }

    pub fn bearer(&self, token: &str) -> Bearer<'_> {
        Bearer { fleet: self, token: token.into() }
    }

    pub fn as_user(&self, user: &str, role: &str, courses: &[&str]) -> Bearer<'_> {
        self.bearer(&signed(&claims(user, role, courses), SECRET))
    }
}

impl Bearer<'_> {
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.fleet.request(method, path).bearer_auth(&self.token)
    }

    /// `call` is a method and a path, such as `GET /me`.
    pub async fn send(&self, call: &str, body: &Value) -> (u16, Value) {
        let (method, path) = call.split_once(' ').unwrap();
        answer(self.request(method.parse().unwrap(), path).json(body)).await
    }

    /// Works like [`Self::send`], for a request that must succeed.
    pub async fn call(&self, call: &str, body: &Value) -> Value {
        let (status, reply) = self.send(call, body).await;
        assert_eq!(status, 200, "{call}: {reply}");
        reply
    }

    pub async fn get(&self, path: &str) -> Value {
        self.call(&format!("GET {path}"), &Value::Null).await
    }

    pub async fn status(&self, call: &str) -> u16 {
        self.send(call, &Value::Null).await.0
    }

    /// Uploads files, each with its name, as a browser's form does.
    pub fn upload(&self, path: &str, files: &[(&str, &[u8])]) -> RequestBuilder {
        let mut body = Vec::new();
        for (name, content) in files {
            let head = format!(
                "--edge\r\nContent-Disposition: form-data; name=\"file\"; filename=\"{name}\"\r\n\r\n"
            );
            body.extend([head.as_bytes(), content, b"\r\n"].concat());
        }
        body.extend(b"--edge--\r\n");
        self.request(Method::POST, path)
            .header("Content-Type", "multipart/form-data; boundary=edge")
            .body(body)
    }

    pub async fn command(&self, arguments: &[&str]) -> CommandOutput {
        self.fleet.command_with(arguments, &[("TOKEN", &self.token)]).await
    }

    pub async fn follow(&self, path: &str) -> Events {
        Events::read(self.request(Method::GET, path).send().await.unwrap()).unwrap()
    }
}
