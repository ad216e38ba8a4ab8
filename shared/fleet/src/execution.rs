//! Defines the queue message that asks for a program to be run without grading, and its reply.
//! Neither is stored.

use gradefleet_engine::execute::RunResult;
use gradefleet_engine::json::Invalid;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::request::{EXECUTE, Envelope, RequestId};
use crate::{SCHEMA_VERSION, clock};

#[derive(Serialize)]
pub struct ExecutionRequest<'a> {
    schema_version: u64,
    kind: &'static str,
    request_id: &'a RequestId,
    /// The body of `POST /execute`.
    pub submission: &'a RawValue,
    /// A Unix time after which the caller has stopped waiting, so the program need not be started.
    not_after: Option<u64>,
}

impl<'a> ExecutionRequest<'a> {
    pub fn new(
        request_id: &'a RequestId,
        submission: &'a RawValue,
        not_after: Option<u64>,
    ) -> Self {
        Self { schema_version: SCHEMA_VERSION, kind: EXECUTE, request_id, submission, not_after }
    }

    pub fn read(envelope: &'a Envelope) -> Result<Self, Invalid> {
        let submission = envelope.request()?.submission;
        let not_after = envelope.input()?.not_after.read()?;
        Ok(Self::new(&envelope.request_id, submission, not_after))
    }

    pub fn is_stale(&self) -> bool {
        self.not_after.is_some_and(|time| clock::unix_seconds() > time)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("a request holds only JSON")
    }
}

#[derive(Serialize, Deserialize)]
pub struct ExecutionReply {
    schema_version: u64,
    request_id: String,
    pub results: Vec<RunResult>,
    /// Why the request is invalid. A reply that has a refusal has no results.
    pub refusal: Option<String>,
}

impl ExecutionReply {
    pub fn new(request_id: &RequestId, results: Vec<RunResult>, refusal: Option<String>) -> Self {
        Self {
            schema_version: SCHEMA_VERSION,
            request_id: request_id.to_string(),
            results,
            refusal,
        }
    }

    pub fn to_message(&self) -> String {
        serde_json::to_string(self).expect("a reply holds only JSON")
    }
}
