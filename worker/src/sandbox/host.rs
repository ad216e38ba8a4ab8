//! Starts containers on the Docker host, and counts them.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use bollard::Docker;
use gradefleet_engine::platform::PlatformError;
use gradefleet_fleet::settings::{self, Settings};
use tokio::task::JoinHandle;
use tokio_util::task::TaskTracker;

use super::layer::{self, Layer};
use super::session::Session;

/// An image is looked up again after this long, so that a rebuilt one comes into use.
const LAYER_LIFETIME: Duration = Duration::from_secs(60);

pub(super) type StartingSession = JoinHandle<anyhow::Result<Session>>;

/// The daemon, and what it takes to start a container there.
pub(super) struct Host {
    pub docker: Docker,
    pub namespace: String,
    pub settings: settings::Sandbox,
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
    pub fn new(docker: Docker, settings: &Settings) -> Self {
        Self {
            docker,
            namespace: settings.namespace.clone(),
            settings: settings.sandbox.clone(),
            layers: moka::future::Cache::builder().time_to_live(LAYER_LIFETIME).build(),
            tasks: TaskTracker::new(),
            counts: ContainerCounts::default(),
        }
    }

    pub async fn start_now(self: &Arc<Self>, image: &str) -> Result<Session, PlatformError> {
        self.start(image).await.unwrap_or_else(|panic| Err(panic.into())).map_err(unavailable)
    }

    /// The start runs in a task of its own, so that a cancelled job leaves no container behind.
    pub fn start(self: &Arc<Self>, image: &str) -> StartingSession {
        let (host, image) = (self.clone(), image.to_owned());
        self.tasks.spawn(async move {
            let _starting = host.counts.starting.token();
            let layer = async { layer::add_agent(&host, &image).await.map(Arc::new) };
            let layer = host.layers.try_get_with_by_ref(&image, layer).await;
            let layer = layer.map_err(|error| anyhow!("{error:#}"))?;
            let started = Session::start(&host, &layer).await;
            if started.is_err() {
                // The layer may have been pruned.
                host.layers.invalidate(&image).await;
            }
            started.with_context(|| format!("a container of {image} did not start"))
        })
    }
}

pub(super) fn unavailable(error: anyhow::Error) -> PlatformError {
    // A runtime may answer with its whole usage text.
    PlatformError::Unavailable(format!("{error:#}").lines().next().unwrap_or_default().into())
}
