//! Indexes the files and modules that a text may be naming. The text is searched once, so that
//! asking about thousands of files stays cheap.

use std::collections::HashSet;

use gradefleet_engine::language::Language;

use crate::files::Files;
use crate::paths::file_name;

const MAX_WORD_BYTES: usize = 255;
const QUOTES: [char; 3] = ['"', '\'', '`'];

#[derive(Default)]
pub struct Mentions {
    /// Each word or quoted text that could be a path, without a leading `./`.
    paths: HashSet<String>,
    /// The last part of each of those paths, and the package in a name such as `shapes.Circle`.
    names: HashSet<String>,
}

impl Mentions {
    pub fn add(&mut self, text: &str) {
        let words =
            text.split(|letter: char| !letter.is_alphanumeric() && !"_-+./".contains(letter));
        // Only quotes show where a name with spaces starts and ends.
        let quoted = text.lines().flat_map(|line| line.split(QUOTES).skip(1));
        for word in words.chain(quoted).chain([text]).filter(|word| word.len() <= MAX_WORD_BYTES) {
            // The sandbox's working directory is `/app`.
            let path = word.trim_start_matches("/app/").trim_start_matches("./");
            let path = path.trim_end_matches(['.', '/']);
            if !path.is_empty() && !self.paths.contains(path) {
                self.paths.insert(path.to_owned());
                self.names.insert(file_name(path).to_owned());
                self.names.extend(path.split_once('.').map(|(package, _)| package.to_owned()));
            }
        }
    }

    pub fn has_path(&self, path: &str) -> bool {
        self.paths.contains(path)
    }

    /// Returns whether a file of this name is mentioned, in any folder.
    pub fn has_name(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.paths.iter().map(String::as_str)
    }
}

/// Returns every word of the Python files' import statements.
pub fn imported_modules(files: &Files) -> HashSet<String> {
    let mut modules = HashSet::new();
    for (_, content) in files.by_name.iter().filter(|(name, _)| Language::Python.is_source(name)) {
        for line in String::from_utf8_lossy(content).lines().filter(|line| line.contains("import"))
        {
            let code = line.split('#').next().unwrap_or_default();
            for statement in code.split([';', ':']).map(str::trim_start) {
                let words = statement
                    .split(|letter: char| !letter.is_alphanumeric() && !"_-".contains(letter));
                let is_import =
                    ["import ", "from "].iter().any(|start| statement.starts_with(start))
                        || ["import_module(", "__import__("]
                            .iter()
                            .any(|call| statement.contains(call));
                modules
                    .extend(words.filter(|word| is_import && !word.is_empty()).map(str::to_owned));
            }
        }
    }
    modules
}

/// Returns what stands between two quotes on a line, without a leading `./` or a last slash.
pub fn quoted_paths(source: &str) -> impl Iterator<Item = &str> {
    let between = source.lines().filter_map(|line| line.rsplit_once(QUOTES));
    let pieces = between.flat_map(|(line, _)| line.split(QUOTES).skip(1));
    pieces.map(|piece| piece.trim_start_matches("./").trim_end_matches('/'))
}

/// Returns the parts of each name that Python source imports outside any block: `a`, `b` and `c`
/// for `from a.b import c`. An import within a block may be guarded, or never reached.
pub fn unconditional_imports(source: &str) -> Vec<Vec<&str>> {
    let mut imports = Vec::new();
    // Every second piece between triple quotes is text.
    let code = source.split("\"\"\"").step_by(2).flat_map(|piece| piece.split("'''").step_by(2));
    let lines = code.flat_map(str::lines).filter(|line| line.len() <= MAX_WORD_BYTES);
    for line in lines.filter_map(|line| line.split(['#', ';']).next()) {
        if let Some(modules) = line.strip_prefix("import ") {
            let modules = modules.split(',').filter_map(|it| it.split_whitespace().next());
            imports.extend(modules.map(|module| Vec::from_iter(module.split('.'))));
        } else if let Some((module, names)) =
            line.strip_prefix("from ").and_then(|rest| rest.split_once(" import "))
        {
            let first = names.split([' ', ',', '(', ')']).find(|name| !name.is_empty());
            imports.push(Vec::from_iter(module.trim().split('.').chain(first)));
        }
    }
    imports
}

/// Returns each pair of neighbouring parts in the Java files' imports, such as `util/Stack`.
pub fn java_imports(files: &Files) -> HashSet<String> {
    let mut imports = HashSet::new();
    for (_, content) in files.by_name.iter().filter(|(name, _)| Language::Java.is_source(name)) {
        for statement in String::from_utf8_lossy(content).split([';', '\n']) {
            let Some(imported) = statement.trim().strip_prefix("import ") else { continue };
            let imported = imported.trim_start_matches("static ").trim();
            if !imported.starts_with("java.") && !imported.starts_with("javax.") {
                // A static import ends in a member, so every pair of parts is taken.
                let parts = Vec::from_iter(imported.split('.'));
                imports.extend(parts.windows(2).map(|pair| pair.join("/")));
            }
        }
    }
    imports
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_found_in_commands_and_in_quotes() {
        let mut words = Mentions::default();
        words.add(
            "gcc -o ./out/sum src/*.c && cat 'my data.txt' /app/in.txt\nimport shapes.Circle;",
        );
        for path in ["out/sum", "my data.txt", "in.txt", "shapes.Circle"] {
            assert!(words.has_path(path), "{path}");
        }
        assert!(words.has_name("sum") && words.has_name("shapes") && !words.has_path("sum"));
    }
}
