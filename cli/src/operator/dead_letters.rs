//! `gradefleet dead-letters` lists the requests that a fleet gave up, and sends them again.

use std::io::{self, Write};

use gradefleet_dispatcher::dead_letters::{DeadLetter, DeadLetters, RetryOutcome};

use crate::report::{ExitStatus, columns, one_line};

#[derive(clap::Args)]
pub struct Arguments {
    /// Print one JSON object a line
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show the requests that were given up, and why
    List,
    /// Have them graded again
    Retry {
        #[arg(value_name = "REQUEST_ID", required_unless_present = "all")]
        request_ids: Vec<String>,
        /// Every one
        #[arg(long, conflicts_with = "request_ids")]
        all: bool,
    },
}

pub async fn run(
    Arguments { json, command }: Arguments,
    queue: DeadLetters,
) -> anyhow::Result<ExitStatus> {
    let (named, all) = match &command {
        Command::List => (&[][..], false),
        Command::Retry { request_ids, all } => (&request_ids[..], *all),
    };
    let has_id = |letter: &DeadLetter, id: &str| {
        letter.request_id.as_ref().is_some_and(|own| own.as_str() == id)
    };
    let mut letters = Vec::new();
    let resend = |letter: &DeadLetter| all || named.iter().any(|id| has_id(letter, id));
    let visited = queue.visit(resend, |letter| letters.push(letter)).await;
    letters.retain(|letter| matches!(command, Command::List) || letter.retried.is_some());

    // What was resent before a failure is still worth knowing.
    if json {
        for letter in &letters {
            writeln!(io::stdout(), "{}", serde_json::to_string(letter)?)?;
        }
    } else if !letters.is_empty() {
        writeln!(io::stdout(), "{}", table(&letters))?;
    } else if visited.is_ok() && named.is_empty() {
        writeln!(io::stdout(), "There are no dead letters.")?;
    }
    visited?;
    if let Some(id) = named.iter().find(|id| !letters.iter().any(|letter| has_id(letter, id))) {
        anyhow::bail!("no dead letter has the request_id '{}'", one_line(id));
    }
    let any_kept =
        letters.iter().any(|letter| matches!(letter.retried, Some(RetryOutcome::KeptBecause(_))));
    Ok(if any_kept { ExitStatus::Error } else { ExitStatus::Success })
}

fn table(letters: &[DeadLetter]) -> String {
    let is_retry = letters.iter().any(|letter| letter.retried.is_some());
    let last = if is_retry { "Outcome" } else { "Reason" };
    columns(["Request", "Submission", "User", "Lane", last], letters.iter().map(cells))
}

fn cells(letter: &DeadLetter) -> [String; 5] {
    let remark = match &letter.retried {
        Some(RetryOutcome::ResentAs(id)) => format!("Resent as {id}"),
        Some(RetryOutcome::KeptBecause(reason)) => format!("Kept: {reason}"),
        None => letter.reason.clone(),
    };
    let cells = [
        letter.request_id.as_ref().map(ToString::to_string),
        letter.submission_id.map(|id| id.to_string()),
        letter.username.clone(),
        Some(letter.lane.into()),
        Some(remark),
    ];
    cells.map(|cell| cell.unwrap_or("-".into()))
}
