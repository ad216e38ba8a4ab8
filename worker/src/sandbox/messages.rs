//! Translates between the engine's terms and the agent's.

use std::io;
use std::time::Duration;

use gradefleet_agent::{self as agent, Asleep, Ran, Reply, Request, Serve, Served, WriteFile};
use gradefleet_engine::assignment::service::Service;
use gradefleet_engine::platform::{
    Artifact, CASE_MARK, Command, Conversation, End, Event, Execution, MAX_ARTIFACT_BYTES, Owner,
    SandboxFile, ServiceState,
};

use super::link::Replies;

const _: () = assert!(agent::CASE_MARK == CASE_MARK, "test runners and the agent use one mark");

/// Gathers the output of a run in `execution`, and returns its last reply. In a conversation, `tell`
/// hears of each event as it comes.
pub(super) async fn collect(
    replies: &mut Replies,
    execution: &mut Execution,
    tell: impl Fn(Event),
) -> io::Result<Ran> {
    loop {
        match replies.next().await? {
            (Reply::Stdout, body) => {
                execution.stdout.extend(&body);
                tell(Event::Output(body.into()));
            }
            (Reply::Asleep(Asleep { inputs, is_stuck }), _) => {
                tell(Event::Asleep { inputs, is_stuck })
            }
            (Reply::Stderr, body) => execution.stderr.extend(body),
            (Reply::Artifact, body) => execution.artifact = Artifact::Content(body),
            (Reply::ArtifactTooLarge, _) => execution.artifact = Artifact::TooLarge,
            (Reply::Ran(ran), _) => return Ok(ran),
            (Reply::Refused(reason), _) => return Err(io::Error::other(reason)),
            _ => return Err(io::ErrorKind::InvalidData.into()),
        }
    }
}

pub(super) fn write_request(file: &SandboxFile) -> Request {
    let owner = match file.owner {
        Owner::Student => agent::STUDENT_ID,
        Owner::Root => 0,
    };
    Request::Write(WriteFile {
        path: file.path.clone(),
        owner: owner.into(),
        mode: file.mode.into(),
    })
}

pub(super) fn run_request(command: &Command, conversation: Option<&Conversation>) -> Request {
    let milliseconds = |time: Duration| time.as_millis() as u64;
    Request::Run(agent::Run {
        command: command.line.to_owned(),
        cpu_ms: command.limits.cpu.map(milliseconds),
        wall_ms: milliseconds(command.limits.wall),
        cutoff_ms: milliseconds(command.cutoff),
        times_cases: command.times_cases,
        output_bytes: command.limits.output_kb * 1024,
        artifact: command.artifact.map(str::to_owned),
        artifact_bytes: MAX_ARTIFACT_BYTES,
        conversation: conversation.map(|conversation| agent::Conversation {
            is_terminal: conversation.is_terminal,
            patience_ms: milliseconds(conversation.patience),
        }),
    })
}

pub(super) fn serve_request(service: &Service) -> Request {
    Request::Serve(Serve {
        command: service.line.clone(),
        port: service.port.into(),
        ready_ms: service.ready_timeout.as_millis() as u64,
    })
}

pub(super) fn state_of(served: Served, stderr: Vec<u8>) -> ServiceState {
    ServiceState {
        end: served.end.map(end_of),
        stderr,
        counted: Duration::from_millis(served.counted_ms),
    }
}

pub(super) fn end_of(end: agent::End) -> End {
    match end {
        agent::End::Exited(code) => End::Exited(code as i32),
        agent::End::Signalled(signal) => End::Signalled(signal as i32),
        agent::End::CpuLimit => End::CpuLimit,
        agent::End::WallLimit => End::WallLimit,
        agent::End::CaseLimit => End::CaseLimit,
        agent::End::Cutoff => End::Cutoff,
        agent::End::MemoryLimit => End::MemoryLimit,
        agent::End::OutputLimit => End::OutputLimit,
    }
}
