//! `gradefleet grades` lists an assignment's grades. The commands beside it change them.

pub mod adjust;
pub mod extend;
pub mod mark;
pub mod release;

use std::io::{self, Write};

use gradefleet_engine::grades::{AttemptSummary, Grade};
use gradefleet_engine::json::quote;
use gradefleet_engine::locale::Locale;
use gradefleet_fleet::grades::GradeList;
use serde::Serialize;

use crate::client::{Address, Client};
use crate::report::table::score;
use crate::report::{columns, many_lines, one_line};

#[derive(clap::Args)]
pub struct Arguments {
    /// An external_assignment_id
    assignment: String,
    /// Show only this external_user_id, with each attempt. A student's token shows its own
    user: Option<String>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    fleet: Address,
}

pub async fn run(Arguments { assignment, user, json, fleet }: Arguments) -> anyhow::Result<()> {
    let client = Client::new(fleet)?;
    if let Some(user) = user.or(client.student().await?) {
        let grade = grade_of(&client, &assignment, &user).await?;
        warn_of_a_stranger(&grade);
        return if json {
            print_json(&[grade])
        } else {
            Ok(writeln!(io::stdout(), "{}", in_full(&grade))?)
        };
    }
    let GradeList { grades } = client.read(&["assignments", &assignment, "grades"], &[]).await?;
    let cells = |grade: &Grade| {
        [
            grade.external_user_id.clone(),
            grade.name.clone(),
            score(grade.grade),
            number_of(&grade.counted),
            score(grade.counted.raw_score),
            grade.notes().join("; "),
        ]
    };
    print_list(&grades, json, ["User", "Name", "Grade", "Attempt", "Score", "Notes"], cells)
}

async fn grade_of(client: &Client, assignment: &str, user: &str) -> anyhow::Result<Grade> {
    client.read(&["assignments", assignment, "grades", user], &[]).await
}

/// An id that the roster lacks may be mistyped.
fn warn_of_a_stranger(grade: &Grade) {
    if grade.on_roster == Some(false) {
        eprintln!("Warning: the roster has no user {}.", one_line(&quote(&grade.external_user_id)));
    }
}

/// Prints a student's grade after a change.
async fn print_outcome(client: &Client, assignment: &str, user: &str) -> anyhow::Result<Grade> {
    let grade = grade_of(client, assignment, user).await?;
    warn_of_a_stranger(&grade);
    writeln!(io::stdout(), "{}", headline(&grade))?;
    Ok(grade)
}

fn headline(grade: &Grade) -> String {
    let state = match grade.grade {
        _ if grade.withheld => "the grade is not shown yet".into(),
        None => "no grade yet".into(),
        Some(_) if grade.incomplete => {
            format!("the grade is {} so far, and incomplete", score(grade.grade))
        }
        Some(_) => format!("the grade is {}", score(grade.grade)),
    };
    one_line(&format!("{}: {state}.", grade.name))
}

fn in_full(grade: &Grade) -> String {
    let cells = |attempt: &AttemptSummary| {
        [
            number_of(attempt),
            attempt.submission_id.unwrap_or_default().to_string(),
            attempt.handed_in_at.map(|time| time.to_string()).unwrap_or_default(),
            score(attempt.raw_score),
            if attempt.late { format!("late, {}% off", attempt.penalty) } else { String::new() },
        ]
    };
    let header = ["Attempt", "Submission", "Handed in (UTC)", "Score", "Notes"];
    let attempts =
        (!grade.attempts.is_empty()).then(|| columns(header, grade.attempts.iter().map(cells)));
    let explanation = grade.explanation(Locale::En).map(|text| many_lines(&text));
    let parts = [Some(headline(grade)), extend::describe(&grade.terms), attempts, explanation];
    Vec::from_iter(parts.into_iter().flatten()).join("\n\n")
}

fn number_of(attempt: &AttemptSummary) -> String {
    attempt.attempt.map_or("-".into(), |number| number.to_string())
}

pub fn print_list<T: Serialize, const N: usize>(
    items: &[T],
    as_json: bool,
    header: [&str; N],
    cells: impl Fn(&T) -> [String; N],
) -> anyhow::Result<()> {
    match as_json {
        true => print_json(items),
        false => Ok(writeln!(io::stdout(), "{}", columns(header, items.iter().map(cells)))?),
    }
}

fn print_json(items: &[impl Serialize]) -> anyhow::Result<()> {
    Ok(items.iter().try_for_each(|item| writeln!(io::stdout(), "{}", serde_json::json!(item)))?)
}
