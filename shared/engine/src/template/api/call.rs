//! A test's request, and the way to its final reply.

use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE, LOCATION, TRANSFER_ENCODING};
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Response, Uri};
use percent_encoding::percent_encode_byte;
use url::{Position, Url};

use crate::hints::GradingFiles;
use crate::input::json::{Field, Invalid, Kind, Object};
use crate::platform::{End, Exchange, Execution, NoReply, Service, ServiceState};
use crate::text::locale::{Locale, text};
use crate::text::markdown::{code, labelled_excerpt};
use crate::text::words::shortened;
use crate::verdict::Failure;
use crate::workspace::Workspace;
use crate::workspace::ending::limit_reached;

const METHODS: [&str; 7] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_TIMEOUT_S: u32 = 60;
const MAX_REDIRECTS: usize = 5;
const MAX_HEADERS: usize = 100;

#[derive(Debug, Clone)]
pub struct Call {
    /// `GET /items`, for reports.
    pub line: String,
    method: Method,
    target: Uri,
    headers: HeaderMap,
    body: Bytes,
    timeout: Duration,
}

impl Call {
    pub fn read(given: &Object) -> Result<Self, Invalid> {
        let field = given.required("endpoint")?;
        let endpoint = field.string()?;
        let is_plain = !endpoint.contains(|it: char| it.is_whitespace() || it.is_control());
        let target = target(&endpoint).filter(|_| is_plain && endpoint.starts_with('/'));
        let target = target
            .ok_or_else(|| field.mistyped("a path that starts with '/' and has no white space"))?;
        let method = given.optional("method", read_method)?.unwrap_or_default();

        let mut headers = HeaderMap::new();
        let body = given.optional("body", |body| {
            let (kind, text) = match body.kind() {
                Kind::String => ("text/plain; charset=utf-8", body.string()?),
                _ => ("application/json", body.raw().get().to_owned()),
            };
            headers.insert(CONTENT_TYPE, HeaderValue::from_static(kind));
            Ok(Bytes::from(text))
        })?;
        let body = body.unwrap_or_default();
        if let Some(field) = given.get("headers") {
            headers.extend(HeaderMap::from_iter(read_headers(field)?));
            // Such a request cannot be sent whole, and every server would seem to fail it.
            let length = body.len().to_string();
            if headers.get_all(CONTENT_LENGTH).iter().any(|stated| stated != &length) {
                return Err(field.invalid(format!("has a Content-Length other than {length}")));
            }
        }
        let timeout = given.optional("timeout_s", |field| field.duration_up_to(MAX_TIMEOUT_S))?;
        Ok(Self {
            line: format!("{method} {endpoint}"),
            method,
            target,
            headers,
            body,
            timeout: timeout.unwrap_or(DEFAULT_TIMEOUT),
        })
    }

    /// Gives the reply to judge, or tells the student why there is none.
    pub async fn make(
        &self,
        workspace: &mut Workspace,
        follows_redirects: bool,
        work: GradingFiles<'_>,
        locale: Locale,
    ) -> Result<Result<Response<Bytes>, String>, Failure> {
        let service = workspace.service()?.clone();
        let mut hop = self.clone();
        for _ in 0..=MAX_REDIRECTS {
            let Exchange { reply, service: state } =
                workspace.request(hop.request(service.port), hop.timeout).await?;
            let reply = match reply {
                Ok(reply) => reply,
                Err(cause) => {
                    if let Some(end) = state.end {
                        let run =
                            Execution { end, stderr: state.stderr.clone(), ..Default::default() };
                        workspace.require_tools(&service.line, &run).await?;
                    }
                    let mut parts = vec![self.explain(cause, &state, &service, locale)];
                    parts.extend(work.hints(&service.line, &[], &state.stderr, locale));
                    return Ok(Err(parts.join("\n\n")));
                }
            };
            let status = reply.status().as_u16();
            let is_redirect = follows_redirects && matches!(status, 301..=303 | 307 | 308);
            let Some(location) = reply.headers().get(LOCATION).filter(|_| is_redirect) else {
                return Ok(Ok(reply));
            };
            let location = String::from_utf8_lossy(location.as_bytes());
            let Some(target) = hop.within_service(&location, service.port) else {
                let shown = code(&shortened(&location, 200));
                return Ok(Err(text!(locale, "api-redirect-away", location = shown)));
            };
            (hop.target, hop.timeout) = (target, hop.timeout.saturating_sub(state.counted));
            if status <= 303 {
                (hop.method, hop.body) = (Method::GET, Bytes::new());
                for name in [CONTENT_TYPE, CONTENT_LENGTH, TRANSFER_ENCODING] {
                    hop.headers.remove(name);
                }
            }
        }
        Ok(Err(text!(locale, "api-redirect-loop", limit = MAX_REDIRECTS)))
    }

