//! Makes the scripts among the files ready to run in a sandbox.
//!
//! Windows ends lines with CRLF, and Notepad may start a file with a byte order mark. Linux and
//! its shells take both as part of a command. Other files are data, and keep every byte.

use bytes::Bytes;

use crate::input::files::{File, file_name};
use crate::input::language::has_extension;
use crate::platform::{Owner, SandboxFile};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

impl From<&File> for SandboxFile {
    fn from(file: &File) -> Self {
        let content =
            if is_script(file) { with_linux_lines(&file.content) } else { file.content.clone() };
        // A file comes with no mode, and a script is meant to be run.
        let mode = if is_executable(file) { 0o755 } else { 0o644 };
        Self { path: file.path(), content: content.into(), owner: Owner::Student, mode }
    }
}

/// Returns true if the system, a shell or `make` reads the file as commands.
pub(crate) fn is_script(file: &File) -> bool {
    let name = file_name(&file.name);
    let is_makefile =
        ["makefile", "gnumakefile"].iter().any(|known| known.eq_ignore_ascii_case(name));
    is_executable(file) || is_makefile || has_extension(name, &["mk"])
}

fn is_executable(file: &File) -> bool {
    without_byte_order_mark(&file.content).starts_with(b"#!")
        || has_extension(&file.name, &["sh", "bash"])
}

fn without_byte_order_mark(content: &[u8]) -> &[u8] {
    content.strip_prefix(BYTE_ORDER_MARK).unwrap_or(content)
}

/// Returns the script with LF line ends and no byte order mark.
pub(crate) fn with_linux_lines(script: &Bytes) -> Bytes {
    // Some scripts carry an archive after their text, which must stay whole.
    if script.contains(&0) {
        return script.clone();
    }
    let text = without_byte_order_mark(script);
    if !text.contains(&b'\r') {
        return script.slice_ref(text);
    }
    if !text.contains(&b'\n') {
        return text.iter().map(|&byte| if byte == b'\r' { b'\n' } else { byte }).collect();
    }
    let mut converted = Vec::with_capacity(text.len());
    for line in text.split(|&byte| byte == b'\n') {
        let length = line.iter().rposition(|&byte| byte != b'\r').map_or(0, |last| last + 1);
        converted.extend_from_slice(&line[..length]);
        converted.push(b'\n');
    }
    converted.pop();
    converted.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_sandbox(name: &str, content: &'static str) -> (String, u32) {
        let file = SandboxFile::from(&File::new(name, content));
        (String::from_utf8(crate::testing::in_memory(&file.content).to_vec()).unwrap(), file.mode)
    }

    #[test]
    fn a_script_gets_linux_line_ends_however_it_was_saved() {
        for (name, content, expected, mode) in [
            ("run", "#!/bin/sh\r\n\r\necho\r\n", "#!/bin/sh\n\necho\n", 0o755),
            ("run", "\u{feff}#!/bin/sh\necho", "#!/bin/sh\necho", 0o755),
            ("a.py", "\u{feff}#!/bin/env python3\r\n", "#!/bin/env python3\n", 0o755),
            ("bin/RUN.SH", "a\nb\r\r\nprintf '\r'\r", "a\nb\nprintf '\r'", 0o755),
            ("run.sh", "a\rb\r", "a\nb\n", 0o755),
            ("run.sh", "", "", 0o755),
            ("src/Makefile", "\u{feff}all:\r\n\tcc a.c\r\n", "all:\n\tcc a.c\n", 0o644),
            ("rules.mk", "A = 1\r\n", "A = 1\n", 0o644),
        ] {
            assert_eq!(in_sandbox(name, content), (expected.to_owned(), mode), "{content:?}");
        }
    }

    #[test]
    fn data_keeps_every_byte() {
        for (name, content) in [
            ("data.csv", "\u{feff}a,b\r\n"),
            ("main.py", "print(1)\r\n"),
            ("install.sh", "#!/bin/sh\nexit\n\0\r\n"),
        ] {
            assert_eq!(in_sandbox(name, content).0, content);
        }
    }
}
