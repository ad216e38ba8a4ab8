//! Finds the daemon as the `docker` command does: by `DOCKER_HOST`, then by `DOCKER_CONTEXT`, then
//! by the current context in Docker's configuration, and otherwise at the usual socket.

use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use gradefleet_fleet::digest;
use serde_json::Value;

const USUAL_SOCKET: &str = "unix:///var/run/docker.sock";
/// This context is not stored. It stands for `DOCKER_HOST`, or else the usual socket.
const DEFAULT_CONTEXT: &str = "default";
const DEFAULT_PORT: u16 = 2375;

/// Where a daemon is expected.
#[derive(Debug, Clone, PartialEq)]
pub struct Endpoint {
    /// A URL, such as `unix:///var/run/docker.sock`.
    pub host: String,
    pub source: Source,
    /// The folder with `ca.pem`, `cert.pem` and `key.pem`, if the daemon is reached over TLS.
    pub certificates: Option<PathBuf>,
}

/// What has chosen an endpoint.
#[derive(Debug, Clone, PartialEq)]
pub enum Source {
    Default,
    DockerHost,
    /// `chosen_by` names a variable or a file.
    Context {
        name: String,
        chosen_by: String,
    },
}

#[derive(Debug, thiserror::Error)]
#[error(
    "Docker's context '{name}', which {chosen_by} names, {problem}: choose one from `docker context ls`, or set DOCKER_HOST."
)]
pub struct BadContext {
    name: String,
    chosen_by: String,
    problem: String,
}

impl Endpoint {
    pub fn find() -> Result<Self, BadContext> {
        Self::from_variables(&std::env::home_dir().unwrap_or_default(), |name| {
            std::env::var(name).ok()
        })
    }

    fn from_variables(
        home: &Path,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, BadContext> {
        let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
        let config = variable("DOCKER_CONFIG").map_or(home.join(".docker"), PathBuf::from);
        if let Some(host) = variable("DOCKER_HOST") {
            let wants_tls = variable("DOCKER_TLS_VERIFY").or(variable("DOCKER_TLS")).is_some();
            let certificates = variable("DOCKER_CERT_PATH").map_or(config, PathBuf::from);
            return Ok(Self::new(&host, Source::DockerHost, wants_tls, certificates));
        }
        let from_variable = variable("DOCKER_CONTEXT").map(|name| (name, "DOCKER_CONTEXT".into()));
        match from_variable.or_else(|| current_context(&config.join("config.json"))) {
            Some((name, chosen_by)) if name != DEFAULT_CONTEXT => {
                Self::of_context(&config.join("contexts"), name, chosen_by)
            }
            _ => Ok(Self::new(USUAL_SOCKET, Source::Default, false, config)),
        }
    }

    fn of_context(store: &Path, name: String, chosen_by: String) -> Result<Self, BadContext> {
        let id = digest::of_text(&name);
        let file = store.join("meta").join(&id).join("meta.json");
        let problem = match &read_json(&file) {
            Ok(meta) if let Some(host) = meta["Endpoints"]["docker"]["Host"].as_str() => {
                let certificates = store.join("tls").join(id).join("docker");
                let skips_verifying = meta["Endpoints"]["docker"]["SkipTLSVerify"] == true;
                let wants_tls = skips_verifying || certificates.exists();
                let source = Source::Context { name, chosen_by };
                return Ok(Self::new(host, source, wants_tls, certificates));
            }
            Ok(_) => "has no Docker endpoint".into(),
            Err(error) if error.kind() == io::ErrorKind::NotFound => "does not exist".into(),
            Err(error) => format!("cannot be read from {} ({error})", file.display()),
        };
        Err(BadContext { name, chosen_by, problem })
    }

    fn new(host: &str, source: Source, wants_tls: bool, certificates: PathBuf) -> Self {
        let host = complete(host.trim());
        let has_tls = match host.split_once("://") {
            Some(("tcp" | "http", _)) => wants_tls,
            other => other.is_some_and(|(scheme, _)| scheme == "https"),
        };
        Self { host, source, certificates: has_tls.then_some(certificates) }
    }

    pub fn socket(&self) -> Option<&str> {
        self.host.strip_prefix("unix://")
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = &self.host;
        match &self.source {
            Source::Default => write!(f, "{host} (the default)"),
            Source::DockerHost => write!(f, "{host} (from DOCKER_HOST)"),
            Source::Context { name, chosen_by } => {
                write!(f, "{host} (the context '{name}', from {chosen_by})")
            }
        }
    }
}

/// Returns the context's name and the file's. Like `docker`, it goes on without a broken file.
fn current_context(file: &Path) -> Option<(String, String)> {
    let config = read_json(file).inspect_err(|error| {
        if !matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) {
            tracing::warn!("{} is ignored: {error}", file.display());
        }
    });
    let name = config.ok()?["currentContext"].as_str()?.to_owned();
    (!name.is_empty()).then(|| (name, file.display().to_string()))
}

