//! Decides what becomes of the files that lie outside the work's folder.

use std::collections::HashSet;

use anyhow::ensure;

use crate::files::Files;
use crate::item::Item;
use crate::layout::Layout;
use crate::mentions::{self, Mentions};
use crate::paths::{extension, file_name, folder_of, is_shell_script, is_source, module_of, stem};

/// Programs name the folder above theirs in these ways when they put a path together.
const WAYS_UP: [&str; 5] =
    ["\"..\"", "'..'", ".parent.parent", ".parents[", "dirname(os.path.dirname("];

/// Tells which files outside the work's folder the work needs.
pub struct OutsideNeeds<'a> {
    layout: &'a Layout<'a>,
    words: &'a Mentions,
    /// The names of the work's own files, in any of its folders.
    own_names: HashSet<String>,
    /// The Python modules that the work imports and does not hold.
    foreign_modules: HashSet<String>,
    /// The neighbouring parts of the work's Java imports, such as `util/Stack` or `util/*`.
    java_imports: HashSet<String>,
    /// The words of the student's scripts that the assignment runs.
    script_words: Mentions,
    /// Whether the source builds a path that leads out of its folder.
    goes_up: bool,
}

impl<'a> OutsideNeeds<'a> {
    pub fn of(files: &Files, words: &'a Mentions, layout: &'a Layout) -> Self {
        let own_names = files.by_name.keys().map(|name| file_name(name).to_owned()).collect();
        let mut foreign_modules = mentions::imported_modules(files);
        for name in files.by_name.keys() {
            foreign_modules.remove(module_of(name));
        }
        let mut script_words = Mentions::default();
        for (name, content) in &files.by_name {
            if is_shell_script(name) && layout.names(name) {
                script_words.add(&String::from_utf8_lossy(content));
            }
        }
        let java_imports = mentions::java_imports(files);
        let goes_up =
            files.by_name.iter().filter(|(name, _)| is_source(name)).any(|(_, source)| {
                let source = String::from_utf8_lossy(source);
                WAYS_UP.iter().any(|way| source.contains(way))
            });
        Self { layout, words, own_names, foreign_modules, java_imports, script_words, goes_up }
    }

    /// Editors run a program from the project's folder, so `src/Main.java` may open an `input.txt`
    /// that lies beside `src`. Such a file is put where the program will look for it.
    pub fn takes_along(&self, name: &str) -> bool {
        // A bare word such as `LICENSE` or `notes` in a comment is too little to go by.
        let is_named = self.words.has_path(name) || self.layout.names(name);
        name.contains(['.', '/'])
            && (is_named || self.names_each_part_of(name) && !self.goes_up)
            && !self.layout.is_source(name)
    }

    /// Returns whether the work may put the path together, as in `os.path.join("data", "in.txt")`.
    fn names_each_part_of(&self, path: &str) -> bool {
        file_name(path).contains('.') && path.split('/').all(|part| self.words.has_path(part))
    }

    /// Fails if the work could not run without the file, since it would then score a zero.
    pub fn ensure_unused(&self, item: &Item) -> anyhow::Result<()> {
        let name = item.name.as_str();
        let is_reached = |path: &str| self.words.has_path(&format!("../{path}"));
        let is_used = match &*extension(name) {
            _ if is_reached(name) || self.layout.needs_build_file(name) => true,
            _ if self.goes_up && !is_source(name) && self.names_each_part_of(name) => true,
            _ if is_source(name) && self.script_words.has_path(name) => true,
            "java" => {
                let package = file_name(folder_of(name).trim_end_matches('/'));
                let imports = |class| self.java_imports.contains(&format!("{package}/{class}"));
                imports(stem(name)) || imports("*") && self.words.has_name(stem(name))
            }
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
