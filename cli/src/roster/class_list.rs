//! Finds the users in a class list, as Canvas, Moodle or a spreadsheet writes it.

use anyhow::{Context, ensure};

use crate::sheet::Sheet;

/// The headings under which a list has its users' ids. The first that it has is taken.
const ID_HEADINGS: [&str; 8] = [
    "external_user_id",
    "canvas_user_id",
    "User ID",
    "ID",
    "Identifier",
    "Student ID",
    "ID number",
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
                !is_rounded(id),
                "a spreadsheet has rounded the id {id}: download the list again, or format its ids as text"
            );
            // Moodle's worksheet puts this word before each id.
            match id.strip_prefix("Participant ").unwrap_or(id) {
                "" => left_out.extend(
                    cells.iter().map(str::trim).find(|cell| !cell.is_empty()).map(Into::into),
                ),
                id => users.push((row, id.to_owned())),
            }
        }
        ensure!(!users.is_empty(), "its column {heading} has no id: name another with --column");
        Ok(Self { sheet, id_column, users, left_out })
    }
}

/// A spreadsheet writes a long number as `1.23457E+11`, with a comma in some languages.
fn is_rounded(id: &str) -> bool {
    id.contains("E+") && id.replace(',', ".").parse::<f64>().is_ok()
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
        ] {
            assert!(ids(text).unwrap_err().contains(cause), "{text}");
        }
    }
}
