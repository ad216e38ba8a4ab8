//! Builds gradefleet's own images, with or without a registry, and pulls an operator's.

use std::collections::HashMap;
use std::process::Stdio;

use anyhow::{Context, anyhow, ensure as require};
use bollard::query_parameters::{BuildImageOptions, CreateImageOptions, TagImageOptions};
use bollard::{Docker, body_full, body_try_stream};
use futures::{StreamExt, TryStreamExt};
use gradefleet_engine::language::Language;
use gradefleet_fleet::{digest, settings};
use tokio_util::io::ReaderStream;

use crate::docker::is_not_found;

/// This image holds RabbitMQ, Redis and PostgreSQL, for tests and trials.
pub const SERVERS: &str = "gradefleet/servers:latest";
const DEBIAN: &str = "gradefleet/debian:bookworm";
const PUBLISHED_DEBIAN: &str = "debian:bookworm-slim";
const BASE: &str = "gradefleet/sandbox-base:latest";
const PYTHON: &str = "gradefleet/sandbox-python:latest";
const NODE: &str = "gradefleet/sandbox-node:latest";
const JAVA: &str = "gradefleet/sandbox-java:latest";
const CPP: &str = "gradefleet/sandbox-cpp:latest";

/// The name and the text of a file in `deploy/images`.
type Source = (&'static str, &'static str);

macro_rules! sources {
    ($($name:literal),+) => {
        &[$(($name, include_str!(concat!("../../deploy/images/", $name)))),+]
    };
}

/// Each image's build context: first its Dockerfile, and then the files that this copies.
const CONTEXTS: [(&str, &[Source]); 6] = [
    (BASE, sources!["base.Dockerfile"]),
    (PYTHON, sources!["python.Dockerfile"]),
    (NODE, sources!["node.Dockerfile"]),
    (
        JAVA,
        sources![
            "java.Dockerfile",
            "archive-classes.sh",
            "Training.java",
            "TrainingTest.java",
            "java.sh",
            "javac.sh"
        ],
    ),
    (CPP, sources!["cpp.Dockerfile", "gxx.sh"]),
    (SERVERS, sources!["servers.Dockerfile"]),
];
const BOOTSTRAP: &str = include_str!("../../deploy/images/bootstrap-debian.sh");
const PROXY_VARIABLES: [&str; 6] =
    ["http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"];
/// This label holds the hash of the Dockerfile and the other files that an image was built from.
const DOCKERFILE_LABEL: &str = "gradefleet.dockerfile";
const BUILD_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(30 * 60);

/// A callback that is told what is being installed.
pub type Announce<'a> = &'a (dyn Fn(&str) + Sync);

pub fn for_language(settings: &settings::Sandbox, language: Language) -> &str {
    let built_in = match language {
        Language::Python => PYTHON,
        Language::Node => NODE,
        Language::Java => JAVA,
        Language::Cpp | Language::C => CPP,
    };
    settings.images.get(&language).map_or(built_in, String::as_str)
}

/// Builds one of our images, or pulls an operator's. Returns false if the image was there already.
pub async fn ensure(docker: &Docker, image: &str, announce: Announce<'_>) -> anyhow::Result<bool> {
    // A sandbox's image is never replaced unasked, because another compiler can change a grade.
    if image != SERVERS && exists(docker, image).await? {
        return Ok(false);
    }
    renew(docker, image, announce).await
}

/// Works like [`ensure`], and also replaces one of our images that another release has built.
pub async fn renew(docker: &Docker, image: &str, announce: Announce<'_>) -> anyhow::Result<bool> {
    if exists(docker, image).await? && !is_outdated(docker, image).await? {
        return Ok(false);
    }
    let docker = &docker.clone().with_timeout(BUILD_TIMEOUT);
    if image == DEBIAN {
        make_debian(docker, announce).await?;
    } else if let Some(context) = context_of(image) {
        Box::pin(ensure(docker, if image == BASE { DEBIAN } else { BASE }, announce)).await?;
        announce(&format!("Building {image} from Debian's packages"));
        build(docker, image, context).await.with_context(|| format!("{image} did not build"))?;
    } else {
        announce(&format!("Pulling {image}"));
        pull(docker, image)
            .await
            .with_context(|| format!("{image} is missing and was not pulled"))?;
    }
    Ok(true)
}

