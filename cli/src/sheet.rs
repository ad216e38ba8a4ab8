//! Finds the table in a CSV file that a spreadsheet or a person may have saved again.

use std::cmp::Reverse;

use anyhow::{Context, ensure};
use csv::{ReaderBuilder, StringRecord, WriterBuilder};

/// Moodle lets the instructor choose among these, and so does a spreadsheet.
const DELIMITERS: [u8; 4] = *b":\t;,";
const MAX_TITLE_ROWS: usize = 50;

pub struct Sheet {
    delimiter: u8,
    pub header: StringRecord,
    pub rows: Vec<StringRecord>,
    /// Whether a title or a `sep=` line stood above the header.
    pub had_title: bool,
}

impl Sheet {
    /// Reads the table. Its header is the row with the most filled cells among those that have
    /// `heading`.
    pub fn read(text: &str, heading: &str) -> anyhow::Result<Self> {
        let (header_at, delimiter) = find_header(text, heading).with_context(|| {
            format!("none of its first {MAX_TITLE_ROWS} rows has a column {heading}: name it with --column")
        })?;
        let mut table = records(text, delimiter).skip(header_at);
        let header = table.next().transpose()?.unwrap_or_default();
        let count = header.iter().filter(|cell| is_heading(cell, heading)).count();
        ensure!(count == 1, "it has {count} columns called {heading}: keep only one");
        Ok(Self {
            delimiter,
            header,
            rows: table.collect::<Result<_, _>>()?,
            had_title: header_at > 0,
        })
    }

    pub fn has_column(text: &str, heading: &str) -> bool {
        find_header(text, heading).is_some()
    }

    /// Returns the place of the first column that has one of the headings.
    pub fn column(&self, headings: &[&str]) -> Option<usize> {
        self.header.iter().position(|cell| headings.iter().any(|heading| is_heading(cell, heading)))
    }

    pub fn cell(&self, row: usize, column: usize) -> &str {
        self.rows[row].get(column).unwrap_or_default().trim()
    }

    /// Counts the cells that a line without quotes would have.
    pub fn cells_in(&self, line: &str) -> usize {
        line.split(char::from(self.delimiter)).count()
    }

    pub fn set(&mut self, row: usize, column: usize, cell: &str) {
        let old = &self.rows[row];
        let at = |index| if index == column { cell } else { old.get(index).unwrap_or_default() };
        self.rows[row] = (0..old.len().max(column + 1)).map(at).collect();
    }

    /// Writes the table alone, since Moodle takes the first line of a file as its header.
    pub fn to_csv(&self) -> anyhow::Result<Vec<u8>> {
        let mut writer =
            WriterBuilder::new().delimiter(self.delimiter).flexible(true).from_writer(Vec::new());
        [&self.header]
            .into_iter()
            .chain(&self.rows)
            .try_for_each(|row| writer.write_record(row))?;
        Ok(writer.into_inner()?)
    }
}

/// Returns the place of the header among the rows, and the delimiter.
fn find_header(text: &str, heading: &str) -> Option<(usize, u8)> {
    let stated =
        text.trim_start_matches('"').strip_prefix("sep=").and_then(|rest| rest.bytes().next());
    let mut candidates = Vec::new();
    for delimiter in DELIMITERS.into_iter().chain(stated) {
        let top = records(text, delimiter).take(MAX_TITLE_ROWS + 1).map_while(Result::ok);
        let headers =
            top.enumerate().filter(|(_, row)| row.iter().any(|cell| is_heading(cell, heading)));
        let filled = |row: StringRecord| row.iter().filter(|cell| !cell.trim().is_empty()).count();
        candidates.extend(headers.map(|(at, row)| (filled(row), Reverse(at), delimiter)));
    }
    candidates.into_iter().max().map(|(_, Reverse(at), delimiter)| (at, delimiter))
}

fn records(text: &str, delimiter: u8) -> impl Iterator<Item = csv::Result<StringRecord>> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true);
    builder.from_reader(text.as_bytes()).into_records()
}

fn is_heading(cell: &str, heading: &str) -> bool {
    cell.trim().to_lowercase() == heading.trim().to_lowercase()
}
