//! PID 1 of a sandbox.
//!
//! The agent runs as root with only SETUID, SETGID and KILL, and takes orders from the worker on
//! its standard input. It trusts the worker and nothing else in the container: commands run under
//! another user, so they can neither signal it nor reach its descriptors, and their output only
//! ever travels as the body of a frame. When the worker hangs up or dies the agent exits, the
//! kernel kills every other process, and Docker removes the container.

mod cgroup;
mod files;
mod link;
mod run;
mod sys;

use std::io;

use gradefleet_agent::{Reply, Request, WORK_DIR};

use crate::link::Link;

fn main() -> io::Result<()> {
    // Commands inherit this folder, so they start even after a program has locked it.
    std::env::set_current_dir(WORK_DIR)?;
    let children = sys::ChildSignals::install()?;
    let mut link = Link::open()?;
    link.send(Reply::Ready, &[])?;

    while let Some(request) = link.next_request()? {
        let served = match request {
            Request::Write(file) => files::write(&file, link.body()).map(|()| Reply::Written),
            Request::Run(run) => run::run(&run, &mut link, &children).map(Reply::Ran),
        };
        link.send(served.unwrap_or_else(|error| Reply::Refused(error.to_string())), &[])?;
    }
    Ok(())
}
