//! Compares two result sets, and shows rows as a table.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

use crate::text::words::shortened;

const ROWS_SHOWN: usize = 15;
const CELL_CHARS: usize = 40;
/// Every whole number below this is exactly a float.
const MAX_EXACT: f64 = (1_u64 << 53) as f64;

pub type Row = Vec<Value>;

#[derive(Debug, Clone, Deserialize)]
pub struct ResultSet {
    /// Rows that an assignment lists have no names for their columns.
    pub columns: Vec<String>,
    pub rows: Vec<Row>,
}

/// The rows that each of two sets has more often than the other.
pub struct Difference<'a> {
    pub missing: Vec<&'a Row>,
    pub unexpected: Vec<&'a Row>,
    pub is_in_order: bool,
}

/// Numbers are compared to `decimals` places, and by default to ten digits.
pub fn compare<'a>(
    expected: &'a [Row],
    actual: &'a [Row],
    decimals: Option<u64>,
) -> Difference<'a> {
    let keyed = |rows: &'a [Row]| {
        let key = |row: &Row| Vec::from_iter(row.iter().map(|value| comparable(value, decimals)));
        Vec::from_iter(rows.iter().map(|row| (key(row), row)))
    };
    let (expected, actual) = (keyed(expected), keyed(actual));
    let beyond = |own: &[(Vec<String>, &'a Row)], other: &[(Vec<String>, &'a Row)]| {
        let mut counts = HashMap::<_, isize>::new();
        other.iter().for_each(|(key, _)| *counts.entry(key).or_default() += 1);
        let mut is_left_over = |key| {
            let count = counts.entry(key).or_default();
            *count -= 1;
            *count < 0
        };
        own.iter().filter(|(key, _)| is_left_over(key)).map(|&(_, row)| row).collect()
    };
    Difference {
        missing: beyond(&expected, &actual),
        unexpected: beyond(&actual, &expected),
        is_in_order: expected.iter().map(|(key, _)| key).eq(actual.iter().map(|(key, _)| key)),
    }
}

/// SQLite has no booleans, and `4` and `4.0` are one number to it. The text `'4'` is not that number.
fn comparable(value: &Value, decimals: Option<u64>) -> String {
    match value {
        Value::Bool(is_true) => u8::from(*is_true).to_string(),
        Value::Number(number) if number.is_f64() => {
            let exact = number.as_f64().unwrap_or_default();
            let rounded = match decimals {
                _ if exact.fract() == 0.0 && exact.abs() < MAX_EXACT => exact.to_string(),
                Some(decimals) => format!("{exact:.*}", decimals as usize),
                None => format!("{exact:.9e}"),
            };
            // Adding zero turns -0 into 0.
            (rounded.parse().unwrap_or(exact) + 0.0).to_string()
        }
        other => other.to_string(),
    }
}

/// Returns the first rows in aligned columns, and the number of those that are left out.
pub fn table(columns: &[String], rows: &[&Row]) -> (String, usize) {
    let cell = |value: &Value| match value {
        Value::Null => "NULL".into(),
        Value::String(text) => format!("'{}'", shortened(text, CELL_CHARS).replace('\n', "⏎")),
        other => other.to_string(),
    };
    let heading =
        (!columns.is_empty()).then(|| columns.iter().map(|it| shortened(it, CELL_CHARS)).collect());
    let lines = rows.iter().take(ROWS_SHOWN).map(|row| Vec::from_iter(row.iter().map(cell)));
    let lines: Vec<Vec<String>> = heading.into_iter().chain(lines).collect();
    let width = |index| {
        lines.iter().filter_map(|line| Some(line.get::<usize>(index)?.chars().count())).max()
    };
    let line = |cells: &Vec<String>| {
        let padded = |(index, text)| format!("{text:0$}", width(index).unwrap_or_default());
        Vec::from_iter(cells.iter().enumerate().map(padded)).join(" | ").trim_end().to_owned()
    };
    (Vec::from_iter(lines.iter().map(line)).join("\n"), rows.len().saturating_sub(ROWS_SHOWN))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn rows_are_equal_as_sqlite_and_a_person_would_take_them() {
        for (expected, actual, decimals, differences) in [
            (json!([[4, true, 0.3, 0]]), json!([[4.0, 1, 0.1 + 0.2, -0.0]]), None, (0, 0)),
            (json!([[4], [null]]), json!([["4"], ["null"]]), None, (2, 2)),
            (json!([[1], [1], [2]]), json!([[2], [1]]), None, (1, 0)),
            (json!([[2.33], [3]]), json!([[7.0 / 3.0], [2.999]]), Some(2), (0, 0)),
            (json!([[2.33]]), json!([[7.0 / 3.0]]), None, (1, 1)),
            (
                json!([[9_007_199_254_740_993_u64]]),
                json!([[9_007_199_254_740_992_u64]]),
                None,
                (1, 1),
            ),
        ] {
            let [one, other] =
                [&expected, &actual].map(|rows| Vec::<Row>::deserialize(rows).unwrap());
            let found = compare(&one, &other, decimals);
            assert_eq!(
                (found.missing.len(), found.unexpected.len()),
                differences,
                "{expected} {actual}"
            );
        }
    }
}
