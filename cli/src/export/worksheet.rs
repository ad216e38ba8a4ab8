//! Fills the grades into the worksheet that Moodle handed out, and keeps its other cells.

use anyhow::{Context, ensure};

use super::placement::{Columns, place};
use super::{Export, MOODLE_OVERWRITING, MOODLE_UNCHECKED_IDS};
use crate::sheet::Sheet;
use gradefleet_engine::grades::Grade;

pub fn fill(
    worksheet: &str,
    grades: &[Grade],
    points: Option<f64>,
    column: Option<&str>,
    group_column: Option<&str>,
) -> anyhow::Result<Export> {
    let heading = column.unwrap_or("Grade");
    let mut sheet = Sheet::read(worksheet, heading)?;
    let columns = Columns::find(&sheet, grades, heading, group_column)?;
    // In another language, the maximum or the scale is where Moodle puts it.
    let maximum_at = sheet.column(&["Maximum Grade"]).unwrap_or(columns.grade + 1);
    ensure!(
        !has_scale(&sheet, maximum_at),
        "its grade is a scale, and Moodle discards numbers there: set the assignment's grade type \
         to Point, and download the worksheet again"
    );
    let placement = place(&sheet, columns, grades)?;
    let changeable_at = sheet.column(&["Grade can be changed"]);

    let (mut problems, mut advice) = (placement.problems, Vec::new());
    for (row, grade) in placement.rows {
        let identifier = sheet.cell(row, columns.id);
        let stated = sheet.cell(row, maximum_at);
        let maximum = super::points(&stated.replace(',', ".")).ok();
        let full = points
            .or(maximum)
            .with_context(|| format!("{identifier} has no maximum grade: give --points"))?;
        let Some(points) = grade.points(full) else { continue };
        if maximum.is_some_and(|maximum| points > maximum) {
            problems.push(format!("Moodle will skip {identifier}: {points} is above {stated}."));
        }
        if changeable_at.is_some_and(|column| sheet.cell(row, column) == "No") {
            advice.push(format!("Moodle will skip {identifier}, whose grade is locked."));
        }
        let separator = if stated.contains(',') { "," } else { "." };
        sheet.set(row, columns.grade, &format!("{points:.2}").replace('.', separator));
    }
    let title = "The lines above the worksheet's header are left out: Moodle does not take them.";
    advice.extend(sheet.had_title.then(|| title.to_owned()));
    advice.extend(placement.is_unchecked.then(|| MOODLE_UNCHECKED_IDS.to_owned()));
    advice.push(MOODLE_OVERWRITING.to_owned());
    Ok(Export { content: sheet.to_csv()?, problems, advice })
}

/// In place of the maximum, every row of such a worksheet lists the scale's items, one to a line.
fn has_scale(sheet: &Sheet, maximum_at: usize) -> bool {
    let cells = (0..sheet.rows.len()).map(|row| sheet.cell(row, maximum_at));
    let cells = Vec::from_iter(cells.filter(|cell| !cell.is_empty()));
    let is_one_list = cells.first().is_some_and(|first| {
        first.contains(['\n', '\r']) && cells.iter().all(|cell| cell == first)
    });
    let is_feedback = sheet.column(&["Feedback comments"]) == Some(maximum_at);
    sheet.column(&["Scale", "Escala", "Skala"]).is_some() || is_one_list && !is_feedback
}
