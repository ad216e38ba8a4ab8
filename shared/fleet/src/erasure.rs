//! Defines which submissions are to be erased, and the reply that says what was.

use chrono::{DateTime, NaiveDate, NaiveTime, Utc};
use gradefleet_engine::input::format::*;
use gradefleet_engine::json::{Field, Invalid, Object, quote};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

const TIME_RULE: &str =
    "a date such as 2026-09-01, or a time with its offset such as 2026-09-01T00:00:00-03:00";

json_object! {
    /// Selects the submissions that meet all the conditions given. At least one must be given.
    pub struct Prune {
        pub external_assignment_id: Option<String> = optional(string_or_digits()),
        /// A date, which stands for its start in UTC, or an RFC 3339 time with its offset.
        pub submitted_before: Option<DateTime<Utc>> = optional(time()),
        /// If this is true, the reply says what would be erased, and nothing is.
        pub dry_run: bool = required(boolean()),
    }
    .example(|| json!({"submitted_before": "2020-09-01", "dry_run": true}))
}

impl Prune {
    pub fn parse(body: &[u8]) -> Result<Self, Invalid> {
        let keys = Self::keys();
        let object = without_unknown_keys(body, &keys.names())?;
        let prune = keys.read(&object)?;
        if prune.external_assignment_id.is_none() && prune.submitted_before.is_none() {
            return Err(object.whole.invalid("needs external_assignment_id or submitted_before"));
        }
        Ok(prune)
    }
}

/// Refuses an unknown key, for a request that would do something else if a key were misspelt.
pub fn without_unknown_keys<'a>(body: &'a [u8], known: &[&str]) -> Result<Object<'a>, Invalid> {
    let object = Field::parse(body)?.object()?;
    if let Some((_, field)) =
        object.members.iter().find(|(name, _)| !known.contains(&name.as_str()))
    {
        let known = Vec::from_iter(known.iter().map(|name| quote(name))).join(", ");
        return Err(field.invalid(format!("is none of {known}")));
    }
    Ok(object)
}

fn time<'a>() -> Format<'a, DateTime<Utc>> {
    string().then(|text, field| parse_time(&text).ok_or_else(|| field.mistyped(TIME_RULE)))
}

fn parse_time(text: &str) -> Option<DateTime<Utc>> {
    // Chrono would also read "26-9-1", as a day in the first century.
    let date = text.parse().ok().filter(|date: &NaiveDate| date.to_string() == text);
    let midnight = date.map(|date| format!("{date}T{}Z", NaiveTime::MIN));
    DateTime::parse_from_rfc3339(midnight.as_deref().unwrap_or(text)).ok().map(|time| time.to_utc())
}

/// What a request has erased, or what a dry run would erase.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Erasure {
    pub submissions: u64,
    /// How many of those submissions had no result yet.
    pub unfinished: u64,
    /// The same submissions by their assignment, in the order of its external id.
    pub assignments: Vec<ErasedOfAssignment>,
    /// A large prune stops after some seconds. If this is true, send the request again.
    pub has_more: bool,
    /// If this is true, Redis could not be cleared yet. Dispatchers keep trying until it is.
    pub left_in_redis: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ErasedOfAssignment {
    pub external_assignment_id: String,
    pub submissions: u64,
    pub first_submitted_at: String,
    pub last_submitted_at: String,
}

impl Erasure {
    /// Counts in further submissions of one assignment.
    pub(crate) fn add(&mut self, part: ErasedOfAssignment, unfinished: u64) {
        self.submissions += part.submissions;
        self.unfinished += unfinished;
        let id = &part.external_assignment_id;
        match self.assignments.binary_search_by(|known| known.external_assignment_id.cmp(id)) {
            Err(place) => self.assignments.insert(place, part),
            Ok(place) => {
                let known = &mut self.assignments[place];
                known.submissions += part.submissions;
                if part.first_submitted_at < known.first_submitted_at {
                    known.first_submitted_at = part.first_submitted_at;
                }
                if part.last_submitted_at > known.last_submitted_at {
                    known.last_submitted_at = part.last_submitted_at;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_begins_at_midnight_in_utc_and_a_time_needs_its_offset() {
        let read = |text| parse_time(text).map(|time| time.to_rfc3339());

        assert_eq!(read("2026-09-01").unwrap(), "2026-09-01T00:00:00+00:00");
        assert_eq!(read("2026-09-01T00:00:00-03:00").unwrap(), "2026-09-01T03:00:00+00:00");
        for unclear in ["2026-09-01T00:00:00", "26-09-01", "01/09/2026", "2026-02-30", "2026", ""] {
            assert_eq!(read(unclear), None, "{unclear}");
        }
    }
}
