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
