//! Carries out the worker's requests, for as long as one sandbox lasts.

use std::io;

use gradefleet_agent::{Reply, Request, WORK_DIR};

use crate::children::ChildSignals;
use crate::link::Link;
use crate::service::Service;
use crate::{cgroup, files, relay, run};

/// Why a sandbox has ended.
#[derive(PartialEq)]
pub enum Ending {
    HungUp,
    /// The worker wants a new sandbox in the same container.
    Replaced,
}

pub fn serve() -> io::Result<Ending> {
    // Commands inherit this folder, so they start even after a program has locked it.
    std::env::set_current_dir(WORK_DIR)?;
    // Programs must be able to name their group. In a plain container the agent leads one already.
    let _ = rustix::process::setsid();
    let children = ChildSignals::install()?;
    let mut link = Link::open()?;
    link.send(Reply::Ready(cgroup::stored_bytes()), &[])?;

    let mut service = Service::new(&children);
    loop {
        link.finish_request()?;
        service.supervise_until_readable(link.input());
        let Some(request) = link.next_request()? else { return Ok(Ending::HungUp) };
        let served = match request {
            Request::Write(file) => files::write(&file, &mut link).map(|()| Reply::Written),
            Request::Run(run) => run::run(&run, &mut link, &mut service).map(Reply::Ran),
            Request::Serve(serve) => service.start(&serve, &mut link).map(Reply::Served),
            Request::Connect(connect) => {
                relay::relay(&connect, &mut link, &mut service).map(Reply::Served)
            }
            Request::Replace => return Ok(Ending::Replaced),
            // These were on their way when a conversation's program ended.
            Request::Send | Request::Disconnect => continue,
        };
        match served {
            Ok(reply @ Reply::Served(_)) => link.send(reply, service.stderr_tail())?,
            Ok(reply) => link.send(reply, &[])?,
            Err(error) => link.send(Reply::Refused(error.to_string()), &[])?,
        }
    }
}
