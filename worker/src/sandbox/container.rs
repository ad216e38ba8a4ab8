//! A container that is removed when its handle is dropped.

use std::sync::Arc;
use std::time::Duration;

use bollard::Docker;
use bollard::errors::Error;
use bollard::models::{ContainerCreateBody, ContainerUpdateBody};
use bollard::query_parameters::{RemoveContainerOptions, WaitContainerOptions};
use futures::StreamExt;

use super::{Host, LABEL, podman};
use crate::docker::is_not_found;

const SELF_REMOVAL: Duration = Duration::from_secs(5);

pub(super) struct Container {
    pub id: String,
    pub host: Arc<Host>,
    /// True once the agent runs: it exits on hang-up, and Docker then removes the container.
    pub removes_itself: bool,
}

impl Container {
    pub async fn create(host: &Arc<Host>, spec: ContainerCreateBody) -> Result<Self, Error> {
        let labels = Some([(LABEL.into(), host.namespace.clone())].into());
        let created = host.docker.create_container(None, ContainerCreateBody { labels, ..spec });
        Ok(Self { id: created.await?.id, host: host.clone(), removes_itself: false })
    }

    /// The same limit on memory and swap together means no swap.
    pub async fn limit_memory(&self, bytes: i64) -> Result<(), Error> {
        if self.host.is_podman {
            return podman::limit_memory(&self.host.docker, &self.id, bytes).await;
        }
        let (memory, memory_swap) = (Some(bytes), Some(bytes));
        let update = ContainerUpdateBody { memory, memory_swap, ..Default::default() };
        self.host.docker.update_container(&self.id, update).await
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        let (docker, id) = (self.host.docker.clone(), std::mem::take(&mut self.id));
        let removes_itself = self.removes_itself;
        self.host.tasks.spawn(async move {
            if removes_itself && is_gone_soon(&docker, &id).await {
                return;
            }
            if let Err(error) = remove(&docker, &id).await {
                tracing::warn!(id, "a container was not removed: {error}");
            }
        });
    }
}

pub(super) async fn is_gone_soon(docker: &Docker, id: &str) -> bool {
    let mut wait =
        docker.wait_container(id, Some(WaitContainerOptions { condition: "removed".into() }));
    match tokio::time::timeout(SELF_REMOVAL, wait.next()).await {
        // bollard reports an exit status other than zero as an error.
        Ok(Some(Ok(_) | Err(Error::DockerContainerWaitError { .. }))) => true,
        Ok(Some(Err(error))) => is_not_found(&error),
        Ok(None) | Err(_) => false,
    }
}

pub(super) async fn remove(docker: &Docker, id: &str) -> Result<(), Error> {
    let options = RemoveContainerOptions { force: true, v: true, ..Default::default() };
    match docker.remove_container(id, Some(options)).await {
        // Docker's answer means that the container is already gone, or is being removed.
        Err(Error::DockerResponseServerError { status_code: 404 | 409, .. }) => Ok(()),
        removed => removed,
    }
}
