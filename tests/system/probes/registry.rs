//! Runs an image registry on loopback that asks for a password.

use super::local::TestDir;
use super::{docker, retrying};

/// This is the password `for-tests-only`, hashed as the registry wants it.
const USERS: &str = "tests:$2b$04$mldu91T085aIFTJcgkSxs.uz5IJQ70NDBEa9Zp5BJ5ZLaLZ68/TEa";
const SETTINGS: &str = "version: 0.1
storage: {filesystem: {rootdirectory: /tmp/images}}
http: {addr: ':5000'}
auth: {htpasswd: {realm: tests, path: /tmp/users}}";

pub struct Registry {
    /// Its host and port, with which its images' names start.
    pub address: String,
    /// The folder to name in `DOCKER_CONFIG`.
    pub login: String,
    container: String,
    files: TestDir,
}

impl Registry {
    pub async fn start() -> Self {
        let script = r#"echo "$0" >/tmp/users; echo "$1" >/tmp/settings; exec docker-registry serve /tmp/settings"#;
        let run = ["run", "--detach", "--rm", "--publish", "127.0.0.1::5000"];
        let command = [gradefleet_worker::images::SERVERS, "sh", "-c", script, USERS, SETTINGS];
        let container = docker(&[&run[..], &command].concat()).await;
        let files = TestDir::empty();
        let login = files.0.path().display().to_string();
        let address = docker(&["port", &container, "5000"]).await;
        let registry = Self { address, login, container, files };
        let url = format!("http://{}/v2/", registry.address);
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        retrying("the registry", async || http.get(&url).send().await.ok()).await;
        registry.log_in_at(&registry.address);
        registry
    }

    /// Writes the credentials for `address`, which may be that of a proxy before the registry.
    pub fn log_in_at(&self, address: &str) {
        let auth = "dGVzdHM6Zm9yLXRlc3RzLW9ubHk=";
        let login =
            serde_json::json!({"auths": {address: {"auth": auth}, &self.address: {"auth": auth}}});
        self.files.write("config.json", login.to_string());
    }

    /// Returns a folder for `DOCKER_CONFIG` that has this login only as the second of several files.
    pub fn login_among_others(&self) -> String {
        self.files.write("several/logins/0.json", r#"{"auths": {}}"#);
        self.files.write("several/logins/1.json", self.files.read("config.json"));
        format!("{}/several", self.login)
    }

    /// Pushes the Python image with a file `/name`, and leaves no copy of it on this machine.
    pub async fn add(&self, name: &str) -> String {
        let image = format!("{}/{name}:1", self.address);
        let dockerfile = format!(
            "FROM gradefleet/sandbox-python:latest\nRUN echo {name} >/name # {}",
            self.container
        );
        self.files.write(&format!("{name}/Dockerfile"), dockerfile);
        docker(&["build", "--tag", &image, &format!("{}/{name}", self.login)]).await;
        docker(&["--config", &self.login, "push", &image]).await;
        docker(&["rmi", &image]).await;
        image
    }

    /// Lists the names under which this machine has the registry's images.
    pub async fn local_images(&self) -> Vec<String> {
        let listed = docker(&["images", "--format", "{{.Repository}}:{{.Tag}}"]).await;
        let own = listed.lines().filter(|name| name.starts_with(&format!("{}/", self.address)));
        let mut names = Vec::from_iter(own.map(str::to_owned));
        names.sort();
        names
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        drop(std::process::Command::new("docker").args(["kill", &self.container]).output());
    }
}
