//! `gradefleet push` stores an assignment or a custom template in a fleet.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use gradefleet_engine::assignment::update::AssignmentUpdate;
use gradefleet_engine::input::warnings::{Warning, Warnings};
use gradefleet_engine::json::{Field, Object};
use gradefleet_engine::limits::Ceilings;
use gradefleet_engine::template::custom::CustomTemplate;
use gradefleet_fleet::request::MAX_REQUEST_BYTES;
use gradefleet_fleet::settings::Settings;
use reqwest::Method;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::assets;
use crate::assignment::{Document, print_warnings};
use crate::client::{Address, Client};
#[cfg(target_os = "linux")]
use crate::grade::read_assignment;
use crate::report::{as_argument, one_line};

#[derive(clap::Args)]
pub struct Arguments {
    /// A JSON or YAML file, or a folder with assignment.json or assignment.yaml
    #[arg(default_value = ".")]
    assignment: PathBuf,
    /// The file is a custom template, for any assignment to name
    #[arg(long)]
    template: bool,
    /// The course whose template it is [default: the token's only course, or the whole fleet]
    #[arg(long, requires = "template")]
    course: Option<String>,
    /// Where to send the assignment's own image, such as registry.example.org/course
    #[arg(long, env = "GRADEFLEET_REGISTRY")]
    registry: Option<String>,
    #[command(flatten)]
    fleet: Address,
}

pub async fn run(arguments: Arguments, settings: &Settings) -> anyhow::Result<()> {
    let (path, client) = (&arguments.assignment, Client::new(arguments.fleet)?);
    let document = if arguments.template {
        Document::read(path)?
    } else {
        read_assignment(path, settings).await?
    };
    let file = document.file.display().to_string();
    let pushed = async {
        if arguments.template {
            return push_template(&client, &document, arguments.course.as_deref()).await;
        }
        ensure!(
            document.json.len() <= MAX_REQUEST_BYTES,
            "with its files it is larger than 15 MiB: give large files as assets"
        );
        #[cfg(target_os = "linux")]
        let document = push_images(document, arguments.registry).await?;
        push_assignment(&client, &assets::push(document, &client).await?, settings).await
    };
    Ok(writeln!(io::stdout(), "{}", pushed.await.context(file)?)?)
}

#[cfg(not(target_os = "linux"))]
async fn read_assignment(path: &std::path::Path, _: &Settings) -> anyhow::Result<Document> {
    let document = Document::read(path)?;
    ensure!(document.recipes.is_empty(), "it has an image of its own, which only Linux can build");
    Ok(document)
}

#[cfg(target_os = "linux")]
async fn push_images(document: Document, registry: Option<String>) -> anyhow::Result<Document> {
    if document.recipes.is_empty() {
        return Ok(document);
    }
    let registry = registry.filter(|it| !it.is_empty()).context(
        "it has an image of its own, which workers must pull: name a registry with --registry",
    )?;
    let body = Field::parse(document.json.as_bytes())?.object()?;
    let id = body.required("external_assignment_id")?.string()?.to_ascii_lowercase();
    let words = id.split(|it: char| !it.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = Vec::from_iter(words.take(10)).join("-");
    let name = if name.is_empty() { "assignment" } else { &name };
    let registry = registry.trim_start_matches("https://").trim_end_matches('/');
    document.with_images_in(&format!("{registry}/{name}")).await
}

/// What `push` needs of the fleet's reply.
#[derive(Deserialize)]
struct Stored {
    /// A template has no version.
    #[serde(default)]
    version: u64,
    /// An older fleet sends none.
    warnings: Option<Vec<Warning>>,
}

/// Prints the fleet's warnings, or those that were found here if the fleet gave no list. A warning
/// often explains a refusal, so they are printed in that case too.
fn print_fleet_or_own_warnings(reply: Option<&Stored>, own: &[Warning]) {
    print_warnings(reply.and_then(|stored| stored.warnings.as_deref()).unwrap_or(own));
}

async fn push_template(
    client: &Client,
    document: &Document,
    course: Option<&str>,
) -> anyhow::Result<String> {
    let own_warnings = Warnings::default();
    let template = Field::parse(document.json.as_bytes())?.reporting_to(&own_warnings);
    let name = template.object()?.required("name")?.string()?;
    // The template is read here only for its warnings. The fleet decides whether it is valid.
    CustomTemplate::read(&template, &Ceilings::HIGHEST).ok();

    let reply =
        client.change_in(course, Method::PUT, &["templates", &name], document.json.clone()).await;
    print_fleet_or_own_warnings(reply.as_ref().ok(), &own_warnings.take());
    reply?;
    Ok(format!("Stored the template {name}. An assignment takes it up when it is pushed."))
}

async fn push_assignment(
    client: &Client,
    document: &Document,
    settings: &Settings,
) -> anyhow::Result<String> {
    let body = Field::parse(document.json.as_bytes())?.object()?;
    let id = body.required("external_assignment_id")?.string()?;
    // The fleet decides whether it is valid, since only the fleet knows its limits and templates.
    let parsed = document.parse(settings).ok().map(|assignment| assignment.parsed);

    let old = client.config(&id).await?;
    let reply: anyhow::Result<Box<RawValue>> = match old {
        None => client.change(Method::POST, &["configs"], document.json.clone()).await,
        Some(_) => {
            client.change(Method::PUT, &["configs", "external", &id], whole_update(&body)?).await
        }
    };
    let own_warnings = parsed.map(|parsed| parsed.warnings).unwrap_or_default();
    let reply = reply.and_then(|new| Ok((serde_json::from_str::<Stored>(new.get())?, new)));
    print_fleet_or_own_warnings(reply.as_ref().ok().map(|(stored, _)| stored), &own_warnings);

    let (name, (Stored { version, .. }, new)) = (one_line(&id), reply?);
    Ok(match old {
        None => format!("Stored {name} as version 1."),
        Some(old) if serde_json::from_str::<Value>(&old)?["version"] == version => {
            format!("{name} is unchanged, at version {version}.")
        }
        Some(old) if differ_only_in_policy(&old, new.get()) => {
            format!(
                "Stored {name} as version {version}. Grades follow its schedule and manual items at once."
            )
        }
        Some(_) => format!(
            "Stored {name} as version {version}. To grade earlier submissions with it: gradefleet regrade {}",
            as_argument(&id)
        ),
    })
}

/// Says whether two of the fleet's replies differ only in keys that act without a regrade.
fn differ_only_in_policy(old: &str, new: &str) -> bool {
    let rest = |reply: &str| {
        let mut keys: serde_json::Map<_, _> = serde_json::from_str(reply).ok()?;
        keys.retain(|key, _| {
            !["schedule", "per_team", "version", "updated_at", "warnings"].contains(&&**key)
        });
        keys.get_mut("criteria_config")?.as_object_mut()?.shift_remove("manual");
        Some(keys)
    };
    rest(old).is_some_and(|old| Some(old) == rest(new))
}

/// Returns an update that names every key. An update keeps what it does not name, whereas a key
/// that was dropped from the file must go back to its default.
fn whole_update(assignment: &Object) -> serde_json::Result<String> {
    let defaults = serde_json::to_string(&AssignmentUpdate::resetting_optional_keys())?;
    let mut whole: BTreeMap<&str, &RawValue> = serde_json::from_str(&defaults)?;
    let given = assignment.members.keys();
    whole.extend(given.filter_map(|key| Some((key.as_str(), assignment.get(key)?.raw()))));
    serde_json::to_string(&whole)
}
