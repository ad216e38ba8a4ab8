//! Tests of an HTTP server that runs in the sandbox.

mod call;
mod expectation;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use async_trait::async_trait;

use self::call::Call;
use self::expectation::Expectation;
use crate::check::{Check, Context, Mark, Parameter, Shape, Template, TestType};
use crate::input::json::{Invalid, Object};
use crate::text::markdown;
use crate::verdict::Failure;

/// A test's own parameters, after those of the request.
macro_rules! request_and {
    ($($own:expr),*) => {
        &[
            Parameter::required("endpoint", Shape::Text, "The path and query, starting with /."),
            Parameter::optional(
                "method",
                Shape::Text,
                "GET (default), POST, PUT, PATCH, DELETE, HEAD or OPTIONS.",
            ),
            Parameter::optional("body", Shape::Any, "A string is sent as text, all else as JSON."),
            Parameter::optional("headers", Shape::NamedTexts, "They replace those of the same name."),
            Parameter::optional("timeout_s", Shape::Number, "Up to 60 seconds; 5 by default."),
            $($own),*
        ]
    };
}

pub static TEMPLATE: Template = Template {
    name: "api",
    aliases: &["api_testing"],
    title: "HTTP API",
    about: "Starts the student's server in the sandbox, and sends it requests.",
    needs_sandbox: true,
    tests: &[
        TestType {
            name: "health_check",
            about: "The status is 200, after any redirects.",
            parameters: request_and![],
            read: |given, _| read(given, Expectation::Healthy),
        },
        TestType {
            name: "check_status_code",
            about: "The first reply has the expected status.",
            parameters: request_and![Parameter::required(
                "expected_status",
                Shape::Integer,
                "Such as 201."
            )],
            read: |given, _| read(given, Expectation::status(given)?),
        },
        TestType {
            name: "check_response_json",
            about: "The status is 200 after any redirects, and the JSON object has a key.",
            parameters: request_and![
                Parameter::required("expected_key", Shape::Text, "A top-level key."),
                Parameter::optional("expected_value", Shape::Any, "Without it, any value passes.")
            ],
            read: |given, _| read(given, Expectation::json(given)?),
        },
        TestType {
            name: "validate_headers",
            about: "The share of the expected headers that the first reply has.",
            parameters: request_and![Parameter::required(
                "expected_headers",
                Shape::NamedTexts,
                "Names and values."
            )],
            read: |given, _| read(given, Expectation::headers(given)?),
        },
    ],
};

#[derive(Debug)]
struct RequestTest {
    call: Call,
    expectation: Arc<Expectation>,
}

fn read(given: &Object, expectation: Expectation) -> Result<Box<dyn Check>, Invalid> {
    Ok(Box::new(RequestTest { call: Call::read(given)?, expectation: Arc::new(expectation) }))
}

#[async_trait]
impl Check for RequestTest {
    async fn run(&self, context: Context<'_>) -> Result<Mark, Failure> {
        let Context { workspace, work, locale, .. } = context;
        let expectation = Arc::clone(&self.expectation);
        let asked =
            format!("{}: {}", markdown::code(&self.call.line), expectation.describe(locale));
        let (score, found) =
            match self.call.make(workspace, expectation.follows_redirects(), work, locale).await? {
                Ok(reply) => {
                    tokio::task::spawn_blocking(move || expectation.judge(&reply, locale)).await?
                }
                Err(reason) => (0.0, reason),
            };
        let sent = if score < 100.0 { self.call.describe(locale) } else { Vec::new() };
        let report = [vec![asked, found], sent].concat().join("\n\n");
        Ok(Mark { score, report, ..Mark::default() })
    }

    fn needs_service(&self) -> bool {
        true
    }
}
