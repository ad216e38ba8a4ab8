//! `gradefleet webhooks` shows and retries the webhook calls that have not been delivered yet.

use std::io::Write;

use anyhow::ensure;
use gradefleet_engine::json::quote;
use gradefleet_fleet::settings::Settings;
use gradefleet_fleet::status::WebhookStatus;
use gradefleet_fleet::store::Store;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show how many calls each webhook is owed
    List,
    /// Enable a webhook, and make all its calls now, those that were given up too
    Retry { name: String },
}

pub async fn run(command: Command, settings: &Settings) -> anyhow::Result<()> {
    ensure!(!settings.webhooks.is_empty(), "the settings name no webhook");
    let (records, mut out) = (Store::new(settings)?.records, std::io::stdout());
    records.check().await?;
    match command {
        Command::List => {
            for (name, webhook) in &settings.webhooks {
                writeln!(out, "{}", backlog(&records.webhook_status(name, webhook).await?))?;
            }
        }
        Command::Retry { name } => {
            ensure!(settings.webhooks.contains_key(&name), "no webhook is named {}", quote(&name));
            writeln!(out, "{name}: {} due now", records.retry_webhook(&name).await?)?;
        }
    }
    Ok(())
}

pub fn backlog(WebhookStatus { name, waiting, given_up, disabled }: &WebhookStatus) -> String {
    let state = if *disabled { ", disabled by its receiver" } else { "" };
    format!("{name}: {waiting} waiting, {given_up} given up{state}")
}
