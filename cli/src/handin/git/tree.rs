//! Lists the files of a working tree and its submodules, both as they are and at an earlier commit.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;

use bstr::ByteSlice;

use super::command::{git_in, line, output};

const SUBMODULE_MODE: &str = "160000";

/// A path with what git has recorded for it.
pub struct TreeEntry {
    pub mode: String,
    pub id: String,
    pub path: PathBuf,
}

/// A working tree. Every path in it is relative to `top`.
pub struct Tree<'a> {
    pub top: &'a Path,
    /// The files that git does not ignore, and the folders around them.
    pub listed: HashSet<PathBuf>,
    /// The folders of the checked-out repositories. The first is `top` itself.
    pub repositories: Vec<PathBuf>,
    /// The submodules that are not checked out.
    pub absent: Vec<PathBuf>,
}

impl<'a> Tree<'a> {
    pub fn list(top: &'a Path) -> anyhow::Result<Self> {
        let (listed, absent) = Default::default();
        let mut tree = Self { top, listed, repositories: Vec::new(), absent };
        let mut waiting = vec![PathBuf::new()];
        while let Some(folder) = waiting.pop() {
            let list = |options: &[&str]| {
                output(tree.git_in(&folder).args(["ls-files", "-z"]).args(options))
            };
            let (tracked, untracked) =
                (list(&["--stage"])?, list(&["--others", "--exclude-standard"])?);
            let tracked = records(&tracked, 1, &folder)
                .map(|entry| (entry.mode == SUBMODULE_MODE, entry.path));
            // Git lists an untracked repository as a folder, and says nothing of what is in it.
            let untracked = names(&untracked)
                .map(|name| (name.ends_with(b"/"), folder.join(name.to_path_lossy())));
            for (is_repository, path) in tracked.chain(untracked) {
                // A path with a merge conflict is listed several times.
                let is_new = !tree.listed.contains(&path);
                tree.listed.extend(path.ancestors().map(Path::to_owned));
                if is_repository && is_new {
                    if tree.is_checked_out(&path) {
                        waiting.push(path)
                    } else {
                        tree.absent.push(path)
                    }
                }
            }
            tree.repositories.push(folder);
        }
        Ok(tree)
    }

    /// A link does not count, since it could lead to any repository of whoever grades.
    fn is_checked_out(&self, folder: &Path) -> bool {
        let is_folder = |path: &Path| {
            fs::symlink_metadata(self.top.join(path)).is_ok_and(|found| found.is_dir())
        };
        folder.ancestors().all(|path| path.as_os_str().is_empty() || is_folder(path))
            && self.top.join(folder).join(".git").exists()
    }

    /// Prepares a git command for the repository in `folder`.
    pub fn git_in(&self, folder: &Path) -> Command {
        let mut git = git_in(&self.top.join(folder));
        // In a hook, these point at the outer repository.
        if !folder.as_os_str().is_empty() {
            git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
        }
        git
    }

    /// Lists the files of `commit`, and those of each submodule at the commit that it then had.
    pub fn files_at(&self, commit: &str) -> anyhow::Result<Vec<TreeEntry>> {
        let top = Path::new("");
        let below_top = ["rev-parse", "--verify", &format!("{commit}:./")];
        // If this fails, the folder itself is new.
        let first = line(self.git_in(top).args(below_top)).ok().map(|tree| (top.to_owned(), tree));
        let (mut waiting, mut files) = (Vec::from_iter(first), Vec::new());
        while let Some((folder, id)) = waiting.pop() {
            let listed = output(self.git_in(&folder).args(["ls-tree", "-rz", "--full-tree", &id]));
            let listed = listed.with_context(|| match folder == top {
                true => super::OLD_FILES_MISSING.to_owned(),
                false => {
                    format!("the submodule {} lacks its old commit: fetch more", folder.display())
                }
            })?;
            for record in records(&listed, 2, &folder) {
                if record.mode == SUBMODULE_MODE && self.repositories.contains(&record.path) {
                    waiting.push((record.path, record.id));
                } else {
                    files.push(record);
                }
            }
        }
        Ok(files)
    }
}

fn names(printed: &[u8]) -> impl Iterator<Item = &[u8]> {
    printed.split(|&byte| byte == 0).filter(|name| !name.is_empty())
}

/// Reads records of three fields, a tab and a path. The mode is the first field.
fn records(printed: &[u8], id_field: usize, folder: &Path) -> impl Iterator<Item = TreeEntry> {
    names(printed).filter_map(move |record| {
        let tab = record.iter().position(|&byte| byte == b'\t')?;
        let fields = Vec::from_iter(str::from_utf8(&record[..tab]).ok()?.split(' '));
        let path = folder.join(record[tab + 1..].to_path_lossy());
        Some(TreeEntry { mode: fields[0].into(), id: (*fields.get(id_field)?).into(), path })
    })
}
