//! Removes containers that a killed worker created but never started, and any that ended without
//! removing themselves.

use std::time::{Duration, SystemTime};

use bollard::errors::Error;
use bollard::query_parameters::ListContainersOptions;

use super::{Host, LABEL, container, podman};

/// A live worker starts a container within moments of creating it.
pub(super) fn abandoned_after(host: &Host) -> Duration {
    Duration::from_secs(host.settings.sweep_after_s.get())
}

pub(super) async fn sweep(host: &Host) -> Result<(), Error> {
    let idle = if host.is_podman { podman::IDLE_STATES } else { ["created", "exited", "dead"] };
    let filters = [
        ("label".into(), vec![format!("{LABEL}={}", host.namespace)]),
        ("status".into(), idle.map(Into::into).into()),
    ];
    let options =
        ListContainersOptions { all: true, filters: Some(filters.into()), ..Default::default() };
    for found in host.docker.list_containers(Some(options)).await? {
        let (Some(id), Some(created)) = (found.id, found.created) else { continue };
        let created = SystemTime::UNIX_EPOCH + Duration::from_secs(created.unsigned_abs());
        if created.elapsed().is_ok_and(|age| age > abandoned_after(host)) {
            tracing::info!(id, "removing an abandoned container");
            container::remove(&host.docker, &id).await?;
        }
    }
    Ok(())
}
