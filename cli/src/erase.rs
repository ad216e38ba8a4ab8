//! `gradefleet forget` erases a user's submissions, and `gradefleet prune` those of an assignment
//! or from before a date.

use std::io::{self, Write};

use gradefleet_engine::json::quote;
use gradefleet_fleet::erasure::{ErasedOfAssignment, Erasure};
use reqwest::Method;
use serde_json::json;

use crate::client::{Address, Client};
use crate::report::{columns, one_line, to_the_second};

#[derive(clap::Args)]
pub struct ForgetArguments {
    /// An external_user_id
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    user: String,
    #[command(flatten)]
    fleet: Address,
}

#[derive(clap::Args)]
pub struct PruneArguments {
    /// An external_assignment_id; without one, every assignment's submissions are considered
    #[arg(required_unless_present = "before")]
    assignment: Option<String>,
    /// Only submissions from before this date's start in UTC (2026-09-01), or from before a time
    /// with its offset (2026-09-01T00:00:00-03:00)
    #[arg(long, value_name = "DATE")]
    before: Option<String>,
    /// Erase them; without this, they are only counted
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    fleet: Address,
}

pub async fn forget(ForgetArguments { user, fleet }: ForgetArguments) -> anyhow::Result<()> {
    let erasure: Erasure =
        Client::new(fleet)?.change(Method::DELETE, &["users", &user], String::new()).await?;
    if erasure.submissions == 0 {
        writeln!(io::stdout(), "The fleet has no submission of {}.", one_line(&quote(&user)))?;
    }
    Ok(report(&erasure)?)
}

pub async fn prune(arguments: PruneArguments) -> anyhow::Result<()> {
    let PruneArguments { assignment, before, yes, fleet } = arguments;
    let client = Client::new(fleet)?;
    let send = async |dry_run: bool| {
        let body = json!({
            "external_assignment_id": assignment, "submitted_before": before, "dry_run": dry_run,
        });
        client.change::<Erasure>(Method::POST, &["submissions", "prune"], body.to_string()).await
    };
    let preview = send(true).await?;
    if preview.submissions == 0 {
        return Ok(writeln!(io::stdout(), "No submission matches.")?);
    }
    writeln!(io::stdout(), "{}\n", table(&preview.assignments))?;
    if !yes {
        let advice = "To erase them for good, add --yes.";
        return Ok(writeln!(io::stdout(), "This would erase {}. {advice}", amount(&preview))?);
    }
    let mut total = Erasure::default();
    loop {
        let part = send(false).await?;
        total.submissions += part.submissions;
        total.unfinished += part.unfinished;
        if !part.has_more {
            return Ok(report(&Erasure { left_in_redis: part.left_in_redis, ..total })?);
        }
        eprintln!("Erased {} of {} so far.", total.submissions, preview.submissions);
    }
}

fn report(erasure: &Erasure) -> io::Result<()> {
    if erasure.left_in_redis {
        eprintln!("Redis could not be cleared yet. The fleet will clear it as soon as it can.");
    }
    if erasure.submissions > 0 {
        writeln!(io::stdout(), "Erased {}.", amount(erasure))?;
    }
    Ok(())
}

fn amount(Erasure { submissions, unfinished, .. }: &Erasure) -> String {
    let plural = if *submissions == 1 { "" } else { "s" };
    match unfinished {
        0 => format!("{submissions} submission{plural}"),
        _ => format!("{submissions} submission{plural}, {unfinished} of them unfinished"),
    }
}

fn table(assignments: &[ErasedOfAssignment]) -> String {
    let cells = |row: &ErasedOfAssignment| {
        [
            row.external_assignment_id.clone(),
            row.submissions.to_string(),
            to_the_second(&row.first_submitted_at),
            to_the_second(&row.last_submitted_at),
        ]
    };
    columns(
        ["Assignment", "Submissions", "First (UTC)", "Last (UTC)"],
        assignments.iter().map(cells),
    )
}
