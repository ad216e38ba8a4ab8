//! What a git working tree has changed since a revision. Nothing else in gradefleet knows git.
//!
//! The repository may be a student's, and its configuration can name programs for git to run.
//! So it is only asked for names and ids. The comparison is made in a scratch repository that
//! borrows its objects, which also leaves its index untouched.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::io::{Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, ensure};
use gradefleet_engine::syntax::is_binary;
use serde_json::{Value, json};

use super::files::Files;

pub struct Change {
    commit: String,
    changed: BTreeMap<String, Changed>,
    deleted: Vec<String>,
}

struct Changed {
    status: &'static str,
    previous_name: Option<String>,
    lines: Vec<u64>,
    is_binary: bool,
}

/// The files below `folder` that git does not ignore, and how they differ from `revision`.
pub fn read(folder: &Path, revision: &str) -> anyhow::Result<(Files, Change)> {
    ensure!(fs::metadata(folder)?.is_dir(), "--since needs a folder in a git working tree");
    let listed =
        output(ask(folder).args(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]))?;
    let listed = Vec::from_iter(listed.split(|&byte| byte == 0));
    let paths = listed.iter().map(|name| Path::new(OsStr::from_bytes(name)));
    let with_folders: HashSet<&Path> = paths.flat_map(Path::ancestors).collect();
    let files = Files::of_folder(folder, |path| with_folders.contains(path))?;

    let commit_named =
        ["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")];
    let named = line(ask(folder).args(commit_named)).ok();
    let named = named.with_context(|| {
        format!("this clone has no revision '{revision}': check the name, or fetch it")
    })?;
    // What others have added to the revision's branch since this one left it is not this change.
    let commit =
        line(ask(folder).args(["merge-base", &named, "HEAD"])).ok().with_context(|| {
            format!(
                "no commit is common to '{revision}' and HEAD: if the clone is shallow, fetch more"
            )
        })?;
    let scratch = Scratch::beside(folder)?;
    let old_tree = match line(ask(folder).args(["rev-parse", "--verify", &format!("{commit}:./")]))
    {
        Ok(tree) => tree,
        // The folder itself is new.
        Err(_) => line(scratch.git().arg("mktree"))?,
    };
    scratch.stage(
        listed
            .into_iter()
            .filter(|name| files.by_name.contains_key(&*String::from_utf8_lossy(name))),
    )?;
    let mut change = scratch
        .compare(&old_tree, &files)
        .context("the old files cannot be read, as in a clone made with --filter")?;
    change.commit = commit;
    change.deleted.retain(|name| fs::symlink_metadata(folder.join(name)).is_err());
    Ok((files, change))
}

/// Where `folder` is in its repository, if it is in one: empty, or with a final slash.
pub fn prefix(folder: &Path) -> Option<String> {
    line(ask(folder).args(["rev-parse", "--show-prefix"])).ok()
}

impl Change {
    pub fn describe_in(&self, request: &mut Value) {
        let unchanged = Changed {
            status: "unchanged",
            previous_name: None,
            lines: Vec::new(),
            is_binary: false,
        };
        for file in request["files"].as_array_mut().into_iter().flatten() {
            let changed = file["filename"].as_str().and_then(|name| self.changed.get(name));
            let Changed { status, previous_name, lines, is_binary } = changed.unwrap_or(&unchanged);
            file["changed_lines"] = json!(lines);
            file["file_metadata"] = json!({"change_status": status});
            if let Some(name) = previous_name {
                file["file_metadata"]["previous_filename"] = json!(name);
            }
            if *is_binary {
                file["file_metadata"]["binary"] = true.into();
            }
        }
        request["evaluation_scope"] = json!({"scoped_files": Vec::from_iter(self.changed.keys())});
        request["metadata"] = json!({"since": self.commit, "deleted_files": self.deleted});
    }
}

struct Scratch<'a> {
    repository: tempfile::TempDir,
    work_tree: &'a Path,
}

