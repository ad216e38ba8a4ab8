//! Recognises what tools leave in a project: environments, dependencies, editors' files and the
//! folders of builds. A common name such as `env`, `build` or `target` proves nothing, so such a
//! folder is known by what the tool writes in it or beside it.

use std::collections::{BTreeSet, HashMap};

use crate::item::Item;
use crate::layout::Layout;
use crate::location::Location;
use crate::node_packages;
use crate::notes::Action::{self, *};
use crate::notes::Notes;
use crate::paths::{extension, folders_around, is_build_file, is_source, split};

/// Only their tools use these names.
const EDITOR_FOLDERS: [&str; 11] = [
    ".lh/",
    ".ipynb_checkpoints/",
    ".virtual_documents/",
    ".idea/",
    ".vscode/",
    ".vs/",
    ".spyproject/",
    ".ccls-cache/",
    ".svn/",
    ".hg/",
    "xcuserdata/",
];
const DEPENDENCY_FOLDERS: [&str; 9] = [
    "bower_components/",
    "__pypackages__/",
    ".pythonlibs/",
    ".eggs/",
    ".npm/",
    ".pnpm-store/",
    ".yarn/",
    ".m2/",
    ".pixi/",
];
const BUILD_FOLDERS: [&str; 11] = [
    "CMakeFiles/",
    "autom4te.cache/",
    ".gradle/",
    ".mypy_cache/",
    ".pytest_cache/",
    ".ruff_cache/",
    ".tox/",
    ".nox/",
    ".next/",
    ".nyc_output/",
    ".parcel-cache/",
];
const BUILD_FOLDER_ENDINGS: [&str; 3] = [".dSYM/", ".egg-info/", ".tlog/"];
/// These are the folders of a virtual environment, on Unix and on Windows.
const ENVIRONMENT_FOLDERS: [&str; 9] =
    ["bin/", "Scripts/", "lib/", "Lib/", "lib64/", "include/", "Include/", "share/", "etc/"];
/// These are left out even where the work shares its folder with an environment.
const ENVIRONMENT_PARTS: [&str; 8] = [
    "pyvenv.cfg",
    "conda-meta/",
    "bin/",
    "Scripts/",
    "lib64",
    "include/site/",
    "share/",
    "etc/jupyter/",
];
/// These are left out even where the work shares its folder with a build.
const CMAKE_PARTS: [&str; 4] =
    ["CMakeCache.txt", "cmake_install.cmake", "CTestTestfile.cmake", "build.ninja"];

/// Returns whether a package manager fills `folder`, which can be told without listing it.
pub fn holds_packages(folder: &str, layout: &Layout) -> bool {
    let mut upwards = folder.rsplit('/').skip(1);
    let (name, parent) = (upwards.next().unwrap_or_default(), upwards.next().unwrap_or_default());
    let is_version =
        |text: &str| text.starts_with(|letter: char| letter.is_ascii_digit()) && text.contains('.');
    if node_packages::name_of(folder).is_some() {
        return !layout.has_path_in("node_modules/");
    }
    let is_pythons = ["site-packages", "dist-packages"].contains(&name)
        || ["lib", "lib64", "include"].contains(&parent)
            && name.strip_prefix("python").is_some_and(is_version);
    is_pythons
        && !layout.required_files().flatten().any(|path| path.split('/').any(|part| part == name))
}

/// Returns the items that are not leftovers, and the Node packages that the work may import.
pub fn remove(items: Vec<Item>, layout: &Layout, notes: &mut Notes) -> Vec<Item> {
    let leftovers = Tree::of(&items, layout).leftovers();
    let mut kept = Vec::new();
    for item in items {
        let found = folders_around(&item.name)
            .chain([item.name.as_str()])
            .find_map(|path| Some((path, *leftovers.get(path)?)));
        match found.filter(|&(path, action)| !is_asked_for(&item.name, path, action, layout)) {
            Some((path, action)) => {
                notes.add(action, item.origin_of(path));
                if matches!(item.location, Location::NodePackage(_))
                    && path.ends_with("node_modules/")
                {
                    kept.push(item);
                }
            }
            None if matches!(item.location, Location::Packages) => {
                notes.add(LeftDependencies, item.origin)
            }
            None => kept.push(item),
        }
    }
    kept
}

/// Returns whether the assignment wants the file `name` although it lies in `leftover`.
fn is_asked_for(name: &str, leftover: &str, action: Action, layout: &Layout) -> bool {
    let (outside, own_name) = split(leftover.trim_end_matches('/'));
    // A command that names a build's folder or an environment makes it anew.
    let is_made_anew = [LeftBuildProducts, LeftEnvironment].contains(&action);
    let is_wanted = |path| layout.requires(path) || !is_made_anew && layout.names(path);
    folders_around(outside).any(|folder| is_wanted(&name[folder.len()..]))
        || !is_made_anew && layout.has_command_word(own_name)
}

