//! The three tests and their parameters.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::compare::{Matcher, Mode};
use super::{Expectation, ProgramTest, pattern};
use crate::assignment::setup::{command_line, plain_path};
use crate::json::{Field, Invalid, Kind, Object};
use crate::language::Language;
use crate::template::{Check, Parameter, Shape, TestType};

pub const TESTS: &[TestType] = &[
    TestType {
        name: "expect_output",
        about: "The program exits with 0 and prints the expected text.",
        parameters: &[
            COMMAND,
            INPUTS,
            STDIN,
            Parameter::optional("expected_output", Shape::Text, "Empty by default."),
            NORMALIZATION,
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
            Parameter::optional("match_mode", Shape::Text, "exact (default), contains or regex."),
            NORMALIZATION,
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

type Read = Result<Box<dyn Check>, Invalid>;

fn expect_output(parameters: &Object, languages: &[Language]) -> Read {
    let matcher = exact_matcher(parameters, "expected_output")?;
    program_test(parameters, languages, inputs(parameters)?, Expectation::Stdout(matcher))
}

fn dont_fail(parameters: &Object, languages: &[Language]) -> Read {
    let line = parameters.get("user_input").or(parameters.get("input"));
    let inputs = line.map(|field| Ok((field, vec![field.text()?]))).transpose()?;
    program_test(parameters, languages, inputs, Expectation::Nothing)
}

fn expect_file_artifact(parameters: &Object, languages: &[Language]) -> Read {
    let path_field = parameters.required("artifact_path")?;
    let path = plain_path(path_field, &path_field.string()?)?;
    let mut matcher = exact_matcher(parameters, "expected_content")?;
    if let Some(mode) = parameters.get("match_mode") {
        matcher.mode = match mode.string()?.as_str() {
            "exact" => Mode::Exact,
            "contains" => Mode::Contains,
            "regex" => Mode::Pattern(pattern::compile(&matcher.expected).map(Box::new).map_err(
                |error| {
                    let field = parameters.get("expected_content").unwrap_or(mode);
                    field.invalid(format!("is not a valid pattern: {error}"))
                },
            )?),
            _ => return Err(mode.mistyped("'exact', 'contains' or 'regex'")),
        };
    }
    let expectation = Expectation::Artifact { path, matcher };
    program_test(parameters, languages, inputs(parameters)?, expectation)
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
    expectation: Expectation,
) -> Read {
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
    let stdin = parameters.optional("stdin", Field::text)?.unwrap_or(typed_in);
    Ok(Box::new(ProgramTest { commands, stdin, expectation: Arc::new(expectation) }))
}

fn commands(field: &Field, languages: &[Language]) -> Result<BTreeMap<Language, String>, Invalid> {
    let by_language = match field.kind() {
        Kind::String => None,
        Kind::Object => Some(field.object()?),
        _ => return Err(field.mistyped("a command line, or an object of them by language")),
    };
    let mut commands = BTreeMap::new();
    for &language in languages {
        let entry = by_language.as_ref().map_or(Some(field), |all| all.get(language.name()));
        let Some(entry) = entry else { continue };
        let line = match entry.string()? {
            line if line == "CMD" => language.default_command().to_owned(),
            line => command_line(entry, line)?,
        };
        commands.insert(language, line);
    }
    Ok(commands)
}

fn exact_matcher(parameters: &Object, key: &str) -> Result<Matcher, Invalid> {
    let expected = parameters.optional(key, Field::text)?.unwrap_or_default();
    Ok(Matcher::exact(expected, parameters.flag("normalization", true)?))
}
