//! Starts and watches the student's server, which runs beside commands until the sandbox ends.

use std::io::{self, ErrorKind, PipeReader, Read};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream};
use std::os::fd::AsFd;
use std::process::Stdio;
use std::time::Duration;

use gradefleet_agent::{End, Serve, Served};

use crate::children::{self, ChildSignals, Reaped};
use crate::clock::Clock;
use crate::link::Link;
use crate::poll::{self, Watch};
use crate::{cgroup, processes, student};

const PROBE_INTERVAL: Duration = Duration::from_millis(10);
const STDERR_TAIL_BYTES: usize = 4000;
/// A server that listens on `localhost` gets whichever the image's resolver names first.
const LOOPBACK: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

pub struct Service<'a> {
    pub children: &'a ChildSignals,
    /// While the server runs, this is the process id of its shell, and so of its session.
    running: Option<u32>,
    end: Option<End>,
    /// The address on which the server first took a connection.
    address: Option<SocketAddr>,
    /// The connection that found the server ready is kept for the first request, because hand-written
    /// servers often crash on one that ends without a request.
    first_connection: Option<TcpStream>,
    stderr: Option<PipeReader>,
    stderr_tail: Vec<u8>,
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
            first_connection: None,
            stderr: None,
            stderr_tail: Vec::new(),
            memory_kills_before: 0,
            cpu: Duration::ZERO,
        }
    }

    /// Starts the server. Returns when its port takes a connection, it has ended, or its time is up.
    pub fn start(&mut self, serve: &Serve, link: &mut Link) -> io::Result<Served> {
        let (stderr, child_stderr) = student::with_file_access(io::pipe)?;
        rustix::io::ioctl_fionbio(&stderr, true)?;
        self.memory_kills_before = cgroup::memory_kills();
        let shell = student::shell(&serve.command)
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
                Some(patience) => _ = self.supervise([None; 3], patience.min(PROBE_INTERVAL)),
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
        let found = addresses.find_map(|it| Some((it, open(it, PROBE_INTERVAL).ok()?)));
        (self.address, self.first_connection) = found.unzip();
        self.first_connection.is_some()
    }

    /// Returns a non-blocking connection on which nothing has been sent yet.
    pub fn connect(&mut self, timeout: Duration) -> io::Result<TcpStream> {
        match self.first_connection.take().filter(is_untouched) {
            Some(first_connection) => Ok(first_connection),
            None => open(self.address.ok_or(ErrorKind::ConnectionRefused)?, timeout),
        }
    }

    pub fn state(&mut self, counted: Duration) -> Served {
        self.supervise([None; 3], Duration::ZERO);
        Served { end: self.end, counted_ms: counted.as_millis() as u64 }
    }

    pub fn stderr_tail(&self) -> &[u8] {
        &self.stderr_tail
    }

    pub fn supervise_until_readable(&mut self, source: &impl AsFd) {
        let watched = [poll::readable(source), None, None];
        while self.is_running() && !self.supervise(watched, Duration::from_secs(60))[0] {}
    }

    /// Waits as [`poll::wait_for_any`] does, and looks after the service. No command may be running.
    pub fn supervise(
        &mut self,
        [first, second, third]: [Watch; 3],
        timeout: Duration,
    ) -> [bool; 3] {
        let [first, second, third, _, _] = poll::wait_for_any(
            [first, second, third, self.children.watch(), self.stderr_watch()],
            timeout,
        );
        self.read_stderr();
        self.children.clear();
        while let Some(process) = children::reap_ended() {
            self.notice(&process);
        }
        if let Some(end) = self.end {
            self.stop(end);
        }
        [first, second, third]
    }

    pub fn stderr_watch(&self) -> Watch<'_> {
        self.stderr.as_ref().and_then(poll::readable)
    }

    /// Reads some of the server's error output, and returns whether there was any.
    pub fn read_stderr(&mut self) -> bool {
        let mut buffer = [0; 32 * 1024];
        let Some(Ok(count)) = self.stderr.as_mut().map(|pipe| pipe.read(&mut buffer)) else {
            return false;
        };
        self.stderr.take_if(|_| count == 0);
        self.stderr_tail.extend(&buffer[..count]);
        self.stderr_tail.drain(..self.stderr_tail.len().saturating_sub(STDERR_TAIL_BYTES));
        count > 0
    }

    /// Notes the server's end if this is its shell. Call it for every process that is reaped.
    pub fn notice(&mut self, process: &Reaped) {
        if self.running.take_if(|shell| *shell == process.pid).is_some() {
            let was_killed_for_memory = cgroup::memory_kills() > self.memory_kills_before;
            self.end = Some(if was_killed_for_memory { End::MemoryLimit } else { process.end() });
        }
    }

    /// Kills every process in the sandbox.
    pub fn stop(&mut self, end: End) {
        children::kill_all().for_each(drop);
        while self.read_stderr() {}
        (self.running, self.end) = (None, Some(end));
    }

    /// Returns the processor time that the server has been seen to use.
    pub fn cpu(&mut self) -> Duration {
        if let Some(session) = self.running {
            let (own, _) = processes::split_by_session(session);
            self.cpu = self.cpu.max(own.iter().map(|process| process.cpu).sum());
        }
        self.cpu
    }

    /// Kills every process that is not the server's, and returns those that were reaped.
    pub fn kill_others(&mut self) -> Vec<Reaped> {
        let mut reaped = Vec::new();
        while let Some(session) = self.running {
            let others = || processes::split_by_session(session).1;
            if others().is_empty() {
                return reaped;
            }
            // A program that keeps forking would outrun the list.
            children::with_all_stopped(|| {
                others().iter().for_each(|process| children::kill(process.pid))
            });
            std::thread::sleep(Duration::from_millis(1));
            reaped.extend(std::iter::from_fn(children::reap_ended).inspect(|it| self.notice(it)));
        }
        reaped.extend(children::kill_all());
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

/// Returns whether the server has neither written to the connection nor closed it.
fn is_untouched(stream: &TcpStream) -> bool {
    stream.peek(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
}
