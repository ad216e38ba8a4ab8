//! Defines a run's trail, which is the list of events that tells how its grading went.
//!
//! Dispatchers and workers write the trail to Redis streams, and clients read it from there or as
//! server-sent events.

use std::fmt;

use gradefleet_engine::pipeline::{Progress, Step, StepRecord, TestProgress};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use strum::{AsRefStr, Display, EnumIter, EnumString, IntoEnumIterator};

use crate::clock;
use crate::reply::SubmissionInfo;
use crate::request::Lane;

/// What happened to a run. This is the one definition of the events' names: the Redis scripts get
/// theirs from it, and a test compares the dashboard's list with it.
#[derive(Debug, Clone, PartialEq, Eq, AsRefStr, Display, EnumIter, EnumString, Deserialize)]
#[strum(serialize_all = "snake_case")]
#[serde(from = "String")]
pub enum Event {
    /// The run was accepted. This is the first event of a run that a worker is to grade.
    Queued,
    /// A worker began an attempt. The data lists the steps that it plans to take.
    AttemptStarted,
    StepStarted,
    StepFinished,
    TestFinished,
    /// An attempt ended without a result, and another will follow.
    Retrying,
    /// The run has its result. This is the last event of every trail.
    Finished,
    /// A newer release wrote this event. It keeps its name, so that it can be passed on unchanged.
    #[strum(default, transparent)]
    Unknown(String),
}

impl Event {
    /// Lists every event that this release writes.
    pub fn known() -> impl Iterator<Item = Self> {
        Self::iter().filter(|event| !matches!(event, Self::Unknown(_)))
    }

    pub fn name(&self) -> &str {
        self.as_ref()
    }
}

impl From<String> for Event {
    fn from(name: String) -> Self {
        Self::from(name.as_str())
    }
}

impl Serialize for Event {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// One entry of a trail. In a Redis stream every value is text, and the text of `data` is JSON.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "TrailEntry")]
pub struct Entry {
    #[serde(skip)]
    pub id: Option<EntryId>,
    pub schema_version: u64,
    #[schemars(with = "String", description = describe_events())]
    pub event: Event,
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
    /// The details of the event. For `finished`, this is the result.
    #[schemars(with = "Map<String, Value>")]
    pub data: Box<RawValue>,
}

impl Entry {
    /// Returns the entry without what it says of hidden tests, or `None` if that is all that it says. The
    /// caller must see to the result in `finished`.
    pub fn withholding_hidden_tests(self) -> Option<Self> {
        match self.event {
            Event::TestFinished => {
                let test: TestProgress = serde_json::from_str(self.data.get()).ok()?;
                (!test.hidden).then_some(self)
            }
            Event::StepFinished => {
                let mut record: StepRecord = serde_json::from_str(self.data.get()).ok()?;
                record.withhold_score();
                Some(Self { data: serde_json::value::to_raw_value(&record).ok()?, ..self })
            }
            _ => Some(self),
        }
    }
}

fn describe_events() -> String {
    let names = Vec::from_iter(Event::known().map(|event| format!("`{event}`")));
    format!("The event is one of {}. Readers should ignore any other.", names.join(", "))
}

/// The id of an entry in a Redis stream: a time in milliseconds, and a sequence number within it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct EntryId(u64, u32);

/// In a position, the sequence number takes this many bits. No Redis writes a million entries in a
/// millisecond.
const SEQUENCE_BITS: u32 = 20;
const MAX_SEQUENCE: u32 = (1 << SEQUENCE_BITS) - 1;

impl EntryId {
    pub(crate) fn first_at(unix_ms: u64) -> Self {
        Self(unix_ms, 0)
    }

    pub(crate) fn last_before(unix_ms: u64) -> Self {
        Self(unix_ms.saturating_sub(1), MAX_SEQUENCE)
    }

