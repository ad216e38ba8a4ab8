//! Starts one container, and carries out requests through its agent.

use std::io;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, bail, ensure};
use async_trait::async_trait;
use bollard::models::ContainerUpdateBody;
use bollard::query_parameters::{AttachContainerOptions, EventsOptions};
use bytes::Bytes;
use futures::StreamExt;
use gradefleet_agent::{Reply, Request, STUDENT_ID};
use gradefleet_engine::assignment::service::Service;
use gradefleet_engine::json::quote;
use gradefleet_engine::limits::Limits;
use gradefleet_engine::platform::{
    Command, End, Exchange, Execution, PlatformError, Sandbox, SandboxFile, ServiceState,
};
use gradefleet_fleet::settings::Isolation;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::container::Container;
use super::layer::Layer;
use super::link::{self, Replies, Requests};
use super::messages::{collect, end_of, run_request, serve_request, state_of, write_request};
use super::recycling::{self, LONGEST_WIPE, MAX_RESIDUE_BYTES, UsageHistory};
use super::{Host, relay, spec, unavailable};

const LONGEST_FIRST_WIPE: Duration = Duration::from_secs(30);
const EVENT_DELAY: Duration = Duration::from_secs(2);

pub(super) struct Session {
    // Fields are dropped in this order, so the agent is hung up on before its removal is awaited.
    requests: Requests,
    replies: Replies,
    container: Container,
    memory_limit: i64,
    stored_bytes: u64,
    /// The memory limit of the student's server. A command with a lower limit must not take that away.
    service_memory_mb: u64,
    last_memory_mb: u64,
    student: u32,
    /// What the current run has printed. It stays here if the container dies during the run.
    pub unfinished: Execution,
    history: UsageHistory,
    _running: TaskTrackerToken,
}

impl Session {
    pub async fn start(host: &Arc<Host>, layer: &Layer) -> anyhow::Result<Self> {
        let mut container = Container::create(host, spec::confined(layer, &host.settings)).await?;
        let (stream, stdin, stdout, stderr) = (true, true, true, true);
        let options =
            AttachContainerOptions { stream, stdin, stdout, stderr, ..Default::default() };
        let attached = host.docker.attach_container(&container.id, Some(options)).await?;
        let (requests, mut replies) = link::split(attached);
        host.docker.start_container(&container.id, None).await?;
        let (greeting, _) = replies.next().await.context("the sandbox was lost")?;
        ensure!(greeting == Reply::Ready, "the agent began with {greeting:?}");
        container.removes_itself = true;
        let memory_limit = spec::initial_memory_limit();
        let mut session = Self {
            requests,
            replies,
            container,
            memory_limit,
            stored_bytes: 0,
            service_memory_mb: 0,
            last_memory_mb: Limits::default().memory_mb,
            student: STUDENT_ID,
            unfinished: Execution::default(),
            history: UsageHistory::new(),
            _running: host.counts.running.token(),
        };
        // A new container is wiped too, so that its first submission finds what every later one does.
        if host.settings.isolation == Isolation::Recycled {
            let wiped = session.wipe(recycling::USERS.start, LONGEST_FIRST_WIPE).await;
            wiped.context("sandbox.isolation is recycled, and this runtime cannot be wiped")?;
        }
        Ok(session)
    }

    /// Wipes the container for another submission. After an error the session must be dropped.
    pub async fn recycle(&mut self) -> anyhow::Result<()> {
        self.wipe(self.history.user_after(self.student)?, LONGEST_WIPE).await
    }

    async fn wipe(&mut self, student: u32, patience: Duration) -> anyhow::Result<()> {
        let exchange = async {
            self.requests.send(&[(Request::Wipe(student.into()), &[])]).await?;
            self.replies.next().await
        };
        match tokio::time::timeout(patience, exchange).await.context("the wipe took too long")?? {
            (Reply::Wiped(bytes @ ..=MAX_RESIDUE_BYTES), _) => self.stored_bytes = bytes,
            (other, _) => bail!("the agent said {other:?}"),
        }
        (self.student, self.service_memory_mb) = (student, 0);
        Ok(())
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
        let limit = spec::memory_limit(memory_mb.max(self.service_memory_mb), self.stored_bytes);
        if limit != self.memory_limit {
            let (memory, memory_swap) = (Some(limit), Some(limit));
            let update = ContainerUpdateBody { memory, memory_swap, ..Default::default() };
            let Container { id, host, .. } = &self.container;
            host.docker
                .update_container(id, update)
                .await
                .context("the memory limit was not set")?;
            self.memory_limit = limit;
        }
        Ok(())
    }
}

#[async_trait]
impl Sandbox for Session {
    async fn put(&mut self, files: Vec<SandboxFile>) -> Result<(), PlatformError> {
        self.history.begin_exchange();
        // Under a test's small limit, large files would bring the container down.
        self.stored_bytes += files.iter().map(|file| spec::stored_size(&file.content)).sum::<u64>();
        self.limit_memory(self.last_memory_mb).await.map_err(unavailable)?;
        let requests: Vec<_> = files
            .iter()
            .map(|file| (write_request(file, self.student), &file.content[..]))
            .collect();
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
        self.history.end_exchange(None);
        refusal.map_or(Ok(()), |reason| Err(PlatformError::Refused(reason)))
    }

    async fn run(&mut self, command: Command<'_>) -> Result<Execution, PlatformError> {
        self.history.begin_exchange();
        self.limit_memory(command.limits.memory_mb).await.map_err(unavailable)?;
        let request = [(run_request(&command), command.stdin)];
        let collected = collect(&mut self.replies, &mut self.unfinished);
        let ((), ran) = tokio::try_join!(self.requests.send(&request), collected).map_err(lost)?;
        self.stored_bytes = ran.stored_bytes;
        let end = match end_of(ran.end) {
            End::Exited(0) if spec::is_beyond(command.limits.memory_mb, ran.memory_kb) => {
                End::MemoryLimit
            }
            end => end,
        };
        self.history.end_exchange(Some(end));
        Ok(Execution {
            end,
            cpu: Duration::from_millis(ran.cpu_ms),
            wall: Duration::from_millis(ran.wall_ms),
            counted: Duration::from_millis(ran.counted_ms),
            memory_kb: ran.memory_kb,
            ..std::mem::take(&mut self.unfinished)
        })
    }

    async fn serve(&mut self, service: &Service) -> Result<ServiceState, PlatformError> {
        self.history.begin_exchange();
        self.service_memory_mb = service.limits.memory_mb;
        self.limit_memory(self.service_memory_mb).await.map_err(unavailable)?;
        let exchange = async {
            self.requests.send(&[(serve_request(service), &[])]).await?;
            match self.replies.next().await? {
                (Reply::Served(served), stderr) => Ok(state_of(served, stderr)),
                (other, _) => Err(io::Error::other(format!("the agent said {other:?}"))),
            }
        };
        let state = exchange.await.map_err(lost)?;
        self.history.end_exchange(state.end);
        Ok(state)
    }

    async fn request(
        &mut self,
        request: http::Request<Bytes>,
        timeout: Duration,
    ) -> Result<Exchange, PlatformError> {
        self.history.begin_exchange();
        let exchange = relay::exchange(&mut self.requests, &mut self.replies, request, timeout);
        let (reply, served, stderr) = exchange.await.map_err(lost)?;
        self.history.end_exchange(served.end.map(end_of));
        Ok(Exchange { reply, service: state_of(served, stderr) })
    }
}

fn lost(error: io::Error) -> PlatformError {
    PlatformError::Unavailable(format!("the sandbox was lost: {error}"))
}
