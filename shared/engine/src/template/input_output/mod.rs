//! Implements the template `input_output`. Each test runs a command-line program once.

mod compare;
mod comparison;
mod mismatch;
mod parameters;
mod pattern;
mod report;
#[cfg(test)]
mod tests;
mod tokens;
mod tolerance;

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use serde_json::{Map, Value, json};

use self::compare::{Matcher, Mode};
use self::mismatch::Mismatch;
use self::report::Report;
use crate::check::{Check, Context, Mark, Template};
use crate::input::language::Language;
use crate::platform::{Artifact, End, Execution};
use crate::setup::checker::{Case, Checkers};
use crate::template::command::{self, CommandByLanguage};
use crate::text::locale::{Locale, text};
use crate::text::markdown::{self, labelled_excerpt};
use crate::text::words::utf8_or_latin1;
use crate::verdict::{Failure, STAFF_MESSAGE, Verdict};
use crate::workspace::ending::abnormal_end;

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
    commands: CommandByLanguage,
    stdin: Bytes,
    /// This is false if the test states no input, so that `stdin` holds only the default.
    has_input: bool,
    /// The file that is judged in place of standard output.
    artifact: Option<String>,
    expectation: Expectation,
}

/// What a test expects of the program besides the exit code 0.
#[derive(Debug)]
enum Expectation {
    Nothing,
    Text(Arc<Matcher>),
    Checked { checker: String, arguments: Vec<String>, answer: Bytes },
}

#[async_trait]
impl Check for ProgramTest {
    async fn run(&self, context: Context<'_>) -> Result<Mark, Failure> {
        let Context { language, locale, limits, workspace, checkers, grading_files, .. } = context;
        let Some(line) = self.commands.get(&language) else {
            return Ok(Mark::without_command(language, locale));
        };
        let mut run = workspace.run(line, &self.stdin, limits, self.artifact.as_deref()).await?;
        let Judgement { verdict, score, report, metadata } = if run.end == End::Exited(0) {
            self.judge(&mut run, checkers, locale).await?
        } else {
            let (verdict, report) = abnormal_end(&run, limits, locale);
            judged(verdict, report)
        };
        workspace.require_tools(line, &run).await?;
        if verdict != Verdict::Accepted {
            workspace.require_build(line, &run).await?;
        }
        let mut help = Vec::new();
        if score < 100.0 {
            help.extend(grading_files.hints(line, &run.stdout, &run.stderr, locale));
            // Arguments are input too, and only the usual command is known to have none.
            if line != language.default_command() {
                help.push(labelled_excerpt(locale, &text!(locale, "label-command"), line));
            }
            help.extend(self.has_input.then(|| report::input(&self.stdin, locale)));
        }
        let metadata = run.metadata(verdict).into_iter().chain(metadata).collect();
        Ok(Mark { score, report: report.around(help), metadata, ..Mark::default() })
    }

    fn runs_default_command(&self, language: Language) -> bool {
        command::runs_default(&self.commands, language)
    }

    fn checker(&self) -> Option<&str> {
        match &self.expectation {
            Expectation::Checked { checker, .. } => Some(checker),
            _ => None,
        }
    }
}

struct Judgement {
    verdict: Verdict,
    score: f64,
    report: Report,
    metadata: Map<String, Value>,
}

fn judged(verdict: Verdict, report: impl Into<Report>) -> Judgement {
    let score = if verdict == Verdict::Accepted { 100.0 } else { 0.0 };
    Judgement { verdict, score, report: report.into(), metadata: Map::new() }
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
                let verdict =
                    if ruling.is_accepted { Verdict::Accepted } else { Verdict::WrongAnswer };
                let mut metadata = Map::new();
                if !ruling.staff_message.is_empty() {
                    metadata.insert(STAFF_MESSAGE.into(), ruling.staff_message.into());
                }
                Ok(Judgement { verdict, score: ruling.score, report, metadata })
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
    let mut judgement = judged(Verdict::WrongAnswer, report);
    if matches!(matcher.mode, Mode::Exact) {
        let mismatch = Mismatch::of(&matcher.expected, &actual);
        judgement.metadata.insert(Mismatch::KEY.into(), json!(mismatch));
    }
    Ok(judgement)
}
