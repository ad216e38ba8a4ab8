//! Tests that Docker is found as the `docker` command finds it. That command makes the contexts,
//! and each points at a proxy or an empty place of the test's own.

use serde_json::{Value, json};
use tokio::process::Command;

use crate::probes::certificates::Certificates;
use crate::probes::deploy::{in_checkout, outcome, printed, run_quietly};
use crate::probes::gate::Gate;
use crate::probes::local::{CommandOutput, TestDir};
use crate::probes::{docker, docker_socket, retrying};
use crate::support::{assignment, prints};

type Variables<'a> = &'a [(&'a str, &'a str)];

/// A home folder with Docker's configuration, an assignment and its solution.
struct User(TestDir);

impl User {
    fn new() -> Self {
        let dir = TestDir::with(&assignment(json!([prints("CMD", "hi")]), Value::Null));
        dir.write("main.py", "print('hi')");
        Self(dir)
    }

    fn home(&self) -> &str {
        self.0.0.path().to_str().unwrap()
    }

    /// An empty variable counts as unset, so none of the caller's own applies.
    fn variables<'a>(&'a self, more: Variables<'a>) -> Vec<(&'a str, &'a str)> {
        let unset = ["DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "DOCKER_TLS_VERIFY"];
        let own = [("HOME", self.home()), ("XDG_RUNTIME_DIR", self.home())];
        [&unset.map(|name| (name, ""))[..], &own, more].concat()
    }

    async fn context(&self, arguments: &[&str], more: Variables<'_>) -> String {
        let mut command = Command::new("docker");
        printed(command.arg("context").args(arguments).envs(self.variables(more))).await
    }

    async fn switch_to_new(&self, name: &str, endpoint: &str) {
        self.context(&["create", name, "--docker", &format!("host={endpoint}")], &[]).await;
        self.context(&["use", name], &[]).await;
    }

    async fn grade(&self, more: Variables<'_>) -> CommandOutput {
        self.0.grade(&[".", "main.py"], &self.variables(more)).await
    }

    /// The missing runtime makes `doctor` stop before it tries each image.
    async fn doctor(&self, more: Variables<'_>) -> CommandOutput {
        let more = [more, &[("GRADEFLEET_SANDBOX__RUNTIME", "absent")]].concat();
        self.0.run(&["doctor", "docker"], &self.variables(&more)).await
    }

    async fn require_docker(&self, more: Variables<'_>) -> Result<String, String> {
        let mut script = Command::new(in_checkout("deploy/scripts/require-docker"));
        outcome(script.envs(self.variables(more))).await
    }
}

#[tokio::test]
async fn the_endpoint_is_the_one_that_the_docker_command_chooses() {
    let (user, other_user) = (User::new(), User::new());
    let [named, current, elsewhere, direct] = [(); 4].map(|()| Gate::before_docker());
    user.switch_to_new("named", &named.url).await;
    user.switch_to_new("current", &current.url).await;
    other_user.switch_to_new("elsewhere", &elsewhere.url).await;
    let other_config = format!("{}/.docker", other_user.home());
    let by_name = ("DOCKER_CONTEXT", "named");

    for (variables, gate, source) in [
        (&[][..], &current, format!("the context 'current', from {}/.docker/", user.home())),
        (&[by_name], &named, "the context 'named', from DOCKER_CONTEXT".into()),
        (&[by_name, ("DOCKER_HOST", &direct.url)], &direct, "from DOCKER_HOST".into()),
        (&[("DOCKER_CONFIG", &other_config)], &elsewhere, "the context 'elsewhere'".into()),
    ] {
        let format = ["inspect", "--format", "{{.Endpoints.docker.Host}}"];
        assert_eq!(user.context(&format, variables).await.trim(), gate.url);
        let before = gate.connections();
        user.doctor(variables).await.assert(1, &[&format!("answers at {} ({source}", gate.url)]);
        assert!(gate.connections() > before);
    }
    assert_eq!(user.grade(&[]).await.rows(), ["main.py python 100.00 1/1"]);
    assert_eq!(user.require_docker(&[]).await, Ok(String::new()));

    let mut write_env = Command::new(in_checkout("deploy/scripts/write-compose-env"));
    printed(write_env.arg(format!("{}/env", user.home())).envs(user.variables(&[]))).await;
    assert!(user.0.read("env").contains(&current.url.replace("unix://", "DOCKER_SOCKET=")));
}

