//! Gives hints on files with Windows line ends.
//!
//! Known scripts are converted on their way into the sandbox. That leaves data files, and scripts
//! that neither their name nor their first line marks as one.
//!
//! Scripts lose theirs on the way into the sandbox. That leaves data files, and scripts that
//! neither their name nor their first line marks as one.

use super::{FailedRun, MAX_FILES_READ, sources, start_of};
use crate::input::files::{File, file_name};
use crate::platform::scripts::is_script;
use crate::text::locale::text;
use crate::text::markdown::code;

pub(super) fn hints(run: &FailedRun) -> Vec<String> {
    let words = Vec::from_iter(run.command.split([' ', ';', '&', '|', '\n']));
    let runs_shell = |pair: &&[&str]| ["sh", "bash", "source", "."].contains(&file_name(pair[0]));
    let scripts =
        Vec::from_iter(words.windows(2).filter(runs_shell).map(|pair| file_name(pair[1])));
    let is_shown = shows_carriage_return(run);
    if scripts.is_empty() && !is_shown {
        return Vec::new();
    }
    let code_files =
        ["py", "java", "js", "c", "cpp"].map(|extension| sources(run.files.submitted, extension));
    let is_code = |name: &str| code_files.iter().flatten().any(|(file, _)| *file == name);
    let is_used = |name: &str| {
        run.command.contains(name)
            || code_files.iter().flatten().any(|(_, text)| text.contains(name))
    };
    let is_the_cause = |file: &&File| {
        let (name, text) = (file_name(&file.name), start_of(&file.content));
        // Compilers and interpreters accept every kind of line end.
        let is_suspect = text.contains("\r\n")
            && !text.contains('\0')
            && !is_script(file)
            && !is_code(&file.name);
        is_suspect && (scripts.contains(&name) || is_shown && is_used(name))
    };
    let cause = run.files.submitted.iter().take(MAX_FILES_READ).find(is_the_cause);
    Vec::from_iter(cause.map(|file| text!(run.locale, "hint-line-ends", file = code(&file.name))))
}

/// Error messages show a carriage return as it is, or spelled as their language does.
fn shows_carriage_return(run: &FailedRun) -> bool {
    let spellings = ["\r", "^M", r"\r'", r#"\r""#, r"\r\n"];
    run.stdout.contains('\r') || spellings.iter().any(|spelling| run.stderr.contains(spelling))
}
