//! Signals and reaps the sandbox's processes. As PID 1, the agent inherits every orphan.
#![allow(unsafe_code)]

use std::io::{self, PipeReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use gradefleet_agent::End;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::poll::{self, Watch};

/// A pipe that becomes readable when a child ends.
pub struct ChildSignals(PipeReader);

impl ChildSignals {
    pub fn install() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&reader, true)?;
        signal_hook::low_level::pipe::register(libc::SIGCHLD, writer)?;
        Ok(Self(reader))
    }

    pub fn watch(&self) -> Watch<'_> {
        poll::readable(&self.0)
    }

    pub fn clear(&self) {
        let _ = (&self.0).read(&mut [0; 256]);
    }
}

/// A process that has ended, and what it used.
pub struct Reaped {
    pub pid: u32,
    status: ExitStatus,
    pub cpu: Duration,
    pub max_rss_kb: u64,
}

impl Reaped {
    pub fn end(&self) -> End {
        match self.status.code() {
            Some(code) => End::Exited(code as u64),
            None => End::Signalled(self.status.signal().unwrap_or_default() as u64),
        }
    }
}

pub fn with_all_stopped(work: impl FnOnce()) {
    signal_all(Signal::STOP);
    work();
    signal_all(Signal::CONT);
}

pub fn kill(pid: u32) {
    let _ = Pid::from_raw(pid as i32).map(|pid| kill_process(pid, Signal::KILL));
}

/// Kills every process but the agent. None is left once the iterator has ended.
pub fn kill_all() -> impl Iterator<Item = Reaped> {
    signal_all(Signal::KILL);
    std::iter::from_fn(|| reap(libc::__WALL))
}

/// Returns a child that has already ended, if there is one.
pub fn reap_ended() -> Option<Reaped> {
    reap(libc::__WALL | libc::WNOHANG)
}

/// Returns the processor time of the agent itself, without its children's.
pub fn own_cpu_time() -> Duration {
    let mut usage = no_usage();
    // SAFETY: the pointer is to a live value of the type that the call writes.
    unsafe { libc::getrusage(libc::RUSAGE_SELF, &raw mut usage) };
    cpu_time(&usage)
}

fn signal_all(signal: Signal) {
    // To the kernel, process group 1 means every process but the caller.
    let _ = kill_process_group(Pid::INIT, signal);
}

/// rustix has no `wait4`, which is the one call that reports what a child has used.
fn reap(options: libc::c_int) -> Option<Reaped> {
    let (mut status, mut usage) = (0, no_usage());
    // SAFETY: both pointers are to live values of the types that the call writes.
    let pid = unsafe { libc::wait4(-1, &raw mut status, options, &raw mut usage) };
    (pid > 0).then(|| Reaped {
        pid: pid as u32,
        status: ExitStatus::from_raw(status),
        cpu: cpu_time(&usage),
        max_rss_kb: usage.ru_maxrss as u64,
    })
}

fn no_usage() -> libc::rusage {
    // SAFETY: the structure holds only integers, for which zero is a value.
    unsafe { std::mem::zeroed() }
}

fn cpu_time(usage: &libc::rusage) -> Duration {
    let duration =
        |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    duration(usage.ru_utime) + duration(usage.ru_stime)
}
