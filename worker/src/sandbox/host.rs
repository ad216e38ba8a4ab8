//! Starts containers on the Docker host, and counts them.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use bollard::Docker;
use gradefleet_engine::platform::PlatformError;
use gradefleet_fleet::settings::{self, Settings};
use gradefleet_fleet::status::{IsolationInUse, IsolationMode};
use tokio::sync::OnceCell;
use tokio::task::JoinHandle;
use tokio_util::task::TaskTracker;

use super::isolation;
use super::layer::{self, Layer};
use super::session::Session;
use crate::docker::{Daemon, first_line};
use crate::images::fetcher::Fetcher;

/// An image is looked up again after this long, so that a rebuilt one comes into use.
const LAYER_LIFETIME: Duration = Duration::from_secs(60);

pub(super) type StartingSession = JoinHandle<anyhow::Result<Session>>;
pub(crate) type ChosenIsolation = Arc<OnceCell<IsolationInUse>>;

/// Containers of one kind can stand in for each other.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct ContainerKind {
    pub image: String,
    pub folder_mb: u64,
}

/// The daemon, and what it takes to start a container there.
pub(super) struct Host {
    pub docker: Docker,
    pub is_podman: bool,
    pub namespace: String,
    pub settings: settings::Sandbox,
    pub has_apparmor: bool,
    pub isolation: ChosenIsolation,
    pub images: Arc<Fetcher>,
    layers: moka::future::Cache<String, Arc<Layer>>,
    /// The tasks that start and remove containers, which must not be cancelled.
    pub tasks: TaskTracker,
    pub counts: ContainerCounts,
}

/// Counts containers by state. A container holds a token of each state that it is in.
#[derive(Clone, Default)]
pub(crate) struct ContainerCounts {
    pub starting: TaskTracker,
    pub in_use: TaskTracker,
    pub(super) running: TaskTracker,
}

impl ContainerCounts {
    pub fn warm(&self) -> usize {
        self.running.len().saturating_sub(self.in_use.len())
    }
}

impl Host {
    pub fn new(docker: Docker, daemon: &Daemon, settings: &Settings) -> Self {
        let mut security_options = daemon.info.security_options.iter().flatten();
        Self {
            images: Arc::new(Fetcher::new(docker.clone(), settings)),
            docker,
            is_podman: daemon.is_podman,
            namespace: settings.namespace.clone(),
            settings: settings.sandbox.clone(),
            has_apparmor: security_options.any(|option| option.starts_with("name=apparmor")),
            isolation: Arc::new(OnceCell::new_with(isolation::fixed_by(&settings.sandbox))),
            layers: moka::future::Cache::builder().time_to_live(LAYER_LIFETIME).build(),
            tasks: TaskTracker::new(),
            counts: ContainerCounts::default(),
        }
    }

    pub fn is_nested(&self) -> bool {
        self.isolation.get().is_some_and(|isolation| isolation.mode == IsolationMode::Nested)
    }

    pub async fn layer(self: &Arc<Self>, image: &str) -> anyhow::Result<Arc<Layer>> {
        let layer = async { Box::pin(layer::add_agent(self, image)).await.map(Arc::new) };
        self.layers.try_get_with_by_ref(image, layer).await.map_err(|error| anyhow!("{error:#}"))
    }

    /// Has the image looked for again before its next use.
    pub async fn forget_image(&self, image: &str) {
        self.images.forget(image);
        self.layers.invalidate(image).await;
    }

    pub async fn start_now(
        self: &Arc<Self>,
        kind: &ContainerKind,
    ) -> Result<Session, PlatformError> {
        self.start(kind).await.unwrap_or_else(|panic| Err(panic.into())).map_err(unavailable)
    }

    /// The start runs in a task of its own, so that a cancelled job leaves no container behind.
    pub fn start(self: &Arc<Self>, kind: &ContainerKind) -> StartingSession {
        let (host, ContainerKind { image, folder_mb }) = (self.clone(), kind.clone());
        self.tasks.spawn(async move {
            let _starting = host.counts.starting.token();
            let started = host.start_session(&host.layer(&image).await?, folder_mb).await;
            if started.is_err() {
                // The layer may have been pruned.
                host.layers.invalidate(&image).await;
            }
            started.with_context(|| format!("a container of {image} did not start"))
        })
    }

    /// The first container chooses the isolation, and the others wait for that choice.
    async fn start_session(
        self: &Arc<Self>,
        layer: &Arc<Layer>,
        folder_mb: u64,
    ) -> anyhow::Result<Session> {
        let mut first = None;
        let choose = async {
            let (chosen, session) = Box::pin(isolation::choose(self, layer, folder_mb)).await?;
            first = Some(session);
            anyhow::Ok(chosen)
        };
        let mode = self.isolation.get_or_try_init(|| choose).await?.mode;
        match first {
            Some(session) => Ok(session),
            None => Session::start(self, layer, folder_mb, mode).await,
        }
    }
}

pub(super) fn unavailable(error: anyhow::Error) -> PlatformError {
    PlatformError::Unavailable(first_line(&error))
}
