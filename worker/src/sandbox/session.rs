//! Starts one container, and carries out requests through its agent.

use std::io;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, bail, ensure};
use bollard::query_parameters::{AttachContainerOptions, EventsOptions};
use bytes::Bytes;
use futures::StreamExt;
use gradefleet_agent::{Reply, Request};
use gradefleet_engine::assignment::service::Service;
use gradefleet_engine::json::quote;
use gradefleet_engine::limits::Limits;
use gradefleet_engine::platform::{
    Command, ContentRef, Conversation, End, Exchange, Execution, PlatformError, SandboxFile,
    ServiceState,
};
use gradefleet_fleet::status::IsolationMode;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::container::{Container, is_gone_soon};
use super::layer::Layer;
use super::link::{self, Replies, Requests};
use super::messages::{collect, end_of, run_request, serve_request, state_of, write_request};
use super::{Host, conversation, relay, spec, unavailable};

/// A container is given up if the kernel still holds more than this for its earlier sandboxes.
const MAX_RESIDUE_BYTES: u64 = 16 << 20;
const EVENT_DELAY: Duration = Duration::from_secs(2);

pub(super) struct Session {
    // Fields are dropped in this order, so the agent is hung up on before its removal is awaited.
    requests: Requests,
    replies: Replies,
    container: Container,
    pub layer: Arc<Layer>,
    folder_mb: u64,
    pub mode: IsolationMode,
    memory_limit: i64,
    stored_bytes: u64,
    /// The memory limit of the student's server. A command with a lower limit must not take that away.
    service_memory_mb: u64,
    last_memory_mb: u64,
    /// What the current run has printed. It stays here if the container dies during the run.
    pub unfinished: Execution,
    /// Whether a request to the agent is unanswered, as it stays if the job was cancelled.
    is_in_exchange: bool,
    _running: TaskTrackerToken,
}

impl Session {
    pub async fn start(
        host: &Arc<Host>,
        layer: &Arc<Layer>,
        folder_mb: u64,
        mode: IsolationMode,
    ) -> anyhow::Result<Self> {
        let spec = spec::confined(host, layer, folder_mb, mode);
        let mut container = Container::create(host, spec).await?;
        let (stream, stdin, stdout, stderr) = (true, true, true, true);
        // Even without a terminal, Podman would take two bytes of a file for the keys that detach.
        let detach_keys = Some(String::new());
        let options =
            AttachContainerOptions { stream, stdin, stdout, stderr, detach_keys, logs: false };
        let attached = host.docker.attach_container(&container.id, Some(options)).await?;
        let (requests, mut replies) = link::split(attached);
        host.docker.start_container(&container.id, None).await?;
        greeting(&mut replies).await?;
        container.removes_itself = true;
        let memory_limit = spec::initial_memory_limit(folder_mb);
        Ok(Self {
            requests,
            replies,
            container,
            layer: layer.clone(),
            folder_mb,
            mode,
            memory_limit,
            stored_bytes: 0,
            service_memory_mb: 0,
            last_memory_mb: Limits::default().memory_mb,
            unfinished: Execution::default(),
            is_in_exchange: false,
            _running: host.counts.running.token(),
        })
    }

    /// Ends a nested sandbox, and makes the next. After an error the session must be dropped.
    pub async fn replace_sandbox(&mut self) -> anyhow::Result<()> {
        ensure!(!self.is_in_exchange, "its job was cut off");
        self.requests.send(&[(Request::Replace, ContentRef::EMPTY)]).await?;
        (self.stored_bytes, self.service_memory_mb) = (greeting(&mut self.replies).await?, 0);
        // The next program's limit would grow by this much, and shrink when the kernel frees it.
        ensure!(self.stored_bytes <= MAX_RESIDUE_BYTES, "the kernel still holds memory for it");
        Ok(())
    }

    /// Ends the session, and waits a moment for its container to go.
    pub async fn close(self) {
        let (docker, id) = (self.container.host.docker.clone(), self.container.id.clone());
        drop(self);
        is_gone_soon(&docker, &id).await;
    }

    pub fn is_alive(&mut self) -> bool {
        self.replies.is_quiet()
    }

    /// Asks Docker whether the container ran out of memory, because the agent may be dead.
    pub async fn ran_out_of_memory(&mut self, since: SystemTime) -> bool {
        let Container { id, host, .. } = &self.container;
        let since = since.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let since = Some(format!("{}.{:09}", since.as_secs(), since.subsec_nanos()));
        let filters = Some(
            [("container".into(), vec![id.clone()]), ("event".into(), vec!["oom".into()])].into(),
        );
        let mut events = host.docker.events(Some(EventsOptions { since, until: None, filters }));
        matches!(tokio::time::timeout(EVENT_DELAY, events.next()).await, Ok(Some(Ok(_))))
    }

