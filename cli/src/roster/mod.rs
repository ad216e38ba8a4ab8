//! `gradefleet roster` stores a course's students and teams, and lists them.

mod class_list;
mod regrouping;
mod students;

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Context;
use gradefleet_engine::grades::Student;
use gradefleet_engine::json::quote;
use gradefleet_fleet::grades::Roster;
use serde_json::json;

pub use self::class_list::ClassList;
use crate::assignment::read_text;
use crate::client::{Address, Client};
use crate::grades::print_list;
use crate::report::one_line;

#[derive(clap::Args)]
pub struct Arguments {
    course: String,
    /// A CSV file from Canvas, Moodle or a spreadsheet. It replaces the roster. Without one, that is listed
    file: Option<PathBuf>,
    /// The heading of the ids [default: ID, or one like it]
    #[arg(long, value_name = "HEADING", requires = "file")]
    column: Option<String>,
    #[command(flatten)]
    headings: students::Headings,
    /// Remove the roster
    #[arg(long, conflicts_with = "file")]
    remove: bool,
    /// Store it although it moves students out of teams that have handed in together
    #[arg(long)]
    regroup: bool,
    /// List one JSON object a line
    #[arg(long, conflicts_with_all = ["file", "remove"])]
    json: bool,
    #[command(flatten)]
    fleet: Address,
}

pub async fn run(
    Arguments { course, file, column, headings, remove, regroup, json, fleet }: Arguments,
) -> anyhow::Result<()> {
    let (client, path) = (Client::new(fleet)?, ["courses", &course, "roster"]);
    let store = async |students: &[Student]| {
        if !regroup {
            regrouping::check(&client, &course, students).await?;
        }
        client.put_or_delete(&path, Some(json!({"students": students}))).await
    };
    if remove {
        store(&[]).await?;
        return Ok(writeln!(io::stdout(), "Removed the roster.")?);
    }
    let Some(file) = file else {
        let Roster { students } = client.read(&path, &[]).await?;
        let cells = |it: &Student| {
            [Some(&it.external_user_id), it.name.as_ref(), it.team.as_ref()]
                .map(|it| it.cloned().unwrap_or_default())
        };
        return print_list(&students, json, ["User", "Name", "Team"], cells);
    };
    let read = || {
        let list = ClassList::read(&read_text(&file)?, column.as_deref())?;
        anyhow::Ok((list.students(&headings)?, list))
    };
    let (students, list) = read().with_context(|| file.display().to_string())?;
    store(&students).await?;
    if students.iter().all(|student| student.name.is_none()) {
        eprintln!("It has no names. If it has a column of them, give --name-column.");
    }
    for row in &list.left_out {
        eprintln!("The row {} has no id, and is left out.", one_line(&quote(row)));
    }
    let teams = HashSet::<_>::from_iter(students.iter().flat_map(|student| &student.team)).len();
    let heading = one_line(&quote(list.sheet.header[list.id_column].trim()));
    writeln!(
        io::stdout(),
        "Stored the roster. Students: {}, by the column {heading}. Teams: {teams}.",
        students.len()
    )?;
    if teams > 0 {
        writeln!(
            io::stdout(),
            "Teams share their work in each assignment that has per_team: true."
        )?;
    }
    Ok(())
}
