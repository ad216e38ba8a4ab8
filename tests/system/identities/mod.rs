//! Tests courses, and the signed tokens of their students and staff.

mod audit;
mod commands;
mod every_route;
mod quotas;
mod staff;
mod students;
mod tokens;

use serde_json::Value;

use crate::probes::tokens::Bearer;
use crate::support::fleet::{Fleet, Overrides};
use crate::support::{in_course, sent_by, static_assignment, submission};

/// Starts a fleet whose assignments are `a-task` in the course `a`, `b-task` in `b`, and `task` in none.
async fn two_courses(overrides: Overrides<'_>) -> Fleet {
    let fleet = Fleet::with_identities(overrides).await;
    for config in [
        in_course("a", static_assignment()),
        in_course("b", static_assignment()),
        static_assignment(),
    ] {
        fleet.bearer("admin").call("POST /configs", &config).await;
    }
    fleet
}

impl Bearer<'_> {
    /// Hands in an empty program as a user's work in a course.
    async fn hand_in(&self, user: &str, course: &str) -> (u16, Value) {
        self.send("POST /submissions", &sent_by(user, course, submission(""))).await
    }
}

/// Returns one field of each item of a list.
fn each(list: &Value, field: &str) -> Value {
    list.as_array()
        .unwrap_or_else(|| panic!("{list}"))
        .iter()
        .map(|item| item[field].clone())
        .collect()
}
