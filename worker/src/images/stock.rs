//! Builds gradefleet's own images from the files in `deploy/images`, with or without a registry.

use std::collections::HashMap;
use std::process::Stdio;

use anyhow::{Context, anyhow, ensure};
use bollard::query_parameters::{BuildImageOptions, CreateImageOptions, TagImageOptions};
use bollard::{Docker, body_full, body_try_stream};
use futures::{StreamExt, TryStreamExt};
use gradefleet_fleet::digest;
use rust_embed::Embed;
use tokio_util::io::ReaderStream;

use super::registry::pull;
use super::{Announce, SERVERS, exists};
use crate::docker::archive;

pub(super) const DEBIAN: &str = "gradefleet/debian:bookworm";
const PUBLISHED_DEBIAN: &str = "debian:bookworm-slim";
const BOOTSTRAP: &str = include_str!("../../../deploy/images/bootstrap-debian.sh");
/// A Dockerfile may copy this file, which holds [`host_certificates`].
pub const HOST_CERTIFICATES: &str = "host-certificates.crt";
pub const PROXY_VARIABLES: [&str; 6] =
    ["http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"];
/// This label holds the hash of the Dockerfile and the other files that an image was built from.
const DOCKERFILE_LABEL: &str = "gradefleet.dockerfile";

#[derive(Embed)]
#[folder = "../deploy/images"]
#[exclude = "{browser,stand-in,vm}.Dockerfile"]
struct Sources;

/// The files from which one of our images is built.
pub(super) struct Recipe {
    dockerfile: String,
}

/// Returns the image that `deploy/images/<name>.Dockerfile` defines.
pub fn sandbox_image(name: &str) -> String {
    format!("gradefleet/sandbox-{name}:latest")
}

pub fn can_build(image: &str) -> bool {
    Recipe::of(image).is_some()
}

/// Returns the certificates that `SSL_CERT_FILE` names. Behind a proxy or a mirror with an authority
/// of its own, a build cannot download without them.
pub fn host_certificates() -> Vec<u8> {
    std::env::var_os("SSL_CERT_FILE").and_then(|file| std::fs::read(file).ok()).unwrap_or_default()
}

fn source(name: &str) -> Option<String> {
    Sources::get(name).map(|file| String::from_utf8_lossy(&file.data).into_owned())
}

impl Recipe {
    pub fn of(image: &str) -> Option<Self> {
        let name = match image {
            SERVERS => "servers",
            _ => image.strip_prefix("gradefleet/sandbox-")?.strip_suffix(":latest")?,
        };
        source(&format!("{name}.Dockerfile")).map(|dockerfile| Self { dockerfile })
    }

    pub fn base(&self) -> &str {
        self.arguments_of("FROM ").next().expect("a Dockerfile has a base")
    }

    /// Returns false if the image was built from other files than this release's.
    pub async fn has_made(&self, docker: &Docker, image: &str) -> anyhow::Result<bool> {
        let labels = docker.inspect_image(image).await?.config.and_then(|config| config.labels);
        Ok(labels.and_then(|mut labels| labels.remove(DOCKERFILE_LABEL)) == Some(self.hash()))
    }

    pub async fn build(&self, docker: &Docker, image: &str) -> anyhow::Result<()> {
        let proxy = |name: &&str| Some((name.to_string(), std::env::var(name).ok()?));
        let options = BuildImageOptions {
            dockerfile: "Dockerfile".into(),
            t: Some(image.into()),
            forcerm: true,
            labels: Some(HashMap::from([(DOCKERFILE_LABEL.into(), self.hash())])),
            // A package mirror that the host reaches is often closed to Docker's bridge.
            networkmode: Some("host".into()),
            buildargs: Some(HashMap::from_iter(PROXY_VARIABLES.iter().filter_map(proxy))),
            ..Default::default()
        };
        let mut progress = docker.build_image(options, None, Some(body_full(self.context()?)));
        let mut log = String::new();
        while let Some(step) = progress.next().await {
            let last_lines = || &log[log.rmatch_indices('\n').nth(10).map_or(0, |(at, _)| at)..];
            let step = step.map_err(|error| anyhow!("{error}\n{}", last_lines().trim()))?;
            log.extend(step.stream);
        }
        Ok(())
    }

