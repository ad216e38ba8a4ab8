//! Decides which of a submission's notebooks are its code, and turns them into Python files.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use serde_json::json;

use super::Job;
use crate::input::files::{File, file_name};
use crate::input::language::Grammar;
use crate::syntax::notebook::{self, Cell, CellStarts, is_notebook};
use crate::verdict::Failure;

const LOADER: &str = include_str!("run_notebook.py");

/// The notebooks that count as code, by their names.
#[derive(Default)]
pub(super) struct Notebooks(HashMap<String, serde_json::Result<Vec<Cell>>>);

impl Job<'_> {
    /// A notebook counts if the assignment requires it. So does any other, unless the assignment
    /// requires Python files, or the notebook has been exported to one.
    pub(super) async fn read_notebooks(&mut self) -> Result<(), Failure> {
        let (files, language) = (&self.submission.files, self.language);
        let mut notebooks =
            Vec::from_iter(files.iter().filter(|file| is_notebook(&file.name)).cloned());
        if notebooks.is_empty() || language.grammar() != Some(Grammar::Python) {
            return Ok(());
        }
        let required = &self.assignment.setup.block(language).required_files;
        let wants_python_files = required.iter().any(|name| language.is_source(name));
        let paths = HashSet::<_>::from_iter(files.iter().map(File::path));
        notebooks.retain(|file| {
            required.contains(&file.name)
                || !wants_python_files && !paths.contains(&module_of(file))
        });
        // A notebook may hold megabytes of pictures.
        let read = move || {
            notebooks.into_iter().map(|it| (it.name, notebook::cells(&it.content))).collect()
        };
        self.notebooks = Notebooks(tokio::task::spawn_blocking(read).await?);
        Ok(())
    }
}

impl Notebooks {
    /// Returns a Python module that runs the file, if it is a notebook. `time` is the longest that a
    /// test lets it run.
    pub fn as_module(&self, file: &File, time: Duration) -> Option<File> {
        let read = self.0.get(&file.name)?;
        let cells = read.iter().flatten().map(|cell| json!([cell.number, cell.code]));
        let notebook = json!({
            "name": file_name(&file.name),
            "cells": Vec::from_iter(cells),
            "damage": read.as_ref().err().map(ToString::to_string),
            "seconds": time.as_secs_f64(),
        });
        // A JSON string is a Python string too. The loader has its own names, apart from the cells'.
        let (loader, notebook) = (json!(LOADER), json!(notebook.to_string()));
        let run = format!(
            "exec(compile({loader}, '<notebook>', 'exec'), own), own['run'](globals(), {notebook})"
        );
        Some(File::new(
            module_of(file),
            format!("(lambda own: ({run}))({{'__name__': 'notebook'}})\n"),
        ))
    }

    /// Returns the file with only its code as its content, if it is a notebook that can be read.
    pub fn as_source(&self, file: &File) -> Option<(File, CellStarts)> {
        let (text, starts) = notebook::joined(self.0.get(&file.name)?.as_ref().ok()?);
        // The numbers of changed lines are those of the notebook's JSON, and say nothing of its cells.
        let changed_lines = file.changed_lines.clone().filter(|lines| lines.is_empty());
        Some((File { content: text.into(), changed_lines, ..file.clone() }, starts))
    }
}

fn module_of(notebook: &File) -> String {
    let path = notebook.path();
    format!("{}.py", path.rsplit_once('.').map_or(&*path, |(stem, _)| stem))
}
