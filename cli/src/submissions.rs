//! `gradefleet submissions` lists the submissions that a fleet holds for an assignment.

use std::io::{self, Write};

use gradefleet_fleet::listing::SubmissionRow;
use gradefleet_fleet::regrade::Attempts;

use crate::client::{Address, Client};
use crate::report::{columns, table, to_the_second};

#[derive(clap::Args)]
pub struct Arguments {
    /// An external_assignment_id
    assignment: String,
    /// Which of each student's: all, latest or best
    #[arg(long, default_value = "all", value_parser = attempts)]
    attempts: Attempts,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    fleet: Address,
}

pub fn attempts(word: &str) -> Result<Attempts, &'static str> {
    word.parse().map_err(|_| "it must be all, latest or best")
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let mut all = Client::new(arguments.fleet)?.submissions(&arguments.assignment).await?;
    if arguments.attempts != Attempts::All {
        gradefleet_fleet::listing::drop_cancelled(&mut all);
    }
    let rows = arguments.attempts.select(all, |row| (&row.info.external_user_id, row.final_score));
    if arguments.json {
        return Ok(rows
            .iter()
            .try_for_each(|row| writeln!(io::stdout(), "{}", serde_json::json!(row)))?);
    }
    let header = ["Id", "User", "Name", "Submitted (UTC)", "Status", "Score"];
    Ok(writeln!(io::stdout(), "{}", columns(header, rows.into_iter().map(cells)))?)
}

fn cells(
    SubmissionRow { id, info, status, fault, cancelled, final_score, .. }: SubmissionRow,
) -> [String; 6] {
    let submitted = to_the_second(&info.submitted_at);
    let whose = fault.map(|fault| format!(", {}'s fault", fault.name())).unwrap_or_default();
    let status = if cancelled { "cancelled".into() } else { format!("{}{whose}", status.name()) };
    [
        id.to_string(),
        info.external_user_id,
        info.username,
        submitted,
        status,
        table::score(final_score),
    ]
}
