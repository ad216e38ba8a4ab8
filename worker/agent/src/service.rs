//! The student's server, which lives on beside commands until the sandbox ends.

use std::io::{self, ErrorKind, PipeReader, Read};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream};
use std::os::fd::{AsRawFd, RawFd};
use std::process::Stdio;
use std::time::Duration;

use gradefleet_agent::{End, Serve, Served};

use crate::clock::Clock;
use crate::link::Link;
use crate::sys::{self, ChildSignals, PollFd, READABLE, Reaped};
use crate::{cgroup, processes};

const KNOCK_EVERY: Duration = Duration::from_millis(10);
const LAST_WORDS_BYTES: usize = 4000;
/// A server that listens on `localhost` gets whichever the image's resolver names first.
const LOOPBACK: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

pub struct Service<'a> {
    pub children: &'a ChildSignals,
    /// The process id of its shell, and so of its session, while it runs.
    running: Option<u32>,
    end: Option<End>,
    /// Where it was found ready.
    address: Option<SocketAddr>,
    /// The connection that found it ready is kept for the first request, because hand-written
    /// servers often crash on one that ends without a request.
    knock: Option<TcpStream>,
    stderr: Option<PipeReader>,
    last_words: Vec<u8>,
    memory_kills_before: u64,
    cpu: Duration,
}

impl<'a> Service<'a> {
    pub fn new(children: &'a ChildSignals) -> Self {
        Self {
            children,
            running: None,
            end: None,
            address: None,
            knock: None,
            stderr: None,
            last_words: Vec::new(),
            memory_kills_before: 0,
            cpu: Duration::ZERO,
        }
    }

    /// Returns when its port takes a connection, it has ended, or its time is up.
    pub fn start(&mut self, serve: &Serve, link: &mut Link) -> io::Result<Served> {
        let (stderr, child_stderr) = sys::with_file_access_of(sys::student(), io::pipe)?;
        sys::set_nonblocking(&stderr)?;
        self.memory_kills_before = cgroup::memory_kills();
        let shell = sys::student_shell(&serve.command)
            .env("PORT", serve.port.to_string())
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(child_stderr)
            .spawn()?
            .id();
        (self.running, self.stderr) = (Some(shell), Some(stderr));

        let (mut clock, limit) = (Clock::start(link), Duration::from_millis(serve.ready_ms));
        while self.is_running() {
            // The port is tried after the clock is read, so a server that got ready while the agent
            // waited for a core is not late.
            let patience = clock.patience(limit, link);
            if self.answers_on(serve.port as u16) {
                break;
            }
            match patience {
                Some(patience) => _ = self.tend(PollFd::NONE, patience.min(KNOCK_EVERY)),
                None => self.stop(End::WallLimit),
            }
            link.heartbeat()?;
        }
        Ok(self.state(clock.total(link)))
    }

    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    fn answers_on(&mut self, port: u16) -> bool {
        let mut addresses = LOOPBACK.into_iter().map(|host| SocketAddr::new(host, port));
        let found = addresses.find_map(|it| Some((it, open(it, KNOCK_EVERY).ok()?)));
        (self.address, self.knock) = found.unzip();
        self.knock.is_some()
    }

    /// A connection that does not block, and on which nothing has been said.
    pub fn connect(&mut self, timeout: Duration) -> io::Result<TcpStream> {
        match self.knock.take().filter(is_untouched) {
            Some(knock) => Ok(knock),
            None => open(self.address.ok_or(ErrorKind::ConnectionRefused)?, timeout),
        }
    }

    pub fn state(&mut self, counted: Duration) -> Served {
        self.tend(PollFd::NONE, Duration::ZERO);
        Served { end: self.end, counted_ms: counted.as_millis() as u64 }
    }

    pub fn last_words(&self) -> &[u8] {
        &self.last_words
    }

    pub fn tend_until_readable(&mut self, fd: RawFd) {
        let watched = [PollFd::new(Some(fd), READABLE), PollFd::new(None, 0)];
        while self.is_running() && !self.tend(watched, Duration::from_secs(60))[0] {}
    }

    /// Waits as [`sys::wait_for_any`] does, and looks after the service. No command may be running.
    pub fn tend(&mut self, [first, second]: [PollFd; 2], timeout: Duration) -> [bool; 2] {
        let children = PollFd::new(Some(self.children.fd()), READABLE);
        let [first, second, _, _] =
            sys::wait_for_any([first, second, children, self.talking()], timeout);
        self.listen();
        self.children.clear();
        while let Some(process) = sys::reap_ended() {
            self.notice(&process);
        }
        if let Some(end) = self.end {
            self.stop(end);
        }
        [first, second]
    }

    pub fn talking(&self) -> PollFd {
        PollFd::new(self.stderr.as_ref().map(AsRawFd::as_raw_fd), READABLE)
    }

    /// Reads some error output, and says whether there was any.
    pub fn listen(&mut self) -> bool {
        let mut buffer = [0; 32 * 1024];
        let Some(Ok(count)) = self.stderr.as_mut().map(|pipe| pipe.read(&mut buffer)) else {
            return false;
        };
        self.stderr.take_if(|_| count == 0);
        self.last_words.extend(&buffer[..count]);
        self.last_words.drain(..self.last_words.len().saturating_sub(LAST_WORDS_BYTES));
        count > 0
    }

    /// Must be told of every process that is reaped.
    pub fn notice(&mut self, process: &Reaped) {
        if self.running.take_if(|shell| *shell == process.pid).is_some() {
            let was_starved = cgroup::memory_kills() > self.memory_kills_before;
            self.end = Some(if was_starved { End::MemoryLimit } else { process.end() });
        }
    }

    /// Kills every process in the sandbox.
    pub fn stop(&mut self, end: End) {
        sys::kill_all().for_each(drop);
        while self.listen() {}
        (self.running, self.end) = (None, Some(end));
    }

    /// All that it has used, as far as it was seen.
    pub fn cpu(&mut self) -> Duration {
        if let Some(session) = self.running {
            let (own, _) = processes::split_by_session(session);
            self.cpu = self.cpu.max(own.iter().map(|process| process.cpu).sum());
        }
        self.cpu
    }

    /// Kills what a command has left, and gives all that was reaped.
    pub fn kill_others(&mut self) -> Vec<Reaped> {
        let mut reaped = Vec::new();
        while let Some(session) = self.running {
            let others = || processes::split_by_session(session).1;
            if others().is_empty() {
                return reaped;
            }
            // A program that keeps forking would outrun the list.
            sys::with_all_stopped(|| {
                others().iter().for_each(|process| sys::kill_one(process.pid))
            });
            std::thread::sleep(Duration::from_millis(1));
            reaped.extend(std::iter::from_fn(sys::reap_ended).inspect(|it| self.notice(it)));
        }
        reaped.extend(sys::kill_all());
        reaped
    }
}

fn open(address: SocketAddr, timeout: Duration) -> io::Result<TcpStream> {
    let stream = TcpStream::connect_timeout(&address, timeout.max(Duration::from_millis(1)))?;
    // With no listener, a socket that is given that very port connects to itself.
    if stream.local_addr()? == address {
        return Err(ErrorKind::ConnectionRefused.into());
    }
    stream.set_nonblocking(true)?;
    Ok(stream)
}

/// The service has neither written to it nor closed it.
fn is_untouched(stream: &TcpStream) -> bool {
    stream.peek(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
}
