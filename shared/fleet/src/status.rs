//! Defines the reply of `GET /fleet`, which tells how a fleet is doing.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::reply::SubmissionInfo;
use crate::request::Lane;

const MAX_REASON_BYTES: usize = 500;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct FleetStatus {
    pub at: String,
    /// The number of submissions that live workers are grading.
    pub running: u64,
    pub lanes: Vec<LaneStatus>,
    pub rabbitmq_up: bool,
    /// Why RabbitMQ takes no messages from this dispatcher, such as `low on disk`.
    pub rabbitmq_alarm: Option<String>,
    /// The share of Redis's `maxmemory` that is in use, if Redis has such a limit.
    pub redis_memory_used: Option<f64>,
    /// This is null for a fleet that has no database.
    pub database: Option<DatabaseStatus>,
    pub workers: Vec<WorkerStatus>,
    pub dead_letters: DeadLetters,
    pub webhooks: Vec<WebhookStatus>,
    /// The length of each period in `history`.
    pub period_s: u64,
    /// The oldest period comes first, and the last one has not ended yet.
    pub history: Vec<Period>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct DatabaseStatus {
    /// While this is false, `dead_letters.newest` and `webhooks` are empty.
    pub up: bool,
    /// The number of results that wait in Redis to be moved to the database.
    pub unrecorded: u64,
    /// While the records from before the database are moving to it, this is the number of
    /// submissions that are left in Redis.
    pub importing: Option<u64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct LaneStatus {
    pub name: Lane,
    pub waiting: u64,
    /// The time since the oldest waiting request was accepted. A request that was published
    /// straight to RabbitMQ is not counted until a worker has seen it.
    pub oldest_wait_s: Option<f64>,
}

// Redis holds this as JSON, and workers of different releases write it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WorkerStatus {
    pub name: String,
    pub version: String,
    pub state: WorkerState,
    /// Why the worker is paused, or which RabbitMQ alarm holds up its replies.
    pub reason: Option<String>,
    pub lanes: Vec<Lane>,
    pub slots: usize,
    pub busy: usize,
    /// The number of containers that are ready for a job.
    pub warm: usize,
    /// This is absent until the worker has chosen, and from workers that do not report it.
    pub isolation: Option<IsolationInUse>,
}

/// How a worker keeps submissions apart, and why it does so in that way.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct IsolationInUse {
    pub mode: IsolationMode,
    pub reason: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum IsolationMode {
    Fresh,
    Nested,
}

impl fmt::Display for IsolationInUse {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "isolation is {}, because {}", <&str>::from(self.mode), self.reason)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum WorkerState {
    Working,
    Paused,
    Draining,
}

impl WorkerState {
    pub const ALL: [Self; 3] = [Self::Working, Self::Paused, Self::Draining];

    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct DeadLetters {
    /// The number of messages in the dead-letter queue. It is unknown while RabbitMQ is
    /// unreachable.
    pub count: Option<u64>,
    /// The valid requests that the fleet gave up on most recently.
    pub newest: Vec<GivenUp>,
}

impl DeadLetters {
    /// The most runs that `newest` holds.
    pub const NEWEST: u64 = 20;
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct GivenUp {
    pub submission_id: u64,
    pub request_id: String,
    pub username: String,
    pub external_assignment_id: String,
    pub reason: String,
    pub at: String,
}

impl GivenUp {
    /// Cuts a long reason short.
    pub(crate) fn new(
        submission_id: u64,
        request_id: String,
        SubmissionInfo { username, external_assignment_id, .. }: SubmissionInfo,
        mut reason: String,
        at: String,
    ) -> Self {
        reason.truncate(reason.floor_char_boundary(MAX_REASON_BYTES));
        Self { submission_id, request_id, username, external_assignment_id, reason, at }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct WebhookStatus {
    pub name: String,
    /// The number of calls that will be made or repeated.
    pub waiting: u64,
    /// The number of calls that have no attempts left.
    pub given_up: u64,
    pub disabled: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Period {
    /// The time at which the period starts.
    pub at: String,
    pub completed: u64,
    pub failed: u64,
    /// The number of runs whose first attempt started. The two waits are measured over these runs.
    pub started: u64,
    pub mean_wait_ms: Option<u64>,
    pub max_wait_ms: Option<u64>,
}
