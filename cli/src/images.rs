//! `gradefleet images` builds the sandbox images.

use std::collections::BTreeSet;

use gradefleet_engine::language::Language;
use gradefleet_fleet::settings::Settings;
use gradefleet_worker::{docker, images};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Build the images that are missing
    Build {
        /// Only for these languages
        #[arg(value_name = "LANGUAGE")]
        languages: Vec<Language>,
        /// Also the image with RabbitMQ, Redis and PostgreSQL, for tests and trials
        #[arg(long)]
        servers: bool,
        /// Also replace those that another release of gradefleet has built
        #[arg(long)]
        renew: bool,
    },
}

pub async fn run(command: Command, settings: &Settings) -> anyhow::Result<()> {
    let Command::Build { languages, servers, renew } = command;
    let languages = if languages.is_empty() { Language::ALL.into() } else { languages };
    let sandboxes =
        languages.into_iter().map(|language| images::for_language(&settings.sandbox, language));
    let docker = docker::connect().await?;
    for image in BTreeSet::from_iter(sandboxes.chain(servers.then_some(images::SERVERS))) {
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

pub fn announce(news: &str) {
    eprintln!("{news}");
}
