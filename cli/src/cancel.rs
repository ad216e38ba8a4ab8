//! `gradefleet cancel` ends a submission, a regrade, or an assignment's or a user's waiting work.

use std::io::{self, Write};

use gradefleet_fleet::cancellation::Cancellation;
use reqwest::Method;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::client::{Address, Client};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("work").required(true).multiple(true))]
pub struct Arguments {
    /// The id of a submission that is waiting or running
    #[arg(group = "work", conflicts_with_all = ["assignment", "user", "regrade"])]
    submission: Option<u64>,
    /// The waiting submissions to this external_assignment_id
    #[arg(long, group = "work")]
    assignment: Option<String>,
    /// The waiting submissions of this external_user_id
    #[arg(long, group = "work")]
    user: Option<String>,
    /// The unfinished runs of this regrade
    #[arg(long, group = "work", value_name = "ID", conflicts_with_all = ["assignment", "user"])]
    regrade: Option<u64>,
    #[command(flatten)]
    fleet: Address,
}

pub async fn run(
    Arguments { submission, assignment, user, regrade, fleet }: Arguments,
) -> anyhow::Result<()> {
    let client = Client::new(fleet)?;
    if let Some(id) = submission.map(|id| id.to_string()) {
        let _: IgnoredAny =
            client.change(Method::POST, &["submissions", &id, "cancel"], String::new()).await?;
        return Ok(writeln!(io::stdout(), "Submission {id} is cancelled.")?);
    }
    let (id, waiting) = (
        regrade.map(|id| id.to_string()),
        json!({"external_assignment_id": assignment, "external_user_id": user}),
    );
    let (path, what) = match &id {
        Some(id) => (vec!["regrades", id, "cancel"], "run"),
        None => (vec!["submissions", "cancel"], "waiting submission"),
    };
    let mut total = 0;
    loop {
        let part: Cancellation = client.change(Method::POST, &path, waiting.to_string()).await?;
        total += part.cancelled;
        if !part.has_more {
            let plural = if total == 1 { "" } else { "s" };
            return Ok(writeln!(io::stdout(), "Cancelled {total} {what}{plural}.")?);
        }
    }
}
