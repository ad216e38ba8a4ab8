//! A running container and its agent.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, anyhow, bail, ensure};
use async_trait::async_trait;
use bollard::models::ContainerUpdateBody;
use bollard::query_parameters::{AttachContainerOptions, EventsOptions};
use bytes::Bytes;
use futures::StreamExt;
use gradefleet_agent::{self as agent, Ran, Reply, Request, STUDENT_ID, Serve, Served, WriteFile};
use gradefleet_engine::assignment::service::Service;
use gradefleet_engine::json::quote;
use gradefleet_engine::limits::Limits;
use gradefleet_engine::platform::{
    Artifact, Command, End, Exchange, Execution, MAX_ARTIFACT_BYTES, Owner, PlatformError, Sandbox,
    SandboxFile, ServiceState,
};
use gradefleet_fleet::settings::Isolation;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::container::Container;
use super::layer::Layer;
use super::link::{self, Replies, Requests};
use super::{Host, relay, spec, unavailable};

/// How long the agent may stay silent beyond the time that its task may take.
const PATIENCE: Duration = Duration::from_secs(30);
const EVENT_DELAY: Duration = Duration::from_secs(2);
/// A new user for each submission, from a range that no person's account is given.
const RECYCLED_USERS: Range<u32> = 62_000..63_000;
/// A rebuilt image comes into use after this.
const LONGEST_RECYCLED_LIFE: Duration = Duration::from_secs(600);
/// The next submission may be waiting, and even a busy machine starts a container in this time.
const LONGEST_WIPE: Duration = Duration::from_secs(2);
const MAX_RESIDUE_BYTES: u64 = 16 << 20;

pub(super) struct Session {
    // Dropped in this order: the hang-up comes before the wait for removal.
    requests: Requests,
    replies: Replies,
    container: Container,
    memory_limit: i64,
    stored_bytes: u64,
    /// A command with less must not starve the service beside it.
    service_memory_mb: u64,
    last_memory_mb: u64,
    student: u32,
    started: Instant,
    /// False during each exchange, since one that is cut off leaves the agent in the midst of it.
    is_at_rest: bool,
    was_stopped_at_a_limit: bool,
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
        let (greeting, _) = answered(Duration::ZERO, replies.next()).await?;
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
            started: Instant::now(),
            is_at_rest: true,
            was_stopped_at_a_limit: false,
            _running: host.census.running.token(),
        };
        // Its first submission must find what every later one does.
        if host.settings.isolation == Isolation::Recycled {
            let wiped = session.wipe(RECYCLED_USERS.start, PATIENCE).await;
            wiped.context("sandbox.isolation is recycled, and this runtime cannot be wiped")?;
        }
        Ok(session)
    }

    /// Clears it for another submission. After an error it must be dropped.
    pub async fn recycle(&mut self) -> anyhow::Result<()> {
        ensure!(self.is_at_rest, "its job was cut off");
        ensure!(!self.was_stopped_at_a_limit, "a program passed a limit");
        let is_young = self.started.elapsed() < LONGEST_RECYCLED_LIFE;
        ensure!(is_young && RECYCLED_USERS.contains(&(self.student + 1)), "it has served its time");
        self.wipe(self.student + 1, LONGEST_WIPE).await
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

    /// Notes how an exchange has ended.
    fn rest(&mut self, end: Option<End>) {
        self.is_at_rest = true;
        self.was_stopped_at_a_limit |=
            !matches!(end, None | Some(End::Exited(_) | End::Signalled(_)));
    }

    pub fn is_alive(&mut self) -> bool {
        self.replies.is_quiet()
    }

    /// Docker's word, because the agent may be dead.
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
        self.is_at_rest = false;
        // Under a test's small limit, large files would bring the container down.
        self.stored_bytes += files.iter().map(|file| spec::stored_size(&file.content)).sum::<u64>();
        self.limit_memory(self.last_memory_mb).await.map_err(unavailable)?;
        let requests: Vec<_> =
            files.iter().map(|file| (writing(file, self.student), &file.content[..])).collect();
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
        let exchange = async { tokio::try_join!(self.requests.send(&requests), first_refusal) };
        let ((), refusal) = answered(Duration::ZERO, exchange).await.map_err(unavailable)?;
        self.rest(None);
        refusal.map_or(Ok(()), |reason| Err(PlatformError::Refused(reason)))
    }

    async fn run(&mut self, command: Command<'_>) -> Result<Execution, PlatformError> {
        self.is_at_rest = false;
        self.limit_memory(command.limits.memory_mb).await.map_err(unavailable)?;
        // With a CPU limit, waiting for a core stretches the wall limit.
        let longest = command.limits.cpu.map_or(command.limits.wall, |_| command.cutoff);
        let request = [(running(&command), command.stdin)];
        let exchange =
            async { tokio::try_join!(self.requests.send(&request), collect(&mut self.replies)) };
        let ((), (execution, ran)) = answered(longest, exchange).await.map_err(unavailable)?;
        self.stored_bytes = ran.stored_bytes;
        let end = match end_of(ran.end) {
            End::Exited(0) if spec::is_beyond(command.limits.memory_mb, ran.memory_kb) => {
                End::MemoryLimit
            }
            end => end,
        };
        self.rest(Some(end));
        Ok(Execution {
            end,
            cpu: Duration::from_millis(ran.cpu_ms),
            wall: Duration::from_millis(ran.wall_ms),
            memory_kb: ran.memory_kb,
            ..execution
        })
    }

    async fn serve(&mut self, service: &Service) -> Result<ServiceState, PlatformError> {
        (self.is_at_rest, self.service_memory_mb) = (false, service.limits.memory_mb);
        self.limit_memory(self.service_memory_mb).await.map_err(unavailable)?;
        let serve = Serve {
            command: service.line.clone(),
            port: service.port.into(),
            ready_ms: service.ready_timeout.as_millis() as u64,
        };
        let exchange = async {
            self.requests.send(&[(Request::Serve(serve), &[])]).await?;
            match self.replies.next().await? {
                (Reply::Served(served), stderr) => Ok(state_of(served, stderr)),
                (other, _) => Err(io::Error::other(format!("the agent said {other:?}"))),
            }
        };
        let state = answered(service.ready_timeout, exchange).await.map_err(unavailable)?;
        self.rest(state.end);
        Ok(state)
    }

    async fn request(
        &mut self,
        request: http::Request<Bytes>,
        timeout: Duration,
    ) -> Result<Exchange, PlatformError> {
        self.is_at_rest = false;
        let exchange = relay::exchange(&mut self.requests, &mut self.replies, request, timeout);
        let (reply, served, stderr) = answered(timeout, exchange).await.map_err(unavailable)?;
        self.rest(served.end.map(end_of));
        Ok(Exchange { reply, service: state_of(served, stderr) })
    }
}