impl<'a> Scratch<'a> {
    fn beside(work_tree: &'a Path) -> anyhow::Result<Self> {
        let scratch = Self { repository: tempfile::tempdir()?, work_tree };
        let format = line(ask(work_tree).args(["rev-parse", "--show-object-format"]))?;
        output(scratch.git().args(["init", "--quiet", "--template=", "--object-format", &format]))?;
        let objects = line(ask(work_tree).args(["rev-parse", "--git-path", "objects"]))?;
        let objects = work_tree.join(objects).canonicalize()?;
        let info = scratch.repository.path().join("objects/info");
        fs::write(info.join("alternates"), objects.as_os_str().as_bytes())?;
        Ok(scratch)
    }

    /// With no configuration at all, every machine finds the same lines.
    fn git(&self) -> Command {
        let mut git = Command::new("git");
        git.current_dir(self.work_tree)
            .env_clear()
            .envs(std::env::var_os("PATH").map(|it| ("PATH", it)));
        git.env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_DIR", self.repository.path())
            .env("GIT_WORK_TREE", ".");
        git
    }

    fn stage<'n>(&self, files: impl Iterator<Item = &'n [u8]>) -> anyhow::Result<()> {
        let mut names = tempfile::tempfile()?;
        names.write_all(&Vec::from_iter(files.flat_map(|name| [name, b"\0"])).concat())?;
        names.rewind()?;
        output(self.git().args(["update-index", "--add", "--remove", "-z", "--stdin"]).stdin(names))
            .map(drop)
    }

    fn compare(&self, old_tree: &str, files: &Files) -> anyhow::Result<Change> {
        let diff = |options: &[&str]| {
            let printed = output(
                self.git().args(["diff-index", "--cached", "-M"]).args(options).arg(old_tree),
            );
            printed.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        };
        // `--text`, because a student's .gitattributes could otherwise hide a file's changes.
        let patch = diff(&["-U0", "--full-index", "--text", "--ignore-cr-at-eol"])?;
        let lines_by_blobs = added_lines(&patch);
        let mut change =
            Change { commit: String::new(), changed: BTreeMap::new(), deleted: Vec::new() };

        let records = diff(&["--raw", "-z"])?;
        let mut fields = records.split_terminator('\0');
        while let Some(record) = fields.next() {
            let unreadable = || format!("git printed '{record}'");
            let [_, _, old_blob, new_blob, letter] = Vec::from_iter(record.split(' '))[..] else {
                anyhow::bail!(unreadable());
            };
            let previous_name = letter.starts_with('R').then(|| fields.next()).flatten();
            let name = fields.next().with_context(unreadable)?;
            let Some(content) = files.by_name.get(name) else {
                change.deleted.push(name.to_owned());
                continue;
            };
            let edited = lines_by_blobs.get(&*format!("{old_blob}..{new_blob}"));
            let (status, lines) = match (letter, edited) {
                // Only its mode or its line endings differ.
                ("M", None) => continue,
                ("M", Some(lines)) => ("modified", lines.clone()),
                // `T` is a file where there was a link.
                ("A" | "T", _) => {
                    let count = content.split_inclusive(|&byte| byte == b'\n').count();
                    ("added", (1..=count as u64).collect())
                }
                _ => ("renamed", edited.cloned().unwrap_or_default()),
            };
            let is_binary = is_binary(name, content);
            let lines = if is_binary { Vec::new() } else { lines };
            let previous_name = previous_name.map(str::to_owned);
            change
                .changed
                .insert(name.to_owned(), Changed { status, previous_name, lines, is_binary });
        }
        Ok(change)
    }
}

/// The new lines of each edit in a patch without context, by the `old..new` ids of its blobs.
/// The ids need no unquoting, as names would.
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

/// The folder's own repository, with no file monitor to start and no way to fetch.
fn ask(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(folder).env("GIT_ALLOW_PROTOCOL", "none").args(["-c", "core.fsmonitor="]);
    git
}

fn output(git: &mut Command) -> anyhow::Result<Vec<u8>> {
    let ended = git.output().context("git did not start")?;
    let complaint = String::from_utf8_lossy(&ended.stderr);
    let complaint = complaint.lines().next().unwrap_or("no answer").trim_start_matches("fatal: ");
    ensure!(ended.status.success(), "git: {complaint}");
    Ok(ended.stdout)
}

fn line(git: &mut Command) -> anyhow::Result<String> {
    Ok(String::from_utf8_lossy(&output(git)?).trim_end_matches('\n').to_owned())
}