fn read_json(file: &Path) -> io::Result<Value> {
    Ok(serde_json::from_slice(&fs::read(file)?)?)
}

/// Fills in the parts of an address that `docker` lets its users leave out.
fn complete(host: &str) -> String {
    match host.split_once("://").unwrap_or(("tcp", host)) {
        _ if host.is_empty() || host == "unix://" => USUAL_SOCKET.into(),
        ("tcp", address) if !address.starts_with('/') => {
            let address = address.trim_end_matches('/');
            // The colons of an IPv6 address are within its brackets.
            let with_port = address.rsplit_once(':').filter(|(_, port)| !port.ends_with(']'));
            let (name, port) = with_port.unwrap_or((address, ""));
            let name = if name.is_empty() { "localhost" } else { name };
            match port {
                "" => format!("tcp://{name}:{DEFAULT_PORT}"),
                port => format!("tcp://{name}:{port}"),
            }
        }
        _ => host.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find(home: &Path, variables: &[(&str, &str)]) -> Endpoint {
        let variable = |name: &str| variables.iter().find(|it| it.0 == name).map(|it| it.1.into());
        Endpoint::from_variables(home, variable).unwrap()
    }

    #[test]
    fn the_usual_socket_is_used_unless_a_stored_context_is_chosen() {
        let home = tempfile::tempdir().unwrap();
        let usual = "unix:///var/run/docker.sock (the default)";
        assert_eq!(find(home.path(), &[]).to_string(), usual);
        fs::create_dir(home.path().join(".docker")).unwrap();
        for (config, variables) in [
            ("{", &[][..]),
            ("[]", &[]),
            (r#"{"currentContext": ""}"#, &[("DOCKER_HOST", ""), ("DOCKER_CONTEXT", "")]),
            (r#"{"currentContext": "default"}"#, &[("DOCKER_TLS_VERIFY", "1")]),
            (r#"{"currentContext": "other"}"#, &[("DOCKER_CONTEXT", "default")]),
            (r#"{"currentContext": "other"}"#, &[("DOCKER_CONFIG", "absent")]),
        ] {
            fs::write(home.path().join(".docker/config.json"), config).unwrap();
            let found = find(home.path(), variables);
            assert_eq!((&*found.to_string(), found.certificates), (usual, None), "{config}");
        }
    }

    #[test]
    fn a_short_address_is_completed() {
        for (given, whole) in [
            ("unix://", USUAL_SOCKET),
            ("name", "tcp://name:2375"),
            ("name:12", "tcp://name:12"),
            ("tcp://:12", "tcp://localhost:12"),
            ("tcp://name:12/", "tcp://name:12"),
            ("tcp://[::1]", "tcp://[::1]:2375"),
            ("tcp://[::1]:12", "tcp://[::1]:12"),
            ("https://name", "https://name"),
            ("/a/socket", "/a/socket"),
        ] {
            assert_eq!(complete(given), whole);
        }
    }

    #[test]
    fn variables_turn_tls_on_for_a_network_address() {
        let (tcp, verify) = (("DOCKER_HOST", "tcp://name:1"), ("DOCKER_TLS_VERIFY", "0"));
        for (variables, folder) in [
            (&[tcp][..], None),
            (&[tcp, ("DOCKER_TLS_VERIFY", "")], None),
            (&[("DOCKER_HOST", "unix:///a"), verify], None),
            (&[tcp, verify], Some("home/.docker")),
            (&[("DOCKER_HOST", "https://name")], Some("home/.docker")),
            (&[tcp, ("DOCKER_TLS", "1"), ("DOCKER_CONFIG", "a")], Some("a")),
            (&[tcp, verify, ("DOCKER_CONFIG", "a"), ("DOCKER_CERT_PATH", "b")], Some("b")),
        ] {
            let found = find(Path::new("home"), variables);
            assert_eq!(found.certificates, folder.map(PathBuf::from), "{variables:?}");
        }
    }
}
