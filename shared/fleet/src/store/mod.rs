//! The store of record, in Redis.
//!
//! A run changes state only in the Lua scripts in `scripts/`, so a crash leaves each change either
//! whole or undone:
//!
//! ```text
//! accept → pending ─claim→ processing ─commit→ finished
//!             ↑── release, or a lapsed lease ──┘
//! ```

mod call;
mod configs;
mod connections;
mod external;
mod fields;
mod fitness;
mod leases;
mod lists;
mod regrades;
mod rescue;
mod runs;
mod status;
mod templates;
mod trails;
mod webhooks;

use std::sync::Arc;

use redis::{ErrorKind, RedisError};

use self::call::{Call, script};
pub use self::configs::Config;
use self::connections::{Connection, Connections, READ_AHEAD};
use self::fields::Fields;
pub use self::fitness::RedisProblem;
pub use self::leases::{Claim, Lease, Postponement};
pub use self::lists::{SubmissionFilter, SubmissionList, SubmissionRow, UserScore};
pub use self::regrades::NewRegrade;
pub use self::runs::{Acceptance, NewRun, PinnedAssignment, Run, RunContent};
pub use self::trails::{EventPage, EventTail};
pub use self::webhooks::{CallOutcome, DueCall};
use crate::settings::{Delivery, Retention, Settings};

/// As in `scripts/prelude.lua`, which writes it.
const FORMAT: &str = "1";

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("redis.url is not a Redis address: {0}")]
    Address(String),
    #[error("Redis cannot be reached: {0}")]
    Unreachable(String),
    #[error("a Redis command failed: {0}")]
    Command(RedisError),
    #[error("Redis is too full for new work")]
    Full,
    #[error("the stored {0} is missing or unreadable")]
    Damaged(&'static str),
}

impl From<RedisError> for StoreError {
    fn from(error: RedisError) -> Self {
        if error.code() == Some("OOM") { Self::Full } else { Self::Command(error) }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Page {
    pub offset: u64,
    pub limit: u64,
}

impl Page {
    pub const ALL: Self = Self { offset: 0, limit: u64::MAX };

    /// Its first and last place, as Redis takes them.
    fn ranks(self) -> Option<[u64; 2]> {
        let last = self.offset.saturating_add(self.limit.checked_sub(1)?);
        Some([self.offset, last].map(|rank| rank.min(u32::MAX.into())))
    }
}

#[derive(Clone)]
pub struct Store(Arc<Shared>);

/// The part of the store through which dispatchers and workers share out live work.
pub type Coordinator = Store;

struct Shared {
    connections: Connections,
    namespace: String,
    delivery: Delivery,
    retention: Retention,
}

impl Store {
    /// Connects when it is first used, and again after any failure.
    pub fn new(settings: &Settings) -> Result<Self, StoreError> {
        Ok(Self(Arc::new(Shared {
            connections: Connections::new(settings.redis.url.expose())?,
            namespace: settings.namespace.clone(),
            delivery: settings.delivery.clone(),
            retention: settings.retention.clone(),
        })))
    }

    /// Fails while Redis is away or still loading its data.
    pub async fn check(&self) -> Result<(), StoreError> {
        let mut probe = redis::cmd("EXISTS");
        Ok(probe.arg(self.key(&["unfinished"])).exec_async(&mut self.connection().await?).await?)
    }

    /// Whether new work would be accepted.
    pub async fn has_room(&self) -> Result<bool, StoreError> {
        self.call(script!("has_room", "no-writes")).run().await
    }

    async fn connection(&self) -> Result<Connection, StoreError> {
        self.0.connections.pooled().await
    }

    fn key(&self, parts: &[&str]) -> String {
        format!("{}:{}", self.0.namespace, parts.join(":"))
    }

    /// A page of an index's ids.
    async fn ids(
        &self,
        index: &[&str],
        page: Page,
        newest_first: bool,
    ) -> Result<Vec<u64>, StoreError> {
        let Some(ranks) = page.ranks() else { return Ok(Vec::new()) };
        let mut range = redis::cmd("ZRANGE");
        range.arg(self.key(index)).arg(&ranks);
        range.arg(newest_first.then_some("REV"));
        Ok(range.query_async(&mut self.connection().await?).await?)
    }

    async fn text(&self, kind: &str, hash: &str) -> Result<Option<String>, StoreError> {
        let key = self.key(&[kind, hash]);
        let mut read = redis::cmd("HMGET");
        read.arg(&key).arg(&["format", "text"]);
        match read.query_async::<(Option<String>, _)>(&mut self.connection().await?).await? {
            (Some(format), _) if format != FORMAT => {
                let cause = format!("{key} has format {format}, which needs a newer gradefleet");
                Err(RedisError::from((ErrorKind::Client, "unreadable record", cause)).into())
            }
            (_, text) => Ok(text),
        }
    }
}

fn seconds(days: u32) -> u64 {
    u64::from(days) * 24 * 60 * 60
}

fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("stored values hold only JSON")
}
