//! Runs one command, from its start to the death of everything that it started.

use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::time::Duration;

use gradefleet_agent::{End, Ran, Reply, Run};

use crate::files::{Artifact, ArtifactWatch};
use crate::link::Link;
use crate::meter::Meter;
use crate::plain_command::{self, PlainCommand};
use crate::service::Service;
use crate::{cases, cgroup, children, poll, student};

const BUFFER_BYTES: usize = 32 * 1024;

pub fn run(run: &Run, link: &mut Link, service: &mut Service) -> io::Result<Ran> {
    let watch = run.artifact.as_deref().map(ArtifactWatch::start);
    let memory_kills = cgroup::memory_kills();
    let mut meter = Meter::start(link, service);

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
    let (wall, counted) = (meter.clock.elapsed(link), meter.clock.total(link));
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
    stdin: Option<PipeWriter>,
    stdout: Output,
    stderr: Output,
}

impl Program {
    fn spawn(run: &Run, service: &Service) -> io::Result<Self> {
        // Programs open /dev/stdin and /dev/stdout by name, which only a pipe's owner may do.
        let pipe = || student::with_file_access(io::pipe);
        let (child_stdin, stdin) = pipe()?;
        let (stdout, child_stdout) = pipe()?;
        let (stderr, child_stderr) = pipe()?;
        rustix::io::ioctl_fionbio(&stdin, true)?;
        let stdout = Output::new(stdout, Reply::Stdout, run.output_bytes)?;
        let stderr = Output::new(stderr, Reply::Stderr, run.output_bytes)?;

        // A plain command has no process group of its own, so a signal to its group would reach
        // the student's server.
        let is_plain = !service.is_running() && PlainCommand::parse(&run.command).is_some();
        let start = if is_plain { student::program_or_shell } else { student::shell };
        let mut shell = start(&run.command);
        shell.stdin(child_stdin).stdout(child_stdout).stderr(child_stderr);
        Ok(Self { pid: shell.spawn()?.id(), is_plain, stdin: Some(stdin), stdout, stderr })
    }

    /// Feeds and drains the program until it exits or passes a limit.
    fn supervise(
        &mut self,
        run: &Run,
        link: &mut Link,
        service: &mut Service,
        meter: &mut Meter,
    ) -> io::Result<End> {
        // The input is read after the fork, so that it does not show in the program's memory use.
        let input = link.whole_body()?;
        let mut unsent = input.as_slice();

        loop {
            if unsent.is_empty() {
                self.stdin = None;
            }
            let patience = match meter.until_next_check(run, link, service) {
                Ok(patience) => patience,
                Err(end) => return Ok(end),
            };
            link.heartbeat()?;
            let watched = [
                poll::hung_up(link.input()),
                service.children.watch(),
                self.stdin.as_ref().and_then(poll::writable),
                self.stdout.pipe.as_ref().and_then(poll::readable),
                self.stderr.pipe.as_ref().and_then(poll::readable),
                service.stderr_watch(),
            ];
            let [hung_up, child_ended, stdin, stdout, stderr, service_stderr] =
                poll::wait_for_any(watched, patience);
            if hung_up {
                return Err(ErrorKind::ConnectionAborted.into());
            }
            if stdin && let Some(pipe) = &mut self.stdin {
                meter.clock.note_relaying();
                unsent = match pipe.write(unsent) {
                    Ok(written) => &unsent[written..],
                    Err(error) if error.kind() == ErrorKind::WouldBlock => unsent,
                    // A program need not read its input.
                    Err(_) => &[],
                };
            }
            let printed = if stdout { self.stdout.forward(link)? } else { &[] };
            if run.times_cases && !printed.is_empty() {
                meter.cases.read(printed);
                // If a case brings the container down, the worker must know which case it was.
                if !cases::has_only_marks(printed) {
                    link.finish_request()?;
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

/// One output stream, passed on as it comes so that it never counts as the sandbox's memory.
struct Output {
    pipe: Option<PipeReader>,
    reply: Reply,
    buffer: Vec<u8>,
    allowance: usize,
    overflowed: bool,
}

impl Output {
    fn new(pipe: PipeReader, reply: Reply, limit: u64) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&pipe, true)?;
        let buffer = vec![0; BUFFER_BYTES];
        Ok(Self { pipe: Some(pipe), reply, buffer, allowance: limit as usize, overflowed: false })
    }

    /// Returns what it has read, which is empty if there was nothing.
    fn forward(&mut self, link: &mut Link) -> io::Result<&[u8]> {
        let Some(pipe) = &mut self.pipe else { return Ok(&[]) };
        let count = match pipe.read(&mut self.buffer) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(&[]),
            read => read?,
        };
        if count == 0 {
            self.pipe = None;
        }
        let kept = count.min(self.allowance);
        self.allowance -= kept;
        self.overflowed |= kept < count;
        if kept > 0 {
            link.send(self.reply.clone(), &self.buffer[..kept])?;
        }
        Ok(&self.buffer[..count])
    }
}
