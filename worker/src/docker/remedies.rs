//! Says what to do about an endpoint that cannot be used, for each way in which Docker is installed.

use std::path::PathBuf;

use super::endpoint::{Endpoint, Source};

/// Words in a socket's path that tell what listens there, and how that is started. The first wins.
const STARTERS: [(&str, &str); 5] = [
    ("/run/podman/", "start it with `sudo systemctl start podman.socket`"),
    ("/podman/", "start it with `systemctl --user start podman.socket`"),
    ("colima/", "start it with `colima start`"),
    ("/.docker/desktop/", "start Docker Desktop"),
    ("/run/user/", "start it with `systemctl --user start docker`"),
];

pub(super) fn for_absent(endpoint: &Endpoint) -> String {
    let socket = endpoint.socket().unwrap_or_default();
    let starter = STARTERS.iter().find(|(words, _)| socket.contains(words)).map(|it| it.1);
    let remedy = match (&endpoint.source, starter) {
        (Source::Context { .. }, _) => {
            format!(
                "{}, or choose another from `docker context ls`.",
                starter.unwrap_or("start it")
            )
        }
        (_, starter) => format!(
            "{}, or set DOCKER_HOST to where it runs.",
            starter.unwrap_or("install and start it")
        ),
    };
    // It is only suggested, because another daemon has other images and can give other grades.
    match well_known_sockets().find(|other| other.as_os_str() != socket && other.exists()) {
        Some(other) => format!("{remedy} There is a socket at unix://{}.", other.display()),
        None => remedy,
    }
}

pub(super) fn for_forbidden(endpoint: &Endpoint) -> &'static str {
    let socket = endpoint.socket().unwrap_or_default();
    if STARTERS.iter().any(|(words, _)| socket.contains(words)) {
        "run this as the user who owns that socket"
    } else {
        "join the `docker` group and log in again"
    }
}

pub(super) fn for_tls(endpoint: &Endpoint) -> String {
    let folder = endpoint.certificates.clone().unwrap_or_default();
    match &endpoint.source {
        Source::Context { name, .. } => format!(
            "check that it runs, and give the context a ca, a cert and a key with `docker context update {name}`"
        ),
        _ => format!(
            "check that it runs, and the certificates in DOCKER_CERT_PATH, which is {}",
            folder.display()
        ),
    }
}

pub(super) fn for_unsupported(endpoint: &Endpoint) -> String {
    match endpoint.host.strip_prefix("ssh://") {
        Some(login) => format!(
            "forward its socket with `ssh -N -L \"$HOME/docker.sock:/var/run/docker.sock\" ssh://{login}`, \
             and set DOCKER_HOST=unix://$HOME/docker.sock"
        ),
        None => "give an address that starts with unix:// or tcp://".into(),
    }
}

/// Returns where rootless Docker, Podman, Docker Desktop and Colima listen.
fn well_known_sockets() -> impl Iterator<Item = PathBuf> {
    let (runtime, home) = (std::env::var_os("XDG_RUNTIME_DIR"), std::env::home_dir());
    let runtime = runtime.map(PathBuf::from);
    [
        (runtime.clone(), "docker.sock"),
        (runtime, "podman/podman.sock"),
        (home.clone(), ".docker/desktop/docker.sock"),
        (home, ".colima/default/docker.sock"),
        (Some("/run".into()), "podman/podman.sock"),
    ]
    .into_iter()
    .filter_map(|(folder, name)| Some(folder?.join(name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_installation_has_its_own_remedies() {
        for (socket, start, access) in [
            ("/var/run/docker.sock", "install and start it", "`docker` group"),
            ("/run/user/1000/docker.sock", "--user start docker`", "owns"),
            ("/run/user/1000/podman/podman.sock", "--user start podman.socket", "owns"),
            ("/run/podman/podman.sock", "sudo systemctl start podman.socket", "owns"),
            ("/home/a/.docker/desktop/docker.sock", "start Docker Desktop", "owns"),
            ("/home/a/.config/colima/default/docker.sock", "colima start", "owns"),
        ] {
            let host = format!("unix://{socket}");
            let endpoint = Endpoint { host, source: Source::DockerHost, certificates: None };
            assert!(for_absent(&endpoint).contains(start), "{socket}");
            assert!(for_forbidden(&endpoint).contains(access), "{socket}");
        }
    }
}
