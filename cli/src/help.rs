//! Writes shell completions and manual pages from the definition of the command line.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Context;
use clap::Command;
use clap_complete::Shell;

pub fn print_completions(shell: Shell, mut command: Command) -> io::Result<()> {
    // The generator panics if it cannot write, as when its reader has gone.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, env!("CARGO_PKG_NAME"), &mut script);
    io::stdout().write_all(&script)
}

pub fn write_manual_pages(folder: &Path, command: Command) -> anyhow::Result<()> {
    clap_mangen::generate_to(command, folder).with_context(|| folder.display().to_string())
}
