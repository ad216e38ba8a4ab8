//! Reads the cells of a workbook's first sheet.

use std::io::{Cursor, read_to_string};

use quick_xml::escape::unescape;
use serde_json::{Value, json};
use zip::ZipArchive;

/// Returns the rows. A cell is a text, a number, or null if it is empty. A formula fails the test.
pub fn rows(workbook: &[u8]) -> Value {
    let mut archive = ZipArchive::new(Cursor::new(workbook)).unwrap();
    let [strings, sheet] = ["xl/sharedStrings.xml", "xl/worksheets/sheet1.xml"]
        .map(|name| read_to_string(archive.by_name(name).unwrap()).unwrap());
    assert!(!sheet.contains("<f>"), "{sheet}");
    let texts = Vec::from_iter(
        strings.split("<si>").skip(1).map(|item| unescape(between(item, ">", "</t>")).unwrap()),
    );
    let mut rows = Vec::<Vec<Value>>::new();
    for row in sheet.split("<row ").skip(1) {
        let mut cells = vec![Value::Null; rows.first().map_or(0, Vec::len)];
        for cell in row.split("<c r=\"").skip(1) {
            let (column, value) =
                (usize::from(cell.as_bytes()[0] - b'A'), between(cell, "<v>", "</v>"));
            cells.resize(cells.len().max(column + 1), Value::Null);
            cells[column] = match cell.contains("t=\"s\"") {
                true => json!(texts[value.parse::<usize>().unwrap()]),
                false => json!(value.parse::<f64>().unwrap()),
            };
        }
        rows.push(cells);
    }
    json!(rows)
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    text.split_once(start).unwrap().1.split_once(end).unwrap().0
}
