//! Does a kubelet's work with plain Docker: it starts a pod's main container with the command,
//! variables, files, user and confinement that the chart gave it. Services become network aliases.
//!
//! The machine's Docker socket stands in for the sidecar, and the tests' servers for the official
//! images. Network policies are not applied.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use serde_json::Value;
use tokio::process::Command;

use super::{Rendered, items, selects, text};
use crate::probes::deploy::{SERVERS_IMAGE, http, image, outcome, run_quietly};
use crate::probes::{docker, docker_socket, retrying};
use crate::support::server_variable;

/// A stand-in for a Kubernetes node. Dropping it removes everything that it started.
pub struct Node<'a> {
    chart: &'a Rendered,
    name: &'a str,
    folder: tempfile::TempDir,
    containers: Vec<String>,
    volumes: Vec<String>,
}

pub struct Pod<'a> {
    pub id: String,
    container: &'a Value,
}

impl<'a> Node<'a> {
    pub async fn new(chart: &'a Rendered, name: &'a str) -> Self {
        docker(&["network", "create", name]).await;
        let folder = tempfile::tempdir().unwrap();
        Self { chart, name, folder, containers: Vec::new(), volumes: Vec::new() }
    }

    /// Runs any container on the node's network, and returns its id.
    pub async fn run(&mut self, arguments: &[String]) -> String {
        let arguments = Vec::from_iter(arguments.iter().map(String::as_str));
        let id = docker(&[&["create", "--network", self.name], &arguments[..]].concat()).await;
        self.containers.push(id.clone());
        docker(&["start", &id]).await
    }

    pub async fn start(&mut self, kind: &str, name: &str) -> Pod<'a> {
        let pod = &self.chart.get(kind, name)["spec"]["template"];
        let container = &pod["spec"]["containers"][0];
        let variables = self.variables(container);
        let mut flags = confinement(container);
        flags.extend(variables.iter().map(|(name, value)| format!("--env={name}={value}")));
        for port in items(&container["ports"]) {
            flags.push(format!("--publish=127.0.0.1::{}", port["containerPort"]));
        }
        for service in self.chart.all("Service") {
            if selects(&service["spec"]["selector"], &pod["metadata"]["labels"]) {
                flags.push(format!("--network-alias={}", text(&service["metadata"]["name"])));
            }
        }
        for mount in items(&container["volumeMounts"]) {
            flags.extend(self.mount(&pod["spec"], mount).await);
        }

        let mut words = items(&container["command"]).iter().map(|it| expand(text(it), &variables));
        flags.extend(words.next().map(|program| format!("--entrypoint={program}")));
        flags.extend(stand_in(text(&container["image"]), self.folder.path()).await);
        flags.extend(words.chain(items(&container["args"]).iter().map(|it| text(it).into())));
        Pod { id: self.run(&flags).await, container }
    }

    fn variables(&self, container: &Value) -> Vec<(String, String)> {
        let mut variables = Vec::new();
        for variable in items(&container["env"]) {
            let source = &variable["valueFrom"];
            let value = if let Some(secret) = source.get("secretKeyRef") {
                self.chart.secret(text(&secret["name"]), text(&secret["key"]))
            } else if let Some(map) = source.get("configMapKeyRef") {
                let data = &self.chart.get("ConfigMap", text(&map["name"]))["data"];
                text(&data[text(&map["key"])]).into()
            } else if let Some(field) = source.get("resourceFieldRef") {
                assert_eq!(field["resource"], "limits.memory");
                memory_limit(container).to_string()
            } else {
                expand(text(&variable["value"]), &variables)
            };
            variables.push((text(&variable["name"]).into(), value));
        }
        variables
    }

    async fn mount(&mut self, pod: &Value, mount: &Value) -> Vec<String> {
        let target = text(&mount["mountPath"]);
        let named = |it: &&Value| it["name"] == mount["name"];
        let sidecar = &pod["initContainers"][0];
        if let Some(shared) = items(&sidecar["volumeMounts"]).iter().find(named) {
            let flag =
                |name| items(&sidecar["args"]).iter().find_map(|it| text(it).strip_prefix(name));
            let file = flag("--host=unix://").unwrap().strip_prefix(text(&shared["mountPath"]));
            let group = &pod["containers"][0]["securityContext"]["runAsGroup"];
            assert_eq!(
                flag("--group=").unwrap(),
                group.to_string(),
                "the worker may use the socket"
            );
            return vec![
                format!("--volume={}:{target}{}", docker_socket(), file.unwrap()),
                format!("--group-add={}", fs::metadata(docker_socket()).unwrap().gid()),
            ];
        }
        vec![match items(&pod["volumes"]).iter().find(named) {
            None => format!("--volume={}:{target}:nocopy", self.used_claim(pod).await),
            Some(volume) if volume["emptyDir"].is_object() => format!("--tmpfs={target}"),
            Some(volume) => format!("--volume={}:{target}:ro", self.project(volume).display()),
        }]
    }

    /// Makes a volume as a pod finds it after a restart, with `fsGroup` applied to RabbitMQ's old
    /// cookie.
    async fn used_claim(&mut self, pod: &Value) -> String {
        let volume = docker(&["volume", "create"]).await;
        self.volumes.push(volume.clone());
        let user = &pod["containers"][0]["securityContext"]["runAsUser"];
        let script = format!(
            "cd /v; echo old >.erlang.cookie; chown {user} .erlang.cookie; chgrp -R {} .; chmod -R g+rw .",
            pod["securityContext"]["fsGroup"]
        );
        let mount = format!("--volume={volume}:/v");
        docker(&["run", "--rm", "--network=none", &mount, SERVERS_IMAGE, "sh", "-ec", &script])
            .await;
        volume
    }

    /// Writes the files of a ConfigMap or a Secret to a new folder.
    fn project(&self, volume: &Value) -> PathBuf {
        let folder = tempfile::tempdir_in(&self.folder).unwrap().keep();
        let write = |name: &str, content: &str| {
            fs::write(folder.join(name), content).unwrap();
            fs::set_permissions(folder.join(name), fs::Permissions::from_mode(0o644)).unwrap();
        };
        if let Some(map) = volume.get("configMap") {
            let files = self.chart.get("ConfigMap", text(&map["name"]))["data"].as_object();
            files.unwrap().iter().for_each(|(name, content)| write(name, text(content)));
        }
        for item in items(&volume["secret"]["items"]) {
            let secret = text(&volume["secret"]["secretName"]);
            write(text(&item["path"]), &self.chart.secret(secret, text(&item["key"])));
        }
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
        folder
    }
}

