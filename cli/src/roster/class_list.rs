//! Finds the users in a class list, as Canvas, Moodle or a spreadsheet writes it.

use anyhow::{Context, ensure};
use gradefleet_engine::json::quote;

use crate::sheet::Sheet;

/// The headings under which a list has its users' ids. The first that it has is taken.
const ID_HEADINGS: [&str; 10] = [
    "external_user_id",
    "canvas_user_id",
    "User ID",
    "ID",
    "Identifier",
    "Identificador",
    "Student ID",
    "ID number",
    "Número de identificação",
    "Username",
];

pub struct ClassList {
    pub sheet: Sheet,
    pub id_column: usize,
    /// Each row that has a user, with that user's id.
    pub users: Vec<(usize, String)>,
    /// The first filled cell of each other row.
    pub left_out: Vec<String>,
}

impl ClassList {
    pub fn read(text: &str, id_heading: Option<&str>) -> anyhow::Result<Self> {
        ensure!(!text.trim().is_empty(), "it is empty");
        let heading =
            id_heading.or_else(|| ID_HEADINGS.into_iter().find(|it| Sheet::has_column(text, it)));
        let heading = heading.with_context(|| {
            format!(
                "it has no column {}: name that of the ids with --column",
                ID_HEADINGS.join(", ")
            )
        })?;
        let sheet = Sheet::read(text, heading)?;
        let id_column = sheet.column(&[heading]).expect("the sheet was found by it");
        let (mut users, mut left_out) = (Vec::new(), Vec::new());
        for (row, cells) in sheet.rows.iter().enumerate() {
            let id = sheet.cell(row, id_column);
            ensure!(
                !is_rewritten(id),
                "a spreadsheet has rounded or rewritten the id {id}: download the list again, or format its ids as text"
            );
            ensure_whole(&sheet, row)?;
            // Moodle's worksheet puts this word before each id.
            let in_moodle = id.strip_prefix("Participant ").or(id.strip_prefix("Participante "));
            match in_moodle.unwrap_or(id) {
                // Lists that were joined may repeat their header.
                _ if id.eq_ignore_ascii_case(heading) => {}
                "" | "-" => left_out.extend(
                    cells.iter().map(str::trim).find(|cell| !cell.is_empty()).map(Into::into),
                ),
                id => users.push((row, id.to_owned())),
            }
        }
        ensure!(!users.is_empty(), "its column {heading} has no id: name another with --column");
        Ok(Self { sheet, id_column, users, left_out })
    }
}

/// Refuses a row whose cells have moved, or that has swallowed the rows after it.
fn ensure_whole(sheet: &Sheet, row: usize) -> anyhow::Result<()> {
    let cells = &sheet.rows[row];
    let first = quote(sheet.cell(row, 0));
    ensure!(
        cells.iter().skip(sheet.header.len()).all(|cell| cell.trim().is_empty()),
        "the row that starts with {first} has more cells than the header: put quotes around a cell with a comma"
    );
    let is_a_row =
        |line: &str| sheet.header.len() > 1 && sheet.cells_in(line) >= sheet.header.len();
    ensure!(
        !cells.iter().any(|cell| cell.lines().skip(1).any(is_a_row)),
        "the row that starts with {first} has a quote that is not closed"
    );
    Ok(())
}

/// A spreadsheet may write a number as `1.23457E+11`, `101.0` or `2,027,001`.
fn is_rewritten(id: &str) -> bool {
    let has_exponent = id.contains("E+") && id.replace(',', ".").parse::<f64>().is_ok();
    let whole = id.strip_suffix(".0").or(id.strip_suffix(".00")).unwrap_or(id).replace(',', "");
    has_exponent || whole != id && whole.parse::<u64>().is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ids(text: &str) -> Result<Vec<String>, String> {
        let roster = ClassList::read(text, None).map_err(|error| error.to_string())?;
        Ok(roster.users.into_iter().map(|(_, id)| id).collect())
    }

    #[test]
    fn ids_are_found_however_the_list_was_saved() {
        for text in [
            "Student,ID,SIS User ID\n    Points Possible,,\n\"B, A\",007,x\n\"D, C\",8,y\n",
            "Identifier,Full name\r\nParticipant 007,A B\r\nParticipant 8,C D\r\n",
            "sep=;\nSpring term\n\nName; user id \nA B; 007 \n;\nC D;8",
            "id\n007\n\n8\n",
            "Identificador,Nome\nParticipante 007,\"A\nB\"\nIdentificador,Nome\n-,x\nParticipante 8,C,\n",
        ] {
            assert_eq!(ids(text).unwrap(), ["007", "8"], "{text}");
        }
    }

    #[test]
    fn a_list_without_usable_ids_says_why() {
        for (text, cause) in [
            ("Name\nA B\n", "--column"),
            ("Name,ID\nA B,\n", "has no id"),
            ("ID,Name,ID\n1,A B,2\n", "2 columns"),
            ("Name;ID\nA B;1,23457E+11\n", "rounded"),
            ("Name,ID\nA B,101.0\n", "rewritten"),
            ("Name;ID\nA B;2,027,001\n", "rewritten"),
            ("ID,Name,Team\n1,B, A,red\n", "more cells"),
            ("ID,Name,Team\n1,\"A,red\n2,C,red\n", "not closed"),
            ("\n", "empty"),
        ] {
            assert!(ids(text).unwrap_err().contains(cause), "{text}");
        }
    }
}
