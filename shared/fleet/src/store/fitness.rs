//! Whether this Redis can be trusted with accepted work.

use std::collections::HashMap;
use std::fmt;

use redis::InfoDict;

use super::{Store, StoreError};

const DURABLE: [(&str, &str); 3] =
    [("appendonly", "yes"), ("appendfsync", "always"), ("maxmemory-policy", "noeviction")];
const OLDEST_VERSION: u32 = 7;

/// It is shown with its remedy.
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
                write!(out, "Redis {version} is too old: upgrade to {OLDEST_VERSION} or later")
            }
            Self::Cluster => write!(out, "Redis runs as a cluster: use a single server"),
            Self::Replica => write!(out, "this Redis is a replica: point redis.url at its primary"),
            Self::FailedWrite => write!(out, "Redis cannot write its file: free space on its disk"),
        }
    }
}

impl Store {
    /// Those that `INFO` shows.
    pub async fn server_problems(&self) -> Result<Vec<RedisProblem>, StoreError> {
        let info: InfoDict = redis::cmd("INFO").query_async(&mut self.connection().await?).await?;
        let fact = |name| info.get::<String>(name).unwrap_or_default();
        let version = fact("redis_version");
        let major = version.split('.').next().and_then(|major| major.parse::<u32>().ok());
        let found = [
            (major.is_some_and(|major| major < OLDEST_VERSION), RedisProblem::TooOld(version)),
            (fact("cluster_enabled") == "1", RedisProblem::Cluster),
            (fact("role") == "slave", RedisProblem::Replica),
            (fact("aof_last_write_status") == "err", RedisProblem::FailedWrite),
        ];
        Ok(found.into_iter().filter_map(|(holds, weakness)| holds.then_some(weakness)).collect())
    }

    /// It takes `CONFIG`, which a hosted Redis may refuse.
    pub async fn durability_problems(&self) -> Result<Vec<RedisProblem>, StoreError> {
        let mut query = redis::cmd("CONFIG");
        query.arg("GET").arg(&DURABLE.map(|(name, _)| name));
        let found: HashMap<String, String> =
            query.query_async(&mut self.connection().await?).await?;
        let weak = DURABLE
            .into_iter()
            .filter(|&(name, wanted)| found.get(name).is_none_or(|it| it != wanted));
        Ok(weak.map(|(name, wanted)| RedisProblem::Setting { name, wanted }).collect())
    }

    pub async fn warn_unless_durable(&self) {
        match self.durability_problems().await {
            Ok(found) => found.iter().for_each(|weakness| tracing::warn!("{weakness}")),
            Err(error) => tracing::warn!("Redis's durability was not checked: {error}"),
        }
    }
}
