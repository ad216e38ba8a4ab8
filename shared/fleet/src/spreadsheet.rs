//! Writes a table as CSV or as an Excel workbook. In both, users' text stays text.

use rust_xlsxwriter::{Format, Workbook, XlsxError};

/// Excel takes no longer text in a cell.
const MAX_CELL_CHARS: usize = 32_767;
const WIDEST_COLUMN_PIXELS: u32 = 480;

pub enum Cell {
    Text(String),
    Number(Option<f64>),
}

/// The first row is the header.
pub struct Table(pub Vec<Vec<Cell>>);

impl<T: Into<String>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self::Text(text.into())
    }
}

impl Table {
    pub fn to_csv(&self) -> Vec<u8> {
        let text = |cell: &Cell| match cell {
            Cell::Text(text) => escape_formulas(text),
            Cell::Number(number) => number.map(|number| number.to_string()).unwrap_or_default(),
        };
        let mut writer = csv::Writer::from_writer(Vec::new());
        for row in &self.0 {
            writer.write_record(row.iter().map(text)).expect("all rows are equally long");
        }
        writer.into_inner().expect("memory can be written to")
    }

    pub fn to_xlsx(&self) -> Result<Vec<u8>, XlsxError> {
        let mut workbook = Workbook::new();
        let sheet = workbook.add_worksheet().set_name("Grades")?;
        sheet.set_freeze_panes(1, 0)?.set_row_format(0, &Format::new().set_bold())?;
        for (cells, row) in self.0.iter().zip(0..) {
            for (cell, column) in cells.iter().zip(0..) {
                match cell {
                    Cell::Text(text) => sheet.write_string(
                        row,
                        column,
                        String::from_iter(text.chars().take(MAX_CELL_CHARS)),
                    )?,
                    Cell::Number(Some(number)) => sheet.write_number(row, column, *number)?,
                    Cell::Number(None) => continue,
                };
            }
        }
        sheet.set_autofit_max_width(WIDEST_COLUMN_PIXELS).autofit();
        workbook.save_to_buffer()
    }
}

/// Keeps a spreadsheet from running a cell as a formula. The text after each semicolon is guarded
/// too, since some spreadsheets start a new cell there.
pub fn escape_formulas(cell: &str) -> String {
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
            assert_eq!(escape_formulas(cell), expected);
        }
    }
}
