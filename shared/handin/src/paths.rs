//! Splits a path within a hand-in into its parts, and tells the kind of a file from its name.

use gradefleet_engine::language::Languages;

const BUILD_FILES: [&str; 10] = [
    "Makefile",
    "makefile",
    "GNUmakefile",
    "CMakeLists.txt",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "package.json",
    "go.mod",
    "Cargo.toml",
];

/// Splits `a/b/c` into `a/b/` and `c`.
pub fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

pub fn folder_of(path: &str) -> &str {
    split(path).0
}

pub fn file_name(path: &str) -> &str {
    split(path).1
}

/// Returns the name under which Python imports the file, or the package that holds it.
pub fn module_of(path: &str) -> &str {
    path.split(['/', '.']).next().unwrap_or_default()
}

/// Lists the folders around a path, from the outside in: ``, `a/` and `a/b/` for `a/b/c`.
pub fn folders_around(path: &str) -> impl Iterator<Item = &str> {
    [""].into_iter().chain(path.match_indices('/').map(|(end, _)| &path[..=end]))
}

/// Returns the file's name without its last extension.
pub fn stem(path: &str) -> &str {
    let name = file_name(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// Returns the last extension in lower case, or nothing if the file has none.
pub fn extension(path: &str) -> String {
    file_name(path).rsplit_once('.').map_or("", |(_, ending)| ending).to_ascii_lowercase()
}

/// Returns whether the file is in a programming language that can be graded. A script or a query
/// does not count, because it more often helps a program than is one.
pub fn is_program_source(path: &str) -> bool {
    let mut languages = Languages::shipped().all().iter().filter(|it| !it.definition().auxiliary);
    languages.any(|language| language.is_source_or_header(path))
}

pub fn is_source(path: &str) -> bool {
    is_program_source(path) || ["html", "css"].contains(&&*extension(path))
}

pub fn is_shell_script(path: &str) -> bool {
    ["sh", "bash"].contains(&&*extension(path))
}

pub fn is_build_file(path: &str) -> bool {
    BUILD_FILES.contains(&file_name(path))
}
