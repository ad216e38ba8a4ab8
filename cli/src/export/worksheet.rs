//! Fills the grades into the worksheet that Moodle handed out, and keeps its other cells.

use std::collections::HashMap;

use anyhow::{Context, ensure};
use csv::{ReaderBuilder, StringRecord, WriterBuilder};

use super::Grade;

/// Also gives the names of the students that it has no row for.
pub fn fill<'a>(
    worksheet: &str,
    grades: &'a [Grade],
    points: Option<f64>,
    column: Option<&str>,
) -> anyhow::Result<(Vec<u8>, Vec<&'a str>)> {
    // Moodle lets the instructor choose, and so does a spreadsheet.
    let delimiter = worksheet.bytes().find(|byte| b",;\t".contains(byte)).unwrap_or(b',');
    let mut reader =
        ReaderBuilder::new().delimiter(delimiter).flexible(true).from_reader(worksheet.as_bytes());
    let header = reader.headers()?.clone();
    let find = |heading: &str| header.iter().position(|it| it.trim().eq_ignore_ascii_case(heading));
    let column = column.unwrap_or("Grade");
    let grade_at = find(column)
        .with_context(|| format!("its first line has no column {column}: name it with --column"))?;
    // In another language they are where Moodle puts them.
    let id_at = find("Identifier").unwrap_or(0);
    let maximum_at = find("Maximum Grade").unwrap_or(grade_at + 1);

    let by_id =
        HashMap::<_, _>::from_iter(grades.iter().map(|it| (it.external_user_id.as_str(), it)));
    let mut unplaced = by_id.clone();
    let mut writer =
        WriterBuilder::new().delimiter(delimiter).flexible(true).from_writer(Vec::new());
    writer.write_record(&header)?;
    for row in reader.records() {
        let mut row = row?;
        let identifier = row.get(id_at).unwrap_or_default().trim();
        let id = identifier.trim_start_matches(|letter: char| !letter.is_ascii_digit());
        if let Some(grade) = by_id.get(id) {
            unplaced.remove(id);
            let maximum = row.get(maximum_at).unwrap_or_default().trim();
            let full = points.or(super::points(&maximum.replace(',', ".")).ok());
            let full =
                full.with_context(|| format!("{identifier} has no maximum grade: give --points"))?;
            let separator = if maximum.contains(',') { "," } else { "." };
            if let Some(points) = grade.points(full) {
                row = with_cell(&row, grade_at, &format!("{points:.2}").replace('.', separator));
            }
        }
        writer.write_record(&row)?;
    }
    ensure!(
        unplaced.len() < by_id.len(),
        "it has none of these students: is it of this assignment?"
    );
    let absent =
        grades.iter().filter(|grade| unplaced.contains_key(grade.external_user_id.as_str()));
    Ok((writer.into_inner()?, absent.map(|grade| grade.username.as_str()).collect()))
}

fn with_cell(row: &StringRecord, place: usize, cell: &str) -> StringRecord {
    let at = |index| if index == place { cell } else { row.get(index).unwrap_or_default() };
    (0..row.len().max(place + 1)).map(at).collect()
}
