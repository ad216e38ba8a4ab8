//! Compares two versions of the files in a scratch repository, which borrows the working tree's
//! objects.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, bail};

use super::command::{line, output, output_for};
use super::tree::{Tree, TreeEntry};

/// `--text` is here because a student's .gitattributes could otherwise hide a file's changes.
const PATCH: [&str; 4] = ["-U0", "--full-index", "--text", "--ignore-cr-at-eol"];

/// A file that differs between the old tree and the working tree.
pub struct Difference {
    /// Git's letter for it: added, deleted, modified, renamed, or changed in type.
    pub letter: char,
    pub path: String,
    pub previous_path: Option<String>,
    pub old_blob: String,
    /// The numbers of the new and edited lines. This is `None` if no line was added, edited or
    /// removed.
    pub lines: Option<Vec<u64>>,
}

pub struct Scratch<'a> {
    repository: tempfile::TempDir,
    work_tree: &'a Path,
}

impl<'a> Scratch<'a> {
    pub fn beside(tree: &Tree<'a>) -> anyhow::Result<Self> {
        let scratch = Self { repository: tempfile::tempdir()?, work_tree: tree.top };
        let format = line(tree.git_in(Path::new("")).args(["rev-parse", "--show-object-format"]))?;
        output(scratch.git().args(["init", "--quiet", "--template=", "--object-format", &format]))?;
        let mut alternates = Vec::new();
        for folder in &tree.repositories {
            let objects = line(tree.git_in(folder).args(["rev-parse", "--git-path", "objects"]))?;
            let objects = tree.top.join(folder).join(objects).canonicalize()?;
            alternates.extend([objects.as_os_str().as_encoded_bytes(), b"\n"].concat());
        }
        fs::write(scratch.repository.path().join("objects/info/alternates"), alternates)?;
        Ok(scratch)
    }

    /// Prepares a git command that reads no configuration, so that every machine finds the same
    /// lines.
    fn git(&self) -> Command {
        let mut git = Command::new("git");
        git.current_dir(self.work_tree)
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        git.env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_DIR", self.repository.path())
            .env("GIT_WORK_TREE", ".");
        git
    }

    /// Compares the `old` files with the files at the `new` paths.
    pub fn compare<'p>(
        &self,
        old: &[TreeEntry],
        new: impl Iterator<Item = &'p Path>,
    ) -> anyhow::Result<Vec<Difference>> {
        let record = |TreeEntry { mode, id, path }: &TreeEntry| {
            [format!("{mode} {id}\t").as_bytes(), path.as_os_str().as_encoded_bytes(), b"\0"]
                .concat()
        };
        let records = Vec::from_iter(old.iter().flat_map(record));
        output_for(self.git().args(["update-index", "-z", "--index-info"]), &records)?;
        let old_tree = line(self.git().args(["write-tree", "--missing-ok"]))?;
        output(self.git().args(["read-tree", "--empty"]))?;
        let paths =
            Vec::from_iter(new.flat_map(|path| [path.as_os_str().as_encoded_bytes(), b"\0"]))
                .concat();
        output_for(
            self.git().args(["update-index", "--add", "--remove", "-z", "--stdin"]),
            &paths,
        )?;

        let diff = |options: &[&str]| {
            let arguments = ["diff-index", "--cached", "-M"];
            let printed = output(self.git().args(arguments).args(options).arg(&old_tree));
            printed.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        };
        let (patch, records) = (diff(&PATCH)?, diff(&["--raw", "-z"])?);
        let lines_by_blobs = added_lines(&patch);
        let (mut fields, mut differences) = (records.split_terminator('\0'), Vec::new());
        while let Some(record) = fields.next() {
            let unreadable = || format!("git printed '{record}'");
            let [_, _, old_blob, new_blob, status] = Vec::from_iter(record.split(' '))[..] else {
                bail!(unreadable());
            };
            let letter = status.chars().next().with_context(unreadable)?;
            let previous_path = (letter == 'R').then(|| fields.next()).flatten().map(Into::into);
            let path = fields.next().with_context(unreadable)?.into();
            let lines = lines_by_blobs.get(&*format!("{old_blob}..{new_blob}")).cloned();
            differences.push(Difference {
                letter,
                path,
                previous_path,
                old_blob: old_blob.into(),
                lines,
            });
        }
        Ok(differences)
    }

    /// Returns the content of each blob, in order.
    pub fn blobs(&self, ids: &[&str]) -> anyhow::Result<Vec<Vec<u8>>> {
        let asked = String::from_iter(ids.iter().flat_map(|&id| [id, "\n"]));
        let printed = output_for(self.git().args(["cat-file", "--batch"]), asked.as_bytes())?;
        let mut rest = &printed[..];
        let mut next = || {
            let (head, after) = rest.split_at(rest.iter().position(|&byte| byte == b'\n')? + 1);
            let size = str::from_utf8(head).ok()?.trim_end().rsplit(' ').next()?.parse().ok()?;
            let (content, after) = after.split_at_checked(size)?;
            rest = after.get(1..)?;
            Some(content.to_vec())
        };
        ids.iter().map(|id| next().with_context(|| format!("git has no blob {id}"))).collect()
    }

    /// Compares two texts that are in no tree. The result is like `Difference::lines`.
    pub fn lines_between(&self, old: &[u8], new: &[u8]) -> anyhow::Result<Option<Vec<u64>>> {
        let store = |text| {
            let id = output_for(self.git().args(["hash-object", "-w", "--stdin"]), text)?;
            anyhow::Ok(String::from_utf8_lossy(&id).trim_end().to_owned())
        };
        let patch = output(self.git().arg("diff").args(PATCH).args([store(old)?, store(new)?]))?;
        Ok(added_lines(&String::from_utf8_lossy(&patch)).into_values().next())
    }
}

/// Returns the new lines of each edit in a patch without context. Edits are keyed by the `old..new`
/// ids of their blobs, because file names would need unquoting.
fn added_lines(patch: &str) -> HashMap<&str, Vec<u64>> {
    let (mut edits, mut blobs) = (HashMap::<_, Vec<u64>>::new(), "");
    for line in patch.split('\n') {
        if let Some(ids) = line.strip_prefix("index ") {
            blobs = ids.split(' ').next().unwrap_or_default();
            // Two files can have had the same edit.
            edits.remove(blobs);
        } else if let Some(range) = line.strip_prefix("@@ ").and_then(|hunk| hunk.split(' ').nth(1))
        {
            let (start, count) = range.split_once(',').unwrap_or((range, "1"));
            let [start, count] = [start, count].map(|number| number.parse::<u64>().unwrap_or(0));
            edits.entry(blobs).or_default().extend(start..start + count);
        }
    }
    edits
}
