//! Tests of command-line programs: each runs the program once.

mod compare;
mod mismatch;
mod parameters;
mod pattern;
mod report;
#[cfg(test)]
mod tests;
mod tokens;

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use serde_json::json;

use self::compare::{Matcher, Mode};
use self::mismatch::Mismatch;
use super::{Check, Context, Mark, Template};
use crate::checker::{Case, Checkers};
use crate::ending::abnormal_end;
use crate::language::Language;
use crate::locale::{Locale, text};
use crate::markdown;
use crate::pipeline::Failure;
use crate::platform::{Artifact, End, Execution};
use crate::results::{STAFF_MESSAGE, Verdict};
use crate::words::utf8_or_latin1;

pub static TEMPLATE: Template = Template {
    name: "input_output",
    aliases: &["IO"],
    title: "Input and output",
    about: "Runs a command-line program once for each test, and checks what it prints or writes.",
    needs_sandbox: true,
    tests: parameters::TESTS,
};

#[derive(Debug)]
struct ProgramTest {
    commands: BTreeMap<Language, String>,
    stdin: Bytes,
    /// The file that is judged in place of standard output.
    artifact: Option<String>,
    expectation: Expectation,
}

/// What must hold besides exit code 0.
#[derive(Debug)]
enum Expectation {
    Nothing,
    Text(Arc<Matcher>),
    Checked { checker: String, arguments: Vec<String>, answer: Bytes },
}

#[async_trait]
impl Check for ProgramTest {
    async fn run(&self, context: Context<'_>) -> Result<Mark, Failure> {
        let Context { language, locale, limits, workspace, checkers, .. } = context;
        let Some(line) = self.commands.get(&language) else {
            return Ok(Mark::without_command(language, locale));
        };
        let mut run = workspace.run(line, &self.stdin, limits, self.artifact.as_deref()).await?;
        let (verdict, mut mark) = if run.end == End::Exited(0) {
            self.judge(&mut run, checkers, locale).await?
        } else {
            let (verdict, report) = abnormal_end(&run, limits, locale);
            judged(verdict, report)
        };
        if verdict != Verdict::Accepted {
            workspace.require_tools(line, &run).await?;
            workspace.require_build(line, &run).await?;
        }
        mark.metadata = verdict.with_usage(&run).into_iter().chain(mark.metadata).collect();
        Ok(mark)
    }

    fn checker(&self) -> Option<&str> {
        match &self.expectation {
            Expectation::Checked { checker, .. } => Some(checker),
            _ => None,
        }
    }
}

type Judgement = (Verdict, Mark);

fn judged(verdict: Verdict, report: String) -> Judgement {
    let score = if verdict == Verdict::Accepted { 100.0 } else { 0.0 };
    (verdict, Mark { score, report, ..Mark::default() })
}

impl ProgramTest {
    async fn judge(
        &self,
        run: &mut Execution,
        mut checkers: Checkers<'_>,
        locale: Locale,
    ) -> Result<Judgement, Failure> {
        let sentence = |how: &str| match &self.artifact {
            Some(path) => text!(locale, &format!("artifact-{how}"), path = markdown::code(path)),
            None => text!(locale, &format!("output-{how}")),
        };
        let output = match std::mem::take(&mut run.artifact) {
            _ if self.artifact.is_none() => run.stdout.clone(),
            Artifact::Content(content) => content,
            Artifact::Missing => return Ok(judged(Verdict::WrongAnswer, sentence("missing"))),
            Artifact::TooLarge => return Ok(judged(Verdict::WrongAnswer, sentence("too-large"))),
        };
        match &self.expectation {
            Expectation::Nothing => Ok(judged(Verdict::Accepted, text!(locale, "ended-normally"))),
            Expectation::Text(matcher) => {
                let (matcher, is_file) = (Arc::clone(matcher), self.artifact.is_some());
                let sentences = ["right", "wrong"].map(sentence);
                // Megabytes of output or a slow pattern must not hold up the threads that renew leases.
                tokio::task::spawn_blocking(move || match is_file {
                    true => compare(&matcher, &utf8_or_latin1(&output), sentences, locale),
                    false => {
                        compare(&matcher, &String::from_utf8_lossy(&output), sentences, locale)
                    }
                })
                .await?
            }
            Expectation::Checked { checker, arguments, answer } => {
                let (input, answer) = (self.stdin.clone(), answer.clone());
                let case = Case { arguments, input, answer, output: &output };
                let ruling = checkers.judge(checker, case).await?;
                let report = report::ruling(&ruling, &String::from_utf8_lossy(&output), locale);
                let mut mark = Mark { score: ruling.score, report, ..Mark::default() };
                if !ruling.staff_message.is_empty() {
                    mark.metadata.insert(STAFF_MESSAGE.into(), ruling.staff_message.into());
                }
                Ok((
                    if ruling.is_accepted { Verdict::Accepted } else { Verdict::WrongAnswer },
                    mark,
                ))
            }
        }
    }
}

fn compare(
    matcher: &Matcher,
    output: &str,
    [right, wrong]: [String; 2],
    locale: Locale,
) -> Result<Judgement, Failure> {
    let Some(actual) = matcher.mismatch(output)? else {
        return Ok(judged(Verdict::Accepted, right));
    };
    let report = report::mismatch(wrong, matcher, &actual, locale);
    let (verdict, mut mark) = judged(Verdict::WrongAnswer, report);
    if matches!(matcher.mode, Mode::Exact) {
        mark.metadata.insert(Mismatch::KEY.into(), json!(Mismatch::of(&matcher.expected, &actual)));
    }
    Ok((verdict, mark))
}