    fn arguments_of(&self, instruction: &'static str) -> impl Iterator<Item = &str> {
        self.dockerfile.lines().filter_map(move |line| line.strip_prefix(instruction))
    }

    fn copied(&self) -> impl Iterator<Item = &str> {
        let sources = self.arguments_of("COPY ").filter_map(|paths| paths.rsplit_once(' '));
        sources.flat_map(|(sources, _)| sources.split(' '))
    }

    fn hash(&self) -> String {
        let texts = [self.dockerfile.clone()].into_iter().chain(self.copied().filter_map(source));
        digest::of_text(&String::from_iter(texts))
    }

    /// Returns the build context as a tar archive, in which the shell scripts are executable.
    fn context(&self) -> std::io::Result<bytes::Bytes> {
        let file = |name| match name {
            HOST_CERTIFICATES => Some((name, 0o644, host_certificates())),
            _ => Some((
                name,
                if name.ends_with(".sh") { 0o755 } else { 0o644 },
                source(name)?.into(),
            )),
        };
        let dockerfile = ("Dockerfile", 0o644, self.dockerfile.clone().into());
        archive(self.copied().filter_map(file).chain([dockerfile]))
    }
}

pub(super) async fn make_debian(docker: &Docker, announce: Announce<'_>) -> anyhow::Result<()> {
    let (repo, tag) = DEBIAN.split_once(':').map(|(repo, tag)| (repo.into(), tag.into())).unzip();
    if !exists(docker, PUBLISHED_DEBIAN).await? {
        announce(&format!("Pulling {PUBLISHED_DEBIAN}"));
        if let Err(error) = pull(docker, PUBLISHED_DEBIAN).await {
            announce(&format!("It was not pulled, so making {DEBIAN} from Debian's packages"));
            let from_src = Some("-".into());
            let options = CreateImageOptions { from_src, repo, tag, ..Default::default() };
            return bootstrap(docker, options).await.with_context(|| {
                format!(
                    "{PUBLISHED_DEBIAN} was not pulled ({error}), and no base could be made here"
                )
            });
        }
    }
    Ok(docker.tag_image(PUBLISHED_DEBIAN, Some(TagImageOptions { repo, tag })).await?)
}

async fn bootstrap(docker: &Docker, import: CreateImageOptions) -> anyhow::Result<()> {
    // Docker would import a cut-off archive without complaint, so it gets only a finished one.
    let archive = tempfile::NamedTempFile::new()?;
    let mut script = tokio::process::Command::new("sh");
    script.args(["-c", BOOTSTRAP]).stdin(Stdio::null()).stdout(archive.reopen()?);
    let status = script.kill_on_drop(true).status().await.context("sh did not start")?;
    ensure!(status.success(), "its script ended with {status}");
    let content = ReaderStream::with_capacity(tokio::fs::File::open(&archive).await?, 1 << 20);
    let progress = docker.create_image(Some(import), Some(body_try_stream(content)), None);
    Ok(progress.try_for_each(async |_| Ok(())).await?)
}

#[cfg(test)]
mod tests {
    use gradefleet_engine::language::Languages;

    use super::*;

    /// A machine that has the images already would not notice what is missing.
    #[test]
    fn each_shipped_language_has_an_image_whose_base_and_files_are_there() {
        let image = |file: &str| file.strip_suffix(".Dockerfile").map(sandbox_image);
        let images = Vec::from_iter(Sources::iter().filter_map(|file| image(&file)));
        for language in Languages::shipped().all() {
            assert!(images.contains(&language.definition().image), "{language}");
        }
        for image in images.iter().map(String::as_str).chain([SERVERS]) {
            let recipe = Recipe::of(image).unwrap();
            assert!(recipe.base() == DEBIAN || Recipe::of(recipe.base()).is_some(), "{image}");
            let is_there = |name| name == HOST_CERTIFICATES || source(name).is_some();
            assert!(recipe.copied().all(is_there), "{image}");
        }
    }
}
