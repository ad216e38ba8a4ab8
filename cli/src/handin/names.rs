//! Chooses the names under which submissions are shown.

use std::path::{Path, PathBuf};

/// Returns the paths without the folders that all of them share.
pub fn distinguishing(paths: &[PathBuf]) -> Vec<String> {
    let whole = |path: &PathBuf| std::path::absolute(path).unwrap_or_else(|_| path.clone());
    let paths = Vec::from_iter(paths.iter().map(whole));
    let mut parents = paths.first().into_iter().flat_map(|first| first.ancestors().skip(1));
    let holds_all =
        |parent: &&Path| paths.iter().all(|path| path != parent && path.starts_with(parent));
    let shared = parents.find(holds_all).unwrap_or(Path::new(""));
    let name = |path: &PathBuf| path.strip_prefix(shared).unwrap_or(path).display().to_string();
    paths.iter().map(name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_keep_just_what_tells_submissions_apart() {
        for (paths, expected) in [
            (&["class/a/", "./class/b.zip"][..], &["a", "b.zip"][..]),
            (&["class/a/main.py", "class/b/main.py"], &["a/main.py", "b/main.py"]),
            (&["/x/a", "/y"], &["x/a", "y"]),
            (&["."], &["cli"]),
        ] {
            assert_eq!(distinguishing(&Vec::from_iter(paths.iter().map(PathBuf::from))), expected);
        }
    }
}
