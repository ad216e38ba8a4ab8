//! Implements the template `dialogue`, whose tests talk to a program in a terminal as a person would.

mod script;
#[cfg(test)]
mod tests;

use std::time::Duration;

use async_trait::async_trait;

use self::script::{Script, Shortfall};
use crate::check::{Check, Context, Mark, Template, TestType, parameters};
use crate::input::format::*;
use crate::input::language::Language;
use crate::input::limits::Limits;
use crate::platform::{Conversation, End, Event, Peer};
use crate::template::command::{self, CommandByLanguage, commands};
use crate::text::locale::text;
use crate::text::markdown::{code, labelled_excerpt};
use crate::verdict::{Failure, Verdict};
use crate::workspace::ending::abnormal_end;

const DEFAULT_PATIENCE: Duration = Duration::from_secs(3);
/// The output is searched whenever the program pauses, so it is kept short.
const MAX_OUTPUT_KB: u64 = 256;

pub static TEMPLATE: Template = Template {
    name: "dialogue",
    aliases: &[],
    title: "Dialogue",
    about: "Talks to a program that prompts and reads, and shows the conversation.",
    needs_sandbox: true,
    tests: &[TestType {
        name: "dialogue",
        about: "The program prints what each step expects, and reads what it types.",
        parameters: DialogueInput::PARAMETERS,
        read: |given, languages| {
            let test = DialogueInput::keys(languages).read(given)?;
            let usual = || languages.iter().map(|&it| (it, it.default_command().into())).collect();
            Ok(Box::new(Dialogue {
                commands: test.program_command.unwrap_or_else(usual),
                script: Script { ignores_case: test.ignore_case, ..test.steps },
                patience: test.patience_s.unwrap_or(DEFAULT_PATIENCE),
                must_end: test.must_end,
            }))
        },
    }],
};

parameters! {
    struct DialogueInput(languages) {
        /// A shell command, or an object of them by language. CMD by default.
        program_command: Option<CommandByLanguage> = optional(commands(languages)),
        /// Each has a text to expect, a line to type, or first the one and then the other.
        steps: Script = required(Script::format()),
        /// Whether the expected texts match in any letter case. False by default.
        ignore_case: bool = or(boolean(), false),
        /// How long the program may sleep before it is taken to wait for input. 3 by default.
        patience_s: Option<Duration> = optional(seconds_up_to(60)),
        /// Whether the program must end with the exit code 0 after the last step. True by default.
        must_end: bool = or(boolean(), true),
    }
}

#[derive(Debug)]
struct Dialogue {
    commands: CommandByLanguage,
    script: Script,
    patience: Duration,
    must_end: bool,
}

/// What the program printed, in one piece for each turn that it reached.
struct Printed {
    by_turn: Vec<Vec<u8>>,
    /// Whether we stopped the program, which would otherwise have gone on waiting.
    was_stopped: bool,
}

#[async_trait]
impl Check for Dialogue {
    async fn run(&self, context: Context<'_>) -> Result<Mark, Failure> {
        let Context { language, locale, limits, workspace, grading_files, .. } = context;
        let Some(line) = self.commands.get(&language) else {
            return Ok(Mark::without_command(language, locale));
        };
        let limits = Limits { output_kb: limits.output_kb.min(MAX_OUTPUT_KB), ..limits };
        let (conversation, peer) = Conversation::new(true, self.patience);
        let (run, printed) =
            tokio::join!(workspace.converse(line, limits, conversation), self.talk(peer));
        let run = run?;

        let wrong = |sentence| (Verdict::WrongAnswer, sentence);
        let (verdict, summary) =
            match (self.script.shortfall(&printed.by_turn), printed.was_stopped) {
                (_, false) if run.end != End::Exited(0) => abnormal_end(&run, limits, locale),
                (Some(Shortfall::Unprinted(expected)), true) => {
                    wrong(text!(locale, "dialogue-waits", expected = code(expected)))
                }
                (Some(Shortfall::Unprinted(expected)), false) => {
                    wrong(text!(locale, "dialogue-ended", expected = code(expected)))
                }
                (Some(Shortfall::Unread(typed)), _) => {
                    wrong(text!(locale, "dialogue-unread", typed = code(typed)))
                }
                (None, true) if self.must_end => wrong(text!(locale, "dialogue-goes-on")),
                (None, _) => (Verdict::Accepted, text!(locale, "dialogue-right")),
            };
        workspace.require_tools(line, &run).await?;
        let mut parts = vec![summary];
        if verdict != Verdict::Accepted {
            workspace.require_build(line, &run).await?;
            parts.extend(grading_files.hints(line, &[], &run.stdout, locale));
        }
        let screen = self.script.screen(&printed.by_turn);
        parts.push(labelled_excerpt(locale, &text!(locale, "label-terminal"), &screen));
        Ok(Mark {
            score: verdict.score(),
            report: parts.join("\n\n"),
            metadata: run.metadata(verdict),
            ..Mark::default()
        })
    }

    fn runs_default_command(&self, language: Language) -> bool {
        command::runs_default(&self.commands, language)
    }
}

impl Dialogue {
    /// Types each line once the program has printed what comes before it, and has gone to sleep.
    async fn talk(&self, mut program: Peer) -> Printed {
        let mut by_turn = vec![Vec::new()];
        let was_stopped = loop {
            match program.next().await {
                Some(Event::Output(piece)) => {
                    by_turn.last_mut().expect("there is one").extend(piece)
                }
                Some(Event::Asleep { is_stuck, .. }) => match self.script.shortfall(&by_turn) {
                    Some(Shortfall::Unread(line)) => {
                        program.say(format!("{line}\n").into());
                        by_turn.push(Vec::new());
                    }
                    None if !self.must_end => break true,
                    _ if is_stuck => break true,
                    _ => {}
                },
                Some(Event::Ended(_)) | None => break false,
            }
        };
        Printed { by_turn, was_stopped }
    }
}
