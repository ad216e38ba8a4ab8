//! Proves that a command runs in a sandbox here. A Docker with a full disk, or with another
//! architecture's image, answers every request and still runs nothing.

use std::collections::BTreeSet;

use anyhow::{Context, bail, ensure};
use gradefleet_engine::language::Language;
use gradefleet_engine::limits::Limits;
use gradefleet_engine::platform::{Command, End, Requirements};
use tokio::sync::Mutex;

use super::Pool;
use super::host::ContainerKind;

/// The images that have run a command since a sandbox last failed to start.
#[derive(Default)]
pub(super) struct ProvedImages(Mutex<BTreeSet<String>>);

impl Pool {
    /// Fails unless one of the first languages' images works. It costs nothing while none has failed.
    pub(crate) async fn check_starts(&self) -> anyhow::Result<()> {
        if !self.proved.0.lock().await.is_empty() {
            return Ok(());
        }
        let first = self.prove(&Language::Python.into()).await;
        for language in Language::CORE {
            if first.is_ok()
                || language != Language::Python && self.prove(&language.into()).await.is_ok()
            {
                return Ok(());
            }
        }
        first.context("no sandbox works")
    }

    /// Says whether a job has failed for want of something that the operator provides: a Docker that
    /// starts containers, or a language's image that works here.
    pub(crate) async fn is_to_blame(
        &self,
        needed: &[Requirements],
        has_failed_to_start: bool,
    ) -> bool {
        if has_failed_to_start {
            self.proved.0.lock().await.clear();
        }
        if self.check().await.is_err() || self.check_starts().await.is_err() {
            return true;
        }
        for needed in needed.iter().filter(|needed| needed.image.is_none()) {
            if let Err(error) = self.prove(needed).await {
                tracing::warn!("{error:#}");
                return true;
            }
        }
        false
    }

    /// It uses a new container, since one that was ready would hide that no other starts.
    async fn prove(&self, needed: &Requirements) -> anyhow::Result<()> {
        let folder_mb = Requirements::from(needed.language).folder_mb;
        let kind = ContainerKind { folder_mb, ..self.kind_meeting(needed) };
        let (image, mut proved) = (&kind.image, self.proved.0.lock().await);
        if proved.contains(image) {
            return Ok(());
        }
        if let Some(reason) = self.reason_to_wait(std::slice::from_ref(needed)).await {
            bail!(reason);
        }
        self.host.images.take(image).await?;
        let mut session = self.host.start(&kind).await??;
        let ran = session.run(Command::new("true", &[], Limits::default()), None).await;
        let end = ran.with_context(|| format!("{image} runs no command"))?.end;
        ensure!(end == End::Exited(0), "in {image}, `true` ended with code {}", end.exit_code());
        match self.host.is_nested() {
            true => self.warm_pools.release(&kind, Some(session)),
            false => session.close().await,
        }
        proved.insert(kind.image);
        Ok(())
    }
}
