//! Runs a checker as an interactor: its output is the program's input, and the other way round.
//!
//! The two stay in their own sandboxes, and we pass the bytes between them. As in Kattis, whichever
//! goes wrong first decides the verdict.

use super::{ACCEPTED, Case, CheckerResult, Checkers, WRONG, print_feedback};
use crate::input::limits::Limits;
use crate::platform::{Conversation, End, Event, Execution, Peer};
use crate::verdict::Failure;
use crate::workspace::Workspace;

/// Only the start of a long exchange is kept for the report.
const TRANSCRIPT_BYTES: usize = 4000;

pub(crate) struct Interaction {
    pub run: Execution,
    /// This is `None` if the program failed before the interactor had turned it down.
    pub ruling: Option<CheckerResult>,
    /// Whether each side was waiting for the other.
    pub is_deadlocked: bool,
    /// The program's lines start with `>`, and the interactor's with `<`.
    pub transcript: String,
}

/// Says what brought an exchange to its end.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    /// The interactor has ruled, or has broken.
    Ruled,
    ProgramFailed,
    Deadlock,
}

#[derive(Default)]
struct Transcript {
    text: Vec<u8>,
    speaker: u8,
    is_cut: bool,
}

impl Checkers<'_> {
    /// Runs `line` in the student's workspace, against the checker `name`.
    pub async fn interact(
        &mut self,
        name: &str,
        case: Case<'_>,
        (workspace, line, limits): (&mut Workspace, &str, Limits),
    ) -> Result<Interaction, Failure> {
        let checker = &self.by_name[name];
        let own_line = checker.line(case.arguments);
        // A program that asks too much must reach its own limit first.
        let own_limits = Limits { output_kb: checker.ceilings.max_output_kb, ..checker.limits() };
        let own_workspace = self.workspace_with(name, case).await?;

        let (of_program, program) = Conversation::new(false, limits.wall);
        let (of_interactor, interactor) = Conversation::new(false, limits.wall);
        let mut transcript = Transcript::default();
        let (run, own_run, ending) = tokio::join!(
            workspace.converse(line, limits, of_program),
            own_workspace.converse(&own_line, own_limits, of_interactor),
            relay(program, interactor, &mut transcript),
        );
        let (mut run, own_run) = (run?, own_run?);

        let mut ruling = None;
        if ending == Ending::Deadlock {
            run.end = End::WallLimit;
        } else if ending == Ending::Ruled {
            if !matches!(own_run.end, ACCEPTED | WRONG) {
                own_workspace.require_tools(&checker.command, &own_run).await?;
            }
            let feedback = own_workspace.run(&print_feedback(), &[], own_limits, None).await?;
            ruling = Some(checker.ruling(name, &own_run, &feedback.stdout)?);
        }
        let cut = if transcript.is_cut { "…" } else { "" };
        let transcript = format!("{}{cut}", String::from_utf8_lossy(&transcript.text));
        Ok(Interaction { run, ruling, is_deadlocked: ending == Ending::Deadlock, transcript })
    }
}

/// Passes each side's output to the other, until the verdict is known. Returning stops both.
async fn relay(mut program: Peer, mut interactor: Peer, transcript: &mut Transcript) -> Ending {
    let (mut program_runs, mut interactor_runs) = (true, true);
    while program_runs || interactor_runs {
        tokio::select! {
            event = program.next(), if program_runs => match event {
                Some(Event::Output(piece)) => {
                    transcript.add(b'>', &piece);
                    interactor.say(piece);
                }
                Some(Event::Asleep { .. }) => {}
                Some(Event::Ended(End::Exited(0))) => {
                    program_runs = false;
                    interactor.end_input();
                }
                Some(Event::Ended(_)) | None => return Ending::ProgramFailed,
            },
            event = interactor.next(), if interactor_runs => match event {
                Some(Event::Output(piece)) => {
                    transcript.add(b'<', &piece);
                    program.say(piece);
                }
                Some(Event::Asleep { .. }) => {}
                Some(Event::Ended(ACCEPTED)) => {
                    interactor_runs = false;
                    program.end_input();
                }
                Some(Event::Ended(_)) | None => return Ending::Ruled,
            },
        }
        if program.is_stuck && interactor.is_stuck {
            return Ending::Deadlock;
        }
    }
    Ending::Ruled
}

impl Transcript {
    fn add(&mut self, speaker: u8, piece: &[u8]) {
        for &byte in piece {
            if self.text.len() >= TRANSCRIPT_BYTES {
                return self.is_cut = true;
            }
            let is_in_a_line = self.text.last().is_some_and(|&last| last != b'\n');
            if is_in_a_line && self.speaker != speaker {
                self.text.push(b'\n');
            }
            if !is_in_a_line || self.speaker != speaker {
                self.text.extend([speaker, b' ']);
            }
            self.speaker = speaker;
            self.text.push(byte);
        }
    }
}
