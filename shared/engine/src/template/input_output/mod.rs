//! Tests of command-line programs: each runs the program once and scores 100 or 0.

mod compare;
mod mismatch;
mod parameters;
mod pattern;
pub(crate) mod report;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Map, json};

use self::compare::{Matcher, Mode};
use self::mismatch::Mismatch;
use super::{Check, Context, Mark, Template};
use crate::language::Language;
use crate::locale::{Locale, text};
use crate::markdown;
use crate::pipeline::Failure;
use crate::platform::{Artifact, End, Execution};
use crate::results::Verdict;

pub static TEMPLATE: Template = Template {
    name: "input_output",
    aliases: &["IO"],
    title: "Input and output",
    about: "Runs a command-line program once for each test, and checks what it prints or writes.",
    needs_sandbox: true,
    setup: &[],
    tests: parameters::TESTS,
};

#[derive(Debug)]
struct ProgramTest {
    commands: BTreeMap<Language, String>,
    stdin: String,
    expectation: Arc<Expectation>,
}

/// What must hold besides exit code 0.
#[derive(Debug)]
enum Expectation {
    Nothing,
    Stdout(Matcher),
    Artifact { path: String, matcher: Matcher },
}

#[async_trait]
impl Check for ProgramTest {
    async fn run(&self, context: Context<'_>) -> Result<Mark, Failure> {
        let Context { language, locale, limits, workspace, .. } = context;
        let Some(line) = self.commands.get(&language) else {
            let report = text!(locale, "no-command", language = language.name());
            return Ok(Mark { report, ..Mark::default() });
        };
        let artifact = match &*self.expectation {
            Expectation::Artifact { path, .. } => Some(path.as_str()),
            _ => None,
        };
        let execution = workspace.run(line, self.stdin.as_bytes(), limits, artifact).await?;
        let mut metadata = Map::from_iter([
            ("cpu_ms".to_owned(), (execution.cpu.as_millis() as u64).into()),
            ("wall_ms".to_owned(), (execution.wall.as_millis() as u64).into()),
            ("memory_kb".to_owned(), execution.memory_kb.into()),
        ]);

        let (verdict, report, mismatch) = if execution.end == End::Exited(0) {
            // Megabytes of output or a slow pattern must not hold up the threads that renew leases.
            let expectation = Arc::clone(&self.expectation);
            tokio::task::spawn_blocking(move || expectation.judge(execution, locale)).await??
        } else {
            let (verdict, report) = report::abnormal_end(&execution, limits, locale);
            (verdict, report, None)
        };
        metadata.extend(mismatch.map(|it| (Mismatch::KEY.to_owned(), json!(it))));
        metadata.shift_insert(0, Verdict::KEY.to_owned(), verdict.name().into());
        let score = if verdict == Verdict::Accepted { 100.0 } else { 0.0 };
        Ok(Mark { score, report, metadata, ..Mark::default() })
    }
}

type Judgement = (Verdict, String, Option<Mismatch>);

impl Expectation {
    fn judge(&self, execution: Execution, locale: Locale) -> Result<Judgement, Failure> {
        let accepted = |report| Ok((Verdict::Accepted, report, None));
        let wrong = |report| Ok((Verdict::WrongAnswer, report, None));
        let differs = |headline, matcher: &Matcher, actual: String| {
            let is_exact = matches!(matcher.mode, Mode::Exact);
            let mismatch = is_exact.then(|| Mismatch::of(&matcher.expected, &actual));
            Ok((
                Verdict::WrongAnswer,
                report::mismatch(headline, matcher, &actual, locale),
                mismatch,
            ))
        };
        match self {
            Self::Nothing => accepted(text!(locale, "ended-normally")),
            Self::Stdout(matcher) => {
                match matcher.mismatch(&String::from_utf8_lossy(&execution.stdout))? {
                    None => accepted(text!(locale, "output-right")),
                    Some(actual) => differs(text!(locale, "output-wrong"), matcher, actual),
                }
            }
            Self::Artifact { path, matcher } => {
                let about_file = |key| text!(locale, key, path = markdown::code(path));
                let content = match execution.artifact {
                    Artifact::Missing => return wrong(about_file("artifact-missing")),
                    Artifact::TooLarge => return wrong(about_file("artifact-too-large")),
                    Artifact::Content(content) => utf8_or_latin1(content),
                };
                match matcher.mismatch(&content)? {
                    None => accepted(about_file("artifact-right")),
                    Some(actual) => differs(about_file("artifact-wrong"), matcher, actual),
                }
            }
        }
    }
}

/// The assignment format defines an artifact's text this way.
fn utf8_or_latin1(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes)
        .unwrap_or_else(|error| error.into_bytes().into_iter().map(char::from).collect())
}