struct Tree<'a> {
    /// The names in each folder. Those of folders end in a slash.
    children: HashMap<&'a str, BTreeSet<&'a str>>,
    /// How many source files and required files each folder holds at any depth, if it holds any.
    with_work: HashMap<&'a str, usize>,
    layout: &'a Layout<'a>,
}

impl<'a> Tree<'a> {
    fn of(items: &'a [Item], layout: &'a Layout) -> Self {
        let mut tree = Self { children: HashMap::new(), with_work: HashMap::new(), layout };
        for Item { name, .. } in items {
            for (folder, child) in folders_around(name).zip(name.split_inclusive('/')) {
                tree.children.entry(folder).or_default().insert(child);
            }
            if tree.is_work(name) {
                folders_around(name)
                    .for_each(|folder| *tree.with_work.entry(folder).or_default() += 1);
            }
        }
        tree
    }

    fn is_work(&self, path: &str) -> bool {
        self.layout.is_source(path) || self.layout.requires(split(path).1)
    }

    fn names_in<'s>(&'s self, folder: &str) -> impl Iterator<Item = &'a str> + use<'a, 's> {
        self.children.get(folder).into_iter().flatten().copied()
    }

    fn has(&self, folder: &str, path: &str) -> bool {
        let path = format!("{folder}{path}");
        let (folder, _) = split(path.trim_end_matches('/'));
        self.children.get(folder).is_some_and(|names| names.contains(&path[folder.len()..]))
    }

    fn has_any(&self, folder: &str, paths: &[&str]) -> bool {
        paths.iter().any(|path| self.has(folder, path))
    }

    /// Returns the files and folders that are to be left out, by path.
    fn leftovers(&self) -> HashMap<String, Action> {
        let mut found = HashMap::new();
        for (&folder, names) in &self.children {
            for name in names {
                let action = match name.ends_with('/') {
                    true => self.kind_of_folder(folder, name),
                    false => self.is_backup(folder, name).then_some(LeftEditorFiles),
                };
                found.extend(action.map(|action| (format!("{folder}{name}"), action)));
            }
            let mut add = |parts: &[&str], action| {
                found.extend(parts.iter().map(|part| (format!("{folder}{part}"), action)));
            };
            if self.is_environment(folder) {
                let parts = self.parts_of_environment(folder);
                add(&Vec::from_iter(parts.iter().map(String::as_str)), LeftEnvironment);
            } else if self.has_any(folder, &["CMakeCache.txt", "cmake_install.cmake"]) {
                add(
                    if self.is_shared_with_build(folder) { &CMAKE_PARTS } else { &[""] },
                    LeftBuildProducts,
                );
            } else if self.has(folder, "CACHEDIR.TAG") && !self.is_shared_with_build(folder) {
                add(&[""], LeftBuildProducts);
            }
        }
        found
    }

    fn kind_of_folder(&self, parent: &str, name: &str) -> Option<Action> {
        let folder = &format!("{parent}{name}");
        let is_installed = name == "node_modules/"
            && self
                .names_in(folder)
                .any(|child| child.ends_with('/') || child == ".package-lock.json")
            && !self.layout.has_path_in(name);
        if EDITOR_FOLDERS.contains(&name) || self.is_editors(name, folder) {
            Some(LeftEditorFiles)
        } else if is_installed || DEPENDENCY_FOLDERS.contains(&name) {
            Some(LeftDependencies)
        } else if name == ".venv/" {
            // Some editors show this folder, and a beginner may then save all the work in it.
            (self.with_work.get(folder.as_str()) != self.with_work.get(""))
                .then_some(LeftEnvironment)
        } else {
            let is_built = BUILD_FOLDERS.contains(&name)
                || BUILD_FOLDER_ENDINGS.iter().any(|ending| name.ends_with(ending))
                || self.is_output(parent, name, folder);
            is_built.then_some(LeftBuildProducts)
        }
    }

    /// Returns whether an editor wrote `folder`, whose `name` a program may use for its data too.
    fn is_editors(&self, name: &str, folder: &str) -> bool {
        let has_source = self.with_work.contains_key(folder);
        match name {
            ".history/" => has_source,
            ".cache/" => has_source || self.has_any(folder, &["clangd/", "pip/"]),
            ".settings/" => self.names_in(folder).any(|child| child.starts_with("org.eclipse.")),
            ".metadata/" => self.has_any(folder, &[".plugins/", "version.ini"]),
            _ => false,
        }
    }

    /// Returns whether `folder`, which is called `name` in `parent`, is where a known tool writes.
    fn is_output(&self, parent: &str, name: &str, folder: &str) -> bool {
        let beside = |names| self.has_any(parent, names);
        let inside = |names| self.has_any(folder, names);
        let is_output = match name {
            "target/" => {
                inside(&["maven-status/", "maven-archiver/", ".rustc_info.json"])
                    || beside(&["pom.xml", "build.sbt"]) && inside(&["classes/", "test-classes/"])
                    || beside(&["Cargo.toml"]) && inside(&["debug/", "release/"])
            }
            "build/" => {
                beside(&["build.gradle", "build.gradle.kts", "build.xml"])
                    && inside(&["classes/", "libs/", "tmp/", "reports/"])
                    || beside(&["setup.py", "pyproject.toml"])
                        && self
                            .names_in(folder)
                            .any(|child| child == "lib/" || child.starts_with("bdist."))
            }
            "out/" => inside(&["production/"]) && !self.with_work.contains_key(folder),
            "coverage/" => inside(&["lcov-report/"]),
            // The report of coverage.py has scripts of its own.
            "htmlcov/" => return inside(&["status.json"]),
            _ => false,
        };
        is_output && !self.is_shared_with_build(folder)
    }

    fn is_environment(&self, folder: &str) -> bool {
        // The activation scripts tell an old environment, or one whose other files git ignores.
        let marks = ["pyvenv.cfg", "conda-meta/", "bin/activate.csh", "Scripts/activate.bat"];
        self.has_any(folder, &marks) || folder.rsplit('/').nth(1) == Some(".venv")
    }

    /// Returns the paths to leave out, from the environment's folder. The empty one means all of it.
    fn parts_of_environment(&self, folder: &str) -> Vec<String> {
        // A beginner may save the work beside the environment's `python`.
        let has_the_work = |part: &&str| {
            let part = format!("{folder}{part}");
            self.layout.is_complete(|name| self.has(&part, name))
                && self.with_work.get(folder) == self.with_work.get("")
                && !self.names_in(folder).any(|name| self.is_work(name))
        };
        let home = ENVIRONMENT_FOLDERS.into_iter().find(has_the_work);
        if home.is_none() && !self.is_shared_with_environment(folder) {
            return vec![String::new()];
        }
        let parts = ENVIRONMENT_PARTS.into_iter().filter(|&part| Some(part) != home);
        let mut parts = Vec::from_iter(parts.map(str::to_owned));
        if let Some(home) = home {
            let tools = self.names_in(&format!("{folder}{home}"));
            let tools = tools.filter(|name| name.to_lowercase().contains("activate"));
            parts.extend(tools.map(|name| format!("{home}{name}")));
        }
        parts
    }

    /// People run `python -m venv .` in their project, or save their work in the environment.
    fn is_shared_with_environment(&self, folder: &str) -> bool {
        let is_conda = self.has(folder, "conda-meta/");
        let is_own = |name: &str| match name.ends_with('/') {
            false => self.is_work(name),
            true if is_conda || ENVIRONMENT_FOLDERS.contains(&name) => false,
            true => self.with_work.contains_key(&*format!("{folder}{name}")),
        };
        folder.is_empty() || self.names_in(folder).any(is_own)
    }

    /// People run `cmake .` in their project. Headers do not count, since builds write those too.
    fn is_shared_with_build(&self, folder: &str) -> bool {
        let is_own = |name: &str| {
            name == "CMakeLists.txt"
                || self.is_work(name) && !extension(name).starts_with('h') && !is_build_file(name)
        };
        folder.is_empty() || self.names_in(folder).any(is_own)
    }

    /// A copy counts as a backup only beside its original. Alone, it may be the misnamed work.
    fn is_backup(&self, folder: &str, name: &str) -> bool {
        let is_swap =
            name.starts_with('.') && ["swp", "swo", "swn", "un~"].contains(&&*extension(name));
        let is_lock =
            name.starts_with(".#") || name.starts_with("~$") || name.starts_with(".~lock.");
        let of_any_file = name
            .strip_suffix('~')
            .or(name.strip_prefix('#').and_then(|rest| rest.strip_suffix('#')));
        let endings = [".bak", ".orig", ".rej", ".save"];
        let of_source = endings
            .iter()
            .find_map(|ending| name.strip_suffix(ending))
            .filter(|original| is_source(original));
        // VS Code's Code Runner saves the lines that were selected in a file of this name.
        let is_selection = |name: &str| name.starts_with("tempCodeRunnerFile.");
        let is_beside_source =
            || self.names_in(folder).any(|other| is_source(other) && !is_selection(other));
        is_swap
            || is_lock
            || is_selection(name) && is_beside_source()
            || of_any_file.or(of_source).is_some_and(|original| self.has(folder, original))
    }
}
