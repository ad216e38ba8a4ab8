//! The system calls that the standard library lacks. The constants are those of 64-bit Linux on
//! x86 and Arm.
#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int, c_long, c_short, c_ulong};
use std::fs::File;
use std::io::{self, PipeReader, Read};
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd, RawFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicI32, AtomicU32, Ordering};
use std::time::Duration;

use gradefleet_agent::{End, STUDENT_ID};

pub const READABLE: c_short = 1;
pub const WRITABLE: c_short = 4;
const F_SETFL: c_int = 4;
const FS_IOC_GETFLAGS: c_ulong = 0x8008_6601;
const O_RDONLY: c_int = 0;
const O_WRONLY: c_int = 1;
pub const O_NONBLOCK: c_int = 0o4000;
const RLIMIT_STACK: c_int = 3;
const RLIMIT_CORE: c_int = 4;
const SIGKILL: c_int = 9;
const SIGCHLD: c_int = 17;
const SIGCONT: c_int = 18;
const SIGSTOP: c_int = 19;
const WNOHANG: c_int = 1;
const WALL: c_int = 0x4000_0000;
const MAX_ATTRIBUTE_LIST_BYTES: usize = 4096;
const STACK_BYTES: u64 = 64 << 20;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct PollFd {
    fd: c_int,
    events: c_short,
    revents: c_short,
}

#[repr(C)]
#[derive(Default)]
struct Rusage {
    user: [i64; 2],
    system: [i64; 2],
    max_rss_kb: i64,
    rest: [i64; 13],
}

unsafe extern "C" {
    safe fn close(fd: c_int) -> c_int;
    safe fn kill(pid: c_int, signal: c_int) -> c_int;
    safe fn setegid(gid: u32) -> c_int;
    safe fn seteuid(uid: u32) -> c_int;
    safe fn setgid(gid: u32) -> c_int;
    safe fn setuid(uid: u32) -> c_int;
    safe fn setsid() -> c_int;
    safe fn setrlimit(resource: c_int, limits: &[u64; 2]) -> c_int;
    safe fn getrusage(who: c_int, usage: &mut Rusage) -> c_int;
    safe fn wait4(pid: c_int, status: &mut c_int, options: c_int, usage: &mut Rusage) -> c_int;
    fn fcntl(fd: c_int, command: c_int, ...) -> c_int;
    fn ioctl(fd: c_int, request: c_ulong, ...) -> c_int;
    fn flistxattr(fd: c_int, names: *mut u8, size: usize) -> isize;
    fn open(path: *const c_char, flags: c_int, ...) -> c_int;
    fn openat(folder: c_int, path: *const c_char, flags: c_int, ...) -> c_int;
    fn poll(fds: *mut PollFd, count: c_ulong, timeout_ms: c_int) -> c_int;
    fn setgroups(count: usize, groups: *const u32) -> c_int;
    fn signal(signal: c_int, handler: extern "C" fn(c_int)) -> usize;
    fn write(fd: c_int, bytes: *const u8, count: usize) -> isize;
    fn __errno_location() -> *mut c_int;
}

