//! The store of record, in Redis.
//!
//! Every change is one Lua script, so a crash leaves it either whole or undone. The scripts in
//! `scripts/` are the only place where a run changes state:
//!
//! ```text
//! accept → pending ─claim→ processing ─commit→ finished
//!             ↑── release, or a lapsed lease ──┘
//! ```

mod configs;
mod external;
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

use std::collections::HashMap;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use deadpool_redis::{Connection, Manager, Pool, PoolError, Runtime};
use gradefleet_engine::results::{Fault, Outcome};
use redis::io::tcp::TcpSettings;
use redis::{AsyncConnectionConfig, ConnectionInfo, FromRedisValue, RedisError, ToRedisArgs};
use serde::de::DeserializeOwned;

pub use self::configs::Config;
pub use self::fitness::Weakness;
pub use self::leases::{Claim, Lease, Pause};
pub use self::lists::{Listing, Row, Score, Selection};
pub use self::regrades::NewRegrade;
pub use self::runs::{Acceptance, Content, NewRun, Pinned, Run};
pub use self::trails::{EventPage, EventTail};
pub use self::webhooks::{CallOutcome, DueCall};
use crate::reply::{Facts, Graded};
use crate::settings::{Delivery, Retention, Settings};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// Long enough for a 15 MiB write to reach a busy disk.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(10);
const CONNECTIONS: usize = 16;
/// A long list must leave connections for others.
const READ_AHEAD: usize = CONNECTIONS / 4;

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

struct Shared {
    pool: Pool,
    address: ConnectionInfo,
    namespace: String,
    delivery: Delivery,
    retention: Retention,
}

