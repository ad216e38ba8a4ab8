//! Implements the template `api`, which tests an HTTP server that runs in the sandbox.

mod call;
mod expectation;
mod test_types;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use async_trait::async_trait;

use self::call::Call;
use self::expectation::Expectation;
use crate::check::{Check, Context, Mark, Template};
use crate::text::markdown;
use crate::verdict::Failure;

pub static TEMPLATE: Template = Template {
    name: "api",
    aliases: &["api_testing"],
    title: "HTTP API",
    about: "Starts the student's server in the sandbox, and sends it requests.",
    needs_sandbox: true,
    tests: test_types::ALL,
};

#[derive(Debug)]
struct RequestTest {
    call: Call,
    expectation: Arc<Expectation>,
}

#[async_trait]
impl Check for RequestTest {
    async fn run(&self, context: Context<'_>) -> Result<Mark, Failure> {
        let Context { workspace, grading_files, locale, .. } = context;
        let expectation = Arc::clone(&self.expectation);
        let asked =
            format!("{}: {}", markdown::code(&self.call.line), expectation.describe(locale));
        let (score, found) = match self
            .call
            .make(workspace, expectation.follows_redirects(), grading_files, locale)
            .await?
        {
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
