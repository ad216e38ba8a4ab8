//! Says which image a sandbox uses, and gets it: our own are built, and any other is pulled.

pub(crate) mod cache;
pub(crate) mod fetcher;
pub mod registry;
pub mod stock;

use std::time::Duration;

use anyhow::Context;
use bollard::Docker;
use gradefleet_engine::language::Language;
use gradefleet_engine::platform::Requirements;
use gradefleet_fleet::settings;

use self::stock::Recipe;
use crate::docker::is_not_found;

/// This image holds RabbitMQ, Redis, PostgreSQL and a registry, for tests and trials.
pub const SERVERS: &str = "gradefleet/servers:latest";
/// A build or a pull may take this long.
pub(crate) const LONGEST_FETCH: Duration = Duration::from_secs(30 * 60);

/// A callback that is told what is being installed.
pub type Announce<'a> = &'a (dyn Fn(&str) + Sync);

pub fn for_language(settings: &settings::Sandbox, language: Language) -> &str {
    settings.images.get(&language).unwrap_or(&language.definition().image)
}

pub fn for_toolchain(settings: &settings::Sandbox, name: &str) -> String {
    let chosen = settings.images.iter().find(|(key, _)| key.name() == name);
    chosen.map_or_else(|| stock::sandbox_image(name), |(_, image)| image.clone())
}

pub fn meeting(settings: &settings::Sandbox, needed: &Requirements) -> String {
    let of_toolchain = || needed.toolchain.map(|name| for_toolchain(settings, name));
    let usual = || for_language(settings, needed.language).to_owned();
    needed.image.clone().or_else(of_toolchain).unwrap_or_else(usual)
}

/// Builds one of our images, or pulls another. Returns false if the image was there already.
pub async fn ensure(docker: &Docker, image: &str, announce: Announce<'_>) -> anyhow::Result<bool> {
    // A sandbox's image is never replaced unasked, because another compiler can change a grade.
    if image != SERVERS && exists(docker, image).await? {
        return Ok(false);
    }
    renew(docker, image, announce).await
}

/// Works like [`ensure`], and also replaces one of our images that another release has built.
pub async fn renew(docker: &Docker, image: &str, announce: Announce<'_>) -> anyhow::Result<bool> {
    let recipe = Recipe::of(image);
    if exists(docker, image).await? {
        let Some(recipe) = &recipe else { return Ok(false) };
        if recipe.has_made(docker, image).await? {
            return Ok(false);
        }
    }
    let docker = &docker.clone().with_timeout(LONGEST_FETCH);
    if image == stock::DEBIAN {
        stock::make_debian(docker, announce).await?;
    } else if let Some(recipe) = recipe {
        Box::pin(ensure(docker, recipe.base(), announce)).await?;
        announce(&format!("Building {image} from Debian's packages"));
        recipe.build(docker, image).await.with_context(|| format!("{image} did not build"))?;
    } else {
        announce(&format!("Pulling {image}"));
        let pulled = registry::pull(docker, image).await;
        pulled.with_context(|| format!("{image} is missing and was not pulled"))?;
    }
    Ok(true)
}

pub async fn exists(docker: &Docker, image: &str) -> anyhow::Result<bool> {
    match docker.inspect_image(image).await {
        Err(error) if is_not_found(&error) => Ok(false),
        found => found.map(|_| true).with_context(|| format!("Docker did not describe {image}")),
    }
}
