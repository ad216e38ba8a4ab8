//! Runs commands for the worker, as the first process (PID 1) of a sandbox.
//!
//! The agent runs as root with only SETUID, SETGID and KILL. It takes orders from the worker on its
//! standard input, and trusts nothing else in the sandbox: commands run under another user, so they
//! can neither signal it nor reach its descriptors, and their output only ever travels as the body
//! of a frame. When the worker hangs up or dies the agent exits, the kernel kills every other
//! process, and Docker removes the container.
//!
//! A sandbox is either a whole container, or is [`nested`] in one. The arguments are the number of
//! cores that it may use and then, for a nested one, the word `nested`, the size of its
//! folders in MiB and any AppArmor profile.

mod cases;
mod cgroup;
mod children;
mod clock;
mod files;
mod kernel_files;
mod ledger;
mod link;
mod meter;
mod nested;
mod plain_command;
mod poll;
mod processes;
mod relay;
mod requests;
mod run;
mod service;
mod streams;
mod student;
mod threads;
mod waits;

use std::io;

use gradefleet_agent::NESTED;

fn main() -> io::Result<()> {
    // Docker could set this too, but when it comes from a snap it then starts no container.
    rustix::thread::set_no_new_privs(true)?;
    return_large_allocations();
    let mut arguments = std::env::args().skip(2);
    match arguments.next().as_deref() {
        Some(NESTED) => {
            let folder_mb =
                arguments.next().unwrap_or_default().parse().map_err(io::Error::other)?;
            nested::supervise(folder_mb, arguments.next().as_deref())
        }
        _ => requests::serve().map(drop),
    }
}

/// glibc would keep the memory of a large input, where it would count against later programs.
#[allow(unsafe_code)]
fn return_large_allocations() {
    // SAFETY: the call only sets a threshold of the allocator, and the agent has one thread.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 128 << 10);
    }
}