fn check(status: c_int) -> io::Result<()> {
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

static STUDENT: AtomicU32 = AtomicU32::new(STUDENT_ID);

/// The user that commands run as.
pub fn student() -> u32 {
    STUDENT.load(Ordering::Relaxed)
}

pub fn change_student(id: u32) {
    STUDENT.store(id, Ordering::Relaxed);
}

/// The working directory's flags, and the names of its extended attributes and access lists.
pub fn attributes_of_work_dir() -> io::Result<(c_long, Vec<u8>)> {
    let folder = File::open(".")?;
    let (mut flags, mut names) = (0, vec![0; MAX_ATTRIBUTE_LIST_BYTES]);
    // SAFETY: the request writes at most one long, and the size is that of the buffer. An old
    // kernel has no flags here, and leaves them 0.
    let length = unsafe {
        ioctl(folder.as_raw_fd(), FS_IOC_GETFLAGS, &raw mut flags);
        flistxattr(folder.as_raw_fd(), names.as_mut_ptr(), names.len())
    };
    names.truncate(length.try_into().unwrap_or(1));
    Ok((flags, names))
}

/// glibc would keep a large input's memory, where it counts against later programs.
pub fn return_large_allocations() {
    #[cfg(target_env = "gnu")]
    {
        const M_MMAP_THRESHOLD: c_int = -3;
        unsafe extern "C" {
            safe fn mallopt(parameter: c_int, value: c_int) -> c_int;
        }
        mallopt(M_MMAP_THRESHOLD, 128 << 10);
    }
}

/// Does `work` with a user's file permissions; what it creates belongs to that user.
pub fn with_file_access_of<T>(id: u32, work: impl FnOnce() -> T) -> T {
    // gVisor has no `setfsuid`.
    setegid(id);
    seteuid(id);
    let result = work();
    seteuid(0);
    setegid(0);
    result
}

/// A shell that gives up root between fork and exec, and leads a session of its own.
pub fn student_shell(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.arg("-c").arg(line);
    let demote = || {
        // At the memory limit the kernel must pick the program, not the agent. A runtime without
        // this file fails all three calls harmlessly.
        // SAFETY: the path is NUL-terminated and the buffer holds the four bytes written.
        unsafe {
            let file = open(c"/proc/self/oom_score_adj".as_ptr(), O_WRONLY);
            write(file, b"1000".as_ptr(), 4);
            close(file);
        }
        check(setsid())?;
        check(setrlimit(RLIMIT_STACK, &[STACK_BYTES; 2]))?;
        // A core file would fill the working directory.
        check(setrlimit(RLIMIT_CORE, &[0; 2]))?;
        // SAFETY: a list of no groups is not read.
        check(unsafe { setgroups(0, std::ptr::null()) })?;
        check(setgid(student()))?;
        // Last, because it drops the capabilities that the calls above need.
        check(setuid(student()))
    };
    // SAFETY: the closure only makes system calls, and the agent has one thread.
    unsafe { command.pre_exec(demote) };
    command
}

/// Reads a small file whose path is relative to an open folder.
pub fn read_within(folder: &File, path: &str) -> io::Result<Vec<u8>> {
    let path = CString::new(path)?;
    // SAFETY: the path is NUL-terminated and outlives the call.
    let fd = unsafe { openat(folder.as_raw_fd(), path.as_ptr(), O_RDONLY) };
    check(fd)?;
    // SAFETY: the descriptor has just been opened, so nothing else owns it.
    let mut file = unsafe { File::from_raw_fd(fd) };
    let mut content = vec![0; 4096];
    let length = file.read(&mut content)?;
    content.truncate(length);
    Ok(content)
}

pub fn set_nonblocking(pipe: &impl AsRawFd) -> io::Result<()> {
    // SAFETY: F_SETFL takes one integer and touches no memory.
    check(unsafe { fcntl(pipe.as_raw_fd(), F_SETFL, O_NONBLOCK) })
}

impl PollFd {
    pub const NONE: [Self; 2] = [Self { fd: -1, events: 0, revents: 0 }; 2];

    /// Without a descriptor the entry never fires. A hang-up fires whatever `events` is.
    pub fn new(fd: Option<RawFd>, events: c_short) -> Self {
        Self { fd: fd.unwrap_or(-1), events, revents: 0 }
    }
}

/// Waits for any entry, a signal or the timeout, and says which entries fired.
pub fn wait_for_any<const N: usize>(mut fds: [PollFd; N], timeout: Duration) -> [bool; N] {
    let timeout_ms = timeout.as_micros().div_ceil(1000).try_into().unwrap_or(c_int::MAX);
    // SAFETY: the pointer and the count describe one live array.
    unsafe { poll(fds.as_mut_ptr(), N as c_ulong, timeout_ms) };
    fds.map(|entry| entry.revents != 0)
}

static CHILD_SIGNAL_FD: AtomicI32 = AtomicI32::new(-1);

/// A pipe that becomes readable when a child ends.
pub struct ChildSignals(PipeReader);

impl ChildSignals {
    pub fn install() -> io::Result<Self> {
        extern "C" fn notify(_signal: c_int) {
            // SAFETY: write is safe in a handler, the buffer holds one byte, and the errno of
            // the interrupted code is put back.
            unsafe {
                let errno = *__errno_location();
                write(CHILD_SIGNAL_FD.load(Ordering::Relaxed), b"!".as_ptr(), 1);
                *__errno_location() = errno;
            }
        }
        let (reader, writer) = io::pipe()?;
        set_nonblocking(&reader)?;
        set_nonblocking(&writer)?;
        CHILD_SIGNAL_FD.store(writer.into_raw_fd(), Ordering::Relaxed);
        // SAFETY: the handler has the right signature and lives as long as the program.
        unsafe { signal(SIGCHLD, notify) };
        Ok(Self(reader))
    }

    pub fn fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }

    pub fn clear(&self) {
        let _ = (&self.0).read(&mut [0; 256]);
    }
}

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
    kill(-1, SIGSTOP);
    work();
    kill(-1, SIGCONT);
}

pub fn kill_one(pid: u32) {
    kill(pid as c_int, SIGKILL);
}

/// A child that has already ended, if any.
pub fn reap_ended() -> Option<Reaped> {
    reap(WALL | WNOHANG)
}

/// Kills every process but the agent and yields them all. As PID 1, the agent inherits orphans,
/// so none is left when this ends.
pub fn kill_all() -> impl Iterator<Item = Reaped> {
    kill(-1, SIGKILL);
    std::iter::from_fn(|| reap(WALL))
}

fn reap(options: c_int) -> Option<Reaped> {
    let (mut status, mut usage) = (0, Rusage::default());
    let pid = wait4(-1, &mut status, options, &mut usage);
    (pid > 0).then(|| Reaped {
        pid: pid as u32,
        status: ExitStatus::from_raw(status),
        cpu: usage.cpu(),
        max_rss_kb: usage.max_rss_kb as u64,
    })
}

pub fn own_cpu_time() -> Duration {
    let mut usage = Rusage::default();
    getrusage(0, &mut usage);
    usage.cpu()
}

impl Rusage {
    fn cpu(&self) -> Duration {
        let micros = |[seconds, micros]: [i64; 2]| seconds * 1_000_000 + micros;
        Duration::from_micros((micros(self.user) + micros(self.system)) as u64)
    }
}
