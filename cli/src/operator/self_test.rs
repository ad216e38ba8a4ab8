//! `gradefleet self-test` runs the first steps of the tutorial against a fleet. It stands in for a
//! script, since the services' image has no shell.

use anyhow::{Context, ensure};
use gradefleet_fleet::settings::Settings;
use tokio::process::Command;

const STEPS: [&str; 3] = [
    "init self-test",
    "push self-test",
    "submit self-test self-test/solutions/right --user self-test --fail-under 100",
];

pub async fn run(settings: &Settings) -> anyhow::Result<()> {
    let token = settings.auth.staff_tokens.first().context("auth.staff_tokens is not set")?;
    let folder = tempfile::tempdir()?;
    for step in STEPS {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(step.split(' ')).current_dir(&folder).env("GRADEFLEET_TOKEN", token.expose());
        ensure!(command.status().await?.success(), "`gradefleet {step}` failed");
    }
    Ok(())
}