impl Drop for Node<'_> {
    fn drop(&mut self) {
        for id in self.containers.iter().filter(|_| std::thread::panicking()) {
            let mut logs = std::process::Command::new("docker");
            if let Ok(logs) = logs.args(["logs", "--tail=30", id]).output() {
                eprintln!("{}", String::from_utf8_lossy(&[logs.stdout, logs.stderr].concat()));
            }
        }
        run_quietly(
            Command::new("docker").args(["rm", "--force", "--volumes"]).args(&self.containers),
        );
        run_quietly(Command::new("docker").args(["volume", "rm"]).args(&self.volumes));
        run_quietly(Command::new("docker").args(["network", "rm", self.name]));
    }
}

impl Pod<'_> {
    fn port(&self, name: &str) -> String {
        let port = items(&self.container["ports"]).iter().find(|port| port["name"] == name);
        port.unwrap()["containerPort"].to_string()
    }

    pub async fn address(&self, port: &str) -> String {
        docker(&["port", &self.id, &self.port(port)]).await
    }

    pub async fn passes(&self, probe: &str) -> bool {
        let probe = &self.container[probe];
        if let Some(get) = probe.get("httpGet") {
            let url =
                format!("http://{}{}", self.address(text(&get["port"])).await, text(&get["path"]));
            return http().get(url).send().await.is_ok_and(|reply| reply.status().is_success());
        }
        let mut exec = Command::new("docker");
        exec.args(["exec", &self.id]).args(items(&probe["exec"]["command"]).iter().map(text));
        // From outside, Docker's proxy would accept the connection in the container's place.
        if let Some(socket) = probe.get("tcpSocket") {
            let port = self.port(text(&socket["port"]));
            exec.args(["bash", "-c", &format!(": </dev/tcp/127.0.0.1/{port}")]);
        }
        outcome(&mut exec).await.is_ok()
    }

    pub async fn await_probe(&self, probe: &str) {
        if self.container[probe].is_object() {
            retrying(probe, async || self.passes(probe).await.then_some(())).await;
        }
    }
}

fn confinement(container: &Value) -> Vec<String> {
    let context = &container["securityContext"];
    let mut flags = vec![
        format!("--user={}:{}", context["runAsUser"], context["runAsGroup"]),
        format!("--read-only={}", context["readOnlyRootFilesystem"]),
        format!(
            "--security-opt=no-new-privileges:{}",
            context["allowPrivilegeEscalation"] == false
        ),
        format!("--memory={}", memory_limit(container)),
    ];
    let dropped = items(&context["capabilities"]["drop"]);
    flags.extend(dropped.iter().map(|name| format!("--cap-drop={}", text(name))));
    flags
}

fn memory_limit(container: &Value) -> u64 {
    let gibibytes = text(&container["resources"]["limits"]["memory"]).strip_suffix("Gi");
    gibibytes.unwrap().parse::<u64>().unwrap() << 30
}

fn expand(value: &str, variables: &[(String, String)]) -> String {
    variables
        .iter()
        .fold(value.into(), |it, (name, value)| it.replace(&format!("$({name})"), value))
}

/// Returns the arguments of `docker create` that choose a local image in place of an official one.
/// They come last before the command.
async fn stand_in(official: &str, folder: &Path) -> Vec<String> {
    match official.split_once(':').unwrap().0 {
        "gradefleet" => vec![image().await.into()],
        "redis" => vec![SERVERS_IMAGE.into()],
        "postgres" => {
            // `initdb` needs its user to have a name, and the official image gives this one.
            let users = folder.join("passwd");
            fs::write(&users, "postgres:x:999:999::/var/lib/postgresql:/bin/sh\n").unwrap();
            fs::set_permissions(&users, fs::Permissions::from_mode(0o644)).unwrap();
            vec![format!("--volume={}:/etc/passwd:ro", users.display()), SERVERS_IMAGE.into()]
        }
        "rabbitmq" => {
            // This uses the same version as the other tests, which `RABBITMQ=4` changes.
            let format = "--format={{range .HostConfig.Binds}}--volume={{println .}}{{end}}\
                {{range .Config.Env}}--env={{println .}}{{end}}{{.Config.Image}}";
            let lines =
                docker(&["inspect", format, &server_variable("TEST_RABBITMQ_CONTAINER")]).await;
            let wanted =
                |line: &&str| !line.starts_with("--env=") || line.starts_with("--env=PATH=");
            lines.lines().filter(wanted).map(Into::into).collect()
        }
        other => panic!("nothing stands in for {other}"),
    }
}
