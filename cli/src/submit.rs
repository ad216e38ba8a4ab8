//! `gradefleet submit`: sends a submission to a fleet and follows it.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Context;
use gradefleet_engine::limits::Ceilings;

use crate::assignment::Written;
use crate::client::{Address, Client};
use crate::handin::{self, Reader};
use crate::report::{self, Ending, Report, trail};

#[derive(clap::Args)]
pub struct Arguments {
    /// The external_assignment_id of an assignment that the fleet has
    assignment: String,
    /// A file, a folder or a zip
    #[arg(default_value = ".")]
    submission: PathBuf,
    #[command(flatten)]
    fleet: Address,
    /// Whose submission it is [default: GITHUB_ACTOR or USER]
    #[arg(long)]
    user: Option<String>,
    /// Print the request and send nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    handin: handin::Options,
    #[command(flatten)]
    report: report::Options,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<Ending> {
    let (assignment, path) = (&arguments.assignment, &arguments.submission);
    let from_environment =
        || ["GITHUB_ACTOR", "USER"].iter().find_map(|name| std::env::var(name).ok());
    let user = arguments.user.or_else(from_environment).context("say who you are with --user")?;
    let client = Client::new(arguments.fleet)?;

    // With the assignment at hand, the language is told better. It is not needed.
    let config = if arguments.dry_run { None } else { client.config(assignment).await };
    let written = config.and_then(|json| Written::parse(json, Ceilings::default()).ok());
    let reader = Reader::new(arguments.handin, assignment, written.as_ref())?;
    let request = reader.request(path, &user).with_context(|| path.display().to_string())?;
    if arguments.dry_run {
        writeln!(std::io::stdout(), "{request}")?;
        return Ok(Ending::Fine);
    }

    let id = client.submit(&request).await?;
    eprintln!("Submission {id} is accepted.");
    let followed = async {
        client.follow(id, |entry| trail::tell(entry, &mut std::io::stderr())).await?;
        client.get(&["submissions", &id.to_string()]).await
    };
    let detail =
        followed.await.with_context(|| format!("submission {id} is safe, but out of sight"))?;
    let mut report = Report::new(arguments.report);
    report.add(&user, path, Ok(detail))?;
    Ok(report.finish()?)
}