pub async fn exists(docker: &Docker, image: &str) -> anyhow::Result<bool> {
    match docker.inspect_image(image).await {
        Err(error) if is_not_found(&error) => Ok(false),
        found => found.map(|_| true).with_context(|| format!("Docker did not describe {image}")),
    }
}

fn context_of(image: &str) -> Option<&'static [Source]> {
    CONTEXTS.iter().find(|(tag, _)| *tag == image).map(|&(_, context)| context)
}

/// Returns true if one of our images was built from other files than this release's.
async fn is_outdated(docker: &Docker, image: &str) -> anyhow::Result<bool> {
    let Some(context) = context_of(image) else { return Ok(false) };
    let labels = docker.inspect_image(image).await?.config.and_then(|config| config.labels);
    let built_from = labels.and_then(|mut labels| labels.remove(DOCKERFILE_LABEL));
    Ok(built_from != Some(hash_of(context)))
}

fn hash_of(context: &[Source]) -> String {
    digest::of_text(&String::from_iter(context.iter().map(|&(_, text)| text)))
}

async fn pull(docker: &Docker, image: &str) -> anyhow::Result<()> {
    // Without a tag Docker pulls every tag.
    let tagged = image.rsplit('/').next().is_some_and(|name| name.contains(':'));
    let tag = (!tagged).then(|| "latest".into());
    let options = CreateImageOptions { from_image: Some(image.into()), tag, ..Default::default() };
    Ok(docker.create_image(Some(options), None, None).try_for_each(async |_| Ok(())).await?)
}

async fn make_debian(docker: &Docker, announce: Announce<'_>) -> anyhow::Result<()> {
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
    require!(status.success(), "its script ended with {status}");
    let content = ReaderStream::with_capacity(tokio::fs::File::open(&archive).await?, 1 << 20);
    let progress = docker.create_image(Some(import), Some(body_try_stream(content)), None);
    Ok(progress.try_for_each(async |_| Ok(())).await?)
}

async fn build(docker: &Docker, image: &str, context: &[Source]) -> anyhow::Result<()> {
    let (dockerfile, _) = context[0];
    let proxy = |name: &&str| Some((name.to_string(), std::env::var(name).ok()?));
    let options = BuildImageOptions {
        dockerfile: dockerfile.into(),
        t: Some(image.into()),
        forcerm: true,
        labels: Some(HashMap::from([(DOCKERFILE_LABEL.into(), hash_of(context))])),
        // A package mirror that the host reaches is often closed to Docker's bridge.
        networkmode: Some("host".into()),
        buildargs: Some(HashMap::from_iter(PROXY_VARIABLES.iter().filter_map(proxy))),
        ..Default::default()
    };
    let mut progress = docker.build_image(options, None, Some(body_full(pack(context)?.into())));
    let mut log = String::new();
    while let Some(step) = progress.next().await {
        let last_lines = || &log[log.rmatch_indices('\n').nth(10).map_or(0, |(at, _)| at)..];
        let step = step.map_err(|error| anyhow!("{error}\n{}", last_lines().trim()))?;
        log.extend(step.stream);
    }
    Ok(())
}

/// Returns a build context as a tar archive, in which the shell scripts are executable.
fn pack(context: &[Source]) -> std::io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, text) in context {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        header.set_mode(if name.ends_with(".sh") { 0o755 } else { 0o644 });
        archive.append_data(&mut header, name, text.as_bytes())?;
    }
    archive.into_inner()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A machine that has the images already would not notice a file that is left out.
    #[test]
    fn each_context_holds_the_files_that_its_dockerfile_copies() {
        for (image, context) in CONTEXTS {
            let copies = context[0].1.lines().filter_map(|line| line.strip_prefix("COPY "));
            let copied = copies.flat_map(|paths| paths.rsplit_once(' ').unwrap().0.split(' '));
            let held = context[1..].iter().map(|&(name, _)| name);
            assert_eq!(Vec::from_iter(copied), Vec::from_iter(held), "{image}");
        }
    }
}
