//! Stores a fleet's state. The store has two parts, and most callers need only one of them.
//!
//! - [`Records`] is what the fleet keeps: assignments, templates, submissions with their results,
//!   and regrades. It is a trait, so that a database other than Redis can implement it.
//! - [`Coordinator`] is how services share out live work: leases, event streams, the webhook calls
//!   that are owed, and workers' reports. It is always in Redis.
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
mod records;
mod redis_client;
mod redis_records;

use std::sync::Arc;

pub use self::coordinator::{
    CallOutcome, Claim, Coordinator, DueCall, EventPage, EventTail, Lease, Postponement,
    RedisProblem,
};
pub use self::error::StoreError;
pub use self::records::{
    Acceptance, AssignmentRecords, Config, ListRecords, NewRegrade, NewRun, Page, PinnedAssignment,
    Records, RegradeRecords, Run, RunContent, SubmissionFilter, SubmissionRecords, TemplateRecords,
    UserScore,
};
use self::redis_client::RedisClient;
use self::redis_records::RedisRecords;
use crate::settings::Settings;

/// Both parts of the store, as the settings describe them.
pub struct Store {
    pub records: Arc<dyn Records>,
    pub coordinator: Coordinator,
}

impl Store {
    /// Checks the addresses without connecting. The store connects when it is first used, and
    /// again after any failure.
    pub fn new(settings: &Settings) -> Result<Self, StoreError> {
        let redis = RedisClient::new(settings)?;
        Ok(Self {
            records: Arc::new(RedisRecords::new(redis.clone())),
            coordinator: Coordinator::new(redis, settings.delivery.clone()),
        })
    }
}
