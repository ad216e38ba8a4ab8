//! The `gradefleet` binary. It parses the command line, and runs a service or a command.

mod assignment;
mod audit;
mod author;
mod cancel;
mod client;
mod dead_letters;
mod doctor;
mod erase;
mod export;
mod grade;
mod grades;
mod handin;
mod images;
mod lms_times;
mod probe;
mod regrade;
mod report;
mod roster;
mod sheet;
mod status;
mod submissions;
mod submit;
mod token;
mod watch;
mod webhooks;

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use gradefleet_dispatcher::dead_letters::DeadLetters;
use gradefleet_engine::assignment::Rules;
use gradefleet_fleet::settings::Settings;
use gradefleet_fleet::{schema, telemetry};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::report::ExitStatus;

/// The default log filter of a service. It silences `lapin`, because the services report a lost
/// broker themselves.
const SERVICE_LOG: &str = "warn,gradefleet=info,lapin=off";
/// The default log filter of a command. It silences the engine, because the command's output
/// already shows failed steps.
const COMMAND_LOG: &str = "warn,gradefleet_engine=off,lapin=off";

/// A distributed autograder
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// A TOML file of settings, which GRADEFLEET_* variables override
    #[arg(long, global = true, env = "GRADEFLEET_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write a small assignment that works, to start from
    Init(author::init::Arguments),
    /// Turn a Kattis package, a Gradescope autograder or GitHub Classroom's tests into an assignment
    Import(author::import::Arguments),
    /// Validate an assignment, and grade its sample solutions
    Check(author::check::Arguments),
    /// Grade submissions on this machine, with Docker alone
    Grade(grade::Arguments),
    /// Store an assignment in a fleet
    Push(author::push::Arguments),
    /// Send a submission or a class to a fleet, and wait for the results
    Submit(submit::Arguments),
    /// List an assignment's submissions
    Submissions(submissions::Arguments),
    /// Grade an assignment's submissions again, preview the changes, and apply them
    Regrade(regrade::Arguments),
    /// End a submission or a regrade, or cancel an assignment's or a user's waiting work
    Cancel(cancel::Arguments),
    /// Store a course's students and teams from a CSV file, or list them
    Roster(roster::Arguments),
    /// List an assignment's grades and how they came about, with who has not handed in
    Grades(grades::Arguments),
    /// Give a student more time or more attempts, or list the extensions
    Extend(grades::extend::Arguments),
    /// Set or change a student's grade by hand, or list the adjustments
    Adjust(grades::adjust::Arguments),
    /// Score one of a student's manual items
    Mark(grades::mark::Arguments),
    /// Show students their hidden tests' results and their grades
    Release(grades::release::Arguments),
    /// Write a gradebook, or each student's feedback
    Export(export::Arguments),
    /// Erase all of a user's submissions from a fleet, for good
    Forget(erase::ForgetArguments),
    /// Erase an assignment's submissions, or those before a date, after showing which
    Prune(erase::PruneArguments),
    /// Make a token for a user or for each of a roster, or revoke a user's tokens
    Token(token::Arguments),
    /// List the changes that staff have made
    Audit(audit::Arguments),
    /// Show a fleet's lanes and workers
    Status(status::Arguments),
    /// Follow a fleet's submissions as they are graded
    Watch(watch::Arguments),
    /// Check Docker, the images, RabbitMQ and Redis, and say how to mend what is wrong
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
    /// Print a JSON Schema
    Schema {
        #[arg(value_parser = schema::DOCUMENTS.map(|(name, _)| name))]
        name: String,
    },
    /// Manage the sandbox images
    #[command(subcommand)]
    Images(images::Command),
}

#[tokio::main]
async fn main() -> ExitCode {
    run(Arguments::parse()).await.unwrap_or_else(|error| {
        // A broken pipe only means that a reader such as `head` has had enough.
        if error.downcast_ref().map(std::io::Error::kind) != Some(ErrorKind::BrokenPipe) {
            eprintln!("gradefleet: {error:#}");
        }
        ExitStatus::Error.into()
    })
}

async fn run(Arguments { config, command }: Arguments) -> anyhow::Result<ExitCode> {
    let service = match command {
        Command::Dispatcher => Some("dispatcher"),
        Command::Worker => Some("worker"),
        _ => None,
    };
    // Nobody may be watching a service start, and `doctor` must judge as a service would.
    let settings = if service.is_some() || matches!(command, Command::Doctor(_)) {
        Settings::load(config.as_deref())?
    } else {
        Settings::load_leniently(config.as_deref(), |warning| eprintln!("gradefleet: {warning}"))?
    };
    let traces =
        telemetry::install(&settings, service, service.map_or(COMMAND_LOG, |_| SERVICE_LOG))?;
    let exit_code = Box::pin(run_command(command, settings)).await;
    tokio::task::block_in_place(|| traces.finish());
    exit_code
}

async fn run_command(command: Command, settings: Settings) -> anyhow::Result<ExitCode> {
    let rules = Rules::new(settings.limits);
    match command {
        Command::Grade(arguments) => return Ok(grade::run(arguments, settings).await?.into()),
        Command::Submit(arguments) => {
            return Ok(submit::run(arguments, settings.languages).await?.into());
        }
        Command::Init(arguments) => author::init::run(arguments, settings.languages)?,
        Command::Import(arguments) => author::import::run(arguments, settings).await?,
        Command::Check(arguments) => {
            return Ok(author::check::run(arguments, settings).await?.into());
        }
        Command::Push(arguments) => author::push::run(arguments, &settings).await?,
        Command::Submissions(arguments) => submissions::run(arguments).await?,
        Command::Regrade(arguments) => return Ok(regrade::run(arguments).await?.into()),
        Command::Export(arguments) => return Ok(export::run(arguments).await?.into()),
        Command::Roster(arguments) => roster::run(arguments).await?,
        Command::Grades(arguments) => grades::run(arguments).await?,
        Command::Extend(arguments) => grades::extend::run(arguments).await?,
        Command::Adjust(arguments) => grades::adjust::run(arguments).await?,
        Command::Mark(arguments) => grades::mark::run(arguments).await?,
        Command::Release(arguments) => grades::release::run(arguments).await?,
        Command::Cancel(arguments) => cancel::run(arguments).await?,
        Command::Forget(arguments) => erase::forget(arguments).await?,
        Command::Prune(arguments) => erase::prune(arguments).await?,
        Command::Token(arguments) => token::run(arguments, &settings.auth).await?,
        Command::Audit(arguments) => audit::run(arguments).await?,
        Command::Status(arguments) => status::run(arguments).await?,
        Command::Watch(arguments) => watch::run(arguments).await?,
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
        Command::Schema { name } => {
            writeln!(std::io::stdout(), "{:#}", json!(schema::named(&name, settings.languages)))?
        }
        Command::Images(command) => images::run(command, &settings).await?,
    }
    Ok(ExitCode::SUCCESS)
}

/// The first signal asks a service to finish what it holds. The second ends it at once.
fn stop_signal() -> std::io::Result<CancellationToken> {
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let stop = CancellationToken::new();
    let stopping = stop.clone();
    tokio::spawn(async move {
        loop {
            tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
            if stopping.is_cancelled() {
                std::process::exit(1);
            }
            stopping.cancel();
        }
    });
    Ok(stop)
}
