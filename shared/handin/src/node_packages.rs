//! Keeps the packages in a hand-in's `node_modules` that the work imports, and those that they
//! depend on. A sandbox has no network, so the work could not run without them.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use gradefleet_engine::language::Language;
use serde_json::Value;
use walkdir::WalkDir;

use crate::archive::{composed, is_litter};
use crate::files::Files;
use crate::item::Item;
use crate::location::{Location, PackageFiles};
use crate::notes::{Action, Notes};
use crate::paths::file_name;

const FOLDER: &str = "node_modules/";
const MANIFEST: &str = "package.json";
const DEPENDENCY_KEYS: [&str; 3] = ["dependencies", "optionalDependencies", "peerDependencies"];
/// A file with one of these words in its path imports the student's own tools, which are large and
/// which the work does not need.
const TOOL_WORDS: [&str; 5] = ["test", "tests", "spec", "config", "gulpfile"];

/// Returns the package's name if `folder` is one that npm installed, such as `node_modules/@a/b/`.
pub fn name_of(folder: &str) -> Option<&str> {
    let (around, package) = folder.rsplit_once(FOLDER)?;
    let package = package.strip_suffix('/')?;
    let slashes = usize::from(package.starts_with('@'));
    let is_package =
        (around.is_empty() || around.ends_with('/')) && package.matches('/').count() == slashes;
    is_package.then_some(package)
}

/// Adds to `files` those of the `installed` packages that they need. Returns the names of the added
/// files that are not the student's own code.
pub fn add_imported(
    files: &mut Files,
    installed: Vec<Item>,
    notes: &mut Notes,
) -> anyhow::Result<BTreeSet<String>> {
    let mut libraries = BTreeSet::new();
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for item in &installed {
        by_name.entry(name_of(&item.name).unwrap_or_default()).or_default().push(item);
    }
    let mut wanted = if by_name.is_empty() { BTreeSet::new() } else { imported_by(files) };
    while let Some(package) = wanted.pop_first() {
        for item in by_name.remove(package.as_str()).unwrap_or_default() {
            let Location::NodePackage(content) = &item.location else { continue };
            notes.add(Action::KeptPackages, &item.origin);
            let listed = list(content)?;
            // Every package from npm has a manifest, so the student wrote one that has none.
            let is_library = listed.iter().any(|(within, _)| within == MANIFEST);
            for (within, location) in listed.iter() {
                let name = format!("{}{within}", item.name);
                let added = location.read(|content| files.add(&name, content));
                added.with_context(|| format!("the work needs the package {package}"))?;
                if file_name(&name) == MANIFEST {
                    wanted.extend(dependencies_in(&files.by_name[&name]));
                }
                libraries.extend(is_library.then_some(name));
            }
        }
    }
    Ok(libraries)
}

fn list(package: &PackageFiles) -> anyhow::Result<Arc<Vec<(String, Location)>>> {
    let folder = match package {
        PackageFiles::Listed(files) => return Ok(files.clone()),
        PackageFiles::InFolder(folder) => folder,
    };
    let mut files = Vec::new();
    let walk = WalkDir::new(folder).into_iter();
    for entry in walk.filter_entry(|entry| !is_litter(&entry.file_name().to_string_lossy())) {
        let entry = entry?;
        if entry.file_type().is_file() {
            let name = composed(&entry.path().strip_prefix(folder)?.to_string_lossy());
            files.push((name, Location::Disk(PathBuf::from(entry.path()))));
        }
    }
    Ok(Arc::new(files))
}

/// Returns the packages that the work's JavaScript may import. A name too many does no harm.
fn imported_by(files: &Files) -> BTreeSet<String> {
    let is_of_a_tool = |name: &str| {
        let folders_and_name = name.split(['/', '.', '_', '-']);
        // A module that is just called `config.js` is a part of the program.
        file_name(name) != "config.js" && { folders_and_name }
            .any(|word| TOOL_WORDS.contains(&word))
    };
    let mut packages = BTreeSet::new();
    for (name, content) in &files.by_name {
        if !Language::Node.is_source(name) || is_of_a_tool(name) {
            continue;
        }
        let text = String::from_utf8_lossy(content);
        let may_import =
            |line: &&str| ["require", "import", "from"].iter().any(|word| line.contains(word));
        let lines = text.lines().filter(may_import);
        packages
            .extend(lines.flat_map(|line| line.split(['"', '\'', '`']).skip(1)).map(package_of));
    }
    packages
}

/// Returns the package in a specifier such as `lodash/fp` or `@a/b/c.js`.
fn package_of(specifier: &str) -> String {
    let specifier = specifier.rsplit(FOLDER).next().unwrap_or_default();
    let parts = if specifier.starts_with('@') { 2 } else { 1 };
    Vec::from_iter(specifier.split('/').take(parts)).join("/")
}

fn dependencies_in(manifest: &[u8]) -> Vec<String> {
    let manifest: Value = serde_json::from_slice(manifest).unwrap_or_default();
    let lists = DEPENDENCY_KEYS.iter().filter_map(|key| manifest[key].as_object());
    lists.flat_map(|list| list.keys().cloned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_packages_own_folder_has_its_name() {
        for (folder, expected) in [
            ("node_modules/a/", Some("a")),
            ("lab/node_modules/@scope/a/", Some("@scope/a")),
            ("node_modules/@scope/", None),
            ("node_modules/a/lib/", None),
            ("node_modules/", None),
            ("old_node_modules/a/", None),
        ] {
            assert_eq!(name_of(folder), expected, "{folder}");
        }
    }
}
