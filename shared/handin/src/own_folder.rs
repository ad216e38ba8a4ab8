//! Finds where the work names its own files through its folder. Editors run `src/main.py` from the
//! folder above, so it may open `src/input.txt` or import `src.calc`. The submission has no `src`.

use std::collections::HashSet;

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

/// Lists the data files that the work opens through its own folder, each with that longer path.
pub fn wanted_copies(
    folder: &str,
    files: &Files,
    words: &Mentions,
    layout: &Layout,
) -> Vec<(String, String)> {
    let texts = |is_wanted: fn(&str) -> bool| {
        let wanted = files.by_name.iter().filter(move |(name, _)| is_wanted(name));
        wanted.map(|(_, content)| String::from_utf8_lossy(content))
    };
    let is_quoted = |part: &str| {
        let forms =
            ['"', '\''].map(|mark| [format!("{mark}{part}{mark}"), format!("{part}/{mark}")]);
        words.has_path(part)
            && texts(is_source).any(|text| forms.iter().flatten().any(|form| text.contains(form)))
    };
    // A folder `lab` would stand in the way of a program that is built as `lab`.
    let mut build_words = Mentions::default();
    texts(|name| is_build_file(name) || is_shell_script(name)).for_each(|it| build_words.add(&it));
    let may_be_built =
        |name: &str| name != "src" && (build_words.has_path(name) || layout.has_command_word(name));

    let ways_in = Vec::from_iter(folders_around(folder).map(|around| &folder[around.len()..]));
    let mut copies = Vec::new();
    for way_in in ways_in.into_iter().rev().skip(1).take(MAX_LEVELS) {
        let mut parts = way_in.split_terminator('/');
        if parts.clone().next().is_some_and(may_be_built) {
            continue;
        }
        let is_joined = parts.all(is_quoted);
        for name in files.by_name.keys().filter(|name| !is_source(name) && !layout.is_source(name))
        {
            let path = format!("{way_in}{name}");
            let is_named =
                words.has_path(&path) || is_joined && name.split('/').all(|it| words.has_path(it));
            let is_taken = |place: &str| files.by_name.contains_key(place.trim_end_matches('/'));
            if is_named && !folders_around(&path).chain([&*path]).any(is_taken) {
                copies.push((name.clone(), path));
            }
        }
    }
    copies
}

/// Fails if the work could run only in a folder of its old name, since it would then score a zero.
pub fn ensure_name_is_unused(
    folder: &str,
    files: &Files,
    words: &Mentions,
    layout: &Layout,
) -> anyhow::Result<()> {
    let name = file_name(folder.trim_end_matches('/'));
    let modules = HashSet::<_>::from_iter(files.by_name.keys().map(|path| module_of(path)));
    // The work or the assignment may have something else of the same name.
    if name.is_empty() || modules.contains(name) || layout.has_path_in(&format!("{name}/")) {
        return Ok(());
    }
    let imported = mentions::imported_modules(files);
    let leads_back_in = |import: &Vec<&str>| {
        let Some(place) = import.iter().position(|part| *part == name) else { return false };
        let is_own_module = import.get(place + 1).is_some_and(|next| modules.contains(next));
        !modules.contains(import[0]) && (is_own_module || modules.contains("__init__"))
    };
    for (path, content) in &files.by_name {
        let way_back = format!("../{name}/{path}");
        ensure!(
            !words.has_path(&way_back) && !words.has_path(way_back.trim_end_matches(".js")),
            "the work needs {way_back}, but its folder has another name when it is graded"
        );
        // Nothing runs the student's own tests, so what they import does not matter.
        if extension(path) == "py" && (layout.names(path) || imported.contains(stem(path))) {
            let source = String::from_utf8_lossy(content);
            ensure!(
                !mentions::unconditional_imports(&source).iter().any(leads_back_in),
                "{folder}{path} imports from {name}, but that folder is no package when it is graded"
            );
        }
    }
    Ok(())
}
