//! Sandboxes: containers that are started before they are needed, and removed or wiped after the
//! result is on its way.

mod container;
mod layer;
mod link;
mod relay;
mod renewable;
mod session;
mod shelves;
mod spec;
mod sweeper;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use async_trait::async_trait;
use bollard::Docker;
use gradefleet_engine::language::Language;
use gradefleet_engine::platform::{PlatformError, Sandbox, Sandboxes};
use gradefleet_fleet::settings::{self, Settings};
use tokio::task::JoinHandle;
use tokio_util::task::TaskTracker;

use self::layer::Layer;
use self::renewable::Renewable;
use self::session::Session;
use self::shelves::Shelves;
use crate::docker::{self, Unreachable};
use crate::images;

/// Every container carries it, with the namespace as its value.
pub const LABEL: &str = "gradefleet.sandbox";
/// How soon a rebuilt image comes into use.
const LAYER_LIFETIME: Duration = Duration::from_secs(60);

type Starting = JoinHandle<anyhow::Result<Session>>;

pub struct Pool {
    host: Arc<Host>,
    shelves: Arc<Shelves>,
}

/// The daemon, and what it takes to start a container there.
struct Host {
    docker: Docker,
    namespace: String,
    settings: settings::Sandbox,
    layers: moka::future::Cache<String, Arc<Layer>>,
    /// Starts and removals, which must not be cut short.
    tasks: TaskTracker,
    census: Census,
}

/// A container holds a token of each state that it is in.
#[derive(Clone, Default)]
pub(crate) struct Census {
    pub starting: TaskTracker,
    pub in_use: TaskTracker,
    running: TaskTracker,
}

impl Census {
    pub fn warm(&self) -> usize {
        self.running.len().saturating_sub(self.in_use.len())
    }
}

impl Pool {
    /// From an image's first use on, `warm` of its containers are kept ready.
    pub async fn open(docker: Docker, settings: &Settings, warm: usize) -> anyhow::Result<Self> {
        if let Some(runtime) = &settings.sandbox.runtime {
            let offered = docker.info().await?.runtimes.unwrap_or_default();
            ensure!(offered.contains_key(runtime), "sandbox.runtime: Docker has no '{runtime}'");
        }
        let host = Host {
            docker,
            namespace: settings.namespace.clone(),
            settings: settings.sandbox.clone(),
            layers: moka::future::Cache::builder().time_to_live(LAYER_LIFETIME).build(),
            tasks: TaskTracker::new(),
            census: Census::default(),
        };
        let host = Arc::new(host);
        Ok(Self { shelves: Arc::new(Shelves::new(host.clone(), warm)), host })
    }

    pub(crate) fn census(&self) -> Census {
        self.host.census.clone()
    }

    pub async fn check(&self) -> Result<(), Unreachable> {
        docker::check(&self.host.docker).await
    }

    pub async fn keep_sweeping(&self) -> Infallible {
        loop {
            if let Err(error) = sweeper::sweep(&self.host).await {
                tracing::warn!("left-over containers were not swept: {error}");
            }
            tokio::time::sleep(sweeper::abandoned_after(&self.host) / 2).await;
        }
    }

    /// Returns when every container is gone. Sandboxes that were taken must be dropped first.
    pub async fn close(&self) {
        self.shelves.clear();
        self.host.tasks.close();
        self.host.tasks.wait().await;
    }
}

impl Host {
    async fn start_now(self: &Arc<Self>, image: &str) -> Result<Session, PlatformError> {
        self.start(image).await.unwrap_or_else(|panic| Err(panic.into())).map_err(unavailable)
    }

    /// A task of its own sees the start through, so a cancelled job leaves no container behind.
    fn start(self: &Arc<Self>, image: &str) -> Starting {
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

#[async_trait]
impl Sandboxes for Pool {
    async fn take(&self, language: Language) -> Result<Box<dyn Sandbox>, PlatformError> {
        let image = images::for_language(&self.host.settings, language);
        // A shelved container may date from before an outage, which says nothing about now.
        let session = if let Some(shelved) = self.shelves.next(image)
            && let Ok(Ok(mut session)) = shelved.await
            && session.is_alive()
        {
            session
        } else {
            self.host.start_now(image).await?
        };
        Ok(Box::new(Renewable::new(self.shelves.clone(), image, session)))
    }
}

fn unavailable(error: anyhow::Error) -> PlatformError {
    // A runtime may answer with its whole usage text.
    PlatformError::Unavailable(format!("{error:#}").lines().next().unwrap_or_default().into())
}
