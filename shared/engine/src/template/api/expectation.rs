//! Judges a server's reply against what an API test expects.

use std::borrow::Cow;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderName, HeaderValue, Response, StatusCode};
use serde_json::value::RawValue;

use crate::input::json::Field;
use crate::text::locale::{Locale, text};
use crate::text::markdown::{code, labelled_excerpt};
use crate::text::words::{shortened, utf8_or_latin1};

const MAX_SHOWN_CHARS: usize = 300;

#[derive(Debug)]
pub enum Expectation {
    Healthy,
    Status(u16),
    Json { key: String, value: Option<Box<RawValue>> },
    Headers(Vec<(HeaderName, HeaderValue)>),
}

impl Expectation {
    pub fn follows_redirects(&self) -> bool {
        matches!(self, Self::Healthy | Self::Json { .. })
    }

    pub fn describe(&self, locale: Locale) -> String {
        match self {
            Self::Healthy => text!(locale, "api-wants-status", status = 200),
            Self::Status(status) => text!(locale, "api-wants-status", status = *status),
            Self::Json { key, value: None } => text!(locale, "api-wants-key", key = shown(key)),
            Self::Json { key, value: Some(value) } => {
                text!(locale, "api-wants-value", key = shown(key), value = shown(value.get()))
            }
            Self::Headers(headers) => {
                let line = |(name, value): &(_, HeaderValue)| header_line(name, value);
                let lines = Vec::from_iter(headers.iter().map(line));
                text!(locale, "api-wants-headers", headers = lines.join(", "))
            }
        }
    }

    /// Returns the score, and a description of the reply for the student.
    pub fn judge(&self, reply: &Response<Bytes>, locale: Locale) -> (f64, String) {
        let status = text!(locale, "api-status", status = reply.status().as_u16());
        let (passed, found) = match self {
            Self::Headers(expected) => return judge_headers(expected, reply, locale),
            Self::Status(expected) => (reply.status() == *expected, status),
            Self::Json { key, value } if reply.status() == StatusCode::OK => {
                judge_json(key, value.as_deref(), reply.body(), locale)
            }
            Self::Healthy | Self::Json { .. } => (reply.status() == StatusCode::OK, status),
        };
        if passed {
            return (100.0, found);
        }
        let body = String::from_utf8_lossy(reply.body());
        (0.0, format!("{found}\n\n{}", labelled_excerpt(locale, &text!(locale, "api-body"), &body)))
    }
}

fn judge_json(
    key: &str,
    expected: Option<&RawValue>,
    body: &[u8],
    locale: Locale,
) -> (bool, String) {
    let Ok(object) = Field::parse(body).and_then(|body| body.object()) else {
        return (false, text!(locale, "api-not-an-object"));
    };
    let Some(actual) = object.members.get(key) else {
        return (false, text!(locale, "api-key-missing"));
    };
    let passed = expected.is_none_or(|expected| Field::root(expected).same_value(actual));
    (passed, text!(locale, "api-value", value = shown(actual.raw().get())))
}

fn judge_headers(
    expected: &[(HeaderName, HeaderValue)],
    reply: &Response<Bytes>,
    locale: Locale,
) -> (f64, String) {
    let mut problems = Vec::new();
    for (name, wanted) in expected {
        let lines = reply.headers().get_all(name);
        if !lines.iter().any(|line| matches(name, &text_of(line), &text_of(wanted))) {
            problems.push(match lines.iter().next() {
                Some(line) => text!(locale, "api-header-differs", line = header_line(name, line)),
                None => text!(locale, "api-header-missing", name = shown(name.as_str())),
            });
        }
    }
    let (total, matching) = (expected.len(), expected.len() - problems.len());
    problems.insert(0, text!(locale, "api-headers-matching", matching = matching, total = total));
    (100.0 * matching as f64 / total as f64, problems.join(" "))
}

fn matches(name: &HeaderName, line: &str, wanted: &str) -> bool {
    if name != CONTENT_TYPE {
        return line.trim_ascii() == wanted;
    }
    let bare = line.split(';').next().filter(|_| !wanted.contains(';'));
    bare.unwrap_or(line).trim_ascii().eq_ignore_ascii_case(wanted)
}

/// Python, Node and Java write headers in Latin-1, and hand-written servers mostly in UTF-8.
fn text_of(value: &HeaderValue) -> Cow<'_, str> {
    utf8_or_latin1(value.as_bytes())
}

fn header_line(name: &HeaderName, value: &HeaderValue) -> String {
    shown(&format!("{name}: {}", text_of(value)))
}

fn shown(text: &str) -> String {
    code(&shortened(text, MAX_SHOWN_CHARS))
}
