//! Starts real services on real servers, for the system tests and the benchmark.

#[allow(dead_code, reason = "the tests and the benchmark each use a part")]
pub mod course_job;
pub mod fleet;
pub mod results;
pub mod service;

use std::time::Duration;

use serde_json::{Value, json};

/// Only a failing test waits this long.
const TIMEOUT: Duration = Duration::from_secs(120);

/// Waits for `event`, and fails the test with a message about `what` if it does not come.
pub async fn eventually<T>(what: &str, event: impl Future<Output = T>) -> T {
    tokio::time::timeout(TIMEOUT, event)
        .await
        .unwrap_or_else(|_| panic!("waited in vain for {what}"))
}

pub fn server_variable(name: &str) -> String {
    std::env::var(name)
        .unwrap_or_else(|_| panic!("{name} is not set: use `make test` or `make bench`"))
}

/// Returns a Python assignment whose external id is `task`.
pub fn assignment(tests: Value, setup: Value) -> Value {
    json!({
        "external_assignment_id": "task",
        "template_name": "input_output",
        "languages": ["python"],
        "criteria_config": {"base": {"weight": 100, "tests": tests}},
        "setup_config": setup,
    })
}

/// Returns a submission to `task` with one file, `main.py`.
pub fn submission(main_py: &str) -> Value {
    json!({
        "external_assignment_id": "task",
        "external_user_id": "1",
        "username": "student",
        "files": [{"filename": "main.py", "content": main_py}],
    })
}

/// Returns a test that passes if `command` prints `expected`.
pub fn prints(command: &str, expected: &str) -> Value {
    json!({"name": "test", "type": "expect_output", "program_command": command, "expected_output": expected})
}

/// Returns an assignment that needs no sandbox. Any submission that does not import `os` passes.
pub fn static_assignment() -> Value {
    let mut config =
        assignment(json!([{"name": "forbidden_import", "forbidden_imports": ["os"]}]), Value::Null);
    config["template_name"] = "static_analysis".into();
    config
}

/// Returns an assignment as that of a course. Its external id becomes `<course>-task`.
pub fn in_course(course: &str, mut config: Value) -> Value {
    (config["course"], config["external_assignment_id"]) =
        (course.into(), format!("{course}-task").into());
    config
}

/// Returns a submission as a user's work on the assignment that [`in_course`] has named.
pub fn sent_by(user: &str, course: &str, mut submission: Value) -> Value {
    (submission["external_user_id"], submission["external_assignment_id"]) =
        (user.into(), format!("{course}-task").into());
    submission
}
