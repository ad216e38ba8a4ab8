//! `gradefleet extend` gives a student more time or more attempts, and lists the extensions.

use std::io::{self, Write};

use gradefleet_engine::assignment::schedule::{Extension, Terms};
use gradefleet_fleet::grades::{ExtensionList, OfUser};
use serde_json::json;

use super::{grade_of, print_list, print_outcome};
use crate::client::{Address, Client};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("change").multiple(true).requires("user"))]
pub struct Arguments {
    /// An external_assignment_id
    assignment: String,
    /// An external_user_id. Without one, the extensions are listed
    #[arg(requires = "change")]
    user: Option<String>,
    /// Such as 2027-03-04T23:59-03:00, or without the offset if the schedule has a time_zone
    #[arg(long, value_name = "TIME", group = "change")]
    due: Option<String>,
    /// The end of the student's window [default: the schedule's, or --due if that is later]
    #[arg(long, value_name = "TIME", group = "change")]
    closes: Option<String>,
    /// How many attempts the student has in all
    #[arg(long, value_name = "COUNT", group = "change")]
    attempts: Option<u64>,
    /// Take the student's extension back
    #[arg(long, group = "change", conflicts_with_all = ["due", "closes", "attempts"])]
    remove: bool,
    /// List one JSON object a line
    #[arg(long, conflicts_with = "user")]
    json: bool,
    #[command(flatten)]
    fleet: Address,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { assignment, user, due, closes, attempts, remove, json, fleet } = arguments;
    let client = Client::new(fleet)?;
    let Some(user) = user else {
        let ExtensionList { extensions } =
            client.read(&["assignments", &assignment, "extensions"], &[]).await?;
        return print_list(
            &extensions,
            json,
            ["User", "Due (UTC)", "Closes (UTC)", "Attempts"],
            cells,
        );
    };
    let before = grade_of(&client, &assignment, &user).await?;
    let mut kept = before.extension.unwrap_or_default();
    // A new due date may lie after the old close, which then no longer holds.
    kept.closes_at = kept.closes_at.filter(|_| due.is_none());
    let body = (!remove).then(|| {
        let time = |given: Option<String>, kept| given.map_or(json!(kept), Into::into);
        json!({
            "due_at": time(due, kept.due_at),
            "closes_at": time(closes, kept.closes_at),
            "max_attempts": attempts.or(kept.max_attempts),
        })
    });
    client.put_or_delete(&["assignments", &assignment, "extensions", &user], body).await?;
    let terms = print_outcome(&client, &assignment, &user).await?.terms;
    if terms == before.terms && !remove {
        eprintln!("Warning: the student already had as much time, and as many attempts.");
    }
    let terms = describe(&terms);
    let unlimited = "The assignment sets no limit that could be extended.";
    Ok(writeln!(io::stdout(), "{}", terms.as_deref().unwrap_or(unlimited))?)
}

fn cells(OfUser { external_user_id, entry }: &OfUser<Extension>) -> [String; 4] {
    let [due, closes] =
        [entry.due_at, entry.closes_at].map(|it| it.map_or("-".into(), |time| time.to_string()));
    [
        external_user_id.clone(),
        due,
        closes,
        entry.max_attempts.map_or("-".into(), |most| most.to_string()),
    ]
}

pub(super) fn describe(terms: &Terms) -> Option<String> {
    let parts = [
        terms.due_at.map(|time| format!("Due: {time} UTC.")),
        terms.closes_at.map(|time| format!("Closes: {time} UTC.")),
        terms.max_attempts.map(|most| format!("Attempts: {most}.")),
    ];
    parts.into_iter().flatten().reduce(|line, part| format!("{line} {part}"))
}
