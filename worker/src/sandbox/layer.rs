//! Adds the agent and the student's user to any image, as one more layer.

use std::io::Read;
use std::sync::Arc;

use anyhow::Context;
use bollard::body_full;
use bollard::models::{ContainerConfig, ContainerCreateBody};
use bollard::query_parameters::{
    CommitContainerOptions, DownloadFromContainerOptions, UploadToContainerOptions,
};
use futures::TryStreamExt;
use gradefleet_engine::platform::Environment;
use sha2::{Digest, Sha256};

use super::Host;
use super::container::Container;
use super::user::{self, PASSWD};
use crate::docker::{archive, is_not_found};
use crate::images::cache::{WITH_AGENT, short_id};
use crate::images::registry;

pub(super) const AGENT_PATH: &str = "/gradefleet-agent";
/// The agent as a static program, which `build.rs` has compiled.
pub const AGENT: &[u8] = include_bytes!(env!("AGENT_BINARY"));
const RESOLVES_LOCALHOST: &str = "gradefleet.resolves-localhost";

pub(super) struct Layer {
    pub image: String,
    /// The image to which the agent was added.
    pub environment: Environment,
    pub volumes: Vec<String>,
    /// Whether programs find `localhost` without Docker's `/etc/hosts`.
    pub resolves_localhost: bool,
}

pub(super) async fn add_agent(host: &Arc<Host>, image: &str) -> anyhow::Result<Layer> {
    // An image that is not in use can be pruned at any time.
    host.images.fetch(image).await?;
    let inspected = host.docker.inspect_image(image).await;
    let inspected = inspected.with_context(|| format!("the image {image} cannot be used"))?;
    let digest = registry::digest_of(image, &inspected).map(str::to_owned);
    let (id, config) = (inspected.id.unwrap_or_default(), inspected.config.unwrap_or_default());
    let environment = Environment { image: image.into(), digest: digest.unwrap_or(id.clone()) };
    let tag = format!("{}-{}", short_id(&id), hex::encode(&Sha256::digest(AGENT)[..8]));
    let layered = format!("{WITH_AGENT}:{tag}");
    match host.docker.inspect_image(&layered).await {
        Err(error) if is_not_found(&error) => commit(host, id, tag).await,
        found => found.map(drop).map_err(Into::into),
    }
    .with_context(|| format!("the agent was not added to {image}"))?;
    let labels = config.labels.unwrap_or_default();
    Ok(Layer {
        image: layered,
        environment,
        volumes: config.volumes.unwrap_or_default(),
        resolves_localhost: labels.get(RESOLVES_LOCALHOST).is_some_and(|value| value == "true"),
    })
}

async fn commit(host: &Arc<Host>, image_id: String, tag: String) -> anyhow::Result<()> {
    let entrypoint = Some(vec![AGENT_PATH.into()]);
    let spec = ContainerCreateBody { image: Some(image_id), entrypoint, ..Default::default() };
    let container = Container::create(host, spec).await?;
    upload(&container, AGENT_PATH, 0o500, AGENT).await?;
    if let Some(passwd) = read_text(&container, PASSWD).await? {
        upload(&container, PASSWD, 0o644, user::add_student(&passwd).as_bytes()).await?;
    }
    let options = CommitContainerOptions {
        container: Some(container.id.clone()),
        repo: Some(WITH_AGENT.into()),
        tag: Some(tag),
        ..Default::default()
    };
    host.docker.commit_container(options, ContainerConfig::default()).await?;
    Ok(())
}

async fn upload(to: &Container, path: &str, mode: u32, content: &[u8]) -> anyhow::Result<()> {
    let at_root = UploadToContainerOptions { path: "/".into(), ..Default::default() };
    let file = body_full(archive([(&path[1..], mode, content)])?);
    Ok(to.host.docker.upload_to_container(&to.id, Some(at_root), file).await?)
}

/// A missing file reads as empty. Returns `None` for a link, or anything else that is not text.
async fn read_text(from: &Container, path: &str) -> anyhow::Result<Option<String>> {
    let options = DownloadFromContainerOptions { path: path.into() };
    let pieces = from.host.docker.download_from_container(&from.id, Some(options));
    let packed = match pieces.map_ok(Vec::from).try_concat().await {
        Err(error) if is_not_found(&error) => return Ok(Some(String::new())),
        packed => packed?,
    };
    let (mut archive, mut text) = (tar::Archive::new(&packed[..]), String::new());
    let mut file = archive.entries()?.next().context("Docker sent an empty archive")??;
    let is_text = file.header().entry_type().is_file() && file.read_to_string(&mut text).is_ok();
    Ok(is_text.then_some(text))
}
