//! Reads the code of a Jupyter notebook as plain Python. Its saved outputs are never read.

use serde::Deserialize;
use serde_json::json;

use super::decode;
use super::python::Lexer;
use crate::input::language::has_extension;

/// A cell that starts with one of these still holds Python. Any other `%%` cell does not.
const PYTHON_CELL_MAGICS: [&str; 4] = ["capture", "prun", "time", "timeit"];

/// A code cell. Each line keeps its number when IPython's own syntax is taken out.
#[derive(Debug, PartialEq, Eq)]
pub struct Cell {
    /// Its place among all of the notebook's cells, counted from 1.
    pub number: u64,
    pub code: String,
}

/// Says on which line of [`joined`] each cell starts.
#[derive(Debug, Default)]
pub struct CellStarts(Vec<(u64, u64)>);

#[derive(Deserialize)]
struct Notebook {
    cells: Vec<WrittenCell>,
}

#[derive(Deserialize)]
struct WrittenCell {
    cell_type: String,
    source: Option<Lines>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Lines {
    Joined(String),
    Listed(Vec<String>),
}

pub fn is_notebook(file_name: &str) -> bool {
    has_extension(file_name, &["ipynb"])
}

/// Returns the code cells of a notebook in format 4.
pub fn cells(content: &[u8]) -> serde_json::Result<Vec<Cell>> {
    let notebook: Notebook = serde_json::from_str(&decode(content))?;
    let code_cell = |(number, cell): (u64, WrittenCell)| {
        let code = match cell.source.filter(|_| cell.cell_type == "code")? {
            Lines::Joined(text) => text,
            Lines::Listed(lines) => lines.concat(),
        };
        Some(Cell { number, code: without_magics(&code.replace("\r\n", "\n"))? })
    };
    Ok((1..).zip(notebook.cells).filter_map(code_cell).collect())
}

/// Joins the cells into one source file.
pub fn joined(cells: &[Cell]) -> (String, CellStarts) {
    let (mut text, mut starts, mut line) = (String::new(), Vec::new(), 1);
    for Cell { number, code } in cells {
        let mut lexer = Lexer::default();
        code.split_inclusive('\n').for_each(|line| lexer.read(line.as_bytes()));
        // A cell with an open bracket or string cannot run, and would swallow the later ones.
        if lexer.is_between_statements() {
            starts.push((line, *number));
            line += code.matches('\n').count() as u64 + 1;
            text.extend([code, "\n"]);
        }
    }
    (text, CellStarts(starts))
}

impl CellStarts {
    /// Returns the number of the cell that holds a line, and the line's number in that cell.
    pub fn locate(&self, line: u64) -> Option<(u64, u64)> {
        let &(start, cell) =
            self.0[..self.0.partition_point(|&(start, _)| start <= line)].last()?;
        Some((cell, line + 1 - start))
    }
}

/// Returns `None` for a cell that holds no Python.
fn without_magics(code: &str) -> Option<String> {
    if let Some(magic) = code.trim_start().strip_prefix("%%") {
        if let Some(python) = python_for_writefile(magic) {
            return Some(python);
        }
        magic.split_whitespace().next().filter(|name| PYTHON_CELL_MAGICS.contains(name))?;
    }
    let (mut lexer, mut plain) = (Lexer::default(), String::new());
    let (mut is_continued, mut was_magic) = (false, false);
    for line in code.split_inclusive('\n') {
        let statement = line.trim();
        let replacement = match is_continued {
            true => was_magic.then(String::new),
            false => python_for(statement).filter(|_| lexer.is_between_statements()),
        };
        was_magic = replacement.is_some();
        is_continued = statement.ends_with('\\') && !statement.starts_with('#');
        let indent = &line[..line.len() - line.trim_start().len()];
        let line = replacement.map_or(line.into(), |python| format!("{indent}{python}\n"));
        lexer.read(line.as_bytes());
        plain += &line;
    }
    Some(plain)
}

fn python_for_writefile(magic: &str) -> Option<String> {
    let (line, content) = magic.split_once('\n')?;
    let name = line.strip_prefix("writefile ").or(line.strip_prefix("file "))?.trim();
    let (mode, name) = name.strip_prefix("-a ").map_or(("w", name), |name| ("a", name));
    // A JSON string is a Python string too.
    let (name, content) =
        (json!(name.trim().trim_matches(['"', '\''])), json!(format!("{content}\n")));
    Some(format!("with open({name}, '{mode}') as _file: _file.write({content})"))
}

/// Returns the Python that takes the place of a line in IPython's own syntax.
fn python_for(statement: &str) -> Option<String> {
    let is_name = |text: &str| {
        !text.is_empty() && text.chars().all(|it| it.is_alphanumeric() || "_.".contains(it))
    };
    let is_command = |text: &str| {
        text.starts_with(['%', '!'])
            || text.starts_with("pip install ")
            || text.starts_with("conda install ")
    };
    let are_names = |text: &str| text.split(',').all(|name| is_name(name.trim()));
    if let Some(timed) = statement.strip_prefix("%time ") {
        return Some(timed.trim_start().to_owned());
    }
    let assigned = statement.split_once('=');
    match assigned.filter(|(name, value)| are_names(name) && is_command(value.trim_start())) {
        Some((name, value)) => {
            Some(format!("{name}= {}", value.trim_start().strip_prefix("%time ").unwrap_or("None")))
        }
        None => {
            let asks_for_help = statement.contains('?') && is_name(statement.trim_matches('?'));
            (is_command(statement) || asks_for_help).then(|| "pass".into())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ipythons_syntax_is_taken_out_and_pythons_is_left_alone() {
        for (written, plain) in [
            ("%matplotlib inline\n!pip install a \\\n b\nx = 1", Some("pass\npass\n \nx = 1")),
            ("if x:\n    !echo it's\nlen?", Some("if x:\n    pass\npass\n")),
            ("%time y = f()\nfiles = !ls\nz = %time g()", Some("y = f()\nfiles = None\nz = g()\n")),
            ("%%time\nx = 1", Some("pass\nx = 1")),
            ("a, b = %time f()\npip install numpy", Some("a, b = f()\npass\n")),
            ("%%bash\nls", None),
        ] {
            assert_eq!(without_magics(written).as_deref(), plain, "{written}");
        }
        for python in
            ["x = (7\n% 2)", "x = 7 \\\n% 2", "s = \"\"\"\n%d\n!\n\"\"\"", "a != b  # why?"]
        {
            assert_eq!(without_magics(python).unwrap(), python);
        }
    }

    #[test]
    fn a_line_is_found_in_its_cell_whatever_other_cells_hold() {
        let notebook = json!({"cells": [
            {"cell_type": "markdown", "source": "import os"},
            {"cell_type": "code", "source": ["a = 1\r\n", "b = 2"], "outputs": [{"text": "import os"}]},
            {"cell_type": "code", "source": "print(("},
            {"cell_type": "code", "source": "\nimport sys"},
        ]});
        let (text, starts) = joined(&cells(format!("\u{feff}{notebook}").as_bytes()).unwrap());
        assert_eq!(text, "a = 1\nb = 2\n\nimport sys\n");
        assert_eq!([2, 4].map(|line| starts.locate(line)), [Some((2, 2)), Some((4, 2))]);
    }
}
