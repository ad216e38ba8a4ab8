//! Tests schedules, grades and the course pages.

mod decisions;
mod exports;
mod pages;
mod schedule;
mod teams;
mod tutorial;
mod uploads;
mod withholding;

use gradefleet_engine::input::time::Time;
use gradefleet_fleet::clock::unix_seconds;
use serde_json::{Value, json};

use crate::probes::tokens::Bearer;
use crate::support::fleet::Fleet;
use crate::support::{assignment, in_course, sent_by, submission};

/// The path of the assignment that [`course_with`] saves.
const TASK: &str = "/assignments/a-task";
/// These programs score 100, 50 for failing the hidden test, and 0.
const RIGHT: &str = "pass";
const HALF: &str = "import re";
const WRONG: &str = "import os, re";

/// Returns the time that is some hours from now.
fn in_hours(hours: f64) -> Value {
    json!(Time::from_unix_micros((unix_seconds() as i64 + (hours * 3600.0) as i64) * 1_000_000))
}

fn penalties() -> Value {
    json!([{"after_hours": 0, "percent": 10}, {"after_hours": 24, "percent": 50}])
}

/// Returns an assignment of the course `a` that needs no sandbox, with these further keys.
fn task(more: Value) -> Value {
    let forbids = |name, module, hidden| json!({"name": name, "type": "forbidden_import", "forbidden_imports": [module], "hidden": hidden});
    let tests = json!([forbids("Secret", "re", true), forbids("Shown", "os", false)]);
    let mut config = in_course("a", assignment(tests, Value::Null));
    config["template_name"] = "static_analysis".into();
    for (key, value) in more.as_object().unwrap() {
        let parent = if key == "manual" { &mut config["criteria_config"] } else { &mut config };
        parent[key] = value.clone();
    }
    config
}

async fn course_with(more: Value) -> Fleet {
    let fleet = Fleet::with_identities(&[]).await;
    fleet.staff().call("POST /configs", &task(more)).await;
    fleet
}

impl Fleet {
    fn staff(&self) -> Bearer<'_> {
        self.as_user("teacher", "staff", &["a"])
    }

    fn student(&self, user: &str) -> Bearer<'_> {
        self.as_user(user, "student", &["a"])
    }

    async fn reschedule(&self, schedule: Value) {
        self.staff().call("PUT /configs/1", &json!({"schedule": schedule})).await;
    }

    /// Returns each user's grade, by their id.
    async fn grades(&self) -> Value {
        let list = self.staff().get(&format!("{TASK}/grades")).await;
        let grade =
            |it: &Value| (it["external_user_id"].as_str().unwrap().to_owned(), it["grade"].clone());
        list["grades"].as_array().unwrap().iter().map(grade).collect()
    }
}

impl Bearer<'_> {
    async fn try_to_send(&self, user: &str, program: &str) -> (u16, Value) {
        self.send("POST /submissions", &sent_by(user, "a", submission(program))).await
    }

    /// Hands a program in, waits for its result, and returns its path.
    async fn graded(&self, user: &str, program: &str) -> String {
        let accepted =
            self.call("POST /submissions", &sent_by(user, "a", submission(program))).await;
        self.result_of(&accepted).await;
        format!("/submissions/{}", accepted["id"])
    }

    async fn result_of(&self, accepted: &Value) -> Value {
        self.follow(&format!("/submissions/{}/events", accepted["id"])).await.rest().await;
        self.get(&format!("/submissions/{}", accepted["id"])).await
    }

    async fn put(&self, rest: &str, body: Value) -> Value {
        self.call(&format!("PUT {TASK}/{rest}"), &body).await
    }

    async fn grade_of(&self, user: &str) -> Value {
        self.get(&format!("{TASK}/grades/{user}")).await
    }
}

#[track_caller]
fn assert_refused((status, reply): (u16, Value), expected: u16, cause: &str) {
    assert!(status == expected && reply.to_string().contains(cause), "{status}: {reply}");
}
