//! Defines which waiting submissions are to be cancelled, and the reply that says how many were.

use gradefleet_engine::input::format::*;
use gradefleet_engine::json::Invalid;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::erasure::without_unknown_keys;

json_object! {
    /// Selects the waiting submissions that meet all the conditions given. At least one must be given.
    pub struct WaitingWork {
        pub external_assignment_id: Option<String> = optional(string_or_digits()),
        pub external_user_id: Option<String> = optional(string_or_digits()),
    }
    .example(|| json!({"external_user_id": "17"}))
}

impl WaitingWork {
    pub fn parse(body: &[u8]) -> Result<Self, Invalid> {
        let keys = Self::keys();
        let object = without_unknown_keys(body, &keys.names())?;
        let work = keys.read(&object)?;
        if work.external_assignment_id.is_none() && work.external_user_id.is_none() {
            return Err(object.whole.invalid("needs external_assignment_id or external_user_id"));
        }
        Ok(work)
    }
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Cancellation {
    /// How many runs the request has cancelled.
    pub cancelled: u64,
    /// A request stops after some hundreds. If this is true, send it again.
    pub has_more: bool,
}
