//! Makes a program's standard streams, as pipes or as a terminal, and moves data through them.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;

use gradefleet_agent::{Reply, Run};
use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, LocalModes, OptionalActions, OutputModes, Winsize};

use crate::link::Link;
use crate::poll::{self, Watch};
use crate::student;

pub const BUFFER_BYTES: usize = 32 * 1024;
/// Only this much of the input is held at a time, since the agent's memory counts as the sandbox's.
const INPUT_PIECE_BYTES: u64 = 256 * 1024;

/// The agent's ends of the streams.
pub struct Streams {
    pub stdin: Input,
    pub stdout: Output,
    pub stderr: Output,
}

impl Streams {
    /// Also returns the program's ends, in their usual order.
    pub fn open(run: &Run) -> io::Result<(Self, [OwnedFd; 3])> {
        // Programs open /dev/stdin and /dev/stdout by name, which only a stream's owner may do.
        let ((stdin, stdout, stderr), theirs) = student::with_file_access(|| {
            if is_terminal(run) {
                let (ours, theirs) = open_terminal()?;
                let theirs = [theirs.try_clone()?, theirs.try_clone()?, theirs];
                return io::Result::Ok(((ours.try_clone()?, ours, None), theirs));
            }
            let (stdin, stdout, stderr) = (io::pipe()?, io::pipe()?, io::pipe()?);
            let ours = (stdin.1.into(), stdout.0.into(), Some(stderr.0.into()));
            Ok((ours, [stdin.0.into(), stdout.1.into(), stderr.1.into()]))
        })?;
        let streams = Self {
            stdin: Input {
                stream: Some(non_blocking(stdin)?),
                unsent: VecDeque::new(),
                awaits_more: run.conversation.is_some(),
            },
            stdout: Output::new(Some(stdout), Reply::Stdout, run.output_bytes)?,
            stderr: Output::new(stderr, Reply::Stderr, run.output_bytes)?,
        };
        Ok((streams, theirs))
    }
}

pub fn is_terminal(run: &Run) -> bool {
    run.conversation.is_some_and(|conversation| conversation.is_terminal)
}

fn open_terminal() -> io::Result<(OwnedFd, OwnedFd)> {
    let ours = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?;
    pty::unlockpt(&ours)?;
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let theirs = rustix::fs::open(pty::ptsname(&ours, Vec::new())?, flags, Mode::empty())?;
    // The output must be the program's own, with no echo in it and no carriage returns added.
    let mut settings = termios::tcgetattr(&theirs)?;
    settings.local_modes -= LocalModes::ECHO;
    settings.output_modes -= OutputModes::OPOST;
    termios::tcsetattr(&theirs, OptionalActions::Now, &settings)?;
    termios::tcsetwinsize(&theirs, Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 })?;
    Ok((ours, theirs))
}

fn non_blocking(stream: OwnedFd) -> io::Result<File> {
    rustix::io::ioctl_fionbio(&stream, true)?;
    Ok(stream.into())
}

/// The program's input. It is the body of the request, or else comes in a conversation's frames.
pub struct Input {
    stream: Option<File>,
    unsent: VecDeque<u8>,
    awaits_more: bool,
}

impl Input {
    /// Adds a conversation's next piece. An empty one ends the input.
    pub fn add(&mut self, piece: &[u8]) {
        self.awaits_more &= !piece.is_empty();
        if self.stream.is_some() {
            self.unsent.extend(piece);
        }
    }

    pub fn has_backlog(&self) -> bool {
        self.unsent.len() as u64 >= INPUT_PIECE_BYTES
    }

    /// Closes the stream if all is written, and otherwise returns what to wait for.
    pub fn watch(&mut self, link: &Link) -> Watch<'_> {
        let has_more = !self.unsent.is_empty() || link.has_more_body();
        self.stream.take_if(|_| !has_more && !self.awaits_more);
        self.stream.as_ref().filter(|_| has_more).and_then(poll::writable)
    }

    pub fn feed(&mut self, link: &mut Link) -> io::Result<()> {
        let Some(stream) = &mut self.stream else { return Ok(()) };
        if self.unsent.is_empty() {
            self.unsent = link.piece_of_body(INPUT_PIECE_BYTES)?.into();
        }
        match stream.write(self.unsent.as_slices().0) {
            Ok(written) => drop(self.unsent.drain(..written)),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            // A program need not read its input.
            Err(_) => (self.stream, self.unsent) = Default::default(),
        }
        Ok(())
    }
}

/// One output stream, passed on as it comes so that it never counts as the sandbox's memory.
pub struct Output {
    stream: Option<File>,
    reply: Reply,
    buffer: Vec<u8>,
    allowance: usize,
    pub overflowed: bool,
}

impl Output {
    fn new(stream: Option<OwnedFd>, reply: Reply, limit: u64) -> io::Result<Self> {
        let (stream, buffer) = (stream.map(non_blocking).transpose()?, vec![0; BUFFER_BYTES]);
        Ok(Self { stream, reply, buffer, allowance: limit as usize, overflowed: false })
    }

    pub fn watch(&self) -> Watch<'_> {
        self.stream.as_ref().and_then(poll::readable)
    }

    /// Returns what it has read, which is empty if there was nothing.
    pub fn forward(&mut self, link: &mut Link) -> io::Result<&[u8]> {
        let Some(stream) = &mut self.stream else { return Ok(&[]) };
        let count = match stream.read(&mut self.buffer) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(&[]),
            // This is how a terminal ends.
            Err(error) if error.raw_os_error() == Some(libc::EIO) => 0,
            read => read?,
        };
        if count == 0 {
            self.stream = None;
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
