//! Finds where the work names its own files through its folder. Editors run `src/main.py` from the
//! folder above, so it may open `src/input.txt` or import `src.calc`. The submission has no `src`.

use std::collections::{BTreeSet, HashSet};

use anyhow::ensure;

use crate::files::Files;
use crate::layout::Layout;
use crate::mentions::{self, Mentions};
use crate::paths::{
    extension, file_name, folders_around, is_build_file, is_shell_script, is_source, module_of,
    stem,
};

/// A project's folder is at most this far above the work, as in `src/main/java`.
const MAX_LEVELS: usize = 3;

/// What the submission must gain for the work's paths to lead where they did.
#[derive(Default)]
pub struct Additions {
    /// Each data file's name, with the longer path by which the work opens it.
    pub copies: Vec<(String, String)>,
    /// The folders that the work may write to.
    pub folders: BTreeSet<String>,
}

/// Fails if the work could run only in a folder of its old name, since it would then score a zero.
pub fn additions(folder: &str, files: &Files, layout: &Layout) -> anyhow::Result<Additions> {
    let name = file_name(folder.trim_end_matches('/'));
    if name.is_empty() {
        return Ok(Additions::default());
    }
    let (mut quoted, mut build_words) = (HashSet::new(), Mentions::default());
    for (path, content) in &files.by_name {
        let is_own_test = ["test", "spec"].iter().any(|word| path.to_lowercase().contains(word));
        if is_build_file(path) || is_shell_script(path) {
            build_words.add(&String::from_utf8_lossy(content));
        } else if is_source(path) && (!is_own_test || layout.names(path)) {
            quoted.extend(
                mentions::quoted_paths(&String::from_utf8_lossy(content)).map(String::from),
            );
        }
    }
    // The work or the assignment may have another folder of the same name.
    let inner = format!("{name}/");
    if !files.by_name.keys().any(|path| path.starts_with(&inner)) && !layout.has_path_in(&inner) {
        ensure_no_way_back(name, files, &quoted)?;
        ensure_not_imported(folder, name, files, layout)?;
    }

    // A folder `lab` would stand in the way of a program that is built as `lab`.
    let may_be_built =
        |name: &str| name != "src" && (build_words.has_path(name) || layout.has_command_word(name));
    let is_taken = |path: &str| {
        let mut places = folders_around(path).chain([path]);
        places.any(|place| files.by_name.contains_key(place.trim_end_matches('/')))
    };
    let is_data = |path: &str| !is_source(path) && !layout.is_source(path);
    let is_joined = |path: &str| path.split('/').all(|part| quoted.contains(part));
    let ways_in = Vec::from_iter(folders_around(folder).map(|around| &folder[around.len()..]));
    let mut additions = Additions::default();
    for way_in in ways_in.into_iter().rev().skip(1).take(MAX_LEVELS) {
        if way_in.split('/').next().is_some_and(may_be_built) || is_taken(way_in) {
            continue;
        }
        for name in files.by_name.keys().filter(|name| is_data(name)) {
            let path = format!("{way_in}{name}");
            if (quoted.contains(&path) || is_joined(&path)) && !is_taken(&path) {
                additions.copies.push((name.clone(), path));
            }
        }
        let is_file_there = |path: &String| {
            path.strip_prefix(way_in).is_some_and(|name| name.contains('.') && is_data(name))
        };
        additions.folders.extend(quoted.iter().any(is_file_there).then(|| way_in.to_owned()));
    }
    Ok(additions)
}

/// A path such as `../src/input.txt` leaves the folder and comes back by its name.
fn ensure_no_way_back(name: &str, files: &Files, quoted: &HashSet<String>) -> anyhow::Result<()> {
    for path in files.by_name.keys() {
        let way_back = format!("../{name}/{path}");
        let is_used =
            quoted.contains(&way_back) || quoted.contains(way_back.trim_end_matches(".js"));
        let has_fallback = quoted.contains(path) || quoted.contains(&format!("{name}/{path}"));
        ensure!(
            !is_used || has_fallback,
            "the work needs {way_back}, but its folder has another name when it is graded"
        );
    }
    Ok(())
}

/// Only imports that are sure to run count, so this follows them from the assignment's own files.
fn ensure_not_imported(
    folder: &str,
    name: &str,
    files: &Files,
    layout: &Layout,
) -> anyhow::Result<()> {
    let sources = || files.by_name.keys().filter(|path| extension(path) == "py");
    let modules = HashSet::<_>::from_iter(sources().map(|path| module_of(path)));
    let mut exported = Mentions::default();
    if let Some(content) = files.by_name.get("__init__.py") {
        exported.add(&String::from_utf8_lossy(content));
    }
    let is_own = |part: &str| modules.contains(part) || exported.has_path(part);
    let is_start = |path: &&String| layout.names(path) || layout.has_word(stem(path));
    let mut waiting = Vec::from_iter(sources().filter(is_start));
    let mut seen = HashSet::<_>::from_iter(waiting.clone());
    while let Some(path) = waiting.pop() {
        let source = String::from_utf8_lossy(&files.by_name[path]);
        for parts in mentions::unconditional_imports(&source) {
            let leads_back_in = parts.windows(2).any(|pair| pair[0] == name && is_own(pair[1]));
            ensure!(
                !leads_back_in || modules.contains(parts[0]),
                "{folder}{path} imports from {name}, but that folder is no package when it is graded"
            );
            let imported = (1..=parts.len())
                .filter_map(|end| files.by_name.get_key_value(&(parts[..end].join("/") + ".py")));
            waiting.extend(imported.map(|(path, _)| path).filter(|path| seen.insert(path)));
        }
    }
    Ok(())
}
