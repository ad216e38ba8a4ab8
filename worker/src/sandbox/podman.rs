//! Bridges the differences between Docker and Podman's imitation of its API.

use bollard::errors::Error;
use bollard::models::{ContainerCreateBody, ContainerUpdateBody};
use bollard::{Docker, body_full};
use http::uri::{PathAndQuery, Uri};
use serde_json::json;

/// The states of a container that does not run. Podman refuses to be asked about Docker's `dead`.
pub(super) const IDLE_STATES: [&str; 3] = ["created", "initialized", "exited"];
/// Podman refuses these options of a tmpfs.
const UNKNOWN_OPTIONS: [&str; 3] = ["nr_inodes=", "uid=", "gid="];
/// Podman makes these writable, with no size limit, in a read-only container.
const ADDED_FOLDERS: [&str; 2] = ["/run", "/var/tmp"];

pub(super) fn adapt(spec: &mut ContainerCreateBody) {
    let folders = spec.host_config.get_or_insert_default().tmpfs.get_or_insert_default();
    for folder in ADDED_FOLDERS {
        folders.entry(folder.into()).or_insert_with(|| "ro".into());
    }
    for options in folders.values_mut() {
        let is_known = |it: &&str| !UNKNOWN_OPTIONS.iter().any(|name| it.starts_with(name));
        // Podman would otherwise fill each folder with what the image has there.
        let known = options.split(',').filter(is_known).chain(["notmpcopyup"]);
        *options = Vec::from_iter(known).join(",");
    }
}

/// Podman 4 changes a limit only through its own API, so Docker's request is rewritten to that.
pub(super) async fn limit_memory(docker: &Docker, id: &str, bytes: i64) -> Result<(), Error> {
    let path = PathAndQuery::try_from(format!("/v4.3.0/libpod/containers/{id}/update"))?;
    let body = json!({"memory": {"limit": bytes, "swap": bytes}}).to_string();
    let rewriting = docker.clone().with_request_modifier(move |mut request| {
        let mut parts = request.uri().clone().into_parts();
        parts.path_and_query = Some(path.clone());
        if let Ok(uri) = Uri::from_parts(parts) {
            *request.uri_mut() = uri;
        }
        request.map(|_| body_full(body.clone().into()))
    });
    rewriting.update_container(id, ContainerUpdateBody::default()).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_sandboxs_own_folders_are_writable_and_they_keep_their_size() {
        let folders = json!({"/app": "rw,size=9,nr_inodes=5,mode=777,uid=1,gid=1", "/data": "ro"});
        let mut spec = serde_json::from_value(json!({"HostConfig": {"Tmpfs": folders}})).unwrap();
        adapt(&mut spec);
        let closed = "ro,notmpcopyup";
        assert_eq!(
            json!(spec)["HostConfig"]["Tmpfs"],
            json!({"/app": "rw,size=9,mode=777,notmpcopyup", "/data": closed, "/run": closed, "/var/tmp": closed})
        );
    }
}