#[tokio::test]
async fn an_endpoint_that_cannot_be_used_gets_one_line_with_its_remedy() {
    let user = User::new();
    let colima = format!("unix://{}/.colima/default/docker.sock", user.home());
    user.switch_to_new("colima", &colima).await;
    user.0.write("podman/podman.sock", "");
    let podman = format!("There is a socket at unix://{}/podman/podman.sock", user.home());
    let (gone, ssh) = (("DOCKER_CONTEXT", "gone"), ("DOCKER_HOST", "ssh://me@127.0.0.1:1"));

    for (variables, words) in [
        (&[][..], ["`colima start`, or choose another", &podman]),
        (&[gone], ["'gone', which DOCKER_CONTEXT names, does not exist", "docker context ls"]),
        (&[ssh], ["forward its socket with `ssh -N -L", "ssh://me@127.0.0.1:1`"]),
        (&[("DOCKER_HOST", user.home())], ["cannot be used", "starts with unix://"]),
    ] {
        let said = user.grade(variables).await;
        said.assert(2, &words);
        assert_eq!((said.stderr.lines().count(), &*said.stdout), (1, ""));
    }
    for (variables, words) in
        [(&[][..], &*colima), (&[gone], "does not exist"), (&[ssh], "forward its socket")]
    {
        let said = user.require_docker(variables).await.unwrap_err();
        assert!(said.contains(words), "{said}");
    }
}

/// A proxy to Docker on the loopback, which admits only clients of one certificate authority.
struct TlsProxy(String);

impl TlsProxy {
    async fn start(certificates: &Certificates) -> Self {
        certificates.configure_docker_proxy();
        let volumes = [
            format!("--volume={}:/tls:ro", certificates.path("").display()),
            format!("--volume={}:/docker.sock", docker_socket()),
        ];
        let run = ["run", "--detach", "--publish=127.0.0.1::2376", "--workdir=/tls"];
        let command = ["gradefleet/stunnel:latest", "stunnel", "stunnel.conf"];
        Self(docker(&[&run[..], &[&*volumes[0], &*volumes[1]], &command].concat()).await)
    }
}

impl Drop for TlsProxy {
    fn drop(&mut self) {
        run_quietly(Command::new("docker").args(["rm", "--force", &self.0]));
    }
}

#[tokio::test]
async fn a_context_brings_its_certificates_and_the_daemon_is_always_verified() {
    let (user, certificates) = (User::new(), Certificates::new("IP:127.0.0.1").await);
    let proxy = TlsProxy::start(&certificates).await;
    let host = format!("tcp://{}", docker(&["port", &proxy.0, "2376"]).await);
    let [ca, cert, key] = ["ca.crt", "client.crt", "client.key"]
        .map(|name| certificates.path(name).display().to_string());

    user.switch_to_new("remote", &format!("{host},ca={ca},cert={cert},key={key}")).await;
    retrying("the proxy", async || user.require_docker(&[]).await.ok()).await;
    assert_eq!(user.grade(&[]).await.rows(), ["main.py python 100.00 1/1"]);

    for (name, options) in [
        ("anonymous", format!("ca={ca}")),
        ("trusting", format!("ca={cert},cert={cert},key={key},skip-tls-verify=true")),
    ] {
        user.switch_to_new(name, &format!("{host},{options}")).await;
        user.grade(&[]).await.assert(2, &["over TLS", &format!("`docker context update {name}`")]);
    }
}
