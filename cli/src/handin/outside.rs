//! Decides what becomes of the files that lie outside the work's folder.

use std::collections::HashSet;

use anyhow::ensure;

use super::files::Files;
use super::item::Item;
use super::layout::Layout;
use super::paths::{extension, file_name};
use super::words::{self, Words};

/// What the work may want from outside its folder.
pub struct Wants<'a> {
    layout: &'a Layout<'a>,
    words: &'a Words,
    /// The names of the work's own files, in any of its folders.
    own_names: HashSet<String>,
    /// The Python modules that the work imports and does not hold.
    foreign_modules: HashSet<String>,
}

impl<'a> Wants<'a> {
    pub fn of(files: &Files, words: &'a Words, layout: &'a Layout) -> Self {
        let own_names = files.by_name.keys().map(|name| file_name(name).to_owned()).collect();
        let mut foreign_modules = words::imported_modules(files);
        for name in files.by_name.keys() {
            foreign_modules.remove(module_of(name));
        }
        Self { layout, words, own_names, foreign_modules }
    }

    /// Editors run a program from the project's folder, so `src/Main.java` may open an `input.txt`
    /// that lies beside `src`. Such a file is put where the program will look for it.
    pub fn takes_along(&self, name: &str) -> bool {
        // A bare word such as `LICENSE` or `notes` in a comment is too little to go by.
        name.contains(['.', '/'])
            && (self.words.has_path(name) || self.layout.names(name))
            && !self.layout.is_source(name)
    }

    /// Fails if the work could not run without the file, since it would then score a zero.
    pub fn ensure_unused(&self, item: &Item) -> anyhow::Result<()> {
        let name = item.name.as_str();
        let is_reached = |path: &str| self.words.has_path(&format!("../{path}"));
        let is_used = match &*extension(name) {
            _ if is_reached(name) || self.layout.needs_build_file(name) => true,
            "py" => self.foreign_modules.contains(module_of(name)),
            "js" => is_reached(name.trim_end_matches(".js")),
            "h" | "hpp" => self.words.has_name(file_name(name)),
            _ => false,
        };
        ensure!(
            !is_used || self.own_names.contains(file_name(name)),
            "the work needs {}, which is outside its folder",
            item.origin
        );
        Ok(())
    }
}

/// Returns the name under which Python imports the file, or the package that holds it.
fn module_of(path: &str) -> &str {
    path.split(['/', '.']).next().unwrap_or_default()
}
