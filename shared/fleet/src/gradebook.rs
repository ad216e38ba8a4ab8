//! Lays grades out as the gradebook of one assignment, or of a whole course.
//!
//! A grade that is missing or incomplete leaves its cell empty, and the notes say why.

use std::collections::HashMap;

use gradefleet_engine::grades::Grade;

use crate::spreadsheet::{Cell, Table};

/// A grade of 100 is worth `full_points`. `column` is the heading of the grades.
pub fn of_assignment<'a>(
    grades: impl IntoIterator<Item = &'a Grade>,
    full_points: f64,
    column: Option<&str>,
) -> Table {
    let header = ["User ID", "Name", column.unwrap_or("Score"), "Submitted (UTC)", "Notes"];
    let row = |grade: &Grade| {
        vec![
            grade.external_user_id.as_str().into(),
            grade.name.as_str().into(),
            Cell::Number(grade.points(full_points)),
            grade.counted.handed_in_at.map(|time| time.to_string()).unwrap_or_default().into(),
            grade.notes().join("; ").into(),
        ]
    };
    Table([header.map(Cell::from).into()].into_iter().chain(grades.into_iter().map(row)).collect())
}

/// Each assignment comes as its external id and its class's grades, and gets a column.
pub fn of_course(assignments: &[(String, Vec<Grade>)], full_points: f64) -> Table {
    let mut by_user = HashMap::<&str, (&Grade, Vec<Option<&Grade>>)>::new();
    for (column, (_, grades)) in assignments.iter().enumerate() {
        for grade in grades {
            let first = || (grade, vec![None; assignments.len()]);
            by_user.entry(&grade.external_user_id).or_insert_with(first).1[column] = Some(grade);
        }
    }
    let mut students = Vec::from_iter(by_user.into_values());
    students.sort_by_cached_key(|(first, _)| (first.name.to_lowercase(), &first.external_user_id));

    let names = || assignments.iter().map(|(name, _)| name.as_str());
    let header = ["User ID", "Name", "Team"].into_iter().chain(names()).chain(["Notes"]);
    let mut rows = vec![Vec::from_iter(header.map(Cell::from))];
    for (first, grades) in students {
        let who =
            [&*first.external_user_id, &first.name, first.team.as_deref().unwrap_or_default()];
        let cells =
            grades.iter().map(|grade| Cell::Number(grade.and_then(|it| it.points(full_points))));
        let notes = names().zip(&grades).filter_map(|(name, grade)| {
            let notes = grade.map_or(vec!["not handed in".into()], Grade::notes);
            (!notes.is_empty()).then(|| format!("{name}: {}", notes.join("; ")))
        });
        let notes = Vec::from_iter(notes).join(" | ");
        rows.push(who.map(Cell::from).into_iter().chain(cells).chain([notes.into()]).collect());
    }
    Table(rows)
}