    /// Returns the test's own headers and body, so that the student can send the request again.
    pub fn describe(&self, locale: Locale) -> Vec<String> {
        let line = |(name, value): (&HeaderName, &HeaderValue)| {
            format!("{name}: {}\n", String::from_utf8_lossy(value.as_bytes()))
        };
        let parts = [
            ("api-request-headers", self.headers.iter().map(line).collect()),
            ("api-request-body", String::from_utf8_lossy(&self.body)),
        ];
        let parts = parts.into_iter().filter(|(_, content)| !content.is_empty());
        parts
            .map(|(key, content)| labelled_excerpt(locale, &text!(locale, key), &content))
            .collect()
    }

    fn request(&self, port: u16) -> Request<Bytes> {
        let mut request = Request::builder()
            .method(&self.method)
            .uri(&self.target)
            .header("host", format!("127.0.0.1:{port}"))
            .header("user-agent", "gradefleet")
            .header("accept", "*/*")
            .header("connection", "close")
            .header(CONTENT_LENGTH, self.body.len())
            .body(self.body.clone())
            .expect("each part was checked when it was read");
        request.headers_mut().extend(self.headers.clone());
        request
    }

    fn within_service(&self, location: &str, port: u16) -> Option<Uri> {
        let here = Url::parse(&format!("http://127.0.0.1:{port}{}", self.target)).ok()?;
        let next = here.join(location).ok()?;
        let is_own = next.scheme() == "http"
            && matches!(next.host_str(), Some("127.0.0.1" | "localhost"))
            && next.port() == Some(port);
        target(&next[Position::BeforePath..Position::AfterQuery]).filter(|_| is_own)
    }

    fn explain(
        &self,
        cause: NoReply,
        state: &ServiceState,
        service: &Service,
        locale: Locale,
    ) -> String {
        let reason = match (state.end, cause) {
            (Some(End::WallLimit), _) => {
                let (port, seconds) = (service.port, service.ready_timeout.as_secs_f64());
                text!(locale, "api-not-ready", port = port, seconds = seconds)
            }
            (Some(End::Cutoff), _) => text!(locale, "limit-submission"),
            (Some(end), _) => {
                let ended = text!(locale, "api-ended", code = end.exit_code());
                let limit = limit_reached(end, service.limits, locale);
                limit.map_or_else(|| ended.clone(), |limit| format!("{ended} {limit}"))
            }
            (None, NoReply::Refused) => text!(locale, "api-refused"),
            (None, NoReply::Broken) => text!(locale, "api-broken"),
            (None, NoReply::Malformed) => text!(locale, "api-malformed"),
            (None, NoReply::TooLarge) => text!(locale, "api-too-large"),
            (None, NoReply::TimedOut) => {
                text!(locale, "api-timed-out", seconds = self.timeout.as_secs_f64())
            }
        };
        if state.stderr.is_empty() {
            return reason;
        }
        let stderr = String::from_utf8_lossy(&state.stderr);
        format!("{reason}\n\n{}", labelled_excerpt(locale, &text!(locale, "api-stderr"), &stderr))
    }
}

/// As written, but for the few characters that a request line cannot carry.
fn target(endpoint: &str) -> Option<Uri> {
    let mut target = String::new();
    for character in endpoint.chars() {
        match character {
            '<' | '>' | '"' | '`' | '#' => target.push_str(percent_encode_byte(character as u8)),
            _ => target.push(character),
        }
    }
    Uri::builder().path_and_query(target).build().ok()
}

fn read_method(field: &Field) -> Result<Method, Invalid> {
    let name = field.string()?.to_ascii_uppercase();
    let method = name.parse().ok().filter(|_| METHODS.contains(&name.as_str()));
    method.ok_or_else(|| field.mistyped(&format!("one of {}", METHODS.join(", "))))
}

pub fn read_headers(field: &Field) -> Result<Vec<(HeaderName, HeaderValue)>, Invalid> {
    let members = field.object()?.members;
    if members.len() > MAX_HEADERS {
        return Err(field.invalid(format!("has more than {MAX_HEADERS} headers")));
    }
    let header = |(name, value): (&String, &Field)| {
        let name = name.parse().map_err(|_| value.invalid("is not a header's name"))?;
        let text = HeaderValue::from_bytes(value.string()?.as_bytes());
        Ok((name, text.map_err(|_| value.invalid("must not hold control characters"))?))
    };
    members.iter().map(header).collect()
}
