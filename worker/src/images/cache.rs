//! Finds and removes the images that workers have pulled for assignments.
//!
//! Each gets a second tag when it is pulled. So a worker knows them again after a restart, and never
//! removes an image that somebody else has put on the machine.

use std::collections::HashMap;

use bollard::Docker;
use bollard::errors::Error;
use bollard::models::ImageSummary;
use bollard::query_parameters::{ListImagesOptions, RemoveImageOptions, TagImageOptions};
use gradefleet_fleet::digest;

use super::registry::repository_of;

const PULLED: &str = "gradefleet/pulled";
/// The images to which the agent has been added have this name.
pub(crate) const WITH_AGENT: &str = "gradefleet/with-agent";

/// Returns the start of a tag that stands for an image's repository.
fn mark_of(image: &str) -> String {
    digest::of_text(repository_of(image))[..16].to_owned()
}

/// Returns the start of the tag of each image that adds an agent to the one with this id.
pub(crate) fn short_id(id: &str) -> &str {
    let digits = id.trim_start_matches("sha256:");
    digits.get(..16).unwrap_or(digits)
}

pub(super) async fn mark(docker: &Docker, image: &str, id: &str) -> Result<(), Error> {
    let (repo, tag) = (Some(PULLED.into()), Some(format!("{}-{}", mark_of(image), short_id(id))));
    docker.tag_image(id, Some(TagImageOptions { repo, tag })).await
}

pub(crate) async fn list(docker: &Docker) -> Result<Vec<ImageSummary>, Error> {
    // Docker leaves out an image's other names if it is asked for one name.
    let mut images = docker.list_images(None::<ListImagesOptions>).await?;
    images.retain(|image| image.repo_tags.iter().any(|tag| repository_of(tag) == PULLED));
    Ok(images)
}

/// Removes the names under which an image was pulled. Docker refuses while a container uses it.
pub(crate) async fn remove(docker: &Docker, image: &ImageSummary) -> Result<(), Error> {
    let pattern = format!("{WITH_AGENT}:{}-*", short_id(&image.id));
    let filters = Some(HashMap::from([("reference".into(), vec![pattern])]));
    let layered =
        docker.list_images(Some(ListImagesOptions { filters, ..Default::default() })).await?;

    let (marks, others): (Vec<_>, Vec<_>) = (image.repo_tags.iter())
        .chain(&image.repo_digests)
        .partition(|name| repository_of(name) == PULLED);
    let was_pulled = |name: &&String| marks.iter().any(|mark| mark.contains(&mark_of(name)));
    let layered = layered.iter().flat_map(|image| &image.repo_tags);
    // The marks go last, so that a removal that breaks off is taken up again.
    let names =
        Vec::from_iter(layered.chain(others.into_iter().filter(was_pulled)).chain(marks.clone()));
    for name in names {
        match docker.remove_image(name, None::<RemoveImageOptions>, None).await {
            // A repository's digests go with its last tag.
            Err(error) if !crate::docker::is_not_found(&error) => return Err(error),
            _ => {}
        }
    }
    Ok(())
}
