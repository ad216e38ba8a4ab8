//! The entries of a run's trail.

use std::collections::HashMap;
use std::fmt;

use gradefleet_engine::pipeline::{Progress, Step};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::store::Run;
use crate::{SCHEMA_VERSION, clock};

const TEST_FINISHED: &str = "test_finished";

/// An entry on its way to the store, which adds the ids and the attempt: names and values in turn.
#[derive(Debug, Clone, Serialize)]
pub struct NewEntry(Vec<String>);

impl NewEntry {
    pub fn attempt_started(plan: &[Step]) -> Self {
        let step = |step: &Step| json!({"name": step, "category": step.category()});
        Self::new("attempt_started", &json!({"plan": Vec::from_iter(plan.iter().map(step))}))
    }

    pub fn progress(progress: &Progress) -> Self {
        match progress {
            Progress::StepStarted(step) => {
                Self::new("step_started", &json!({})).of_step(*step, "running")
            }
            Progress::StepFinished(record) => {
                let data = json!(record);
                let status = data["status"].as_str().unwrap_or_default();
                Self::new("step_finished", &data).of_step(record.name, status)
            }
            Progress::TestFinished(test) => Self::new(TEST_FINISHED, &json!(test)),
        }
    }

    pub fn is_test_result(&self) -> bool {
        self.0[1] == TEST_FINISHED
    }

    fn new(event: &str, data: &Value) -> Self {
        Self(
            ["event", event, "at", &clock::now(), "data", &data.to_string()].map(Into::into).into(),
        )
    }

    fn of_step(mut self, step: Step, status: &str) -> Self {
        let fields = ["step", step.name(), "category", step.category().name(), "status", status];
        self.0.extend(fields.map(Into::into));
        self
    }
}

/// The id of an entry in a stream.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct EntryId(u64, u32);

impl EntryId {
    pub fn parse(id: &str) -> Option<Self> {
        let (time, sequence) = id.split_once('-')?;
        Some(Self(time.parse().ok()?, sequence.parse().ok()?))
    }
}

impl fmt::Display for EntryId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}-{}", self.0, self.1)
    }
}

/// An entry as the live trail sends it. In a Redis stream each value is text, and `data` is JSON.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "TrailEntry")]
pub struct Entry {
    #[serde(skip)]
    pub id: Option<EntryId>,
    pub schema_version: u64,
    /// `queued`, `attempt_started`, `step_started`, `step_finished`, `test_finished`, `retrying`
    /// or `finished`. Ignore any other.
    pub event: String,
    pub request_id: String,
    pub submission_id: u64,
    pub attempt: u32,
    pub at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub category: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    /// The rest. For `finished`, it is the result.
    #[schemars(with = "crate::schema::AnyObject")]
    pub data: Box<RawValue>,
}

impl Entry {
    /// The last event of every trail.
    pub const FINISHED: &str = "finished";

    /// Stands in for the last entry of a trail that has expired. It has no id.
    pub fn finishing(run: &Run) -> Self {
        let graded = &run.submission;
        Self {
            id: None,
            schema_version: SCHEMA_VERSION,
            event: Self::FINISHED.into(),
            request_id: graded.request_id.to_string(),
            submission_id: graded.id,
            attempt: run.attempt,
            at: graded.graded_at.clone().unwrap_or_default(),
            step: None,
            category: None,
            status: Some(graded.outcome.status.name().into()),
            data: RawValue::from_string(graded.clone().into_message()).expect("a result is JSON"),
        }
    }

    pub(crate) fn from_fields((id, mut fields): (String, HashMap<String, String>)) -> Option<Self> {
        let mut take = |name| fields.remove(name);
        Some(Self {
            id: Some(EntryId::parse(&id)?),
            schema_version: take("schema_version")?.parse().ok()?,
            event: take("event")?,
            request_id: take("request_id")?,
            submission_id: take("submission_id")?.parse().ok()?,
            attempt: take("attempt")?.parse().ok()?,
            at: take("at")?,
            step: take("step"),
            category: take("category"),
            status: take("status"),
            data: RawValue::from_string(take("data")?).ok()?,
        })
    }
}
