//! `gradefleet doctor` checks whether this machine and its servers can run a fleet, and says what
//! to do if not.

mod database;
mod docker;
mod servers;

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::ValueEnum;
use gradefleet_fleet::settings::Settings;

#[derive(clap::Args)]
pub struct Arguments {
    /// Check only these
    #[arg(value_name = "PART")]
    parts: Vec<Part>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    Docker,
    Rabbitmq,
    Redis,
    Postgres,
}

/// The result of one check. The text of a warning or a failure includes its remedy.
#[derive(Debug, PartialEq)]
enum Finding {
    Fine(String),
    /// Something should be changed, but the fleet works in spite of it.
    Warning(String),
    Failure(String),
}

impl Finding {
    fn fine(text: impl Display) -> Self {
        Self::Fine(text.to_string())
    }

    fn warning(text: impl Display) -> Self {
        Self::Warning(text.to_string())
    }

    fn failure(text: impl Display) -> Self {
        Self::Failure(text.to_string())
    }
}

pub async fn run(Arguments { parts }: Arguments, settings: &Settings) -> io::Result<ExitCode> {
    let mut code = ExitCode::SUCCESS;
    for part in if parts.is_empty() { Part::value_variants() } else { &parts } {
        let findings = match part {
            Part::Docker => docker::examine(settings).await,
            Part::Rabbitmq => servers::rabbitmq(settings).await,
            Part::Redis => servers::redis(settings).await,
            Part::Postgres if parts.is_empty() && settings.database.url.is_none() => continue,
            Part::Postgres => database::examine(settings).await,
        };
        for finding in findings {
            let (mark, text) = match finding {
                Finding::Fine(text) => ('✓', text),
                Finding::Warning(text) => ('!', text),
                Finding::Failure(text) => {
                    code = ExitCode::FAILURE;
                    ('✗', text)
                }
            };
            writeln!(io::stdout(), "{mark} {}", text.trim_end_matches('.'))?;
        }
    }
    Ok(code)
}
