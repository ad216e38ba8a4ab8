//! Runs one command, from its start to the death of everything that it started.

use std::io::{self, ErrorKind};
use std::time::Duration;

use gradefleet_agent::{End, Ran, Reply, Request, Run};

use crate::files::{Artifact, ArtifactWatch};
use crate::link::Link;
use crate::meter::Meter;
use crate::plain_command::{self, PlainCommand};
use crate::service::Service;
use crate::streams::{self, BUFFER_BYTES, Input, Output, Streams};
use crate::waits::Waits;
use crate::{cases, cgroup, children, poll, student};

pub fn run(run: &Run, link: &mut Link, service: &mut Service) -> io::Result<Ran> {
    let watch = run.artifact.as_deref().map(ArtifactWatch::start);
    let memory_kills = cgroup::memory_kills();
    let mut meter = Meter::start(run, link, service);

    let mut program = match Program::spawn(run, service) {
        // The service has used up the sandbox's processes, which must cost only its own tests.
        Err(_) if service.is_running() => {
            service.stop(End::Signalled(9));
            Program::spawn(run, service)?
        }
        spawned => spawned?,
    };
    meter.only_pid = service.is_running().then_some(program.pid);
    let supervised = program.supervise(run, link, service, &mut meter);
    let answered = meter.waits.as_ref().map_or(Duration::ZERO, Waits::answered);
    let (wall, counted) =
        (meter.clock.elapsed(link), meter.clock.total(link).saturating_sub(answered));
    let is_thrashing = matches!(supervised, Ok(End::CpuLimit | End::WallLimit | End::CaseLimit))
        && cgroup::is_memory_full();
    service.kill_others().iter().for_each(|process| meter.add(process));
    let mut first_end = supervised?;
    while !program.stdout.forward(link)?.is_empty() {}
    while !program.stderr.forward(link)?.is_empty() {}
    if let (End::Signalled(signal), true) = (first_end, program.is_plain) {
        let (end, message) = plain_command::as_a_shell_reports(signal);
        first_end = end;
        if !program.stderr.overflowed {
            link.send(Reply::Stderr, message.as_bytes())?;
        }
    }

    let cpu = meter.cpu(service);
    let end = match first_end {
        _ if program.stdout.overflowed => End::OutputLimit,
        end if end != End::Exited(0) && cgroup::memory_kills() > memory_kills => End::MemoryLimit,
        _ if is_thrashing => End::MemoryLimit,
        // Too much error output is only dropped. But a program that never stops writing it is
        // reported as over its output limit, which says more than a time limit would.
        End::CpuLimit | End::WallLimit if program.stderr.overflowed => End::OutputLimit,
        _ if run.cpu_ms.is_some_and(|limit| cpu > Duration::from_millis(limit)) => End::CpuLimit,
        end => end,
    };
    match watch.map(|watch| watch.collect(run.artifact_bytes)) {
        Some(Artifact::Content(content)) => link.send(Reply::Artifact, &content)?,
        Some(Artifact::TooLarge) => link.send(Reply::ArtifactTooLarge, &[])?,
        Some(Artifact::Missing) | None => {}
    }
    Ok(Ran {
        end,
        cpu_ms: cpu.as_millis() as u64,
        wall_ms: wall.as_millis() as u64,
        counted_ms: counted.as_millis() as u64,
        memory_kb: meter.max_rss_kb,
        stored_bytes: cgroup::stored_bytes(),
    })
}

struct Program {
    pid: u32,
    /// Whether the command is started without a shell.
    is_plain: bool,
    stdin: Input,
    stdout: Output,
    stderr: Output,
}

impl Program {
    fn spawn(run: &Run, service: &Service) -> io::Result<Self> {
        let (Streams { stdin, stdout, stderr }, [their_stdin, their_stdout, their_stderr]) =
            Streams::open(run)?;
        // A plain command has no process group of its own, so a signal to its group would reach
        // the student's server. It would not get a terminal's variable either.
        let may_be_plain = !service.is_running() && !streams::is_terminal(run);
        let plain = PlainCommand::parse(&run.command).filter(|_| may_be_plain);
        let is_plain = plain.is_some();
        let mut shell = student::program_or_shell(plain, &run.command);
        if streams::is_terminal(run) {
            shell.env("TERM", "dumb");
        }
        shell.stdin(their_stdin).stdout(their_stdout).stderr(their_stderr);
        Ok(Self { pid: shell.spawn()?.id(), is_plain, stdin, stdout, stderr })
    }

    /// Feeds and drains the program until it exits or passes a limit.
    fn supervise(
        &mut self,
        run: &Run,
        link: &mut Link,
        service: &mut Service,
        meter: &mut Meter,
    ) -> io::Result<End> {
        meter.waits.iter_mut().for_each(|waits| waits.start_wait(&mut meter.clock, link));
        loop {
            let patience = match meter.until_next_check(run, link, service) {
                Ok(patience) => patience,
                Err(end) => return Ok(end),
            };
            link.heartbeat()?;
            // Output that is still in its stream must reach the worker before the news of a sleep.
            let has_output = || poll::wait_for_any([self.stdout.watch()], Duration::ZERO)[0];
            let has_backlog = self.stdin.has_backlog();
            if let Some(waits) = &mut meter.waits {
                waits.has_backlog = has_backlog;
                if let Some(asleep) = waits.news(&meter.clock).filter(|_| !has_output()) {
                    link.send(Reply::Asleep(asleep), &[])?;
                }
                link.flush()?;
            }
            let takes_input = meter.waits.is_some() && !has_backlog;
            let from_worker = if takes_input { poll::readable } else { poll::hung_up };
            let watched = [
                from_worker(link.input()),
                service.children.watch(),
                self.stdin.watch(link),
                self.stdout.watch(),
                self.stderr.watch(),
                service.stderr_watch(),
            ];
            let [from_worker, child_ended, stdin, stdout, stderr, service_stderr] =
                poll::wait_for_any(watched, patience);
            if from_worker {
                let Some(waits) = meter.waits.as_mut().filter(|_| takes_input) else {
                    return Err(ErrorKind::ConnectionAborted.into());
                };
                if link.next_request()?.ok_or(ErrorKind::ConnectionAborted)? != Request::Send {
                    return Ok(End::Signalled(libc::SIGKILL as u64));
                }
                let piece = link.whole_body()?;
                self.stdin.add(&piece);
                waits.note_input(piece.is_empty(), &mut meter.clock, link);
            }
            if stdin {
                meter.clock.note_relaying();
                self.stdin.feed(link)?;
            }
            let printed = if stdout { self.stdout.forward(link)? } else { &[] };
            if stdout && let Some(waits) = &mut meter.waits {
                waits.note_output(&mut meter.clock, link);
            }
            if run.times_cases && !printed.is_empty() {
                meter.cases.read(printed);
                // If a case brings the container down, the worker must know which case it was.
                if !cases::has_only_marks(printed) {
                    link.flush()?;
                }
            }
            let complained = if stderr { self.stderr.forward(link)? } else { &[] };
            // With this much in a pipe, the program may have been waiting for room.
            if printed.len().max(complained.len()) >= BUFFER_BYTES / 2 {
                meter.clock.note_relaying();
            }
            if self.stdout.overflowed {
                return Ok(End::OutputLimit);
            }
            if service_stderr {
                service.read_stderr();
            }
            if child_ended {
                service.children.clear();
                while let Some(process) = children::reap_ended() {
                    service.notice(&process);
                    meter.add(&process);
                    if process.pid == self.pid {
                        return Ok(process.end());
                    }
                }
            }
        }
    }
}
