//! Declares the three test types that run a program, and turns their parameters into a test.

use super::comparison::Comparison;
use super::data::TestData;
use super::{Expectation, ProgramTest};
use crate::check::{Check, TestType, parameters};
use crate::input::files::relative_path;
use crate::input::format::*;
use crate::input::json::{Invalid, Kind};
use crate::input::language::Language;
use crate::input::shell::command_line;
use crate::template::command::{CommandByLanguage, commands};

pub const TESTS: &[TestType] = &[EXPECT_OUTPUT, DONT_FAIL, EXPECT_FILE_ARTIFACT];

const EXPECT_OUTPUT: TestType = TestType {
    name: "expect_output",
    about: "The program exits with 0 and prints the expected text.",
    parameters: ExpectOutput::PARAMETERS,
    read: |given, languages| {
        let test = ExpectOutput::keys(languages).read(given)?;
        let mut expectation = test.comparison.into_expectation(&test.expected_output)?;
        if test.interactive.read()? {
            let Expectation::Checked { is_interactive, .. } = &mut expectation else {
                return Err(test
                    .interactive
                    .field()
                    .invalid("needs a checker, which talks to the program"));
            };
            *is_interactive = true;
        }
        test.invocation.into_test(languages, None, expectation)
    },
};

parameters! {
    struct ExpectOutput<'a>(languages) {
        invocation: Invocation<'a> = flatten(Invocation::keys(languages)),
        /// Empty by default. A large text may be given as {"asset": key}.
        expected_output: Deferred<'a, TestData> = or_default(TestData::format()).deferred(),
        comparison: Comparison<'a> = flatten(Comparison::keys()),
        /// Whether the checker talks to the program as it runs. Only the checker then gets the input.
        /// False by default.
        interactive: Deferred<'a, bool> = or_default(boolean()).deferred(),
    }
}

const DONT_FAIL: TestType = TestType {
    name: "dont_fail",
    about: "The program exits with 0, whatever it prints.",
    parameters: DontFail::PARAMETERS,
    read: |given, languages| {
        let DontFail { command, user_input, input, exact } =
            DontFail::keys(languages).read(given)?;
        let lines = if user_input.given().is_some() { user_input } else { input };
        Invocation { command, lines, exact }.into_test(languages, None, Expectation::Nothing)
    },
};

parameters! {
    struct DontFail<'a>(languages) {
        command: Command<'a> = flatten(Command::keys(languages)),
        /// One line of input.
        user_input: Deferred<'a, Vec<String>> = or_default(one_line()).deferred(),
        /// Another name for user_input.
        input: Deferred<'a, Vec<String>> = or_default(one_line()).deferred(),
        exact: ExactInput = flatten(ExactInput::keys()),
    }
}

const EXPECT_FILE_ARTIFACT: TestType = TestType {
    name: "expect_file_artifact",
    about: "The program exits with 0 and writes a file with the expected content.",
    parameters: ExpectFile::PARAMETERS,
    read: |given, languages| {
        let test = ExpectFile::keys(languages).read(given)?;
        let expectation = test.comparison.into_expectation(&test.expected_content)?;
        test.invocation.into_test(languages, Some(test.artifact_path), expectation)
    },
};

parameters! {
    struct ExpectFile<'a>(languages) {
        invocation: Invocation<'a> = flatten(Invocation::keys(languages)),
        /// The file, relative to /app.
        artifact_path: String = required(relative_path()),
        /// Empty by default. A large text may be given as {"asset": key}.
        expected_content: Deferred<'a, TestData> = or_default(TestData::format()).deferred(),
        comparison: Comparison<'a> = flatten(Comparison::keys()),
    }
}

parameters! {
    /// The parameters that say what is run, and on which input.
    struct Invocation<'a>(languages) {
        command: Command<'a> = flatten(Command::keys(languages)),
        /// The lines of input.
        lines as "inputs": Deferred<'a, Vec<String>> = or_default(one_or_more_lines()).deferred(),
        exact: ExactInput = flatten(ExactInput::keys()),
    }
}

parameters! {
    struct Command<'a>(languages) {
        /// A shell command, CMD for the language's usual one, or an object of either by language.
        /// Without it, the inputs are run as the command.
        program_command: Deferred<'a, Option<CommandByLanguage>> =
            optional(commands(languages)).deferred(),
    }
}

parameters! {
    struct ExactInput {
        /// The exact input, in place of lines. A large one may be given as {"asset": key}.
        stdin: Option<TestData> = optional(TestData::format()),
    }
}

fn one_line<'a>() -> Format<'a, Vec<String>> {
    string_or_digits().map(|line| vec![line])
}

fn one_or_more_lines<'a>() -> Format<'a, Vec<String>> {
    one_line().or_if(Kind::List, list(string_or_digits())).shown_as(Shape::TextOrTexts)
}

impl Invocation<'_> {
    fn into_test(
        self,
        languages: &[Language],
        artifact: Option<String>,
        expectation: Expectation,
    ) -> Result<Box<dyn Check>, Invalid> {
        let (lines, program_command) = (self.lines.read()?, self.command.program_command);
        let (commands, typed_in) = match program_command.read()? {
            Some(commands) => (commands, lines.join("\n") + "\n"),
            None if lines.iter().any(|word| !word.trim().is_empty()) => {
                let line = command_line(self.lines.field(), lines.join(" "))?;
                let commands = languages.iter().map(|&language| (language, line.clone()));
                (commands.collect(), String::new())
            }
            None => {
                let reason = "is required, unless the inputs are the command to run";
                return Err(program_command.missing(reason));
            }
        };
        let has_input = self.exact.stdin.is_some() || !lines.is_empty() && !typed_in.is_empty();
        let stdin = self.exact.stdin.unwrap_or(TestData::Inline(typed_in.into()));
        Ok(Box::new(ProgramTest { commands, stdin, has_input, artifact, expectation }))
    }
}
