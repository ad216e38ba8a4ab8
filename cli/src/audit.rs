//! `gradefleet audit` lists the changes that staff have made.

use std::io::{self, Write};

use gradefleet_fleet::audit::{AuditEntry, AuditLog, AuditSubject};

use crate::client::{Address, Client};
use crate::report::{columns, to_the_second};

#[derive(clap::Args)]
pub struct Arguments {
    /// Only this course's changes
    #[arg(long)]
    course: Option<String>,
    /// How many of the newest changes to list
    #[arg(long, default_value = "50")]
    limit: usize,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    fleet: Address,
}

pub async fn run(Arguments { course, limit, json, fleet }: Arguments) -> anyhow::Result<()> {
    let (client, mut entries, mut before) = (Client::new(fleet)?, Vec::new(), None);
    loop {
        let mut query = vec![("limit", (limit - entries.len()).to_string())];
        query.extend(course.clone().map(|course| ("course", course)));
        query.extend(before.map(|id: u64| ("before", id.to_string())));
        let page: AuditLog = client.read(&["audit-log"], &query).await?;
        entries.extend(page.entries);
        before = page.next_before;
        if before.is_none() || entries.len() >= limit {
            break;
        }
    }
    let mut oldest_first = entries.into_iter().rev();
    if json {
        return Ok(oldest_first
            .try_for_each(|entry| writeln!(io::stdout(), "{}", serde_json::json!(entry)))?);
    }
    let header = ["Time (UTC)", "Who", "Action", "Course", "Assignment", "User", "Detail"];
    Ok(writeln!(io::stdout(), "{}", columns(header, oldest_first.map(cells)))?)
}

fn cells(AuditEntry { at, actor, action, status, subject, .. }: AuditEntry) -> [String; 7] {
    let AuditSubject { courses, external_assignment_id, external_user_id, detail } = subject;
    [
        to_the_second(&at),
        actor,
        if status == 200 { action } else { format!("{action} (failed with {status})") },
        courses.join(", "),
        external_assignment_id.unwrap_or_default(),
        external_user_id.unwrap_or_default(),
        detail.unwrap_or_default(),
    ]
}
