//! Starts containers, and counts them.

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

/// How soon a rebuilt image comes into use.
const LAYER_LIFETIME: Duration = Duration::from_secs(60);

pub(super) type Starting = JoinHandle<anyhow::Result<Session>>;

/// The daemon, and what it takes to start a container there.
pub(super) struct Host {
    pub docker: Docker,
    pub namespace: String,
    pub settings: settings::Sandbox,
    layers: moka::future::Cache<String, Arc<Layer>>,
    /// Starts and removals, which must not be cut short.
    pub tasks: TaskTracker,
    pub census: Census,
}

/// A container holds a token of each state that it is in.
#[derive(Clone, Default)]
pub(crate) struct Census {
    pub starting: TaskTracker,
    pub in_use: TaskTracker,
    pub(super) running: TaskTracker,
}

impl Census {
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
            census: Census::default(),
        }
    }

    pub async fn start_now(self: &Arc<Self>, image: &str) -> Result<Session, PlatformError> {
        self.start(image).await.unwrap_or_else(|panic| Err(panic.into())).map_err(unavailable)
    }

    /// A task of its own sees the start through, so a cancelled job leaves no container behind.
    pub fn start(self: &Arc<Self>, image: &str) -> Starting {
        let (host, image) = (self.clone(), image.to_owned());
        self.tasks.spawn(async move {
            let _starting = host.census.starting.token();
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
