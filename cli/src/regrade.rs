//! `gradefleet regrade` grades submissions again with the assignment's current version, previews
//! the changes, and applies them.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::ensure;
use gradefleet_engine::json::quote;
use gradefleet_fleet::regrade::{Attempts, Regrade, RegradeChange, RegradeStatus};
use reqwest::Method;
use serde_json::json;

use crate::client::{Address, Client};
use crate::report::{ExitStatus, as_argument, changed_tests, one_line, progress_bar, table};

const POLL_INTERVAL: Duration = Duration::from_millis(500);
const PAGE_SIZE: u64 = 100;

#[derive(clap::Args)]
pub struct Arguments {
    /// An external_assignment_id
    assignment: String,
    /// Which of each student's submissions: all, latest or best
    #[arg(long, default_value = "all", value_parser = crate::submissions::attempts)]
    attempts: Attempts,
    /// Show an earlier regrade again, and start none
    #[arg(long, value_name = "ID", conflicts_with = "attempts")]
    show: Option<u64>,
    /// Make the results of a previewed regrade the current ones
    #[arg(long, value_name = "ID", conflicts_with_all = ["attempts", "show"])]
    apply: Option<u64>,
    /// Print one JSON object for each submission
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    fleet: Address,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<ExitStatus> {
    let Arguments { assignment, attempts, show, apply, json, fleet } = arguments;
    let client = Client::new(fleet)?;
    let id = match show.or(apply) {
        Some(id) => id,
        None => {
            let (path, body) =
                (["assignments", &assignment, "regrades"], json!({"attempts": attempts}));
            let started: Regrade = client.change(Method::POST, &path, body.to_string()).await?;
            eprintln!("Regrade {} has started. No result changes until it is applied.", started.id);
            started.id
        }
    };
    let id = &id.to_string();
    let mut regrade = wait_until_finished(&client, id, &assignment).await?;
    if apply.is_some() {
        regrade = client.change(Method::POST, &["regrades", id, "apply"], String::new()).await?;
    }

    let mut changes = Vec::<RegradeChange>::new();
    for offset in (0..regrade.total).step_by(PAGE_SIZE as usize) {
        let page = [("offset", offset.to_string()), ("limit", PAGE_SIZE.to_string())];
        changes.extend(client.read::<Vec<_>>(&["regrades", id, "changes"], &page).await?);
    }
    if json {
        changes.iter().try_for_each(|change| writeln!(io::stdout(), "{}", json!(change)))?;
        skipped(&regrade).for_each(|line| eprintln!("{line}"));
    } else {
        writeln!(io::stdout(), "{}", summary(&regrade, &changes))?;
    }
    let is_whole =
        regrade.skipped.is_empty() && changes.iter().all(|change| change.kept_because.is_none());
    Ok(if is_whole { ExitStatus::Success } else { ExitStatus::Error })
}

async fn wait_until_finished(
    client: &Client,
    id: &str,
    assignment: &str,
) -> anyhow::Result<Regrade> {
    let bar = progress_bar("Regraded", 0);
    loop {
        let regrade: Regrade = client.read(&["regrades", id], &[]).await?;
        let owner = &regrade.external_assignment_id;
        ensure!(owner == assignment, "regrade {id} is of {}", quote(owner));
        ensure!(
            regrade.status != RegradeStatus::Starting,
            "regrade {id} never fully started: start another"
        );
        if regrade.status != RegradeStatus::Running {
            return Ok(regrade);
        }
        bar.set_length(regrade.total);
        bar.set_position(regrade.finished);
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

fn summary(regrade: &Regrade, changes: &[RegradeChange]) -> String {
    let mut lines = Vec::new();
    let (mut up, mut down, mut same, mut kept) = (0, 0, 0, 0);
    for change in changes {
        let who = one_line(&format!("{} (submission {})", change.username, change.submission_id));
        let [old, new] = [change.old_score, change.new_score].map(table::score);
        if let Some(reason) = &change.kept_because {
            lines.push(format!("{who} keeps {old}: {}", one_line(reason)));
            kept += 1;
            continue;
        } else if old == new {
            same += 1;
        } else if change.new_score < change.old_score {
            down += 1;
        } else {
            up += 1;
        }
        if old != new || !change.tests.is_empty() {
            lines.push(format!("{who}: {old} → {new}{}", changed_tests(&change.tests)));
        }
    }
    lines.extend(skipped(regrade));
    lines.extend((!lines.is_empty()).then(String::new));

    let Regrade { id, config_version, external_assignment_id, .. } = regrade;
    let left_out = Some(kept + regrade.skipped.len()).filter(|&count| count > 0);
    let left_out = left_out.map(|count| format!(", {count} not regraded")).unwrap_or_default();
    lines.push(format!(
        "Regrade {id}, with version {config_version}: {up} up, {down} down, {same} unchanged{left_out}."
    ));
    lines.push(match regrade.status {
        RegradeStatus::Applied => "It is applied. Earlier results are kept.".into(),
        _ => format!(
            "To apply it: gradefleet regrade {} --apply {id}",
            as_argument(external_assignment_id)
        ),
    });
    lines.join("\n")
}

fn skipped(regrade: &Regrade) -> impl Iterator<Item = String> {
    regrade.skipped.iter().map(|skipped| {
        one_line(&format!(
            "{} (submission {}) is skipped: {}",
            skipped.username, skipped.submission_id, skipped.reason
        ))
    })
}
