//! Command lines: reading them, and putting users' text into them so that it stays text.

use crate::input::json::{Field, Invalid};

/// Linux passes no longer argument to the shell.
const MAX_COMMAND_BYTES: usize = 128 * 1024 - 1;

pub fn word(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

pub fn words<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> String {
    Vec::from_iter(texts.into_iter().map(|text| word(text.as_ref()))).join(" ")
}

pub(crate) fn read_line(field: &Field) -> Result<String, Invalid> {
    command_line(field, field.string()?)
}

/// Refuses a line that no shell could be given; `field` is where it came from.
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
