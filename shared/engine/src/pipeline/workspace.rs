//! A submission's sandbox, its server, and the time that they share.

use std::time::Duration;

use bytes::Bytes;

use crate::assignment::service::Service;
use crate::assignment::setup::Asset;
use crate::language::Language;
use crate::limits::Limits;
use crate::platform::{
    Assets, Command, End, Exchange, Execution, NoReply, Owner, PlatformError, Sandbox, SandboxFile,
    Sandboxes, ServiceState,
};
use crate::submission::File;

pub struct Workspace {
    sandbox: Option<Box<dyn Sandbox>>,
    /// Only commands and requests spend it, so a slow platform costs the student nothing.
    time_left: Duration,
    is_set_up: bool,
    service: Option<Service>,
    /// `None` until the first request starts the server.
    service_state: Option<ServiceState>,
}

impl Workspace {
    pub(crate) fn new(time: Duration, service: Option<Service>) -> Self {
        Self { sandbox: None, time_left: time, is_set_up: false, service, service_state: None }
    }

    /// Takes a sandbox and copies the files in.
    pub(crate) async fn open(
        &mut self,
        sandboxes: &dyn Sandboxes,
        language: Language,
        files: Vec<&File>,
    ) -> Result<(), PlatformError> {
        let files = files.into_iter().map(SandboxFile::from).collect();
        self.sandbox.insert(sandboxes.take(language).await?).put(files).await
    }

    pub(crate) async fn put(&mut self, files: Vec<SandboxFile>) -> Result<(), PlatformError> {
        self.sandbox()?.put(files).await
    }

    pub(crate) async fn inject(
        &mut self,
        assets: &dyn Assets,
        asset: &Asset,
    ) -> Result<(), PlatformError> {
        let file = SandboxFile {
            path: asset.target.clone(),
            content: assets.fetch(&asset.source).await?,
            owner: Owner::Root,
            mode: if asset.read_only { 0o444 } else { 0o644 },
        };
        self.put(vec![file]).await
    }

    pub(crate) fn finish_setup(&mut self) {
        self.is_set_up = true;
    }

    fn sandbox(&mut self) -> Result<&mut Box<dyn Sandbox>, PlatformError> {
        self.sandbox.as_mut().ok_or_else(|| PlatformError::Refused("no sandbox was planned".into()))
    }

    pub fn service(&self) -> Result<&Service, PlatformError> {
        self.service.as_ref().ok_or_else(|| PlatformError::Refused("no service was planned".into()))
    }

    /// The server starts with the first request, and is never started again.
    pub async fn request(
        &mut self,
        request: http::Request<Bytes>,
        timeout: Duration,
    ) -> Result<Exchange, PlatformError> {
        if self.service_state.is_none() && !self.time_left.is_zero() {
            let service = self.service()?.clone();
            let started = self.sandbox()?.serve(&service).await?;
            self.keep(started);
        }
        let unanswered = |service| Exchange { reply: Err(NoReply::Refused), service };
        let out_of_time = ServiceState { end: Some(End::Cutoff), ..ServiceState::default() };
        if let Some(ended) = self.service_state.clone().filter(|state| state.end.is_some()) {
            return Ok(unanswered(ended));
        } else if self.time_left.is_zero() {
            return Ok(unanswered(out_of_time));
        }
        let allowed = timeout.min(self.time_left);
        let exchange = self.sandbox()?.request(request, allowed).await?;
        self.keep(exchange.service.clone());
        let is_cut_off = allowed < timeout && matches!(exchange.reply, Err(NoReply::TimedOut));
        Ok(if is_cut_off { unanswered(out_of_time) } else { exchange })
    }

    fn keep(&mut self, state: ServiceState) {
        self.time_left = self.time_left.saturating_sub(state.wall);
        self.service_state = Some(state);
    }

    pub async fn run(
        &mut self,
        line: &str,
        stdin: &[u8],
        limits: Limits,
        artifact: Option<&str>,
    ) -> Result<Execution, PlatformError> {
        let (cutoff, is_setup) = (self.time_left, !self.is_set_up);
        if cutoff.is_zero() {
            return Ok(Execution { end: End::Cutoff, ..Execution::default() });
        }
        let execution = self
            .sandbox()?
            .run(Command { line, stdin, limits, cutoff, artifact, is_setup })
            .await?;
        self.time_left = match execution.end {
            End::Cutoff => Duration::ZERO,
            _ => cutoff.saturating_sub(execution.wall),
        };
        Ok(execution)
    }
}
