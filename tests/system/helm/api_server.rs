//! Starts a real kube-apiserver and etcd on loopback. With no controllers or nodes, no pod starts.

use std::fs::{self, File};

use serde_json::{Value, json};
use tokio::process::{Child, Command};

use super::{NAMESPACE, file_with};
use crate::probes::certificates::Certificates;
use crate::probes::deploy::{outcome, printed, tool};
use crate::probes::retrying;

pub struct ApiServer {
    _processes: [Child; 2],
    folder: tempfile::TempDir,
    pub certificates: Certificates,
    pub port: u16,
}

impl ApiServer {
    pub async fn start() -> Self {
        let certificates = Certificates::new("IP:127.0.0.1").await;
        let pem = |name| certificates.path(name).display().to_string();
        let folder = tempfile::tempdir().unwrap();
        let listeners = [(); 3].map(|()| std::net::TcpListener::bind("127.0.0.1:0").unwrap());
        let [port, clients, peers] = listeners.map(|it| it.local_addr().unwrap().port());
        let etcd_url = format!("http://127.0.0.1:{clients}");

        let mut etcd = tool("etcd");
        etcd.args([
            format!("--data-dir={}/etcd", folder.path().display()),
            format!("--listen-client-urls={etcd_url}"),
            format!("--advertise-client-urls={etcd_url}"),
            format!("--listen-peer-urls=http://127.0.0.1:{peers}"),
        ]);
        let mut server = tool("kube-apiserver");
        server.args([
            format!("--etcd-servers={etcd_url}"),
            format!("--secure-port={port}"),
            format!("--client-ca-file={}", pem("ca.crt")),
            format!("--tls-cert-file={}", pem("server.crt")),
            format!("--tls-private-key-file={}", pem("server.key")),
            format!("--service-account-key-file={}", pem("server.key")),
            format!("--service-account-signing-key-file={}", pem("server.key")),
        ]);
        server.args([
            "--service-account-issuer=tests",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/24",
            "--authorization-mode=RBAC",
            "--allow-privileged",
        ]);

        let config = json!({
            "current-context": "tests",
            "contexts": [{"name": "tests", "context": {"cluster": "tests", "user": "tests", "namespace": NAMESPACE}}],
            "clusters": [{"name": "tests", "cluster": {"server": format!("https://127.0.0.1:{port}"), "certificate-authority": pem("ca.crt")}}],
            "users": [{"name": "tests", "user": {"client-certificate": pem("client.crt"), "client-key": pem("client.key")}}],
        });
        fs::write(folder.path().join("config"), config.to_string()).unwrap();
        let log = File::create(folder.path().join("log")).unwrap();
        let processes =
            [etcd, server].map(|mut it| it.stderr(log.try_clone().unwrap()).spawn().unwrap());
        let this = Self { _processes: processes, folder, certificates, port };
        let ready = async || outcome(this.client("kubectl").args(["get", "--raw=/readyz"])).await;
        retrying("the API server", async || {
            tokio::net::TcpStream::connect(("127.0.0.1", port)).await.ok()?;
            ready().await.ok()
        })
        .await;
        this.kubectl(&["create", "namespace", NAMESPACE]).await;
        this
    }

    pub fn client(&self, name: &str) -> Command {
        let mut client = tool(name);
        client.env("HOME", self.folder.path()).env("KUBECONFIG", self.folder.path().join("config"));
        client
    }

    pub async fn kubectl(&self, arguments: &[&str]) -> String {
        printed(self.client("kubectl").args(arguments)).await
    }

    /// Applies manifests on the server's side, where an unknown field or a warning is an error.
    pub async fn apply(&self, manifests: &str, flags: &[&str]) -> Result<String, String> {
        let (mut kubectl, file) = (self.client("kubectl"), file_with(manifests));
        kubectl.args(["apply", "--server-side", "--validate=strict", "--warnings-as-errors"]);
        outcome(kubectl.args(flags).arg("--filename").arg(file.path())).await
    }

    /// Defines a custom kind with no schema, so that only its objects' metadata is checked.
    pub async fn accept_any(&self, group: &str, version: &str, kind: &str) {
        let plural = format!("{}s", kind.to_lowercase());
        let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        let definition: Value = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.{group}")},
            "spec": {
                "group": group,
                "scope": "Namespaced",
                "names": {"kind": kind, "plural": plural},
                "versions": [{"name": version, "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
            },
        });
        self.apply(&definition.to_string(), &[]).await.unwrap();
        let list = async || outcome(self.client("kubectl").args(["get", &plural])).await.ok();
        retrying(kind, list).await;
    }
}

/// A release that one test has to itself on a shared API server.
pub struct Release<'a> {
    pub server: &'a ApiServer,
    pub name: &'a str,
}

impl Release<'_> {
    /// `command` is Helm's verb and flags. Returns the notes that Helm prints.
    pub async fn helm(&self, command: &str, chart: &str, values: &str) -> Result<String, String> {
        let (mut helm, values) = (self.server.client("helm"), file_with(values));
        helm.args(command.split(' ')).args([self.name, chart, "--values"]).arg(values.path());
        outcome(&mut helm).await
    }

    pub async fn uninstall(&self) {
        printed(self.server.client("helm").args(["uninstall", self.name])).await;
    }

    pub async fn get(&self, kind: &str, name: &str) -> Value {
        let name = format!("{}-gradefleet-{name}", self.name);
        serde_json::from_str(&self.server.kubectl(&["get", kind, &name, "-ojson"]).await).unwrap()
    }
}

impl Drop for ApiServer {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = fs::read_to_string(self.folder.path().join("log")).unwrap_or_default();
            let lines = Vec::from_iter(log.lines());
            eprintln!("{}", lines[lines.len().saturating_sub(10)..].join("\n"));
        }
    }
}
