//! Starts a Redis container that one test has to itself.

use super::{docker, retrying};

pub struct OwnRedis {
    pub id: String,
    pub url: String,
}

impl OwnRedis {
    pub async fn start(docker_options: &str, redis_options: &str) -> Self {
        let run = format!(
            "run --detach --publish 127.0.0.1::6379 {docker_options} gradefleet/servers:latest \
             redis-server --protected-mode no {redis_options}"
        );
        let id = docker(&Vec::from_iter(run.split_whitespace())).await;
        let mut own = Self { id, url: String::new() };
        let has_loaded =
            async || docker(&["logs", &own.id]).await.contains("Ready to accept").then_some(());
        retrying("Redis", has_loaded).await;
        own.url = format!("redis://{}", docker(&["port", &own.id, "6379"]).await);
        own
    }
}

impl Drop for OwnRedis {
    fn drop(&mut self) {
        let _ = std::process::Command::new("docker").args(["rm", "--force", &self.id]).output();
    }
}

pub async fn redis_cli(container: &str, arguments: &[&str]) -> String {
    docker(&[&["exec", container, "redis-cli"], arguments].concat()).await
}
