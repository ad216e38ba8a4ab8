//! Tells a command that failed through the assignment's fault from one that the student broke.
//!
//! A program can print any complaint and exit with any code. So a complaint only raises a suspicion,
//! and the sandbox is then asked whether the image really lacks the tool.

use std::collections::BTreeSet;

use super::Workspace;
use super::tools::{self, Tool};
use crate::input::json::quote;
use crate::input::language::Language;
use crate::input::shell;
use crate::platform::{End, Execution};
use crate::verdict::Failure;

/// The shell's complaint comes before or after a program's own output, not in the middle of it.
const SEARCHED_BYTES: usize = 64 * 1024;
const COMPLAINTS: [&str; 3] = ["not found", "No such file or directory", "No module named"];
/// When these commands succeed, the names of the files that they build do not depend on the
/// student.
const COMPILERS: [&str; 8] = ["cc", "c++", "gcc", "g++", "go", "rustc", "cargo", "mkdir"];
const MAIN_CLASS_MISSING: &str = "Error: Could not find or load main class ";

impl Workspace {
    /// Fails if the assignment's own command `line` needs a tool that the image lacks. A run that
    /// exited with 0 is checked too, because a pipe hides the exit code of all but its last command.
    pub async fn require_tools(&mut self, line: &str, run: &Execution) -> Result<(), Failure> {
        let complaints = complaints_in(run);
        let hides_errors = line.contains("2>");
        if complaints.is_empty() && !hides_errors {
            return Ok(());
        }
        let mut suspects = tools::needed_by_files(line, &self.provided_files);
        suspects.retain(|tool| is_named_in(&complaints, tool));
        // A line that sets its own search path may mean a program of the student's.
        if !line.split_whitespace().any(|word| word.starts_with("PATH=")) {
            let own = tools::needed_by(line).into_iter();
            suspects.extend(own.filter(|tool| hides_errors || is_named_in(&complaints, tool)));
        }
        self.require_each(suspects).await
    }

    /// Does the same for one of the assignment's own scripts, which was run as a file.
    pub(crate) async fn require_tools_of_script(
        &mut self,
        script: &[u8],
        run: &Execution,
    ) -> Result<(), Failure> {
        let complaints = complaints_in(run);
        let mut suspects = tools::needed_by_file(".sh", &String::from_utf8_lossy(script));
        // For a missing interpreter the shell names the script, not the interpreter.
        suspects.retain(|tool| run.end == End::Exited(127) || is_named_in(&complaints, tool));
        self.require_each(suspects).await
    }

    /// Blames the assignment if a test's `line` runs a program that its setup never builds. Callers
    /// pass a `run` of that line that did not go well.
    pub(crate) async fn require_build(
        &mut self,
        line: &str,
        run: &Execution,
    ) -> Result<(), Failure> {
        // Only the first test is checked, because an earlier test may have been meant to build the
        // program.
        let Some(language) = self.language.filter(|_| self.runs_since_setup == 1) else {
            return Ok(());
        };
        let Some(program) = unbuilt_program(&self.setup_lines, language, line, run) else {
            return Ok(());
        };
        let probe = format!("[ -e ./{} ] || exit 127", shell::word(&program));
        if self.probe(&probe).await?.end != End::Exited(127) {
            return Ok(());
        }
        Err(Failure::of_assignment(format!(
            "the assignment runs {}, but none of its setup_commands for {language} builds {}",
            quote(line),
            quote(&program)
        )))
    }

    async fn require_each(&mut self, suspects: BTreeSet<Tool>) -> Result<(), Failure> {
        for tool in suspects {
            if !self.checked_tools.insert(tool.clone()) {
                continue;
            }
            let name = shell::word(tool.name());
            let probe = match tool {
                Tool::Program(_) => format!("command -v {name} || exit 127"),
                Tool::PythonModule(_) => format!(
                    "python3 -I -c 'import sys, importlib.util as it; \
                     sys.exit(0 if it.find_spec(sys.argv[1]) else 127)' {name}"
                ),
            };
            if self.probe(&probe).await?.end == End::Exited(127) {
                let image = self.environment.as_ref().map_or("", |it| &it.image);
                let tool = quote(tool.name());
                let lack = format!("the assignment needs {tool}, which the image {image} lacks");
                return Err(Failure::of_assignment(lack));
            }
        }
        Ok(())
    }
}

/// Returns the name of the compiled program that `line` consists of, if `run` did not find that
/// program and the assignment's setup could not have built it from any submission.
fn unbuilt_program(
    setup_lines: &[String],
    language: Language,
    line: &str,
    run: &Execution,
) -> Option<String> {
    let is_simple = |line: &str| !line.trim().contains([';', '|', '\n', '$', '`']);
    let only_compiles = |line: &str| {
        let mut programs = line.split("&&").filter_map(|command| command.split_whitespace().next());
        is_simple(line) && programs.all(|program| COMPILERS.contains(&program))
    };
    let program =
        line.split_whitespace().next().filter(|_| is_simple(line) && !line.contains('&'))?;
    match language {
        Language::Java if program == "java" && setup_lines.is_empty() => {
            let first_line = run.stderr.split(|&byte| byte == b'\n').next()?;
            let class = str::from_utf8(first_line).ok()?.strip_prefix(MAIN_CLASS_MISSING)?;
            (!line.contains(".java")).then(|| format!("{class}.class"))
        }
        _ if language.default_command().starts_with("./") => {
            let name = program.strip_prefix("./")?;
            let is_unbuilt = run.end == End::Exited(127)
                && (name == "a.out" || !name.contains('.'))
                && setup_lines.iter().all(|line| only_compiles(line));
            is_unbuilt.then(|| name.to_owned())
        }
        _ => None,
    }
}

/// Returns the lines of a run's output that say that something was not found.
fn complaints_in(run: &Execution) -> Vec<String> {
    let ends = [&run.stderr, &run.stdout].into_iter().flat_map(|output| {
        let (start, rest) = output.split_at(output.len().min(SEARCHED_BYTES));
        [start, &rest[rest.len().saturating_sub(SEARCHED_BYTES)..]]
    });
    let lines = ends.flat_map(|end| end.split(|&byte| byte == b'\n')).map(String::from_utf8_lossy);
    lines
        .filter(|line| COMPLAINTS.iter().any(|complaint| line.contains(complaint)))
        .map(Into::into)
        .collect()
}

fn is_named_in(complaints: &[String], tool: &Tool) -> bool {
    let is_separator = |c: char| c.is_whitespace() || ":'‘’".contains(c);
    complaints.iter().flat_map(|line| line.split(is_separator)).any(|word| word == tool.name())
}
