//! Starts a command without a shell when the shell would only look its program up. Starting the
//! shell takes a tenth of the time of a short Python program.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::path::Path;

use gradefleet_agent::End;

/// Shells carry these out themselves, although some systems have programs of the same names.
const BUILTINS: &str = "alias bg cd command echo eval exec false fc fg getopts hash jobs kill \
    printf pwd read test time true type ulimit umask unalias wait";

/// A program and its arguments, with nothing that a shell would expand or interpret.
pub struct PlainCommand(Vec<String>);

impl PlainCommand {
    pub fn parse(line: &str) -> Option<Self> {
        let is_plain =
            |letter: char| letter.is_ascii_alphanumeric() || " _-+.,/:=@".contains(letter);
        let words =
            Vec::from_iter(line.split(' ').filter(|word| !word.is_empty()).map(String::from));
        let program = words.first()?;
        let is_program = !program.contains('=')
            && !program.starts_with(['-', '+'])
            && !BUILTINS.split(' ').any(|builtin| builtin == program);
        (is_program && line.chars().all(is_plain)).then_some(Self(words))
    }

    /// Replaces this process with the program. Returns if there is none that the kernel can start,
    /// so that the shell can run it as a script, or say what is wrong.
    pub fn exec(&self) {
        let words = Vec::from_iter(self.0.iter().filter_map(|word| CString::new(&**word).ok()));
        let pointers = words.iter().map(|word| word.as_ptr()).chain([std::ptr::null()]);
        let arguments = Vec::from_iter(pointers);
        let folders = match self.0[0].contains('/') {
            true => Some(String::new()),
            false => std::env::var("PATH").ok(),
        };
        let paths = folders.iter().flat_map(|folders| folders.split(':'));
        let found = paths.map(|folder| Path::new(folder).join(&self.0[0])).find(|it| it.exists());
        if let Some(Ok(path)) =
            found.map(|it| CString::new(it.into_os_string().into_encoded_bytes()))
        {
            // SAFETY: the strings outlive the call, and the list ends with a null pointer.
            unsafe { libc::execv(path.as_ptr(), arguments.as_ptr()) };
        }
    }
}

/// Returns the exit and the message with which a shell reports that a signal has ended its program.
pub fn as_a_shell_reports(signal: u64) -> (End, String) {
    let message = match signal as libc::c_int {
        libc::SIGINT | libc::SIGPIPE => String::new(),
        other => {
            // SAFETY: the string lasts until the next call, and the agent has one thread.
            let name = unsafe { CStr::from_ptr(libc::strsignal(other)) };
            format!("{}\n", name.to_string_lossy())
        }
    };
    (End::Exited(128 + signal), message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_line_that_a_shell_would_take_as_it_stands_is_plain() {
        let words = |line| PlainCommand::parse(line).map(|command| command.0);
        assert_eq!(words(" g++  -std=c++17 a/b.cpp ").unwrap(), ["g++", "-std=c++17", "a/b.cpp"]);
        for line in [
            "",
            " ",
            "A=1 make",
            "echo -e x",
            "exec ./a.out",
            "-x",
            "a; b",
            "a\nb",
            "a\tb",
            "a > b",
            "a $B",
            "a *.c",
            "a ~",
            "a 'b'",
            "a b\\",
            "a #b",
            "a {b,c}",
            "a [b]",
            "! a",
            "a &",
            "a é",
        ] {
            assert_eq!(words(line), None, "{line:?}");
        }
    }
}
