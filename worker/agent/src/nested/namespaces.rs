//! Makes a sandbox's namespaces, and sets them up as Docker has set up the container's.
#![allow(unsafe_code)]

use std::os::fd::AsRawFd;
use std::os::unix::net::UnixDatagram;
use std::path::Path;
use std::{fs, io};

use gradefleet_agent::confinement::IPC_LIMITS;
use rustix::process::Pid;

use super::step;

/// Docker changes these from the kernel's defaults, in ways that depend on its version.
const NETWORK_SYSCTLS: [&str; 3] = [
    "net.ipv4.ip_unprivileged_port_start",
    "net.ipv4.ping_group_range",
    "net.ipv6.conf.lo.disable_ipv6",
];

/// Starts a copy of this process as the first of new namespaces. The copy gets `None`.
pub fn fork() -> io::Result<Option<Pid>> {
    let flags = libc::CLONE_NEWPID
        | libc::CLONE_NEWNS
        | libc::CLONE_NEWNET
        | libc::CLONE_NEWIPC
        | libc::CLONE_NEWUTS
        | libc::SIGCHLD;
    // SAFETY: without a stack or shared memory this is `fork`. The agent has one thread, so the
    // copy finds no lock held.
    let pid = unsafe { libc::syscall(libc::SYS_clone, flags as usize, 0_usize, 0, 0, 0) };
    step("making namespaces", succeeded(pid >= 0)).map(|()| Pid::from_raw(pid as i32))
}

pub fn start_loopback() -> io::Result<()> {
    let socket = UnixDatagram::unbound()?;
    // SAFETY: the structure holds integers and a pointer, for which zero is a value.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    request.ifr_name[..2].copy_from_slice(&b"lo".map(|letter| letter as libc::c_char));
    request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
    // SAFETY: the pointer is to a live value of the type that this request reads.
    let result = unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) };
    step("starting the loopback interface", succeeded(result == 0))
}

/// The container's values of the settings that new namespaces do not inherit.
pub struct Sysctls(Vec<(String, Vec<u8>)>);

impl Sysctls {
    pub fn of_container() -> Self {
        let names = IPC_LIMITS.map(|(name, _)| name).into_iter().chain(NETWORK_SYSCTLS);
        let files = names.map(|name| format!("sys/{}", name.replace('.', "/")));
        // A kernel without IPv6 lacks that setting.
        let read = |file| fs::read(Path::new("/proc").join(&file)).ok().map(|value| (file, value));
        Self(files.filter_map(read).collect())
    }

    pub fn apply(&self, proc: &Path) -> io::Result<()> {
        for (file, value) in &self.0 {
            let path = proc.join(file);
            // In a user namespace, the kernel refuses some of its own defaults as new values.
            if fs::read(&path)? != *value {
                step(format_args!("setting /proc/{file}"), fs::write(path, value))?;
            }
        }
        Ok(())
    }
}

fn succeeded(is_success: bool) -> io::Result<()> {
    if is_success { Ok(()) } else { Err(io::Error::last_os_error()) }
}
