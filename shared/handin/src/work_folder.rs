//! Tells from the names of a hand-in's files which folder holds the work. A folder is the empty
//! text for the top, or a path that ends in a slash.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{bail, ensure};

use crate::layout::Layout;
use crate::notes::listed;
use crate::paths::{extension, file_name, folder_of, folders_around, is_source, split, stem};
use crate::renamed::NumberedName;

/// A folder of one of these names is a part of a project, and not a wrapping around it.
const PROJECT_FOLDERS: [&str; 5] = ["src", "source", "lib", "app", "public"];

/// The wanted paths that are found from each folder.
type Matches<'a> = BTreeMap<&'a str, BTreeSet<String>>;

/// Returns the one folder that has all the required files. A copy of them further inside it, such
/// as a backup, does not count.
pub fn with_required_files<'a>(
    names: &[&'a str],
    layout: &Layout,
) -> anyhow::Result<Option<&'a str>> {
    let mut matches = matches(names, |path| layout.requires(path));
    matches.retain(|_, found| layout.is_complete(|name| found.contains(name)));
    let folder = match outermost(&matches)[..] {
        [] => return Ok(None),
        [only] => only,
        ref several => bail!(ambiguous(several)),
    };
    ensure_no_rival(names, folder, &Vec::from_iter(layout.required_files().flatten()))?;
    Ok(Some(folder))
}

/// The work may be a misnamed or unfinished one further out, and `folder` only the starter code.
fn ensure_no_rival(names: &[&str], folder: &str, wanted: &[&String]) -> anyhow::Result<()> {
    let is_further_out =
        |name: &str| folder.starts_with(folder_of(name)) && !name.starts_with(folder);
    let resembles_wanted = |name: &str| {
        let name = file_name(name).to_lowercase();
        wanted.iter().filter(|wanted| is_source(wanted)).any(|wanted| {
            let wanted = file_name(wanted).to_lowercase();
            name == wanted
                || name == format!("{wanted}.txt")
                || name.starts_with(&format!("{} (", stem(&wanted))) && is_source(&name)
        })
    };
    if let Some(rival) = names.iter().find(|name| is_further_out(name) && resembles_wanted(name)) {
        bail!("it is not clear whether the work is {rival} or what is in {folder}");
    }
    Ok(())
}

/// Returns whether the assignment's commands would find none of their source files, from any
/// folder.
pub fn lacks_run_sources(names: &[&str], layout: &Layout) -> bool {
    layout.runs_each_kind_of(names) && matches(names, |path| layout.runs(path)).is_empty()
}

/// Returns the likeliest folder where none has all the required files, or none are required.
/// `is_archive` allows for the folder that packing a project puts around it.
pub fn likeliest<'a>(
    names: &[&'a str],
    layout: &Layout,
    is_archive: bool,
) -> anyhow::Result<&'a str> {
    // From here, the feedback names just the files that really are missing.
    if let Some(folder) = best(&matches(names, |path| layout.requires(path)))? {
        return Ok(folder);
    }
    let code = Vec::from_iter(names.iter().copied().filter(|name| layout.is_code(name)));
    let with_code = BTreeSet::from_iter(code.iter().map(|name| folder_of(name)));
    let mut named = matches(&code, |path| layout.names(path) || layout.needs_build_file(path));
    named.retain(|folder, _| {
        !folder.split_terminator('/').any(|part| layout.has_command_folder(part))
            && folders_around(folder).all(|around| around == *folder || !with_code.contains(around))
    });
    if let Some(folder) = best(&named)? {
        return Ok(folder);
    }
    let around = around_all_code(names, &code, layout, is_archive);
    // Some code may be left outside only if the commands would otherwise find nothing to run.
    let runnable = matches(&code, |path| layout.runs(path));
    let is_named_by_a_command =
        |folder: &&str| folder.split_terminator('/').any(|part| layout.has_command_folder(part));
    if folders_around(around).any(|folder| runnable.contains_key(folder))
        || runnable.keys().any(is_named_by_a_command)
        || !layout.runs_each_kind_of(&code)
    {
        return Ok(around);
    }
    match outermost(&runnable)[..] {
        [] => Ok(around),
        [only] => {
            ensure_no_rival(names, only, &Vec::from_iter(layout.run_sources())).map(|()| only)
        }
        ref several => bail!(ambiguous(several)),
    }
}

