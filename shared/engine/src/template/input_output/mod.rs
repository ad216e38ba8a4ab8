//! Implements the template `input_output`. Each test runs a command-line program once.

mod compare;
mod comparison;
mod data;
mod judging;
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

use self::compare::Matcher;
use self::data::TestData;
use self::judging::Judgement;
use crate::check::{Check, Context, Mark, Template};
use crate::input::language::Language;
use crate::platform::{Content, End, Execution};
use crate::setup::checker::Case;
use crate::template::command::{self, CommandByLanguage};
use crate::text::locale::text;
use crate::text::markdown::labelled_excerpt;
use crate::verdict::{Failure, Verdict};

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
    stdin: TestData,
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
    /// If the expected text is `stored`, the matcher has only the rules.
    Text {
        matcher: Arc<Matcher>,
        stored: Option<TestData>,
    },
    Checked {
        checker: String,
        arguments: Vec<String>,
        answer: TestData,
        is_interactive: bool,
    },
}

#[async_trait]
impl Check for ProgramTest {
    async fn run(&self, mut context: Context<'_>) -> Result<Mark, Failure> {
        let Some(line) = self.commands.get(&context.language) else {
            return Ok(Mark::without_command(context.language, context.locale));
        };
        let input = self.stdin.fetch(context.assets).await?;
        let (run, judgement) = self.run_and_judge(line, &input, &mut context).await?;
        let Judgement { verdict, score, report, metadata } = judgement;
        let Context { language, locale, workspace, grading_files, .. } = context;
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
            // An interactor's input is its secret.
            if self.has_input
                && !matches!(self.expectation, Expectation::Checked { is_interactive: true, .. })
            {
                help.push(report::input(&input, locale).await?);
            }
        }
        let metadata = run.metadata(verdict).into_iter().chain(metadata).collect();
        Ok(Mark { score, report: report.around(help), metadata, ..Mark::default() })
    }

    fn runs_default_command(&self, language: Language) -> bool {
        command::runs_default(&self.commands, language)
    }

    fn asset_keys(&self) -> Vec<&str> {
        let answer = match &self.expectation {
            Expectation::Nothing => None,
            Expectation::Text { stored, .. } => stored.as_ref(),
            Expectation::Checked { answer, .. } => Some(answer),
        };
        [&self.stdin].into_iter().chain(answer).filter_map(TestData::asset_key).collect()
    }

    fn checker(&self) -> Option<&str> {
        match &self.expectation {
            Expectation::Checked { checker, .. } => Some(checker),
            _ => None,
        }
    }
}

impl ProgramTest {
    async fn run_and_judge(
        &self,
        line: &str,
        input: &Content,
        context: &mut Context<'_>,
    ) -> Result<(Execution, Judgement), Failure> {
        let (limits, locale) = (context.limits, context.locale);
        if let Expectation::Checked { checker, arguments, answer, is_interactive: true } =
            &self.expectation
        {
            let case = Case {
                arguments,
                input: input.clone(),
                answer: answer.fetch(context.assets).await?,
            };
            let program = (&mut *context.workspace, line, limits);
            let interaction = Box::pin(context.checkers.interact(checker, case, program)).await?;
            let judgement = judging::of_interaction(&interaction, limits, locale);
            return Ok((interaction.run, judgement));
        }
        let artifact = self.artifact.as_deref();
        let mut run = context.workspace.run_on(line, input.into(), limits, artifact).await?;
        let judgement = match run.end {
            End::Exited(0) => self.judge(&mut run, input, context).await?,
            _ => judging::of_abnormal_end(&run, limits, locale),
        };
        Ok((run, judgement))
    }
}
