//! The `gradefleet` binary. It parses the command line, and runs a service or a command.
//!
//! What needs sandboxes or the fleet's servers is built only on Linux.

#![cfg_attr(
    not(all(target_os = "linux", feature = "services")),
    allow(dead_code, unused_imports, reason = "the commands that are left out use the rest")
)]

mod assignment;
mod audit;
mod author;
mod cancel;
mod client;
mod erase;
mod export;
#[cfg(target_os = "linux")]
mod grade;
mod grades;
mod handin;
mod help;
#[cfg(target_os = "linux")]
mod images;
mod lms_times;
#[cfg(all(target_os = "linux", feature = "services"))]
mod operator;
mod regrade;
mod report;
mod roster;
mod sheet;
#[cfg(target_os = "linux")]
mod signals;
#[cfg(all(target_env = "gnu", target_os = "linux", target_feature = "crt-static"))]
mod static_libc;
mod status;
mod submissions;
mod submit;
mod token;
mod watch;
mod webhooks;

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use gradefleet_fleet::settings::Settings;
use gradefleet_fleet::{schema, telemetry};
use serde_json::json;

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
    #[cfg(target_os = "linux")]
    Import(author::import::Arguments),
    /// Validate an assignment, and grade its sample solutions
    #[cfg(target_os = "linux")]
    Check(author::check::Arguments),
    /// Grade submissions on this machine, with Docker alone
    #[cfg(target_os = "linux")]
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
    #[cfg(all(target_os = "linux", feature = "services"))]
    #[command(flatten)]
    Operator(operator::Command),
    /// Print a JSON Schema
    Schema {
        #[arg(value_parser = schema::DOCUMENTS.map(|(name, _)| name))]
        name: String,
    },
    /// Print a script with which a shell completes these commands
    Completions { shell: clap_complete::Shell },
    /// Write a manual page for each command into a folder
    #[command(hide = true)]
    ManualPages { folder: PathBuf },
}

impl Command {
    /// Returns the name of the service that the command runs, and whether it must refuse doubtful settings.
    fn role(&self) -> (Option<&'static str>, bool) {
        match self {
            #[cfg(all(target_os = "linux", feature = "services"))]
            Self::Operator(command) => (command.service(), command.is_strict()),
            _ => (None, false),
        }
    }
}

fn main() -> ExitCode {
    #[cfg(all(target_env = "gnu", target_os = "linux", target_feature = "crt-static"))]
    static_libc::use_built_in_lookups();
    parse_and_run()
}

#[tokio::main]
async fn parse_and_run() -> ExitCode {
    run(Arguments::parse()).await.unwrap_or_else(|error| {
        // A broken pipe only means that a reader such as `head` has had enough.
        if error.downcast_ref().map(std::io::Error::kind) != Some(ErrorKind::BrokenPipe) {
            eprintln!("gradefleet: {error:#}");
        }
        ExitStatus::Error.into()
    })
}

async fn run(Arguments { config, command }: Arguments) -> anyhow::Result<ExitCode> {
    let (service, is_strict) = command.role();
    let settings = if is_strict {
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
    match command {
        #[cfg(target_os = "linux")]
        Command::Grade(arguments) => return Ok(grade::run(arguments, settings).await?.into()),
        Command::Submit(arguments) => {
            return Ok(submit::run(arguments, settings.languages).await?.into());
        }
        Command::Init(arguments) => author::init::run(arguments, settings.languages)?,
        #[cfg(target_os = "linux")]
        Command::Import(arguments) => author::import::run(arguments, settings).await?,
        #[cfg(target_os = "linux")]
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
        #[cfg(all(target_os = "linux", feature = "services"))]
        Command::Operator(command) => return operator::run(command, settings).await,
        Command::Schema { name } => {
            writeln!(std::io::stdout(), "{:#}", json!(schema::named(&name, settings.languages)))?
        }
        Command::Completions { shell } => help::print_completions(shell, Arguments::command())?,
        Command::ManualPages { folder } => help::write_manual_pages(&folder, Arguments::command())?,
    }
    Ok(ExitCode::SUCCESS)
}