/// Chooses among the folders that hold all the code, so that a wrong choice loses none of it.
fn around_all_code<'a>(
    names: &[&'a str],
    code: &[&'a str],
    layout: &Layout,
    is_archive: bool,
) -> &'a str {
    let held = if code.is_empty() { names } else { code };
    let mut around = Vec::from_iter(folders_around(held.first().unwrap_or(&"")));
    around.retain(|folder| held.iter().all(|name| name.starts_with(folder)));
    let within = |folder: &'a str| code.iter().map(move |name| &name[folder.len()..]);
    // The code cannot be taken out of a package, or out of a folder that the assignment names.
    let is_fixed = |folder: &'a str| {
        let name = file_name(folder.trim_end_matches('/'));
        let is_module_of_its_name =
            within(folder).any(|path| !path.contains('/') && stem(path) == name);
        within(folder).any(|path| path == "__init__.py")
            || layout.has_path_in(&format!("{name}/"))
            || layout.has_word(name) && !is_module_of_its_name && !layout.builds(name)
    };
    let is_project_folder =
        |folder: &str| PROJECT_FOLDERS.contains(&file_name(folder.trim_end_matches('/')));
    let is_start =
        |folder: &'a str| within(folder).any(|path| is_expected(path, layout, is_archive));
    let free = around.iter().take_while(|&&folder| {
        folder.is_empty() || !(is_fixed(folder) || layout.is_unseen() && is_project_folder(folder))
    });
    if let Some(folder) =
        free.copied().find(|&folder| is_start(folder)).filter(|start| !start.is_empty())
    {
        return folder;
    }
    let is_from_packing = |folder: &'a str| match names.iter().all(|name| name.starts_with(folder))
    {
        true => !within(folder).any(|path| path == "__init__.py") && !layout.has_path_in(folder),
        false => !is_fixed(folder) && !is_project_folder(folder),
    };
    around
        .get(1)
        .copied()
        .filter(|&folder| is_archive && is_from_packing(folder))
        .unwrap_or_default()
}

/// Returns whether anything suggests that the assignment looks for code at `path`.
fn is_expected(path: &str, layout: &Layout, is_archive: bool) -> bool {
    if layout.is_unseen() {
        return is_archive && Layout::is_usual_entry_file(path);
    } else if let Some((folder, _)) = path.split_once('/') {
        return layout.has_command_folder(folder);
    }
    let ending = extension(path);
    // Unit tests import the student's modules without their extensions.
    let is_imported = ["py", "js", "mjs", "cjs"].contains(&&*ending) && layout.has_word(stem(path));
    // These are commands such as `java Calculator` and `gcc *.c`.
    is_imported
        || layout.has_command_word(stem(path))
        || layout.has_command_word(&format!(".{ending}"))
}

/// A file that Canvas has renamed counts under each name that it may have had.
fn matches<'a>(names: &[&'a str], is_wanted: impl Fn(&str) -> bool) -> Matches<'a> {
    let mut matches = Matches::new();
    for name in names {
        let originals =
            Vec::from_iter(NumberedName::read_each(name).map(|numbered| numbered.original));
        for folder in folders_around(split(name).0) {
            for path in originals.iter().map(String::as_str).chain([*name]) {
                if is_wanted(&path[folder.len()..]) {
                    matches.entry(folder).or_default().insert(path[folder.len()..].to_owned());
                }
            }
        }
    }
    matches
}

fn outermost<'a>(matches: &Matches<'a>) -> Vec<&'a str> {
    let is_outermost = |folder: &&str| {
        folders_around(folder).all(|around| around == *folder || !matches.contains_key(around))
    };
    matches.keys().copied().filter(is_outermost).collect()
}

/// Returns the folder with the most matches, of those that lie in no other with any.
fn best<'a>(matches: &Matches<'a>) -> anyhow::Result<Option<&'a str>> {
    let mut folders = outermost(matches);
    let most = folders.iter().map(|folder| matches[folder].len()).max();
    folders.retain(|folder| Some(matches[folder].len()) == most);
    ensure!(folders.len() <= 1, ambiguous(&folders));
    Ok(folders.pop())
}

fn ambiguous(folders: &[&str]) -> String {
    format!("it is not clear which folder holds the work: {}", listed(folders.iter().copied()))
}
