//! The one test type and its parameters.

use std::collections::HashSet;

use super::UnitTests;
use super::cases::Expected;
use super::framework::Framework;
use crate::files::{plain_path, read_named_files};
use crate::json::{Field, Invalid, Kind, Object, quote};
use crate::language::Language;
use crate::shell::{command_line, read_line};
use crate::template::{Check, Parameter, Shape, TestType};

const MAX_CASES: usize = 2000;
const MAX_NAME_CHARS: usize = 1000;

pub const UNIT_TESTS: TestType = TestType {
    name: "unit_tests",
    about: "Scores the weighted share of the expected cases that pass.",
    parameters: &[
        Parameter::required("framework", Shape::Text, "pytest, node, junit5 or command."),
        Parameter::required(
            "cases",
            Shape::TextsOrObjects,
            "The expected cases, each a name or an object with a name and a weight.",
        ),
        Parameter::optional(
            "test_files",
            Shape::NamedTexts,
            "Their content by name. Only the framework command can do without.",
        ),
        Parameter::optional("command", Shape::Text, "For the framework command: what to run."),
        Parameter::optional(
            "report_path",
            Shape::Text,
            "Where that command writes JUnit XML. By default it prints it.",
        ),
        Parameter::optional(
            "case_timeout_s",
            Shape::Number,
            "For pytest and junit5: a case that takes longer fails, and the others go on.",
        ),
    ],
    read,
};

fn read(parameters: &Object, languages: &[Language]) -> Result<Box<dyn Check>, Invalid> {
    let field = parameters.required("framework")?;
    let framework = Framework::named(&field.string()?)
        .ok_or_else(|| field.mistyped("'pytest', 'node', 'junit5' or 'command'"))?;
    if !languages.iter().any(|&language| framework.suits(language)) {
        return Err(field.invalid(format!("tests none of: {}", Language::list(languages))));
    }
    let files = parameters.optional("test_files", read_named_files)?.unwrap_or_default();
    let command = parameters.optional("command", read_line)?;
    let report = parameters.optional("report_path", |it| plain_path(it, &it.string()?))?;
    let case_timeout = parameters.optional("case_timeout_s", |it| it.duration_up_to(600))?;
    for (key, applies) in [
        ("command", framework == Framework::Command),
        ("report_path", framework == Framework::Command),
        ("case_timeout_s", matches!(framework, Framework::Pytest | Framework::Junit5)),
    ] {
        if let Some(idle) = parameters.get(key).filter(|_| !applies) {
            return Err(idle.invalid("has no effect with this framework"));
        }
    }

    let names = Vec::from_iter(files.iter().map(|file| file.name.as_str()));
    let line = match (framework, command) {
        (Framework::Command, None) => return Err(parameters.missing("command", "is required")),
        (_, Some(command)) => Framework::own_line(&command, report.as_deref()),
        (_, None) => framework.line(&names, case_timeout).ok_or_else(|| {
            parameters.missing("test_files", "must hold a file of this framework's language")
        })?,
    };
    Ok(Box::new(UnitTests {
        framework,
        line: command_line(field, line)?,
        displaced: framework.displaced(&names),
        cases: read_cases(parameters.required("cases")?)?.into(),
        files,
        case_timeout,
    }))
}

fn read_cases(field: &Field) -> Result<Vec<Expected>, Invalid> {
    let weight = |field: &Field| field.number(0.0, 1e9);
    let cases = if field.kind() == Kind::Object {
        let case = |(name, field)| Ok(Expected { name, weight: weight(&field)? });
        field.object()?.members.into_iter().map(case).collect::<Result<_, Invalid>>()?
    } else {
        field.each(|item| match item.kind() {
            Kind::String => Ok(Expected { name: item.string()?, weight: 1.0 }),
            Kind::Object => {
                let case = item.object()?;
                let weight = case.optional("weight", weight)?.unwrap_or(1.0);
                Ok(Expected { name: case.required("name")?.string()?, weight })
            }
            _ => Err(item.mistyped("a name, or an object with a name and a weight")),
        })?
    };
    if !(1..=MAX_CASES).contains(&cases.len()) {
        return Err(field.invalid(format!("must have 1 to {MAX_CASES} entries")));
    } else if cases.iter().all(|case| case.weight == 0.0) {
        return Err(field.invalid("must have a weight above 0"));
    }
    let mut names = HashSet::new();
    for Expected { name, .. } in &cases {
        if !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) {
            return Err(field.invalid(format!("takes names of 1 to {MAX_NAME_CHARS} characters")));
        } else if !names.insert(name) {
            return Err(field.invalid(format!("names {} twice", quote(name))));
        }
    }
    Ok(cases)
}
