//! An HTTP server whose requests a test answers one by one. It plays a model's endpoint or a
//! webhook's receiver.

use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderMap, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

use crate::support::eventually;

pub const WEBHOOK_SECRET: &str = "whsec_Zm9yIHRlc3RzIG9ubHksIGFuZCBsb25nIGVub3VnaA==";

pub struct MockServer {
    pub url: String,
    pub calls: mpsc::UnboundedReceiver<Call>,
    _server: AbortOnDropHandle<std::io::Result<()>>,
}

/// One request to the server. Its sender waits until this is answered or dropped.
pub struct Call {
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Bytes,
    answer: oneshot::Sender<Response>,
}

impl MockServer {
    pub async fn start() -> Self {
        let (sender, calls) = mpsc::unbounded_channel();
        let hand_over = async move |uri, headers, body| {
            let (answer, answered) = oneshot::channel();
            let _ = sender.send(Call { uri, headers, body, answer });
            answered.await.map_err(|_| axum::http::StatusCode::SERVICE_UNAVAILABLE)
        };
        let routes = axum::Router::new().fallback(hand_over).layer(DefaultBodyLimit::disable());
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        Self {
            url: format!("http://{}/v1", listener.local_addr().unwrap()),
            calls,
            _server: AbortOnDropHandle::new(tokio::spawn(
                axum::serve(listener, routes).into_future(),
            )),
        }
    }

    pub async fn next(&mut self) -> Call {
        eventually("a call", self.any_time()).await
    }

    /// Waits for the next call, with no time limit.
    pub async fn any_time(&mut self) -> Call {
        self.calls.recv().await.unwrap()
    }
}

impl Call {
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    pub fn answer(self, reply: impl IntoResponse) {
        let _ = self.answer.send(reply.into_response());
    }

    /// Answers as a model would, in the protocol of the call, with a score for each test in turn.
    pub fn award(self, scores: &[u8]) {
        let result = |(number, score)| json!({"title": format!("test-{number}"), "subject": "", "feedback": "As read.", "score": score});
        let text = json!({"results": Vec::from_iter((1..).zip(scores).map(result))}).to_string();
        let reply = match self.uri.path() {
            "/v1/responses" => json!({"output": [
                {"type": "reasoning", "summary": []},
                {"type": "message", "content": [{"type": "output_text", "text": text}]},
            ]}),
            "/v1/chat/completions" => json!({"choices": [{"message": {"content": text}}]}),
            other => panic!("a model has no route {other}"),
        };
        self.answer(axum::Json(reply));
    }
}