impl Store {
    /// Connects when it is first used, and again after any failure.
    pub fn new(settings: &Settings) -> Result<Self, StoreError> {
        let unusable = |error: &dyn std::error::Error| StoreError::Address(error.to_string());
        let address = ConnectionInfo::from_str(settings.redis.url.expose())
            .map_err(|error| unusable(&error))?
            .set_tcp_settings(TcpSettings::default().set_nodelay(true));
        let manager = Manager::new_with_config(address.clone(), timeouts())
            .map_err(|error| unusable(&error))?;
        let pool = Pool::builder(manager)
            .max_size(CONNECTIONS)
            .runtime(Runtime::Tokio1)
            .wait_timeout(Some(RESPONSE_TIMEOUT))
            .recycle_timeout(Some(CONNECT_TIMEOUT))
            .build()
            .map_err(|error| unusable(&error))?;
        Ok(Self(Arc::new(Shared {
            pool,
            address,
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
        self.0.pool.get().await.map_err(|error| match error {
            PoolError::Backend(cause) => StoreError::Unreachable(cause.to_string()),
            _ => StoreError::Unreachable("it did not answer in time".into()),
        })
    }

    fn key(&self, parts: &[&str]) -> String {
        format!("{}:{}", self.0.namespace, parts.join(":"))
    }

    fn call(&self, script: &'static redis::Script) -> Call<'_> {
        Call { store: self, invocation: script.prepare_invoke() }
            .with("namespace", &self.0.namespace)
            .with("max_events", self.0.retention.events.get())
            .with("at", crate::clock::now())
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
        let mut read = redis::cmd("HGET");
        read.arg(self.key(&[kind, hash])).arg("text");
        Ok(read.query_async(&mut self.connection().await?).await?)
    }
}

fn timeouts() -> AsyncConnectionConfig {
    AsyncConnectionConfig::new()
        .set_connection_timeout(Some(CONNECT_TIMEOUT))
        .set_response_timeout(Some(RESPONSE_TIMEOUT))
}

/// A script from `scripts/`. With `allow-oom` it runs when Redis is full, so that work which was
/// accepted can still end; without a flag it is then refused before it writes anything.
macro_rules! script {
    ($name:literal $(, $flag:literal)?) => {{
        static SCRIPT: std::sync::LazyLock<redis::Script> = std::sync::LazyLock::new(|| {
            redis::Script::new(concat!(
                "#!lua", $(" flags=", $flag,)? "\n",
                include_str!("scripts/prelude.lua"),
                include_str!("scripts/prelude_results.lua"),
                include_str!("scripts/prelude_history.lua"),
                include_str!(concat!("scripts/", $name, ".lua")),
            ))
        });
        &*SCRIPT
    }};
}
use script;

/// A script and its named arguments.
struct Call<'a> {
    store: &'a Store,
    invocation: redis::ScriptInvocation<'static>,
}

impl Call<'_> {
    fn with(mut self, name: &str, value: impl ToRedisArgs) -> Self {
        self.invocation.arg(name).arg(value);
        self
    }

    fn with_any(self, name: &str, value: Option<impl ToRedisArgs>) -> Self {
        match value {
            Some(value) => self.with(name, value),
            None => self,
        }
    }

    /// What `save_submission` needs to index it.
    fn about(self, facts: &Facts) -> Self {
        self.with("facts", to_json(facts))
            .with("user", &facts.external_user_id)
            .with("external_assignment_id", &facts.external_assignment_id)
    }

    /// What `publish_result` needs.
    fn publishing(self, graded: &Graded) -> Self {
        self.with("status", graded.outcome.status.name())
            .with("message", graded.clone().into_message())
            .with("brief", graded.brief())
    }

    /// What `conclude` needs, to publish a result and to let it expire.
    fn concluding(self, graded: &Graded) -> Self {
        let Retention { files_days, trails_days, results_days, .. } = self.store.0.retention;
        // Nothing can reach a submission's files once its result has expired.
        let files_days = [files_days, results_days].into_iter().filter(|&days| days > 0).min();
        let Outcome { fault, final_score, score_vector, .. } = &graded.outcome;
        let missed = score_vector.as_ref().map(|scores| {
            Vec::from_iter(scores.iter().filter(|&(_, &score)| score < 100.0).map(|(path, _)| path))
        });
        self.publishing(graded)
            .with_any("at", graded.graded_at.as_ref())
            .with_any("fault", fault.map(Fault::name))
            .with_any("score", final_score.as_ref().map(to_json))
            .with_any("missed", missed.as_ref().map(to_json))
            .with("outcome", to_json(&graded.outcome))
            .with("files_s", seconds(files_days.unwrap_or(0)))
            .with("trails_s", seconds(trails_days))
            .with("results_s", seconds(results_days))
    }

    async fn run<T: FromRedisValue>(self) -> Result<T, StoreError> {
        Ok(self.invocation.invoke_async(&mut self.store.connection().await?).await?)
    }
}

/// A stored hash, taken apart field by field.
struct Fields(HashMap<String, String>);

impl Fields {
    fn optional(&mut self, name: &str) -> Option<String> {
        self.0.remove(name)
    }

    fn required<T: FromStr>(&mut self, name: &'static str) -> Result<T, StoreError> {
        self.optional(name).and_then(|text| text.parse().ok()).ok_or(StoreError::Damaged(name))
    }

    fn json<T: DeserializeOwned>(&mut self, name: &'static str) -> Result<Option<T>, StoreError> {
        let parsed = self.optional(name).map(|text| serde_json::from_str(&text));
        parsed.transpose().map_err(|_| StoreError::Damaged(name))
    }

    /// One of an enum's names.
    fn word<T: DeserializeOwned>(&mut self, name: &'static str) -> Result<Option<T>, StoreError> {
        let parsed = self.optional(name).map(|text| serde_json::from_value(text.into()));
        parsed.transpose().map_err(|_| StoreError::Damaged(name))
    }
}

fn seconds(days: u32) -> u64 {
    u64::from(days) * 24 * 60 * 60
}

fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("stored values hold only JSON")
}
