//! `gradefleet release` shows students the results that an assignment has withheld.

use std::io::{self, Write};

use gradefleet_engine::assignment::schedule::HiddenResults;
use gradefleet_fleet::grades::AssignmentOutline;
use reqwest::Method;

use crate::client::{Address, Client};

#[derive(clap::Args)]
pub struct Arguments {
    /// An external_assignment_id
    assignment: String,
    /// Withhold them again
    #[arg(long)]
    undo: bool,
    #[command(flatten)]
    fleet: Address,
}

pub async fn run(Arguments { assignment, undo, fleet }: Arguments) -> anyhow::Result<()> {
    let (method, path) =
        (if undo { Method::DELETE } else { Method::PUT }, ["assignments", &assignment, "release"]);
    let outline: AssignmentOutline =
        Client::new(fleet)?.change(method, &path, String::new()).await?;
    let when = match outline.hidden_results {
        HiddenResults::AtOnce => "at once, since its schedule withholds nothing",
        _ if outline.released => "from now on",
        HiddenResults::AfterClose => "once it has closed for them",
        HiddenResults::OnRelease => "once you release them",
    };
    Ok(writeln!(io::stdout(), "Students see their hidden tests and grades {when}.")?)
}