async fn answered<T>(
    longest: Duration,
    exchange: impl Future<Output = io::Result<T>>,
) -> anyhow::Result<T> {
    let answer = tokio::time::timeout(longest + PATIENCE, exchange).await;
    answer.map_err(|_| anyhow!("the sandbox stopped answering"))?.context("the sandbox was lost")
}

async fn collect(replies: &mut Replies) -> io::Result<(Execution, Ran)> {
    let mut execution = Execution::default();
    loop {
        match replies.next().await? {
            (Reply::Stdout, body) => execution.stdout.extend(body),
            (Reply::Stderr, body) => execution.stderr.extend(body),
            (Reply::Artifact, body) => execution.artifact = Artifact::Content(body),
            (Reply::ArtifactTooLarge, _) => execution.artifact = Artifact::TooLarge,
            (Reply::Ran(ran), _) => return Ok((execution, ran)),
            (Reply::Refused(reason), _) => return Err(io::Error::other(reason)),
            _ => return Err(io::ErrorKind::InvalidData.into()),
        }
    }
}

fn writing(file: &SandboxFile, student: u32) -> Request {
    let owner = match file.owner {
        Owner::Student => student,
        Owner::Root => 0,
    };
    Request::Write(WriteFile {
        path: file.path.clone(),
        owner: owner.into(),
        mode: file.mode.into(),
    })
}

fn running(command: &Command) -> Request {
    let milliseconds = |time: Duration| time.as_millis() as u64;
    Request::Run(agent::Run {
        command: command.line.to_owned(),
        cpu_ms: command.limits.cpu.map(milliseconds),
        wall_ms: milliseconds(command.limits.wall),
        cutoff_ms: milliseconds(command.cutoff),
        output_bytes: command.limits.output_kb * 1024,
        artifact: command.artifact.map(str::to_owned),
        artifact_bytes: MAX_ARTIFACT_BYTES,
    })
}

fn state_of(served: Served, stderr: Vec<u8>) -> ServiceState {
    ServiceState {
        end: served.end.map(end_of),
        stderr,
        wall: Duration::from_millis(served.wall_ms),
    }
}

fn end_of(end: agent::End) -> End {
    match end {
        agent::End::Exited(code) => End::Exited(code as i32),
        agent::End::Signalled(signal) => End::Signalled(signal as i32),
        agent::End::CpuLimit => End::CpuLimit,
        agent::End::WallLimit => End::WallLimit,
        agent::End::Cutoff => End::Cutoff,
        agent::End::MemoryLimit => End::MemoryLimit,
        agent::End::OutputLimit => End::OutputLimit,
    }
}
