//! Builds the services' image, and runs the tools that `deploy/scripts/install-deploy-tools`
//! installs.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use reqwest::{Method, RequestBuilder};
use serde_json::Value;
use tokio::process::Command;
use tokio::sync::OnceCell;

use crate::support::fleet::answer;
use crate::support::service::isolated;

pub const SERVERS_IMAGE: &str = gradefleet_worker::images::SERVERS;

pub fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join(path)
}

/// Prepares a command for one of the tools. It cannot see the caller's own clusters or Compose
/// projects.
pub fn tool(name: &str) -> Command {
    let path = in_checkout(".local/deploy-tools/bin").join(name);
    assert!(path.exists(), "{name} is not installed: use `make test`");
    let mut command = isolated(path);
    let kept = std::env::vars()
        .filter(|(name, _)| matches!(&**name, "HOME" | "PATH") || name.starts_with("DOCKER_"));
    command.env_clear().envs(kept).env("KUBECONFIG", "/dev/null").current_dir(in_checkout(""));
    command
}

/// Returns a command's standard output, or both of its streams as the error if it failed.
pub async fn outcome(command: &mut Command) -> Result<String, String> {
    let ended = command.output().await.unwrap();
    let [stdout, stderr] =
        [ended.stdout, ended.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    if ended.status.success() { Ok(stdout) } else { Err(stdout + &stderr) }
}

pub async fn printed(command: &mut Command) -> String {
    outcome(command).await.unwrap_or_else(|said| panic!("{said}"))
}

/// Runs a command and ignores its result. It is for cleaning up in `drop`, where a failure must not
/// hide the test's own.
pub fn run_quietly(command: &mut Command) {
    let _ = command.as_std_mut().stdout(Stdio::null()).stderr(Stdio::null()).status();
}

/// Builds `deploy/Dockerfile` around the binary under test, and returns the image's tag.
pub async fn image() -> &'static str {
    const TAG: &str = "gradefleet:under-test";
    static BUILT: OnceCell<String> = OnceCell::const_new();
    let build = async || {
        run_quietly(Command::new("docker").args(["rmi", TAG]));
        let mut script = isolated(in_checkout("deploy/scripts/build-image"));
        printed(script.arg(env!("CARGO_BIN_EXE_gradefleet")).env("IMAGE", TAG)).await
    };
    BUILT.get_or_init(build).await;
    TAG
}

pub fn http() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}

/// The API of a deployed fleet, which always asks for a token.
pub struct Api {
    pub address: String,
    pub token: String,
}

impl Api {
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        http().request(method, format!("http://{}/api/v1{path}", self.address))
    }

    pub async fn get(&self, path: &str) -> Value {
        self.send(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: &Value) -> Value {
        self.send(self.request(Method::POST, path).json(body)).await
    }

    async fn send(&self, request: RequestBuilder) -> Value {
        let (status, reply) = answer(request.bearer_auth(&self.token)).await;
        assert_eq!(status, 200, "{reply}");
        reply
    }
}
