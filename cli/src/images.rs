//! `gradefleet images` builds the sandbox images.

use std::collections::BTreeSet;

use anyhow::anyhow;
use gradefleet_engine::language::Language;
use gradefleet_fleet::settings::Settings;
use gradefleet_worker::{docker, images};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Build the images that are missing
    Build {
        /// Only for these languages, or for jest or gradescope [default: python, node, java, cpp]
        #[arg(value_name = "LANGUAGE")]
        languages: Vec<String>,
        /// Also those that are otherwise built when they are first needed
        #[arg(long, conflicts_with = "languages")]
        all: bool,
        /// Also the image with RabbitMQ, Redis and PostgreSQL, for tests and trials
        #[arg(long)]
        servers: bool,
        /// Also replace those that another release of gradefleet has built
        #[arg(long)]
        renew: bool,
    },
}

pub async fn run(command: Command, settings: &Settings) -> anyhow::Result<()> {
    let Command::Build { languages, all, servers, renew } = command;
    let mut wanted = languages
        .iter()
        .map(|name| image_of(name, settings))
        .collect::<Result<BTreeSet<_>, _>>()?;
    let docker = docker::connect().await?;
    if languages.is_empty() {
        let of_language = |&language| images::for_language(&settings.sandbox, language).to_owned();
        wanted.extend(Language::CORE.iter().map(of_language));
        let of_tools = TOOLS.map(|name| images::for_toolchain(&settings.sandbox, name));
        for image in settings.languages.all().iter().map(of_language).chain(of_tools) {
            if all || renew && images::exists(&docker, &image).await? {
                wanted.insert(image);
            }
        }
    }
    wanted.extend(servers.then(|| images::SERVERS.to_owned()));
    for image in &wanted {
        let is_new = match renew {
            true => images::renew(&docker, image, &announce).await?,
            false => images::ensure(&docker, image, &announce).await?,
        };
        if !is_new {
            announce(&format!("{image} is already here"));
        }
    }
    Ok(())
}

/// These have an image, but are no languages.
const TOOLS: [&str; 2] = ["jest", "gradescope"];

fn image_of(name: &str, settings: &Settings) -> anyhow::Result<String> {
    match settings.languages.find(name) {
        Ok(language) => Ok(images::for_language(&settings.sandbox, language).to_owned()),
        Err(_) if TOOLS.contains(&name) => Ok(images::for_toolchain(&settings.sandbox, name)),
        Err(reason) => Err(anyhow!("a language {reason}")),
    }
}

pub fn announce(news: &str) {
    eprintln!("{news}");
}
