//! Makes one sandbox after another in a container that stays.
//!
//! The container's first process is the supervisor. It has SYS_ADMIN, reads no request, and is
//! invisible to programs. For each submission it starts a child in new namespaces. The child mounts
//! new folders, gives up all that the agent of a plain container lacks, and only then serves the
//! worker. When the child exits, the kernel removes every process, file and socket of its
//! namespaces. If it ends in any way that the worker has not asked for, so does the container.

mod filter;
mod folders;
mod namespaces;
mod privileges;
mod root;

use std::fmt::Display;
use std::{io, process};

use gradefleet_agent::Reply;
use rustix::process::{WaitOptions, waitpid};

use self::filter::Filters;
use self::folders::ProcMasks;
use self::namespaces::Sysctls;
use crate::link::Link;
use crate::requests::{self, Ending};

/// The exit code with which a child asks for a successor.
const REPLACED: i32 = 75;

/// What every sandbox of this container is made from.
struct Plan<'a> {
    masks: ProcMasks,
    sysctls: Sysctls,
    filters: Filters,
    folder_mb: u64,
    apparmor_profile: Option<&'a str>,
}

pub fn supervise(folder_mb: u64, apparmor_profile: Option<&str>) -> io::Result<()> {
    let plan = Plan::new(folder_mb, apparmor_profile).unwrap_or_else(|error| refuse(&error));
    loop {
        let Some(child) = namespaces::fork().unwrap_or_else(|error| refuse(&error)) else {
            plan.confine().unwrap_or_else(|error| refuse(&error));
            process::exit(if requests::serve()? == Ending::Replaced { REPLACED } else { 0 });
        };
        let ended = waitpid(Some(child), WaitOptions::empty())?;
        if ended.and_then(|(_, status)| status.exit_status()) != Some(REPLACED) {
            return Ok(());
        }
    }
}

impl<'a> Plan<'a> {
    fn new(folder_mb: u64, apparmor_profile: Option<&'a str>) -> io::Result<Self> {
        let filters = Filters::prepare()?;
        let (masks, sysctls) = (ProcMasks::of_container()?, Sysctls::of_container());
        root::move_to_memory()?;
        Ok(Self { masks, sysctls, filters, folder_mb, apparmor_profile })
    }

    /// Turns a child that is in new namespaces into a sandbox. Each step needs a right that a later
    /// one takes away.
    fn confine(&self) -> io::Result<()> {
        let proc = folders::mount_new_proc()?;
        self.sysctls.apply(proc)?;
        self.masks.cover_and_install(proc)?;
        folders::mount_empty_folders(self.folder_mb)?;
        namespaces::start_loopback()?;
        privileges::keep_only_the_agents()?;
        self.apparmor_profile.map(privileges::enter_apparmor_profile).transpose()?;
        self.filters.apply()
    }
}

/// Tells the worker why there is no sandbox, in place of the greeting.
fn refuse(error: &io::Error) -> ! {
    let _ = Link::open().and_then(|mut link| {
        link.send(Reply::Refused(error.to_string()), &[])?;
        link.finish_request()
    });
    process::exit(1)
}

/// Names the step that failed, because an operator will read the error.
fn step<T>(name: impl Display, result: Result<T, impl Display>) -> io::Result<T> {
    result.map_err(|error| io::Error::other(format!("{name} failed: {error}")))
}