    /// Turns the id into one number that sorts as ids do, for a database's index.
    pub(crate) fn position(self) -> i64 {
        let position = u128::from(self.0) << SEQUENCE_BITS | u128::from(self.1.min(MAX_SEQUENCE));
        position.try_into().unwrap_or(i64::MAX)
    }

    pub(crate) fn at_position(position: u64) -> Self {
        Self(position >> SEQUENCE_BITS, position as u32 & MAX_SEQUENCE)
    }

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

/// The data of a `queued` entry.
#[derive(Serialize)]
pub(crate) struct QueuedData<'a> {
    pub lane: Lane,
    #[serde(flatten)]
    pub info: &'a SubmissionInfo,
}

/// An entry that a worker is about to write. The store adds the run's ids and attempt number.
#[derive(Debug, Clone)]
pub struct NewEntry {
    event: Event,
    at: String,
    data: String,
    /// The step that the event is about, and that step's status.
    step: Option<(Step, String)>,
}

impl NewEntry {
    pub fn attempt_started(plan: &[Step]) -> Self {
        let step = |step: &Step| json!({"name": step, "category": step.category()});
        Self::new(Event::AttemptStarted, &json!({"plan": Vec::from_iter(plan.iter().map(step))}))
    }

    pub fn progress(progress: &Progress) -> Self {
        match progress {
            Progress::StepStarted(step) => {
                Self::new(Event::StepStarted, &json!({})).with_step(*step, "running")
            }
            Progress::StepFinished(record) => {
                let data = json!(record);
                let status = data["status"].as_str().unwrap_or_default();
                Self::new(Event::StepFinished, &data).with_step(record.name, status)
            }
            Progress::TestFinished(test) => Self::new(Event::TestFinished, &json!(test)),
        }
    }

    pub fn is_test_result(&self) -> bool {
        self.event == Event::TestFinished
    }

    fn new(event: Event, data: &Value) -> Self {
        Self { event, at: clock::now(), data: data.to_string(), step: None }
    }

    fn with_step(self, step: Step, status: &str) -> Self {
        Self { step: Some((step, status.into())), ..self }
    }
}

/// A new entry is written as a list of names and values in turn, which is what `XADD` takes.
impl Serialize for NewEntry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = vec!["event", self.event.name(), "at", &self.at, "data", &self.data];
        if let Some((step, status)) = &self.step {
            let category = step.category().name();
            fields.extend(["step", step.name(), "category", category, "status", status]);
        }
        fields.serialize(serializer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_keep_their_released_names() {
        let released = json!([
            "queued",
            "attempt_started",
            "step_started",
            "step_finished",
            "test_finished",
            "retrying",
            "finished"
        ]);
        let known = Vec::from_iter(Event::known());

        assert_eq!(json!(known), released);
        assert_eq!(serde_json::from_value::<Vec<Event>>(released).unwrap(), known);
    }

    #[test]
    fn positions_sort_as_ids_do_and_turn_back_into_them() {
        let ids = ["0-0", "1798540000000-9", "1798540000000-10", "1798540000001-0"];
        let ids = ids.map(|id| EntryId::parse(id).unwrap());

        assert!(ids.map(EntryId::position).is_sorted_by(|one, next| one < next));
        assert_eq!(ids.map(|id| EntryId::at_position(id.position() as u64)), ids);
        assert_eq!(EntryId(u64::MAX, u32::MAX).position(), i64::MAX);
    }

    #[test]
    fn an_entry_with_an_unknown_event_is_passed_on_unchanged() {
        for name in ["paused", "unknown", "Finished", ""] {
            let sent = json!({
                "schema_version": 1, "event": name, "request_id": "r", "submission_id": 1,
                "attempt": 0, "at": "2026-01-01T00:00:00.000000", "data": {"until": 5},
            });
            let entry: Entry = serde_json::from_str(&sent.to_string()).unwrap();

            assert_eq!(entry.event, Event::Unknown(name.into()));
            assert_eq!(serde_json::to_string(&entry).unwrap(), sent.to_string());
        }
    }
}
