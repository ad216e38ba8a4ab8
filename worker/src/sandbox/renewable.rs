//! A sandbox that outlives its container.
//!
//! At the memory limit the kernel may kill the agent in place of the program, and under gVisor it
//! always kills everything. That is the program's doing: its run gets a verdict, and the next one
//! gets a new container, set up like the first.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use async_trait::async_trait;
use gradefleet_engine::limits::Limits;
use gradefleet_engine::platform::{Command, End, Execution, PlatformError, Sandbox, SandboxFile};

use super::Host;
use super::session::Session;

/// Setting up again is not on the submission's clock, so it must not go on for ever.
const MAX_RENEWALS: usize = 10;

pub(super) struct Renewable {
    host: Arc<Host>,
    image: String,
    session: Option<Session>,
    files: Vec<SandboxFile>,
    setup: Vec<(String, Limits)>,
    renewals: usize,
}

impl Renewable {
    pub fn new(host: Arc<Host>, image: &str, session: Session) -> Self {
        let (files, setup, renewals) = Default::default();
        Self { host, image: image.to_owned(), session: Some(session), files, setup, renewals }
    }

    async fn session(&mut self) -> Result<&mut Session, PlatformError> {
        if let Some(session) = self.session.take() {
            return Ok(self.session.insert(session));
        }
        self.renewals += 1;
        let mut session = self.host.start_now(&self.image).await?;
        session.put(self.files.clone()).await?;
        for (line, limits) in &self.setup {
            let (limits, cutoff) = (*limits, limits.wall);
            let again =
                Command { line, stdin: &[], limits, cutoff, artifact: None, is_setup: true };
            if session.run(again).await?.end != End::Exited(0) {
                return Err(PlatformError::Unavailable("a new sandbox could not be set up".into()));
            }
        }
        Ok(self.session.insert(session))
    }
}

#[async_trait]
impl Sandbox for Renewable {
    async fn put(&mut self, files: Vec<SandboxFile>) -> Result<(), PlatformError> {
        self.session().await?.put(files.clone()).await?;
        self.files.extend(files);
        Ok(())
    }

    async fn run(&mut self, command: Command<'_>) -> Result<Execution, PlatformError> {
        let out_of_memory =
            |wall| Execution { end: End::MemoryLimit, wall, ..Execution::default() };
        if self.session.is_none() && self.renewals == MAX_RENEWALS {
            return Ok(out_of_memory(Duration::ZERO));
        }
        let session = self.session().await?;
        let (since, started) = (SystemTime::now(), Instant::now());
        let (ran, wall) = (session.run(command).await, started.elapsed());
        if ran.is_err() && session.ran_out_of_memory(since).await {
            self.session = None;
            return Ok(out_of_memory(wall));
        }
        self.setup.extend(command.is_setup.then(|| (command.line.to_owned(), command.limits)));
        ran
    }
}
