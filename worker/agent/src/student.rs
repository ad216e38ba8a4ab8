//! The unprivileged user that commands run as, and how the agent acts as that user.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use gradefleet_agent::STUDENT_ID;
use rustix::fs::{Mode, OFlags};
use rustix::process::{Gid, Resource, Rlimit, Uid, setrlimit, setsid};
use rustix::thread::{set_thread_groups, set_thread_res_gid, set_thread_res_uid};

use crate::plain_command::PlainCommand;

const STACK_BYTES: u64 = 64 << 20;

/// Does `work` with the student's file permissions.
pub fn with_file_access<T>(work: impl FnOnce() -> T) -> T {
    with_file_access_of(STUDENT_ID, work)
}

/// Does `work` with a user's file permissions, so that what it creates belongs to that user.
pub fn with_file_access_of<T>(id: u32, work: impl FnOnce() -> T) -> T {
    // The effective ids are changed because gVisor has no `setfsuid`.
    let _ = set_thread_res_gid(None, Gid::from_raw(id), None);
    let _ = set_thread_res_uid(None, Uid::from_raw(id), None);
    let result = work();
    let _ = set_thread_res_uid(None, Uid::ROOT, None);
    let _ = set_thread_res_gid(None, Gid::ROOT, None);
    result
}

/// Returns a shell that gives up root between fork and exec, and leads a session of its own.
pub fn shell(line: &str) -> Command {
    shell_after(line, || {})
}

/// Is like [`shell`], but a plain command's program takes the shell's place. It then stays in the
/// agent's session, because it could not start a group or a session if it led one.
pub fn program_or_shell(plain: Option<PlainCommand>, line: &str) -> Command {
    shell_after(line, move || plain.iter().for_each(PlainCommand::exec))
}

#[allow(unsafe_code)]
fn shell_after(line: &str, first: impl Fn() + Send + Sync + 'static) -> Command {
    let mut command = Command::new("/bin/sh");
    command.arg("-c").arg(line);
    let prepare = move || {
        become_student()?;
        first();
        Ok(setsid().map(drop)?)
    };
    // SAFETY: the agent has one thread, so its copy finds no lock held.
    unsafe { command.pre_exec(prepare) };
    command
}

fn become_student() -> io::Result<()> {
    // At the memory limit the kernel must kill the program, not the agent. Some runtimes lack this file.
    if let Ok(file) = rustix::fs::open(c"/proc/self/oom_score_adj", OFlags::WRONLY, Mode::empty()) {
        let _ = rustix::io::write(file, b"1000");
    }
    let exactly = |value| Rlimit { current: Some(value), maximum: Some(value) };
    setrlimit(Resource::Stack, exactly(STACK_BYTES))?;
    // A core file would fill the working directory.
    setrlimit(Resource::Core, exactly(0))?;
    let (user, group) = (Uid::from_raw(STUDENT_ID), Gid::from_raw(STUDENT_ID));
    set_thread_groups(&[])?;
    set_thread_res_gid(group, group, group)?;
    // The user changes last, because that drops the capabilities that the calls above need.
    Ok(set_thread_res_uid(user, user, user)?)
}
