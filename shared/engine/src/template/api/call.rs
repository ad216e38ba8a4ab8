//! Declares an API test's request, sends it, and follows redirects to the final reply.

use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE, LOCATION, TRANSFER_ENCODING};
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Response, Uri};
use percent_encoding::percent_encode_byte;
use url::{Position, Url};

use crate::check::parameters;
use crate::hints::GradingFiles;
use crate::input::format::*;
use crate::input::json::{Field, Invalid, Kind};
use crate::platform::{End, Exchange, Execution, NoReply, Service, ServiceState};
use crate::text::locale::{Locale, text};
use crate::text::markdown::{code, labelled_excerpt};
use crate::text::words::shortened;
use crate::verdict::Failure;
use crate::workspace::Workspace;
use crate::workspace::ending::limit_reached;

const METHODS: [&str; 7] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_REDIRECTS: usize = 5;
const MAX_HEADERS: usize = 100;

parameters! {
    /// The parameters that describe a test's request.
    pub struct CallInput<'a> {
        /// The path and query, starting with /.
        endpoint: Deferred<'a, String> = required(string().keyword("pattern", "^/")).deferred(),
        /// GET (default), POST, PUT, PATCH, DELETE, HEAD or OPTIONS.
        method: Method = or_default(method()),
        /// A string is sent as text, all else as JSON.
        body: Option<Field<'a>> = optional(any()),
        /// They replace those of the same name.
        headers: Deferred<'a, Vec<(HeaderName, HeaderValue)>> =
            or_default(header_list()).deferred(),
        /// Up to 60 seconds; 5 by default.
        timeout_s: Option<Duration> = optional(seconds_up_to(60)),
    }
}

#[derive(Debug, Clone)]
pub struct Call {
    /// The method and the endpoint as reports show them, such as `GET /items`.
    pub line: String,
    method: Method,
    target: Uri,
    headers: HeaderMap,
    body: Bytes,
    timeout: Duration,
}

impl Call {
    pub fn new(input: CallInput) -> Result<Self, Invalid> {
        let (endpoint, method) = (input.endpoint.read()?, input.method);
        let is_plain = !endpoint.contains(|each: char| each.is_whitespace() || each.is_control());
        let target = target(&endpoint).filter(|_| is_plain && endpoint.starts_with('/'));
        let target = target.ok_or_else(|| {
            input.endpoint.field().mistyped("a path that starts with '/' and has no white space")
        })?;

        let (mut headers, mut body) = (HeaderMap::new(), Bytes::new());
        if let Some(field) = &input.body {
            let (content_type, text) = match field.kind() {
                Kind::String => ("text/plain; charset=utf-8", field.string()?),
                _ => ("application/json", field.raw().get().to_owned()),
            };
            headers.insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
            body = text.into();
        }
        headers.extend(HeaderMap::from_iter(input.headers.read()?));
        // A request with a wrong length cannot be sent whole, and every server would seem to fail.
        let length = body.len().to_string();
        if headers.get_all(CONTENT_LENGTH).iter().any(|stated| stated != &length) {
            let field = input.headers.field();
            return Err(field.invalid(format!("has a Content-Length other than {length}")));
        }
        Ok(Self {
            line: format!("{method} {endpoint}"),
            method,
            target,
            headers,
            body,
            timeout: input.timeout_s.unwrap_or(DEFAULT_TIMEOUT),
        })
    }

    /// Sends the request. Returns the reply to judge, or a text that tells the student why there is
    /// none.
    pub async fn make(
        &self,
        workspace: &mut Workspace,
        follows_redirects: bool,
        grading_files: GradingFiles<'_>,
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
                    parts.extend(grading_files.hints(&service.line, &[], &state.stderr, locale));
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

/// Keeps the endpoint as written, but escapes the few characters that a request line cannot carry.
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

fn method<'a>() -> Format<'a, Method> {
    Format::new(Shape::Text, |_| schema_in_any_case(&METHODS), read_method)
}

fn read_method(field: &Field) -> Result<Method, Invalid> {
    let name = field.string()?.to_ascii_uppercase();
    let method = name.parse().ok().filter(|_| METHODS.contains(&name.as_str()));
    method.ok_or_else(|| field.mistyped(&format!("one of {}", METHODS.join(", "))))
}

/// Returns the format of an object with each header's value under its name.
pub fn header_list<'a>() -> Format<'a, Vec<(HeaderName, HeaderValue)>> {
    map_of(string()).read_with(read_headers)
}

fn read_headers(field: &Field) -> Result<Vec<(HeaderName, HeaderValue)>, Invalid> {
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
