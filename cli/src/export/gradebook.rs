//! Writes gradebooks as CSV: a plain one for spreadsheets, and those that Canvas and Moodle import.

use anyhow::ensure;

use super::moodle_names::look_like_groups;
use super::{Export, Grade, MOODLE_OVERWRITING, MOODLE_UNCHECKED_IDS};
use crate::handin::Lms;
use crate::report::to_the_second;
use crate::sheet::escape_formulas;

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

/// Writes the plain gradebook. A score of 100 is worth `full_points`.
pub fn plain(grades: &[Grade], full_points: f64, column: Option<&str>) -> anyhow::Result<Export> {
    let header = ["User ID", "Name", column.unwrap_or("Score"), "Submitted (UTC)", "Notes"];
    csv(
        header,
        grades.iter().map(|grade| {
            let submitted = to_the_second(&grade.submitted_at);
            let late = (grade.submission_metadata["late"] == true).then_some("late");
            let notes = Vec::from_iter(late.into_iter().chain(grade.why_unscored())).join("; ");
            [
                grade.external_user_id.clone(),
                grade.username.clone(),
                cell(grade, full_points),
                submitted,
                notes,
            ]
        }),
    )
}

/// Canvas takes an empty cell as erasing the grade, so a student with no score gets no row.
pub fn canvas(
    grades: &[Grade],
    points: Option<f64>,
    column: Option<&str>,
) -> anyhow::Result<Export> {
    let assignment = grades.iter().find_map(|grade| grade.external_assignment_id.as_deref());
    let column = column.or(assignment).unwrap_or("Score");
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
    let rows = grades.iter().filter(|grade| grade.final_score.is_some()).map(|grade| {
        [
            grade.username.clone(),
            canvas_id(grade).to_owned(),
            String::new(),
            cell(grade, full_points),
        ]
    });
    let mut export = csv(["Student", "ID", "Section", column], [possible].into_iter().chain(rows))?;
    if grades.iter().any(|grade| grade.final_score.is_none()) {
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
    grade.is_from(Lms::Canvas)
        && grade.username == grade.external_user_id
        && grade.username.len() == 5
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
        let kind = if grade.is_from(Lms::Moodle) { "Participant " } else { "" };
        let identifier = format!("{kind}{}", grade.external_user_id);
        [identifier, grade.username.clone(), cell(grade, full_points), String::new()]
    });
    let mut export = csv(header, rows)?;
    if grades.iter().any(|grade| grade.is_from(Lms::Moodle)) {
        export.advice.push(MOODLE_UNCHECKED_IDS.into());
    }
    export.advice.push(MOODLE_OVERWRITING.into());
    Ok(export)
}

fn cell(grade: &Grade, full_points: f64) -> String {
    grade.points(full_points).map(|points| points.to_string()).unwrap_or_default()
}

fn csv<const N: usize>(
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> anyhow::Result<Export> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in [header.map(str::to_owned)].into_iter().chain(rows) {
        writer.write_record(row.map(|cell| escape_formulas(&cell)))?;
    }
    Ok(Export { content: writer.into_inner()?, ..Export::default() })
}
