//! Runs commands for the worker, as the first process (PID 1) of a sandbox.
//!
//! The agent runs as root with only SETUID, SETGID and KILL, and CHOWN if it is to be recycled. It
//! takes orders from the worker on its standard input, and trusts nothing else in the container:
//! commands run under another user, so they can neither signal it nor reach its descriptors, and
//! their output only ever travels as the body of a frame. When the worker hangs up or dies the
//! agent exits, the kernel kills every other process, and Docker removes the container.

mod cases;
mod cgroup;
mod children;
mod clock;
mod files;
mod ledger;
mod link;
mod meter;
mod poll;
mod processes;
mod relay;
mod run;
mod service;
mod student;
mod threads;
mod wipe;

use std::io;

use gradefleet_agent::{Reply, Request, WORK_DIR};

use crate::link::Link;
use crate::service::Service;

fn main() -> io::Result<()> {
    // Commands inherit this folder, so they start even after a program has locked it.
    std::env::set_current_dir(WORK_DIR)?;
    return_large_allocations();
    let children = children::ChildSignals::install()?;
    let mut link = Link::open()?;
    link.send(Reply::Ready, &[])?;

    let attributes = wipe::attributes_of_work_dir()?;
    let mut service = Service::new(&children);
    loop {
        link.finish_request()?;
        service.supervise_until_readable(link.input());
        let Some(request) = link.next_request()? else { return Ok(()) };
        let served = match request {
            Request::Write(file) => files::write(&file, link.body()).map(|()| Reply::Written),
            Request::Run(run) => run::run(&run, &mut link, &mut service).map(Reply::Ran),
            Request::Serve(serve) => service.start(&serve, &mut link).map(Reply::Served),
            Request::Connect(connect) => {
                relay::relay(&connect, &mut link, &mut service).map(Reply::Served)
            }
            Request::Wipe(student) => {
                service = Service::new(&children);
                wipe::wipe(student as u32, &attributes)
                    .map(|()| Reply::Wiped(cgroup::stored_bytes()))
            }
            Request::Send | Request::Disconnect => Err(io::ErrorKind::NotConnected.into()),
        };
        match served {
            Ok(reply @ Reply::Served(_)) => link.send(reply, service.stderr_tail())?,
            Ok(reply) => link.send(reply, &[])?,
            Err(error) => link.send(Reply::Refused(error.to_string()), &[])?,
        }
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