    async fn limit_memory(&mut self, memory_mb: u64) -> anyhow::Result<()> {
        self.last_memory_mb = memory_mb;
        let memory_mb = memory_mb.max(self.service_memory_mb);
        let limit = spec::memory_limit(memory_mb, self.folder_mb, self.stored_bytes);
        if limit != self.memory_limit {
            self.container.limit_memory(limit).await.context("the memory limit was not set")?;
            self.memory_limit = limit;
        }
        Ok(())
    }

    pub async fn put(&mut self, files: Vec<SandboxFile>) -> Result<(), PlatformError> {
        self.is_in_exchange = true;
        // Under a test's small limit, large files would bring the container down.
        self.stored_bytes +=
            files.iter().map(|file| spec::stored_size(file.content.size())).sum::<u64>();
        self.limit_memory(self.last_memory_mb).await.map_err(unavailable)?;
        let requests: Vec<_> =
            files.iter().map(|file| (write_request(file), (&file.content).into())).collect();
        let first_refusal = async {
            let mut refusal = None;
            for file in &files {
                if let (Reply::Refused(reason), _) = self.replies.next().await? {
                    refusal
                        .get_or_insert(format!("{} was not written: {reason}", quote(&file.path)));
                }
            }
            Ok(refusal)
        };
        // The agent stops reading while its replies go unread.
        let ((), refusal) =
            tokio::try_join!(self.requests.send(&requests), first_refusal).map_err(lost)?;
        self.is_in_exchange = false;
        refusal.map_or(Ok(()), |reason| Err(PlatformError::Refused(reason)))
    }

    pub async fn run(
        &mut self,
        command: Command<'_>,
        conversation: Option<Conversation>,
    ) -> Result<Execution, PlatformError> {
        self.is_in_exchange = true;
        self.limit_memory(command.limits.memory_mb).await.map_err(unavailable)?;
        let request = run_request(&command, conversation.as_ref());
        let Self { requests, replies, unfinished, .. } = self;
        let ran = match conversation {
            Some(it) => {
                Box::pin(conversation::hold((requests, replies), request, it, unfinished)).await
            }
            None => {
                let request = [(request, command.stdin)];
                let both =
                    tokio::try_join!(requests.send(&request), collect(replies, unfinished, drop));
                both.map(|((), ran)| ran)
            }
        };
        let ran = ran.map_err(lost)?;
        // A data set that a program maps into memory counts as resident, but is not the program's.
        let mappable_kb = self.stored_bytes.saturating_sub(MAX_RESIDUE_BYTES) / 1024;
        let resident_kb = ran.memory_kb.saturating_sub(mappable_kb);
        self.stored_bytes = ran.stored_bytes;
        let end = match end_of(ran.end) {
            End::Exited(0)
                if spec::is_beyond(command.limits.memory_mb, self.folder_mb, resident_kb) =>
            {
                End::MemoryLimit
            }
            end => end,
        };
        self.is_in_exchange = false;
        Ok(Execution {
            end,
            cpu: Duration::from_millis(ran.cpu_ms),
            wall: Duration::from_millis(ran.wall_ms),
            counted: Duration::from_millis(ran.counted_ms),
            memory_kb: ran.memory_kb,
            ..std::mem::take(&mut self.unfinished)
        })
    }

    pub async fn serve(&mut self, service: &Service) -> Result<ServiceState, PlatformError> {
        self.is_in_exchange = true;
        self.service_memory_mb = service.limits.memory_mb;
        self.limit_memory(self.service_memory_mb).await.map_err(unavailable)?;
        let exchange = async {
            self.requests.send(&[(serve_request(service), ContentRef::EMPTY)]).await?;
            match self.replies.next().await? {
                (Reply::Served(served), stderr) => Ok(state_of(served, stderr)),
                (other, _) => Err(io::Error::other(format!("the agent said {other:?}"))),
            }
        };
        let state = exchange.await.map_err(lost)?;
        self.is_in_exchange = false;
        Ok(state)
    }

    pub async fn request(
        &mut self,
        request: http::Request<Bytes>,
        timeout: Duration,
    ) -> Result<Exchange, PlatformError> {
        self.is_in_exchange = true;
        let exchange = relay::exchange(&mut self.requests, &mut self.replies, request, timeout);
        let (reply, served, stderr) = exchange.await.map_err(lost)?;
        self.is_in_exchange = false;
        Ok(Exchange { reply, service: state_of(served, stderr) })
    }
}

/// Waits until a sandbox is ready, and returns the memory that is stored in its container.
async fn greeting(replies: &mut Replies) -> anyhow::Result<u64> {
    match replies.next().await.context("the sandbox was lost")? {
        (Reply::Ready(stored_bytes), _) => Ok(stored_bytes),
        (Reply::Refused(reason), _) => bail!(reason),
        (other, _) => bail!("the agent began with {other:?}"),
    }
}

fn lost(error: io::Error) -> PlatformError {
    PlatformError::Unavailable(format!("the sandbox was lost: {error}"))
}
