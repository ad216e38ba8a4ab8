//! Runs servers in containers that share one network. Each has the same loopback address inside and
//! outside, so the addresses that the servers tell each other also serve their clients.

use std::net::TcpListener;

use crate::probes::{docker, retrying};

const IMAGE: &str = "gradefleet/servers:latest";

pub struct Host {
    pub ports: Vec<u16>,
    /// The first container only holds the network.
    containers: Vec<String>,
}

impl Host {
    pub async fn with_ports(count: usize) -> Self {
        // These ports are below the range that outgoing connections use, so they stay free.
        let bind = || TcpListener::bind(("127.0.0.1", fastrand::u16(10_000..20_000))).ok();
        let free = Vec::from_iter(std::iter::repeat_with(bind).flatten().take(count));
        let ports = Vec::from_iter(free.into_iter().map(|it| it.local_addr().unwrap().port()));
        let options = Vec::from_iter(ports.iter().map(|it| format!("-p=127.0.0.1:{it}:{it}")));
        let mut run = vec!["run", "--detach"];
        run.extend(options.iter().map(String::as_str).chain([IMAGE, "sleep", "infinity"]));
        Self { ports, containers: vec![docker(&run).await] }
    }

    /// Starts a container, and returns its id.
    pub async fn start(&mut self, options: &[&str], command: &[&str]) -> String {
        let network = format!("--network=container:{}", self.containers[0]);
        let id =
            docker(&[&["run", "--detach", &network], options, &[IMAGE], command].concat()).await;
        self.containers.push(id.clone());
        id
    }

    /// Starts a Redis with these options, and returns its container once it is ready.
    pub async fn start_redis(&mut self, docker_options: &[&str], options: &str) -> String {
        let command = format!(
            "redis-server --dir /tmp --protected-mode no --repl-diskless-sync-delay 0 {options}"
        );
        let id = self.start(docker_options, &Vec::from_iter(command.split_whitespace())).await;
        until_logged(&id, "Ready to accept", 1).await;
        id
    }

    /// Runs a command in the container that no test upsets.
    pub async fn run(&self, command: &[&str]) -> String {
        docker(&[&["exec", &self.containers[0]], command].concat()).await
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let mut remove = std::process::Command::new("docker");
        let _ = remove.args(["rm", "--force", "--volumes"]).args(&self.containers).output();
    }
}

/// Waits until a container's log has held `words` this many times.
pub async fn until_logged(container: &str, words: &str, times: usize) {
    let count = async || docker(&["logs", container]).await.matches(words).count();
    retrying(words, async || (count().await >= times).then_some(())).await;
}
