//! Starts a PostgreSQL container that one test has to itself.

use super::deploy::SERVERS_IMAGE;
use super::{docker, retrying};

pub struct OwnPostgres {
    pub id: String,
    address: String,
}

impl OwnPostgres {
    pub async fn start(options: &str) -> Self {
        let run = format!(
            "run --detach --publish 127.0.0.1::5432 --tmpfs /data {SERVERS_IMAGE} start-postgres {options}"
        );
        let id = docker(&Vec::from_iter(run.split_whitespace())).await;
        let mut own = Self { id, address: String::new() };
        let is_ready = async || {
            let ask = ["exec", &own.id, "sh", "-c", "pg_isready --username postgres || true"];
            docker(&ask).await.contains("accepting").then_some(())
        };
        retrying("PostgreSQL", is_ready).await;
        own.address = docker(&["port", &own.id, "5432"]).await;
        own
    }

    pub fn url_of(&self, user: &str, database: &str) -> String {
        format!("postgres://{user}@{}/{database}", self.address)
    }

    /// Runs a statement as the superuser, in the database `postgres`.
    pub async fn sql(&self, statement: &str) -> String {
        docker(&["exec", &self.id, "psql", "--username=postgres", "-Atc", statement]).await
    }
}

impl Drop for OwnPostgres {
    fn drop(&mut self) {
        let _ = std::process::Command::new("docker").args(["rm", "--force", &self.id]).output();
    }
}
