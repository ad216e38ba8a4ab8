//! Stores a fleet's state. The store has three parts, and most callers need only one of them.
//!
//! - [`Records`] is what the fleet keeps: assignments, templates, submissions with their results
//!   and trails, regrades, and the webhook calls that are owed. It is in PostgreSQL if the settings
//!   have `database.url`, and otherwise in Redis.
//! - [`Coordinator`] is how services share out live work: leases, event streams and workers'
//!   reports. It is always in Redis.
//! - [`Database`] is what only PostgreSQL keeps, such as courses and staff's decisions on grades.
//!
//! A submission has one or more runs. In Redis, a run changes state only inside one of the Lua
//! scripts in `scripts/`, so a crash leaves each change either complete or not begun:
//!
//! ```text
//! accept → pending ─claim→ processing ─commit→ finished
//!             ↑── release, or a lapsed lease ──┘
//! ```

pub mod compression;
mod coordinator;
mod error;
mod postgres_client;
mod postgres_records;
mod records;
mod redis_client;
mod redis_records;

use std::sync::Arc;

pub use self::coordinator::{
    Claim, Coordinator, EventPage, EventTail, Lease, NextRun, Postponement, RedisProblem, Referral,
    Room, Turn, Verdict,
};
pub use self::error::StoreError;
use self::postgres_client::PostgresClient;
pub use self::postgres_client::PostgresProblem;
pub use self::postgres_records::{AssignmentEntry, AttemptLimit, Database, Owned, Owner};
pub use self::records::{
    Acceptance, AssignmentRecords, CallOutcome, Config, DueCall, ListRecords, NewRegrade, NewRun,
    Page, PinnedAssignment, Records, RegradeRecords, RetentionRecords, Run, RunContent,
    SubmissionFilter, SubmissionRecords, TemplateRecords, TrailRecords, UserScore, WebhookRecords,
};
use self::redis_client::RedisClient;
use self::redis_records::RedisRecords;
use crate::settings::Settings;

/// The parts of the store, as the settings describe them.
pub struct Store {
    pub records: Arc<dyn Records>,
    pub coordinator: Coordinator,
    /// These are the same records, if they are in PostgreSQL.
    pub database: Option<Database>,
}

impl Store {
    /// Checks the addresses without connecting. The store connects when it is first used, and
    /// again after any failure.
    pub fn new(settings: &Settings) -> Result<Self, StoreError> {
        let redis = RedisClient::new(settings)?;
        let Some(url) = &settings.database.url else {
            redis.use_as_record();
            return Ok(Self::on(redis, settings));
        };
        let postgres = PostgresClient::new(url.expose(), &settings.namespace)?;
        let coordinator = Coordinator::new(redis.clone(), settings.delivery.clone());
        let old_records = RedisRecords::new(redis, coordinator.clone());
        let database = Database::new(postgres, coordinator.clone(), old_records);
        Ok(Self { records: Arc::new(database.clone()), coordinator, database: Some(database) })
    }

    /// Opens only what Redis holds, as a worker does. With a database, these records have no more
    /// than the assignments of the staged runs.
    pub fn in_redis(settings: &Settings) -> Result<Self, StoreError> {
        Ok(Self::on(RedisClient::new(settings)?, settings))
    }

    fn on(redis: RedisClient, settings: &Settings) -> Self {
        let coordinator = Coordinator::new(redis.clone(), settings.delivery.clone());
        let records = Arc::new(RedisRecords::new(redis, coordinator.clone()));
        Self { records, coordinator, database: None }
    }
}
