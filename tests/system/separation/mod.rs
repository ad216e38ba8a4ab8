//! Tests that a nested sandbox separates submissions as a fresh container does.

mod choosing;
mod comparing;
mod plants;

use gradefleet_engine::language::Language;
use gradefleet_engine::limits::Limits;
use gradefleet_engine::platform::{Command, End, Execution, Sandboxes};
use gradefleet_fleet::settings::Settings;
use gradefleet_worker::sandbox::Pool;

use crate::support::server_variable;

/// Returns a pool for one job at a time, so that each nested sandbox follows the one before.
async fn pool(isolation: &str) -> Pool {
    let namespace = format!("{}-separation", server_variable("TEST_NAMESPACE_PREFIX"));
    let own =
        [("SANDBOX__ISOLATION", isolation), ("WORKER__SLOTS", "1"), ("NAMESPACE", &namespace)];
    let variables = own.map(|(name, value)| (format!("GRADEFLEET_{name}"), value.to_owned()));
    let settings = Settings::from_sources(None, variables).unwrap();
    Pool::open(gradefleet_worker::docker::connect().await.unwrap(), &settings, 0).await.unwrap()
}

/// Runs a Python program as a job of its own.
async fn run(pool: &Pool, program: &str, limits: Limits) -> Execution {
    let mut sandbox = pool.take(Language::Python).await.unwrap();
    sandbox.run(Command::new("exec python3 -", program.as_bytes(), limits)).await.unwrap()
}

/// Returns what a program prints, or its error output if it fails.
async fn output_of(pool: &Pool, program: &str) -> Result<String, String> {
    let ran = run(pool, program, Limits::default()).await;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    match ran.end {
        End::Exited(0) => Ok(text(&ran.stdout)),
        end => Err(format!("{end:?}: {}", text(&ran.stderr))),
    }
}
