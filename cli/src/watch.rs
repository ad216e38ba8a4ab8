//! `gradefleet watch` follows a fleet's submissions, or one of them, as they are graded.

use std::io::{self, Write};

use gradefleet_fleet::trail::{Entry, Event};

use crate::client::{Address, Client};
use crate::report::trail;

#[derive(clap::Args)]
pub struct Arguments {
    /// Follow this submission from its start to its result [default: all, from now on]
    #[arg(value_name = "SUBMISSION_ID")]
    submission: Option<u64>,
    /// Print every entry, as one JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    fleet: Address,
}

pub async fn run(Arguments { submission, json, fleet }: Arguments) -> anyhow::Result<()> {
    let client = Client::new(fleet)?;
    match submission {
        Some(id) => client.follow(id, |entry| print_trail_entry(entry, json)).await,
        None => {
            let opened = || eprintln!("Watching all submissions; times are UTC. Ctrl-C ends it.");
            let only = (!json).then(|| trail::HEADLINES.map(|event| event.to_string()).join(","));
            client
                .listen(&["events"], only.as_deref(), opened, |name, data| {
                    print_fleet_event(name, data, json)
                })
                .await
        }
    }
}

fn print_trail_entry(entry: &Entry, json: bool) -> io::Result<()> {
    let mut out = io::stdout();
    match entry.event {
        _ if json => writeln!(out, "{}", serde_json::to_string(entry)?),
        Event::Finished => writeln!(out, "{}", trail::conclusion(entry)),
        _ => trail::print_progress(entry, &mut out),
    }
}

fn print_fleet_event(name: &str, data: &str, json: bool) -> anyhow::Result<bool> {
    let line = match name {
        _ if json => data.to_owned(),
        "gap" => "Some events were missed while the fleet was out of reach.".to_owned(),
        _ => trail::headline(&serde_json::from_str(data)?),
    };
    writeln!(io::stdout(), "{line}")?;
    Ok(true)
}
