//! The three tests and their parameters.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::compare::{Matcher, Mode};
use super::tokens::TokenRules;
use super::{Expectation, ProgramTest, pattern};
use crate::check::{Check, Parameter, Shape, TestType};
use crate::input::files::plain_path;
use crate::input::json::{Field, Invalid, Kind, Object};
use crate::input::language::Language;
use crate::input::shell;
use crate::input::shell::command_line;

pub const TESTS: &[TestType] = &[
    TestType {
        name: "expect_output",
        about: "The program exits with 0 and prints the expected text.",
        parameters: &[
            COMMAND,
            INPUTS,
            STDIN,
            Parameter::optional("expected_output", Shape::Text, "Empty by default."),
            MATCH_MODE,
            NORMALIZATION,
            ABSOLUTE_TOLERANCE,
            RELATIVE_TOLERANCE,
            IGNORE_CASE,
            IGNORE_ASCII_CASE,
            EXACT_SPACING,
            CHECKER,
            CHECKER_ARGUMENTS,
        ],
        read: expect_output,
    },
    TestType {
        name: "dont_fail",
        about: "The program exits with 0, whatever it prints.",
        parameters: &[
            COMMAND,
            Parameter::optional("user_input", Shape::Text, "One line of input."),
            Parameter::optional("input", Shape::Text, "Another name for user_input."),
            STDIN,
        ],
        read: dont_fail,
    },
    TestType {
        name: "expect_file_artifact",
        about: "The program exits with 0 and writes a file with the expected content.",
        parameters: &[
            COMMAND,
            INPUTS,
            STDIN,
            Parameter::required("artifact_path", Shape::Text, "The file, relative to /app."),
            Parameter::optional("expected_content", Shape::Text, "Empty by default."),
            MATCH_MODE,
            NORMALIZATION,
            ABSOLUTE_TOLERANCE,
            RELATIVE_TOLERANCE,
            IGNORE_CASE,
            IGNORE_ASCII_CASE,
            EXACT_SPACING,
            CHECKER,
            CHECKER_ARGUMENTS,
        ],
        read: expect_file_artifact,
    },
];

const COMMAND: Parameter = Parameter::optional(
    "program_command",
    Shape::TextOrNamedTexts,
    "A shell command, CMD for the language's usual one, or an object of either by language. \
     Without it, the inputs are run as the command.",
);
const INPUTS: Parameter = Parameter::optional("inputs", Shape::TextOrTexts, "The lines of input.");
const STDIN: Parameter =
    Parameter::optional("stdin", Shape::Text, "The exact input, in place of lines.");
const NORMALIZATION: Parameter = Parameter::optional(
    "normalization",
    Shape::Boolean,
    "Ignores the kind of line end, and white space at the ends. True by default.",
);

const MATCH_MODE: Parameter = Parameter::optional(
    "match_mode",
    Shape::Text,
    "exact, contains, regex or tokens. By default it is exact, or tokens beside an option of theirs.",
);
const ABSOLUTE_TOLERANCE: Parameter =
    Parameter::optional("absolute_tolerance", Shape::Number, "How far a numeric token may be off.");
const RELATIVE_TOLERANCE: Parameter = Parameter::optional(
    "relative_tolerance",
    Shape::Number,
    "The same, as a share of the expected number. Either tolerance suffices.",
);
const IGNORE_CASE: Parameter = Parameter::optional(
    "ignore_case",
    Shape::Boolean,
    "Whether tokens match in any letter case. False by default.",
);
const IGNORE_ASCII_CASE: Parameter =
    Parameter::optional("ignore_ascii_case", Shape::Boolean, "The same, for A to Z only.");
const EXACT_SPACING: Parameter = Parameter::optional(
    "exact_spacing",
    Shape::Boolean,
    "Whether the white space between tokens must match too. False by default.",
);
const CHECKER: Parameter = Parameter::optional(
    "checker",
    Shape::Text,
    "One of setup_config.checkers, which judges in place of a comparison.",
);
const CHECKER_ARGUMENTS: Parameter =
    Parameter::optional("checker_arguments", Shape::Texts, "They follow its three paths.");

type Read = Result<Box<dyn Check>, Invalid>;

fn expect_output(parameters: &Object, languages: &[Language]) -> Read {
    let expectation = expectation(parameters, "expected_output")?;
    program_test(parameters, languages, inputs(parameters)?, None, expectation)
}

fn dont_fail(parameters: &Object, languages: &[Language]) -> Read {
    let line = parameters.get("user_input").or(parameters.get("input"));
    let inputs = line.map(|field| Ok((field, vec![field.text()?]))).transpose()?;
    program_test(parameters, languages, inputs, None, Expectation::Nothing)
}

fn expect_file_artifact(parameters: &Object, languages: &[Language]) -> Read {
    let path_field = parameters.required("artifact_path")?;
    let path = plain_path(path_field, &path_field.string()?)?;
    let expectation = expectation(parameters, "expected_content")?;
    program_test(parameters, languages, inputs(parameters)?, Some(path), expectation)
}

/// Input lines, with the field that they came from.
type Inputs<'a> = Option<(&'a Field<'a>, Vec<String>)>;

