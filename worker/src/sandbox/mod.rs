//! Gives the engine its sandboxes. Each is made before it is needed and removed after the job, so
//! that neither delays a result.

mod container;
mod conversation;
mod eviction;
mod host;
mod isolation;
mod layer;
mod link;
mod messages;
mod podman;
mod proof;
mod relay;
mod renewable;
mod session;
mod spec;
mod sweeper;
mod user;
mod warm_pools;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use async_trait::async_trait;
use bollard::Docker;
use gradefleet_engine::language::Language;
use gradefleet_engine::platform::{PlatformError, Requirements, Sandbox, Sandboxes};
use gradefleet_fleet::settings::{Isolation, Settings};
use gradefleet_fleet::status::IsolationInUse;

pub(crate) use self::host::{ChosenIsolation, ContainerCounts};
use self::host::{ContainerKind, Host, StartingSession, unavailable};
pub(crate) use self::isolation::NestingRefused;
pub use self::layer::AGENT;
use self::proof::ProvedImages;
use self::renewable::RenewableSandbox;
use self::warm_pools::WarmPools;
use crate::docker::{self, Daemon, Unreachable};
use crate::images;
use crate::images::fetcher::Absence;

/// Every container carries this label, with the fleet's namespace as its value.
pub const LABEL: &str = "gradefleet.sandbox";

/// An image that could not be removed is tried again after this long.
const EVICTION_RETRY: Duration = Duration::from_secs(3);

pub struct Pool {
    host: Arc<Host>,
    warm_pools: Arc<WarmPools>,
    proved: ProvedImages,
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
        Ok(Self { warm_pools: Arc::new(warm_pools), host, proved: ProvedImages::default() })
    }

    /// Chooses the isolation now, with a sandbox of this kind if that takes a trial. A trial that
    /// fails is an error only if `nested` was named. Otherwise it gives `None`, and the first sandbox
    /// that is taken chooses.
    pub async fn choose_isolation(
        &self,
        needed: &Requirements,
    ) -> anyhow::Result<Option<&IsolationInUse>> {
        if !self.host.isolation.initialized() {
            let kind = self.kind_meeting(needed);
            match self.host.start(&kind).await? {
                Ok(session) => self.warm_pools.keep(&kind, session),
                Err(error) if self.host.settings.isolation == Isolation::Nested => {
                    return Err(error);
                }
                Err(error) => tracing::warn!("the first job will choose the isolation: {error:#}"),
            }
        }
        Ok(self.host.isolation.get())
    }

    /// Starts to get each missing image. Says why the job must wait for one, so that the caller can do
    /// other work meanwhile.
    pub(crate) async fn reason_to_wait(&self, needed: &[Requirements]) -> Option<String> {
        let allowed = needed.iter().filter(|needed| self.refusal_of(needed).is_none());
        let reasons = allowed.map(async |needed| {
            let image = self.kind_meeting(needed).image;
            match self.host.images.absence_of(&image).await? {
                Absence::OnItsWay => Some(format!("{image} is being fetched")),
                // The operator provides a language's image, and another worker may have it.
                Absence::NotFetched(error) if needed.image.is_none() => {
                    Some(format!("{image} is not on this worker: {error}"))
                }
                Absence::NotFetched(_) => None,
            }
        });
        futures::future::join_all(Vec::from_iter(reasons)).await.into_iter().flatten().next()
    }

    fn kind_meeting(&self, needed: &Requirements) -> ContainerKind {
        let image = images::meeting(&self.host.settings, needed);
        ContainerKind { image, folder_mb: needed.folder_mb }
    }

    fn refusal_of(&self, needed: &Requirements) -> Option<PlatformError> {
        let image =
            needed.image.as_ref().filter(|it| !self.host.settings.allowed_images.allows(it))?;
        Some(PlatformError::Refused(format!("sandbox.allowed_images does not allow {image}")))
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

    pub(crate) async fn keep_evicting(&self) -> Infallible {
        loop {
            let is_done = self.host.settings.allowed_images.is_empty()
                || eviction::evict(&self.warm_pools).await.is_ok_and(|is_done| is_done);
            match is_done {
                true => self.host.images.pulled.notified().await,
                false => tokio::time::sleep(EVICTION_RETRY).await,
            }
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
    async fn take(&self, language: Language) -> Result<Box<dyn Sandbox>, PlatformError> {
        self.take_meeting(&language.into()).await
    }

    async fn take_meeting(&self, needed: &Requirements) -> Result<Box<dyn Sandbox>, PlatformError> {
        self.refusal_of(needed).map_or(Ok(()), Err)?;
        let kind = self.kind_meeting(needed);
        self.host.images.take(&kind.image).await?;
        // A warm container may have failed during an outage that is over, so a new one is tried.
        let session = if let Some(warm) = self.warm_pools.next(&kind)
            && let Ok(Ok(mut session)) = warm.await
            && session.is_alive()
        {
            session
        } else {
            self.host.start_now(&kind).await?
        };
        Ok(Box::new(RenewableSandbox::new(self.warm_pools.clone(), kind, session)))
    }
}
