//! The one test type and its parameters.

use std::collections::HashSet;

use super::cases::Expected;
use super::command::OwnCommand;
use super::framework::{Framework, node_line, pytest_line};
use super::runner::Runner;
use super::staging::Staging;
use super::{Method, UnitTests};
use crate::check::{Parameter, Shape, TestType};
use crate::input::files::{plain_path, read_named_files};
use crate::input::json::{Field, Invalid, Kind, Object, quote};
use crate::input::language::Language;
use crate::input::shell::{command_line, read_line};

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
            "each_case",
            Shape::Boolean,
            "Runs that command once for each case, with its name in $CASE. False by default.",
        ),
        Parameter::optional(
            "case_timeout_s",
            Shape::Number,
            "A case that takes longer fails. The framework command needs each_case for it.",
        ),
    ],
    read: |parameters, languages| {
        let test = read(parameters, languages)?;
        parameters.required("cases")?;
        Ok(Box::new(test))
    },
};

pub const LISTING_CASES: TestType = TestType {
    read: |parameters, languages| Ok(Box::new(read(parameters, languages)?)),
    ..UNIT_TESTS
};

fn read(parameters: &Object, languages: &[Language]) -> Result<UnitTests, Invalid> {
    let field = parameters.required("framework")?;
    let framework = field
        .string()?
        .parse::<Framework>()
        .ok()
        .ok_or_else(|| field.mistyped("'pytest', 'node', 'junit5' or 'command'"))?;
    if !languages.iter().any(|&language| framework.suits(language)) {
        return Err(field.invalid(format!("tests none of: {}", Language::list(languages))));
    }
    let files = parameters.optional("test_files", read_named_files)?.unwrap_or_default();
    let command = parameters.optional("command", read_line)?;
    let report = parameters.optional("report_path", |it| plain_path(it, &it.string()?))?;
    let case_timeout = parameters.optional("case_timeout_s", |it| it.duration_up_to(600))?;
    let each_case = parameters.flag("each_case", false)?;
    for (key, applies) in [
        ("command", framework == Framework::Command),
        ("report_path", framework == Framework::Command),
        ("each_case", framework == Framework::Command),
    ] {
        if let Some(idle) = parameters.get(key).filter(|_| !applies) {
            return Err(idle.invalid("has no effect with this framework"));
        }
    }
    if framework == Framework::Command && case_timeout.is_some() && !each_case {
        let idle = parameters.required("case_timeout_s")?;
        return Err(idle.invalid("has no effect with this framework unless each_case is true"));
    }
    let cases = parameters.optional("cases", read_cases)?;
    if each_case && cases.is_none() {
        return Err(parameters.missing("cases", "is required with each_case"));
    }

    let names = Vec::from_iter(files.iter().map(|file| file.name.as_str()));
    let chosen = framework.chosen(&names);
    let script = |line| Ok(Method::Runner(Runner::Script(command_line(field, line)?)));
    let method = match (framework, command) {
        (_, Some(line)) => {
            let command = OwnCommand { line, report_path: report, each_case };
            command_line(field, command.whole_line()).map(|_| Method::Command(command))
        }
        (Framework::Command, None) => Err(parameters.missing("command", "is required")),
        _ if chosen.is_empty() => {
            Err(parameters.missing("test_files", "must hold a file of this framework's language"))
        }
        (Framework::Pytest, None) => script(pytest_line(&chosen)),
        (Framework::Node, None) => script(node_line(&chosen)),
        (Framework::Junit5, None) => Ok(Method::Runner(Runner::Java)),
    }?;
    let staging = Staging {
        displaced: framework.displaced(&names),
        runner_files: framework.runner_files(),
        test_files: files,
    };
    Ok(UnitTests { framework, method, staging, cases: cases.map(Into::into), case_timeout })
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
