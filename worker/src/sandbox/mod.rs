//! Gives the engine its sandboxes. Each is made before it is needed and removed after the job, so
//! that neither delays a result.

mod container;
mod host;
mod isolation;
mod layer;
mod link;
mod messages;
mod podman;
mod relay;
mod renewable;
mod session;
mod spec;
mod sweeper;
mod user;
mod warm_pools;

use std::convert::Infallible;
use std::sync::Arc;

use anyhow::{Context, ensure};
use async_trait::async_trait;
use bollard::Docker;
use gradefleet_engine::language::Language;
use gradefleet_engine::platform::{PlatformError, Sandbox, Sandboxes};
use gradefleet_fleet::settings::Settings;
use gradefleet_fleet::status::IsolationInUse;

pub(crate) use self::host::{ChosenIsolation, ContainerCounts};
use self::host::{Host, StartingSession, unavailable};
pub use self::layer::AGENT;
use self::renewable::RenewableSandbox;
use self::warm_pools::WarmPools;
use crate::docker::{self, Daemon, Unreachable};
use crate::images;

/// Every container carries this label, with the fleet's namespace as its value.
pub const LABEL: &str = "gradefleet.sandbox";

pub struct Pool {
    host: Arc<Host>,
    warm_pools: Arc<WarmPools>,
}

impl Pool {
    /// From an image's first use on, `warm` of its containers are kept ready. Nested sandboxes
    /// need containers that stay, so for them 0 means one for each slot.
    pub async fn open(docker: Docker, settings: &Settings, warm: usize) -> anyhow::Result<Self> {
        let daemon = Daemon::of(&docker).await?;
        if let Some(runtime) = &settings.sandbox.runtime {
            let offered =
                daemon.info.runtimes.as_ref().is_some_and(|all| all.contains_key(runtime));
            ensure!(offered, "sandbox.runtime: Docker has no '{runtime}'");
        }
        let host = Arc::new(Host::new(docker, &daemon, settings));
        let warm_pools = WarmPools::new(host.clone(), warm, settings.worker.slots.get());
        Ok(Self { warm_pools: Arc::new(warm_pools), host })
    }

    /// Chooses the isolation now, with this language's image if that takes a trial. Otherwise the
    /// first sandbox that is taken chooses it.
    pub async fn choose_isolation(&self, language: Language) -> anyhow::Result<&IsolationInUse> {
        if !self.host.isolation.initialized() {
            let image = images::for_language(&self.host.settings, language);
            self.warm_pools.keep(image, self.host.start(image).await??);
        }
        self.host.isolation.get().context("no isolation was chosen")
    }

    pub(crate) fn chosen_isolation(&self) -> ChosenIsolation {
        self.host.isolation.clone()
    }

    pub(crate) fn counts(&self) -> ContainerCounts {
        self.host.counts.clone()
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
        self.warm_pools.clear();
        self.host.tasks.close();
        self.host.tasks.wait().await;
    }
}

#[async_trait]
impl Sandboxes for Pool {
    fn image(&self, language: Language) -> String {
        images::for_language(&self.host.settings, language).to_owned()
    }

    async fn take(&self, language: Language) -> Result<Box<dyn Sandbox>, PlatformError> {
        let image = images::for_language(&self.host.settings, language);
        // A warm container may have failed during an outage that is over, so a new one is tried.
        let session = if let Some(warm) = self.warm_pools.next(image)
            && let Ok(Ok(mut session)) = warm.await
            && session.is_alive()
        {
            session
        } else {
            self.host.start_now(image).await?
        };
        Ok(Box::new(RenewableSandbox::new(self.warm_pools.clone(), image, session)))
    }
}