fn inputs<'a>(parameters: &'a Object) -> Result<Inputs<'a>, Invalid> {
    let Some(field) = parameters.get("inputs") else { return Ok(None) };
    let lines =
        if field.kind() == Kind::List { field.each(Field::text)? } else { vec![field.text()?] };
    Ok(Some((field, lines)))
}

fn program_test(
    parameters: &Object,
    languages: &[Language],
    inputs: Inputs,
    artifact: Option<String>,
    expectation: Expectation,
) -> Read {
    let has_lines = inputs.as_ref().is_some_and(|(_, lines)| !lines.is_empty());
    let (commands, typed_in) = match (parameters.get("program_command"), inputs) {
        (Some(field), inputs) => {
            let lines = inputs.map(|(_, lines)| lines).unwrap_or_default();
            (commands(field, languages)?, lines.join("\n") + "\n")
        }
        (None, Some((field, words))) if words.iter().any(|word| !word.trim().is_empty()) => {
            let line = command_line(field, words.join(" "))?;
            (languages.iter().map(|&language| (language, line.clone())).collect(), String::new())
        }
        (None, _) => {
            let reason = "is required, unless the inputs are the command to run";
            return Err(parameters.missing("program_command", reason));
        }
    };
    let exact = parameters.optional(STDIN.name, Field::text)?;
    let has_input = exact.is_some() || has_lines && !typed_in.is_empty();
    let stdin = exact.unwrap_or(typed_in).into();
    Ok(Box::new(ProgramTest { commands, stdin, has_input, artifact, expectation }))
}

fn commands(field: &Field, languages: &[Language]) -> Result<BTreeMap<Language, String>, Invalid> {
    let by_language = match field.kind() {
        Kind::String => None,
        Kind::Object => Some(field.object()?),
        _ => return Err(field.mistyped("a command line, or an object of them by language")),
    };
    let mut commands = BTreeMap::new();
    for &language in languages {
        let entry = by_language.as_ref().map_or(Some(field), |all| language.member_of(all));
        let Some(entry) = entry else { continue };
        let line = match entry.string()? {
            line if line == "CMD" => language.default_command().to_owned(),
            line => command_line(entry, line)?,
        };
        commands.insert(language, line);
    }
    Ok(commands)
}

fn expectation(parameters: &Object, expected_key: &str) -> Result<Expectation, Invalid> {
    let expected = parameters.optional(expected_key, Field::text)?.unwrap_or_default();
    let normalise = parameters.flag(NORMALIZATION.name, true)?;
    let rules = token_rules(parameters)?;
    let token_options =
        [ABSOLUTE_TOLERANCE, RELATIVE_TOLERANCE, IGNORE_CASE, IGNORE_ASCII_CASE, EXACT_SPACING];
    let token_option = token_options.iter().find_map(|option| parameters.get(option.name));
    let mode_field = parameters.get(MATCH_MODE.name);
    let arguments = parameters.list(CHECKER_ARGUMENTS.name, Field::text)?;

    if let Some(field) = parameters.get(CHECKER.name) {
        if let Some(other) = mode_field.or(token_option) {
            return Err(other.invalid("has no effect beside a checker: leave one of them out"));
        }
        let holder = parameters.get(CHECKER_ARGUMENTS.name).unwrap_or(field);
        command_line(holder, format!("checker {}", shell::words(&arguments)))?;
        let (checker, answer) = (field.string()?, expected.into());
        return Ok(Expectation::Checked { checker, arguments, answer });
    }

    let mode = mode_field.map(Field::string).transpose()?;
    let mode = mode.as_deref().unwrap_or(if token_option.is_some() { "tokens" } else { "exact" });
    let mut matcher = Matcher::exact(expected, normalise && mode != "tokens");
    let blamed = mode_field.unwrap_or(&parameters.whole);
    matcher.mode = match (mode, token_option) {
        ("tokens", _) => Mode::Tokens(rules),
        ("exact" | "contains" | "regex", Some(option)) => {
            return Err(option.invalid("needs the match_mode 'tokens'"));
        }
        ("exact", None) => Mode::Exact,
        ("contains", None) => Mode::Contains,
        ("regex", None) => {
            let field = parameters.get(expected_key).unwrap_or(blamed);
            let invalid = |error| field.invalid(format!("is not a valid pattern: {error}"));
            Mode::Pattern(Box::new(pattern::compile(&matcher.expected).map_err(invalid)?))
        }
        _ => return Err(blamed.mistyped("'exact', 'contains', 'regex' or 'tokens'")),
    };
    Ok(Expectation::Text(Arc::new(matcher)))
}

fn token_rules(parameters: &Object) -> Result<TokenRules, Invalid> {
    let tolerance = |field: &Field| field.number(0.0, f64::INFINITY);
    Ok(TokenRules {
        ignores_case: parameters.flag(IGNORE_CASE.name, false)?,
        ignores_ascii_case: parameters.flag(IGNORE_ASCII_CASE.name, false)?,
        minds_space: parameters.flag(EXACT_SPACING.name, false)?,
        absolute_tolerance: parameters.optional(ABSOLUTE_TOLERANCE.name, tolerance)?,
        relative_tolerance: parameters.optional(RELATIVE_TOLERANCE.name, tolerance)?,
    })
}
