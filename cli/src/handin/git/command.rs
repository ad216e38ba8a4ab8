//! Runs git, and turns its failures into errors.

use std::io::{Seek, Write};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, ensure};

/// Prepares a git command for the repository of `folder`. It can neither start a file monitor nor
/// fetch, since the repository may be a student's.
pub fn git_in(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(folder).env("GIT_ALLOW_PROTOCOL", "none").args(["-c", "core.fsmonitor="]);
    git
}

pub fn output(git: &mut Command) -> anyhow::Result<Vec<u8>> {
    let ended = git.output().context("git did not start")?;
    let complaint = String::from_utf8_lossy(&ended.stderr);
    let complaint = complaint.lines().next().unwrap_or("no answer").trim_start_matches("fatal: ");
    ensure!(ended.status.success(), "git: {complaint}");
    Ok(ended.stdout)
}

/// Runs git with `input` on its standard input. That goes through a file, because two full pipes
/// would deadlock.
pub fn output_for(git: &mut Command, input: &[u8]) -> anyhow::Result<Vec<u8>> {
    let mut file = tempfile::tempfile()?;
    file.write_all(input)?;
    file.rewind()?;
    output(git.stdin(file))
}

pub fn line(git: &mut Command) -> anyhow::Result<String> {
    Ok(String::from_utf8_lossy(&output(git)?).trim_end_matches('\n').to_owned())
}
