//! Writes the gradebooks that Canvas and Moodle import.

use anyhow::ensure;

use super::moodle_names::look_like_groups;
use super::{Export, MOODLE_OVERWRITING, MOODLE_UNCHECKED_IDS};
use crate::handin::Lms;
use gradefleet_engine::grades::Grade;
use gradefleet_fleet::spreadsheet::{Cell, Table};

/// Canvas drops a column whose heading holds one of these.
const CANVAS_TOTALS: [&str; 8] = [
    "Current Score",
    "Final Score",
    "Current Points",
    "Final Points",
    "Current Grade",
    "Final Grade",
    "Override Score",
    "Override Grade",
];

/// Canvas takes an empty cell as erasing the grade, so a student with no score gets no row.
pub fn canvas(grades: &[Grade], points: Option<f64>, column: &str) -> anyhow::Result<Export> {
    let is_dropped = CANVAS_TOTALS.iter().any(|total| column.contains(total));
    ensure!(!is_dropped, "Canvas ignores a column called {column}: choose another with --column");
    ensure!(
        points.is_some() || !has_assignment_id(column),
        "Canvas ignores \"Points Possible\" for an assignment that it has: give --points what \
         {column} is worth there"
    );
    let full_points = points.unwrap_or(100.0);
    let possible =
        ["Points Possible".into(), String::new(), String::new(), full_points.to_string()];
    let rows = grades.iter().filter(|grade| grade.points(full_points).is_some()).map(|grade| {
        [grade.name.clone(), canvas_id(grade).to_owned(), String::new(), cell(grade, full_points)]
    });
    let mut export = csv(["Student", "ID", "Section", column], [possible].into_iter().chain(rows));
    if grades.iter().any(|grade| grade.points(full_points).is_none()) {
        let left_out = "Students with no score are left out, so Canvas keeps any grade they have.";
        export.advice.push(left_out.into());
    }
    if grades.iter().any(is_anonymous) {
        let unknown = "The download was anonymous, and Canvas cannot match its ids to students.";
        export.advice.push(unknown.into());
    }
    if points.is_none() {
        export.advice.push(format!(
            "The grades are out of 100. If Canvas already has an assignment called {column}, it \
             keeps that one's points: give them with --points."
        ));
    }
    Ok(export)
}

/// Canvas's own export heads an assignment's column `TITLE (ID)`.
fn has_assignment_id(column: &str) -> bool {
    let id = column.trim_end().strip_suffix(')').and_then(|start| start.rsplit_once('('));
    id.is_some_and(|(_, id)| id.parse::<u64>().is_ok())
}

/// Canvas takes the digits at the start of any id as a user's id, so `12ab` would be a stranger.
fn canvas_id(grade: &Grade) -> &str {
    let id = &grade.external_user_id;
    let is_user_id = id.bytes().all(|byte| byte.is_ascii_digit()) && !is_anonymous(grade);
    if is_user_id || !id.starts_with(|first: char| first.is_ascii_digit()) { id } else { "" }
}

/// An anonymous download has five letters or digits in place of both the name and the id.
fn is_anonymous(grade: &Grade) -> bool {
    Lms::Canvas.is_source_of(grade) && grade.name == grade.external_user_id && grade.name.len() == 5
}

/// Writes a file that Moodle takes both as a grading worksheet and as a gradebook import.
pub fn moodle(grades: &[Grade], full_points: f64, column: Option<&str>) -> anyhow::Result<Export> {
    ensure!(
        !look_like_groups(grades),
        "these look like the submissions of groups, and a group's id is no participant's: give \
         --worksheet the grading worksheet from Moodle, which says who is in each group"
    );
    let header = ["Identifier", "Full name", column.unwrap_or("Grade"), "Last modified (grade)"];
    let rows = grades.iter().map(|grade| {
        let kind = if Lms::Moodle.is_source_of(grade) { "Participant " } else { "" };
        let identifier = format!("{kind}{}", grade.external_user_id);
        [identifier, grade.name.clone(), cell(grade, full_points), String::new()]
    });
    let mut export = csv(header, rows);
    if grades.iter().any(|grade| Lms::Moodle.is_source_of(grade)) {
        export.advice.push(MOODLE_UNCHECKED_IDS.into());
    }
    export.advice.push(MOODLE_OVERWRITING.into());
    Ok(export)
}

fn cell(grade: &Grade, full_points: f64) -> String {
    grade.points(full_points).map(|points| points.to_string()).unwrap_or_default()
}

fn csv<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> Export {
    let rows = [header.map(str::to_owned)].into_iter().chain(rows);
    let table = Table(rows.map(|row| row.map(Cell::from).into()).collect());
    Export { content: table.to_csv(), ..Export::default() }
}
