//! Reads shell command lines, and quotes users' text so that it stays text inside one.

use crate::input::format::{Format, string};
use crate::input::json::{Field, Invalid};

/// The line is one argument of the shell, and Linux refuses any argument that is longer.
const MAX_COMMAND_BYTES: usize = 128 * 1024 - 1;

/// Quotes a text so that the shell takes it as one word.
pub fn word(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

pub fn words<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> String {
    Vec::from_iter(texts.into_iter().map(|text| word(text.as_ref()))).join(" ")
}

/// Returns the format of a line for `/bin/sh -c`.
pub(crate) fn command<'a>() -> Format<'a, String> {
    string().keyword("minLength", 1).then(|line, field| command_line(field, line))
}

/// Refuses a line that no shell could be given. The refusal names `field`.
pub(crate) fn command_line(field: &Field, line: String) -> Result<String, Invalid> {
    if line.trim().is_empty() {
        Err(field.invalid("must not be an empty command"))
    } else if line.contains('\0') {
        Err(field.invalid("is a command, and must not hold a NUL character"))
    } else if line.len() > MAX_COMMAND_BYTES {
        Err(field.invalid("is a command, and must be shorter than 128 KiB"))
    } else {
        Ok(line)
    }
}
