//! The steps that come before any test.

use std::collections::HashSet;
use std::time::Duration;

use super::{Job, StepResult, counted};
use crate::assignment::criteria::Test;
use crate::input::files::{File, folders_of};
use crate::input::json::quote;
use crate::platform::{End, PlatformError};
use crate::text::locale::text;
use crate::verdict::{FailedCommand, Failure, Fault, StepError};
use crate::workspace::ending::limit_reached;

const MAX_COMMAND_OUTPUT_BYTES: usize = 64 * 1024;

impl Job<'_> {
    /// The templates were looked up when the assignment was read, once for all its submissions.
    pub(super) fn load_templates(&self) -> StepResult {
        let names: Vec<_> =
            self.assignment.templates.iter().map(|template| template.name()).collect();
        Ok(format!("Loaded {}.", names.join(", ")))
    }

    /// Hidden tests run last, so that a program cannot keep their input and print it later.
    pub(super) fn order_tests(&mut self) -> StepResult {
        self.run_order = self.assignment.criteria.tests_in_tree_order();
        self.run_order.sort_by_key(|test| test.hidden);
        Ok(format!("Built the criteria tree, with {}.", counted(self.run_order.len(), "test")))
    }

    pub(super) async fn take_sandbox(&mut self) -> StepResult {
        let failed = |fault, error: PlatformError| Failure {
            fault,
            error: StepError::SandboxCreationFailed { message: error.to_string() },
        };
        let setup = self.assignment.setup.block(self.language);
        let run_time =
            |test: &&Test| test.limits.cpu.unwrap_or(Duration::MAX).min(test.limits.wall);
        let longest = self.run_order.iter().map(run_time).max().unwrap_or_default();
        let modules =
            self.submission.files.iter().filter_map(|it| self.notebooks.as_module(it, longest));
        let modules = Vec::from_iter(modules);
        let submitted = overlay(&self.submission.files, &modules);
        let files = overlay(submitted, &setup.files);
        self.workspace.provided_files = setup.files.clone();
        self.workspace.setup_lines =
            setup.commands.iter().map(|command| command.line.clone()).collect();
        let copied = counted(files.len(), "file");
        let needed = self.assignment.requirements(self.language);
        self.workspace.open(self.platform.sandboxes, &needed).await.map_err(
            |error| match error {
                PlatformError::Refused(_) if needed.image.is_some() => {
                    failed(Fault::Assignment, error)
                }
                _ => failed(Fault::Platform, error),
            },
        )?;
        self.workspace.put_files(files).await.map_err(|error| failed(Fault::Platform, error))?;
        Ok(format!("Took a {} sandbox and copied in {copied}.", self.language))
    }

    pub(super) async fn inject_assets(&mut self) -> StepResult {
        let assets = &self.assignment.setup.assets;
        for asset in assets {
            let failed = |error: PlatformError| Failure {
                fault: match error {
                    PlatformError::Refused(_) => Fault::Assignment,
                    PlatformError::Unavailable(_) => Fault::Platform,
                },
                error: StepError::AssetInjectionFailed {
                    message: format!("asset {}: {error}", quote(&asset.source)),
                },
            };
            asset.inject(self.platform.assets, &mut self.workspace).await.map_err(failed)?;
        }
        Ok(format!("Injected {}.", counted(assets.len(), "asset")))
    }

    pub(super) async fn run_setup_commands(&mut self) -> StepResult {
        let (setup, locale) = (&self.assignment.setup, self.submission.locale);
        let commands = &setup.block(self.language).commands;
        for (index, command) in commands.iter().enumerate() {
            let limits = setup.limits_of(command);
            let run = self.workspace.run(&command.line, &[], limits, None).await?;
            self.workspace.require_tools(&command.line, &run).await?;
            if run.end == End::Exited(0) {
                continue;
            }
            let by_position = || text!(locale, "command-default-name", position = index + 1);
            let error = StepError::SetupCommandFailed {
                command_name: command.name.clone().unwrap_or_else(by_position),
                failed_command: Box::new(FailedCommand {
                    command: command.line.clone(),
                    exit_code: run.end.exit_code(),
                    stdout: start_of(&run.stdout),
                    stderr: start_of(&run.stderr),
                }),
                limit: limit_reached(run.end, limits, locale),
            };
            return Err(Failure { fault: Fault::Student, error });
        }
        Ok(match commands.len() {
            0 => format!("There is no setup command for {}.", self.language),
            count => format!("Ran {}.", counted(count, "setup command")),
        })
    }
}

/// Returns the assignment's files, and every submitted file whose path does not clash with them.
fn overlay<'a>(
    submitted: impl IntoIterator<Item = &'a File>,
    provided: &'a [File],
) -> Vec<&'a File> {
    let names = HashSet::<_>::from_iter(provided.iter().map(|file| file.name.as_str()));
    let folders = HashSet::<_>::from_iter(names.iter().flat_map(|name| folders_of(name)));
    let has_no_clash = |file: &&File| {
        let path = file.path();
        !folders.contains(&*path)
            && !folders_of(&path).chain([&*path]).any(|path_part| names.contains(path_part))
    };
    submitted.into_iter().filter(has_no_clash).chain(provided).collect()
}

/// Keeps the start of a command's output, because a compiler's first errors matter most.
fn start_of(output: &[u8]) -> String {
    let text = String::from_utf8_lossy(output);
    text[..text.floor_char_boundary(MAX_COMMAND_OUTPUT_BYTES)].to_owned()
}
