//! A sandbox that outlives its container.
//!
//! At the memory limit the kernel may kill the agent in place of the program, and under gVisor it
//! always kills everything. That is the program's doing: its run gets a verdict, and the next one
//! gets a new container, set up like the first. A service is lost with its container.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use async_trait::async_trait;
use bytes::Bytes;
use gradefleet_engine::assignment::service::Service;
use gradefleet_engine::limits::Limits;
use gradefleet_engine::platform::{
    Command, Conversation, End, Environment, Exchange, Execution, NoReply, PlatformError, Sandbox,
    SandboxFile, ServiceState,
};
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::host::ContainerKind;
use super::session::Session;
use super::warm_pools::WarmPools;

/// Setting up again is not on the submission's clock, so it must not go on for ever.
const MAX_RENEWALS: usize = 10;

pub(super) struct RenewableSandbox {
    warm_pools: Arc<WarmPools>,
    kind: ContainerKind,
    environment: Environment,
    session: Option<Session>,
    files: Vec<SandboxFile>,
    setup: Vec<(String, Limits)>,
    is_set_up: bool,
    renewals: usize,
    /// The time at which the service started, if it did so in the present container.
    serving_since: Option<SystemTime>,
    _in_use: TaskTrackerToken,
}

impl RenewableSandbox {
    pub fn new(warm_pools: Arc<WarmPools>, kind: ContainerKind, session: Session) -> Self {
        let (files, setup, renewals, serving_since) = Default::default();
        Self {
            _in_use: warm_pools.host.counts.in_use.token(),
            warm_pools,
            kind,
            environment: session.layer.environment.clone(),
            session: Some(session),
            files,
            setup,
            is_set_up: false,
            renewals,
            serving_since,
        }
    }

    async fn session(&mut self) -> Result<&mut Session, PlatformError> {
        if let Some(session) = self.session.take() {
            return Ok(self.session.insert(session));
        }
        self.renewals += 1;
        let mut session = self.warm_pools.host.start_now(&self.kind).await?;
        session.put(self.files.clone()).await?;
        for (line, limits) in &self.setup {
            let again = Command { is_setup: true, ..Command::new(line, &[], *limits) };
            if session.run(again, None).await?.end != End::Exited(0) {
                return Err(PlatformError::Unavailable("a new sandbox could not be set up".into()));
            }
        }
        Ok(self.session.insert(session))
    }

    async fn execute(
        &mut self,
        command: Command<'_>,
        conversation: Option<Conversation>,
    ) -> Result<Execution, PlatformError> {
        self.is_set_up |= !command.is_setup;
        // Only the agent knew how much of the time counted, so none of it does.
        let out_of_memory =
            |wall| Execution { end: End::MemoryLimit, wall, ..Execution::default() };
        if self.is_out_of_renewals() {
            return Ok(out_of_memory(Duration::ZERO));
        }
        let session = self.session().await?;
        let (since, started) = (SystemTime::now(), Instant::now());
        let (ran, wall) = (session.run(command, conversation).await, started.elapsed());
        // A test runner's output tells which case filled the memory.
        let stdout = std::mem::take(&mut session.unfinished).stdout;
        if ran.is_err() && self.ran_out_of_memory(since).await {
            return Ok(Execution { stdout, ..out_of_memory(wall) });
        }
        self.setup.extend(command.is_setup.then(|| (command.line.to_owned(), command.limits)));
        ran
    }

    fn is_out_of_renewals(&self) -> bool {
        self.session.is_none() && self.renewals == MAX_RENEWALS
    }

    /// Returns whether a call failed because the container ran out of memory, and if so gives it up.
    async fn ran_out_of_memory(&mut self, since: SystemTime) -> bool {
        let Some(session) = &mut self.session else { return false };
        // A service can bring the container down between calls.
        let ran_out = session.ran_out_of_memory(self.serving_since.unwrap_or(since)).await;
        if ran_out {
            (self.session, self.serving_since) = (None, None);
        }
        ran_out
    }
}

impl Drop for RenewableSandbox {
    fn drop(&mut self) {
        self.warm_pools.release(&self.kind, self.session.take());
    }
}

fn service_out_of_memory() -> ServiceState {
    ServiceState { end: Some(End::MemoryLimit), ..ServiceState::default() }
}

#[async_trait]
impl Sandbox for RenewableSandbox {
    fn environment(&self) -> Environment {
        self.environment.clone()
    }

    async fn put(&mut self, files: Vec<SandboxFile>) -> Result<(), PlatformError> {
        if self.is_out_of_renewals() {
            return Ok(());
        }
        self.session().await?.put(files.clone()).await?;
        // Files that come after the setup belong to one test, and a new container does not need them.
        self.files.extend(files.into_iter().filter(|_| !self.is_set_up));
        Ok(())
    }

    async fn run(&mut self, command: Command<'_>) -> Result<Execution, PlatformError> {
        self.execute(command, None).await
    }

    async fn converse(
        &mut self,
        command: Command<'_>,
        conversation: Conversation,
    ) -> Result<Execution, PlatformError> {
        self.execute(command, Some(conversation)).await
    }

    async fn serve(&mut self, service: &Service) -> Result<ServiceState, PlatformError> {
        if self.is_out_of_renewals() {
            return Ok(service_out_of_memory());
        }
        let since = SystemTime::now();
        let started = self.session().await?.serve(service).await;
        self.serving_since = Some(since);
        if started.is_err() && self.ran_out_of_memory(since).await {
            return Ok(service_out_of_memory());
        }
        started
    }

    async fn request(
        &mut self,
        request: http::Request<Bytes>,
        timeout: Duration,
    ) -> Result<Exchange, PlatformError> {
        if let Some(since) = self.serving_since {
            let exchange = self.session().await?.request(request, timeout).await;
            if exchange.is_ok() || !self.ran_out_of_memory(since).await {
                return exchange;
            }
        }
        Ok(Exchange { reply: Err(NoReply::Refused), service: service_out_of_memory() })
    }
}
