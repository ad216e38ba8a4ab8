//! `gradefleet push` stores an assignment or a custom template in a fleet.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use gradefleet_engine::json::Field;
use gradefleet_fleet::request::MAX_REQUEST_BYTES;
use gradefleet_fleet::settings::Settings;
use reqwest::Method;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::assignment::{Document, unknown_keys};
use crate::client::{Address, Client};
use crate::grade::cases;
use crate::report::{as_argument, one_line};

#[derive(clap::Args)]
pub struct Arguments {
    /// A JSON or YAML file, or a folder with assignment.json or assignment.yaml
    #[arg(default_value = ".")]
    assignment: PathBuf,
    /// The file is a custom template, for any assignment to name
    #[arg(long)]
    template: bool,
    #[command(flatten)]
    fleet: Address,
}

pub async fn run(arguments: Arguments, settings: &Settings) -> anyhow::Result<()> {
    let (document, client) =
        (Document::read(&arguments.assignment)?, Client::new(arguments.fleet)?);
    let document =
        if arguments.template { document } else { cases::fill_in(document, settings).await? };
    let pushed = match arguments.template {
        true => push_template(&client, &document).await,
        false => push_assignment(&client, &document, settings).await,
    };
    Ok(writeln!(io::stdout(), "{}", pushed.with_context(|| document.file.display().to_string())?)?)
}

async fn push_template(client: &Client, document: &Document) -> anyhow::Result<String> {
    let name = Field::parse(document.json.as_bytes())?.object()?.required("name")?.string()?;
    client.change::<Value>(Method::PUT, &["templates", &name], document.json.clone()).await?;
    Ok(format!("Stored the template {name}. An assignment takes it up when it is pushed."))
}

async fn push_assignment(
    client: &Client,
    document: &Document,
    settings: &Settings,
) -> anyhow::Result<String> {
    ensure!(document.json.len() <= MAX_REQUEST_BYTES, "with its files it is larger than 15 MiB");
    let body = Field::parse(document.json.as_bytes())?.object()?;
    let id = body.required("external_assignment_id")?.string()?;
    // The fleet judges it: its limits and stored templates are not known here.
    if let Ok(written) = document.parse(settings.limits) {
        unknown_keys::warnings(&written).iter().for_each(|warning| eprintln!("Warning: {warning}"));
        if !written.parsed.setup.assets.is_empty() {
            eprintln!("Warning: Assets are not pushed. They must be in the fleet's asset store.");
        }
    }

    let name = one_line(&id);
    let Some(old) = client.config(&id).await? else {
        client.change::<Value>(Method::POST, &["configs"], document.json.clone()).await?;
        return Ok(format!("Stored {name} as version 1."));
    };
    // An update keeps what it does not name, and a file that drops a key means its default.
    let defaults = json!({"setup_config": null, "feedback_config": null, "templates": null,
                          "include_feedback": true, "webhooks": []})
    .to_string();
    let mut whole: std::collections::BTreeMap<&str, &RawValue> = serde_json::from_str(&defaults)?;
    whole.extend(body.members.keys().filter_map(|key| Some((key.as_str(), body.get(key)?.raw()))));
    let path = ["configs", "external", &id];
    let new: Value = client.change(Method::PUT, &path, serde_json::to_string(&whole)?).await?;
    let version = &new["version"];
    Ok(match *version == serde_json::from_str::<Value>(&old)?["version"] {
        true => format!("{name} is unchanged, at version {version}."),
        false => format!(
            "Stored {name} as version {version}. To grade earlier submissions with it: gradefleet regrade {}",
            as_argument(&id)
        ),
    })
}
