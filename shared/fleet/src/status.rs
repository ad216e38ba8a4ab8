//! How a fleet is doing: the reply of `GET /fleet`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::request::Lane;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct FleetStatus {
    pub at: String,
    /// Submissions that a live worker holds.
    pub running: u64,
    pub lanes: Vec<LaneStatus>,
    pub rabbitmq_up: bool,
    /// Why RabbitMQ takes no messages from this dispatcher, such as `low on disk`.
    pub rabbitmq_alarm: Option<String>,
    /// The share of Redis's `maxmemory`, if it has one.
    pub redis_memory_used: Option<f64>,
    pub workers: Vec<WorkerStatus>,
    pub dead_letters: DeadLetters,
    pub webhooks: Vec<WebhookStatus>,
    pub period_s: u64,
    /// Oldest first. The last period is still filling.
    pub history: Vec<Period>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct LaneStatus {
    pub name: Lane,
    pub waiting: u64,
    /// Since its acceptance. A request that only RabbitMQ has seen has no age.
    pub oldest_wait_s: Option<f64>,
}

// It is stored in this form.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WorkerStatus {
    pub name: String,
    pub version: String,
    pub state: WorkerState,
    /// Why it is paused, or the alarm of RabbitMQ's that holds up its replies.
    pub reason: Option<String>,
    pub lanes: Vec<Lane>,
    pub slots: usize,
    pub busy: usize,
    /// Containers that are ready for a job.
    pub warm: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WorkerState {
    Working,
    Paused,
    Draining,
}

impl WorkerState {
    pub const ALL: [Self; 3] = [Self::Working, Self::Paused, Self::Draining];

    pub fn name(self) -> &'static str {
        match self {
            Self::Working => "working",
            Self::Paused => "paused",
            Self::Draining => "draining",
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct DeadLetters {
    /// Unknown while RabbitMQ is away.
    pub count: Option<u64>,
    /// The last valid requests that were given up.
    pub newest: Vec<GivenUp>,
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

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct WebhookStatus {
    pub name: String,
    /// Calls that will be made or made again.
    pub waiting: u64,
    /// Calls that are out of attempts.
    pub given_up: u64,
    pub disabled: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Period {
    /// Its start.
    pub at: String,
    pub completed: u64,
    pub failed: u64,
    /// First attempts, whose waits these are.
    pub started: u64,
    pub mean_wait_ms: Option<u64>,
    pub max_wait_ms: Option<u64>,
}
