//! Checks whether the Redis server is set up so that it cannot lose accepted work.

use std::collections::HashMap;
use std::fmt;

use redis::InfoDict;

use super::Coordinator;
use crate::store::StoreError;

const NO_EVICTION: (&str, &str) = ("maxmemory-policy", "noeviction");
const DURABLE_SETTINGS: [(&str, &str); 3] =
    [("appendonly", "yes"), ("appendfsync", "always"), NO_EVICTION];
const OLDEST_MAJOR_VERSION: u32 = 7;

/// Something that makes a Redis server unfit for a fleet. Its message includes the remedy.
#[derive(Debug)]
pub enum RedisProblem {
    Setting { name: &'static str, wanted: &'static str },
    TooOld(String),
    Cluster,
    Replica,
    FailedWrite,
}

impl fmt::Display for RedisProblem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Setting { name, wanted } => {
                write!(out, "Redis can lose accepted work: set `{name} {wanted}`")
            }
            Self::TooOld(version) => {
                write!(
                    out,
                    "Redis {version} is too old: upgrade to {OLDEST_MAJOR_VERSION} or later"
                )
            }
            Self::Cluster => write!(out, "Redis runs as a cluster: use a single server"),
            Self::Replica => write!(out, "this Redis is a replica: point redis.url at its primary"),
            Self::FailedWrite => write!(out, "Redis cannot write its file: free space on its disk"),
        }
    }
}

impl Coordinator {
    /// Finds the problems that the `INFO` command reveals.
    pub async fn server_problems(&self) -> Result<Vec<RedisProblem>, StoreError> {
        let info: InfoDict = self.redis.query(&redis::cmd("INFO")).await?;
        let field = |name| info.get::<String>(name).unwrap_or_default();
        let version = field("redis_version");
        let major = version.split('.').next().and_then(|major| major.parse::<u32>().ok());
        let checks = [
            (
                major.is_some_and(|major| major < OLDEST_MAJOR_VERSION),
                RedisProblem::TooOld(version),
            ),
            (field("cluster_enabled") == "1", RedisProblem::Cluster),
            (field("role") == "slave", RedisProblem::Replica),
            (field("aof_last_write_status") == "err", RedisProblem::FailedWrite),
        ];
        Ok(checks.into_iter().filter_map(|(applies, problem)| applies.then_some(problem)).collect())
    }

    /// Finds the settings that allow data to be lost. This fails on a hosted Redis that refuses
    /// the `CONFIG` command. With a database, Redis need not keep anything through a restart.
    pub async fn durability_problems(
        &self,
        has_database: bool,
    ) -> Result<Vec<RedisProblem>, StoreError> {
        let mut query = redis::cmd("CONFIG");
        query.arg("GET").arg(&DURABLE_SETTINGS.map(|(name, _)| name));
        let actual: HashMap<String, String> = self.redis.query(&query).await?;
        let needed: &[_] = if has_database { &[NO_EVICTION] } else { &DURABLE_SETTINGS };
        let wrong = needed
            .iter()
            .copied()
            .filter(|&(name, wanted)| actual.get(name).is_none_or(|value| value != wanted));
        Ok(wrong.map(|(name, wanted)| RedisProblem::Setting { name, wanted }).collect())
    }

    /// `expects_database` counts only if Redis does not show whether the fleet has a database.
    pub async fn warn_unless_durable(&self, expects_database: bool) {
        let problems = async {
            self.durability_problems(self.has_database().await?.unwrap_or(expects_database)).await
        };
        match problems.await {
            Ok(problems) => problems.iter().for_each(|problem| tracing::warn!("{problem}")),
            Err(error) => tracing::warn!("Redis's durability was not checked: {error}"),
        }
    }
}
