//! The services, and the commands that an operator runs beside them, with the services' settings.

mod dead_letters;
mod doctor;
mod probe;
mod secrets;
mod self_test;

use std::process::ExitCode;

use gradefleet_dispatcher::dead_letters::DeadLetters;
use gradefleet_engine::assignment::Rules;
use gradefleet_fleet::settings::Settings;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::signals::stop_signal;
use crate::{images, webhooks};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check Docker, the images, RabbitMQ, Redis and PostgreSQL, and say how to mend what is wrong
    Doctor(doctor::Arguments),
    /// Ask the service at telemetry.listen how it is, for a container's health check
    Probe(probe::Arguments),
    /// Serve the HTTP API and queue what it accepts
    Dispatcher,
    /// Grade requests from the queue
    Worker,
    /// Show and resend the requests that a fleet gave up
    DeadLetters(dead_letters::Arguments),
    /// Show and retry the webhook calls that a fleet still owes
    #[command(subcommand)]
    Webhooks(webhooks::Command),
    /// Manage the sandbox images
    #[command(subcommand)]
    Images(images::Command),
    /// Give the chart's Secrets the keys that they lack, from within a pod
    #[command(hide = true)]
    FillSecrets(secrets::Arguments),
    /// Have the fleet at GRADEFLEET_URL grade a small assignment, for `helm test`
    #[command(hide = true)]
    SelfTest,
}

impl Command {
    pub fn service(&self) -> Option<&'static str> {
        match self {
            Self::Dispatcher => Some("dispatcher"),
            Self::Worker => Some("worker"),
            _ => None,
        }
    }

    /// Nobody may be watching a service start, and `doctor` must judge as a service would.
    pub fn is_strict(&self) -> bool {
        self.service().is_some() || matches!(self, Self::Doctor(_))
    }
}

pub async fn run(command: Command, settings: Settings) -> anyhow::Result<ExitCode> {
    let rules = Rules::new(settings.limits);
    match command {
        Command::Doctor(arguments) => return Ok(doctor::run(arguments, &settings).await?),
        Command::Probe(arguments) => return Ok(probe::run(arguments, &settings).await),
        Command::Dispatcher => {
            // Each client that follows a trail is an open file, and many systems start with 1,024.
            let files = getrlimit(Resource::Nofile);
            let _ = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files });
            let listener = gradefleet_dispatcher::listen(&settings).await?;
            gradefleet_dispatcher::serve(listener, settings, rules, stop_signal()?).await?;
        }
        Command::Worker => gradefleet_worker::serve(settings, rules, stop_signal()?).await?,
        Command::DeadLetters(arguments) => {
            let queue = DeadLetters::new(&settings, rules)?;
            return Ok(dead_letters::run(arguments, queue).await?.into());
        }
        Command::Webhooks(command) => webhooks::run(command, &settings).await?,
        Command::Images(command) => images::run(command, &settings).await?,
        Command::FillSecrets(arguments) => secrets::fill(arguments).await?,
        Command::SelfTest => self_test::run(&settings).await?,
    }
    Ok(ExitCode::SUCCESS)
}
