//! Adds the agent to any image, as one more layer.

use std::sync::Arc;

use anyhow::Context;
use bollard::body_full;
use bollard::models::{ContainerConfig, ContainerCreateBody};
use bollard::query_parameters::{CommitContainerOptions, UploadToContainerOptions};
use sha2::{Digest, Sha256};

use super::Host;
use super::container::Container;
use crate::docker::{archive, is_not_found};
use crate::images;

pub(super) const AGENT_PATH: &str = "/gradefleet-agent";
/// The agent as a static program, which `build.rs` has compiled.
pub const AGENT: &[u8] = include_bytes!(env!("AGENT_BINARY"));
const REPOSITORY: &str = "gradefleet/with-agent";
const RESOLVES_LOCALHOST: &str = "gradefleet.resolves-localhost";

pub(super) struct Layer {
    pub image: String,
    pub volumes: Vec<String>,
    /// Whether programs find `localhost` without Docker's `/etc/hosts`.
    pub resolves_localhost: bool,
}

pub(super) async fn add_agent(host: &Arc<Host>, image: &str) -> anyhow::Result<Layer> {
    // An image that is not in use can be pruned at any time.
    images::ensure(&host.docker, image, &|news| tracing::warn!("{news}")).await?;
    let inspected = host.docker.inspect_image(image).await;
    let inspected = inspected.with_context(|| format!("the image {image} cannot be used"))?;
    let (id, config) = (inspected.id.unwrap_or_default(), inspected.config.unwrap_or_default());
    let tag = hex::encode(&Sha256::new_with_prefix(&id).chain_update(AGENT).finalize()[..12]);
    let layered = format!("{REPOSITORY}:{tag}");
    match host.docker.inspect_image(&layered).await {
        Err(error) if is_not_found(&error) => commit(host, id, tag).await,
        found => found.map(drop).map_err(Into::into),
    }
    .with_context(|| format!("the agent was not added to {image}"))?;
    let labels = config.labels.unwrap_or_default();
    Ok(Layer {
        image: layered,
        volumes: config.volumes.unwrap_or_default(),
        resolves_localhost: labels.get(RESOLVES_LOCALHOST).is_some_and(|value| value == "true"),
    })
}

async fn commit(host: &Arc<Host>, image_id: String, tag: String) -> anyhow::Result<()> {
    let entrypoint = Some(vec![AGENT_PATH.into()]);
    let spec = ContainerCreateBody { image: Some(image_id), entrypoint, ..Default::default() };
    let container = Container::create(host, spec).await?;
    let at_root = UploadToContainerOptions { path: "/".into(), ..Default::default() };
    let agent = body_full(archive(&AGENT_PATH[1..], 0o500, AGENT)?);
    host.docker.upload_to_container(&container.id, Some(at_root), agent).await?;
    let options = CommitContainerOptions {
        container: Some(container.id.clone()),
        repo: Some(REPOSITORY.into()),
        tag: Some(tag),
        ..Default::default()
    };
    host.docker.commit_container(options, ContainerConfig::default()).await?;
    Ok(())
}
