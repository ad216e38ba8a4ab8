//! Pulls images with the credentials that the `docker` command would use, and takes their names apart.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;

use bollard::Docker;
use bollard::auth::DockerCredentials;
use bollard::errors::Error;
use bollard::models::ImageInspect;
use bollard::query_parameters::CreateImageOptions;
use docker_credential::{CredentialRetrievalError, DockerCredential};
use futures::TryStreamExt;

/// This is the name under which Docker keeps the credentials for its own registry.
const DEFAULT_REGISTRY: &str = "https://index.docker.io/v1/";

pub(super) async fn pull(docker: &Docker, image: &str) -> anyhow::Result<()> {
    // Without a tag Docker pulls every tag.
    let tagged = image.rsplit('/').next().is_some_and(|name| name.contains(':'));
    let tag = (!tagged).then(|| "latest".into());
    let options = CreateImageOptions { from_image: Some(image.into()), tag, ..Default::default() };
    let registry = registry_of(image).to_owned();
    // A credential helper is another program.
    let credentials = tokio::task::spawn_blocking(|| credentials_for(registry)).await?;
    Ok(docker.create_image(Some(options), None, credentials).try_for_each(async |_| Ok(())).await?)
}

/// Returns true if the registry has answered that it has no such image.
pub(super) fn is_unknown(error: &anyhow::Error) -> bool {
    // Docker also answers 404 if the credentials are wrong, which is not the assignment's fault.
    matches!(
        error.downcast_ref(),
        Some(Error::DockerResponseServerError { status_code: 404, message })
            if message.contains("manifest unknown") || message.ends_with("not found")
    )
}

fn credentials_for(registry: String) -> Option<DockerCredentials> {
    use CredentialRetrievalError::{ConfigNotFound, ConfigReadError, NoCredentialConfigured};
    let found = docker_credential::get_credential(&registry);
    let found = found.or_else(|error| from_further_files(&registry).ok_or(error));
    let mut credentials = DockerCredentials { serveraddress: Some(registry), ..Default::default() };
    match found {
        Ok(DockerCredential::IdentityToken(token)) => credentials.identitytoken = Some(token),
        Ok(DockerCredential::UsernamePassword(user, password)) => {
            (credentials.username, credentials.password) = (Some(user), Some(password));
        }
        Err(ConfigNotFound | ConfigReadError | NoCredentialConfigured) => return None,
        Err(error) => {
            tracing::info!("pulling without credentials: {error}");
            return None;
        }
    }
    Some(credentials)
}

/// Kubernetes keeps each login in a file of its own, and these stand beside Docker's.
fn from_further_files(registry: &str) -> Option<DockerCredential> {
    let folder = Path::new(&std::env::var_os("DOCKER_CONFIG")?).join("logins");
    let files = BTreeSet::from_iter(folder.read_dir().ok()?.flatten().map(|entry| entry.path()));
    let read =
        |path| docker_credential::get_credential_from_reader(File::open(path).ok()?, registry).ok();
    files.into_iter().find_map(read)
}

fn registry_of(image: &str) -> &str {
    let first = repository_of(image).split_once('/').map(|(first, _)| first);
    first.filter(|&it| it.contains(['.', ':']) || it == "localhost").unwrap_or(DEFAULT_REGISTRY)
}

/// Returns an image's name without its tag and digest, in the short form that Docker shows.
pub fn repository_of(image: &str) -> &str {
    let name = image.split_once('@').map_or(image, |(name, _)| name);
    let name = name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(name, |it| it.0);
    let name = name.strip_prefix("docker.io/").unwrap_or(name);
    name.strip_prefix("library/").unwrap_or(name)
}

/// Returns the digest under which the image's own registry has it, if it comes from one.
pub fn digest_of<'a>(image: &'a str, inspected: &'a ImageInspect) -> Option<&'a str> {
    let known = inspected.repo_digests.iter().flatten().map(String::as_str);
    let mut names = [image].into_iter().chain(known);
    names.find_map(|name| {
        Some(name.split_once('@').filter(|_| repository_of(name) == repository_of(image))?.1)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_split_as_docker_splits_it() {
        for (image, repository, registry) in [
            ("python", "python", DEFAULT_REGISTRY),
            ("docker.io/library/python:3.13", "python", DEFAULT_REGISTRY),
            ("course/lab:1", "course/lab", DEFAULT_REGISTRY),
            ("localhost:5000/lab", "localhost:5000/lab", "localhost:5000"),
            ("example.org/a/b:1@sha256:00", "example.org/a/b", "example.org"),
        ] {
            assert_eq!((repository_of(image), registry_of(image)), (repository, registry));
        }
    }
}
