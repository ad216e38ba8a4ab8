//! Gradebooks as CSV.

use anyhow::ensure;

use super::Grade;
use crate::report::to_the_second;

/// Canvas drops a column whose heading holds one of these.
const CANVAS_TOTALS: [&str; 6] = [
    "Current Score",
    "Final Score",
    "Current Points",
    "Final Points",
    "Current Grade",
    "Final Grade",
];

pub fn plain(grades: &[Grade], full: f64, column: Option<&str>) -> anyhow::Result<Vec<u8>> {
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
                cell(grade, full),
                submitted,
                notes,
            ]
        }),
    )
}

pub fn canvas(grades: &[Grade], full: f64, column: Option<&str>) -> anyhow::Result<Vec<u8>> {
    let assignment = grades.iter().find_map(|grade| grade.external_assignment_id.as_deref());
    let column = column.or(assignment).unwrap_or("Score");
    let is_dropped = CANVAS_TOTALS.iter().any(|total| column.contains(total));
    ensure!(!is_dropped, "Canvas ignores a column called {column}: choose another with --column");
    let possible = ["Points Possible".into(), String::new(), String::new(), full.to_string()];
    let rows = grades.iter().map(|grade| {
        [grade.username.clone(), grade.external_user_id.clone(), String::new(), cell(grade, full)]
    });
    csv(["Student", "ID", "Section", column], [possible].into_iter().chain(rows))
}

/// With the columns that a worksheet needs, it serves as either of Moodle's imports.
pub fn moodle(grades: &[Grade], full: f64, column: Option<&str>) -> anyhow::Result<Vec<u8>> {
    let header = ["Identifier", "Full name", column.unwrap_or("Grade"), "Last modified (grade)"];
    csv(
        header,
        grades.iter().map(|grade| {
            let kind =
                if grade.submission_metadata["lms"] == "moodle" { "Participant " } else { "" };
            let identifier = format!("{kind}{}", grade.external_user_id);
            [identifier, grade.username.clone(), cell(grade, full), String::new()]
        }),
    )
}

fn cell(grade: &Grade, full: f64) -> String {
    grade.points(full).map(|points| points.to_string()).unwrap_or_default()
}

fn csv<const N: usize>(
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> anyhow::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in [header.map(str::to_owned)].into_iter().chain(rows) {
        writer.write_record(row.map(|cell| as_text(&cell)))?;
    }
    Ok(writer.into_inner()?)
}

/// A spreadsheet that splits at semicolons starts a cell after each one too.
fn as_text(cell: &str) -> String {
    let guarded =
        |part: &str| match part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']) {
            true => format!("'{part}"),
            false => part.to_owned(),
        };
    Vec::from_iter(cell.replace(char::is_control, " ").split(';').map(guarded)).join(";")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_cell_starts_as_a_formula() {
        for (cell, expected) in [
            ("=1+1", "'=1+1"),
            ("\t@SUM(A1)", "' @SUM(A1)"),
            ("a;-2;+3", "a;'-2;'+3"),
            ("a\n=1", "a =1"),
            ("87.5", "87.5"),
            ("a-b, ação", "a-b, ação"),
        ] {
            assert_eq!(as_text(cell), expected);
        }
    }
}
