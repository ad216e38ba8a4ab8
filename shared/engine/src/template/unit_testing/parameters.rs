//! Declares the test type `unit_tests`, and turns its parameters into a test.

use std::collections::HashSet;
use std::time::Duration;

use super::cases::Expected;
use super::command::OwnCommand;
use super::compiled::Compiled;
use super::framework::{Framework, jest_line, node_line, pytest_line};
use super::runner::Runner;
use super::staging::Staging;
use super::{Method, UnitTests, cargo, go};
use crate::check::{TestType, parameters};
use crate::input::files::{File, named_files, relative_path};
use crate::input::format::*;
use crate::input::json::{Field, Invalid, Kind, quote};
use crate::input::language::Language;
use crate::input::shell::{self, command_line};

const MAX_CASES: usize = 2000;
const MAX_NAME_CHARS: usize = 1000;
const FRAMEWORKS: &[(&str, Framework)] = &[
    ("pytest", Framework::Pytest),
    ("node", Framework::Node),
    ("junit5", Framework::Junit5),
    ("jest", Framework::Jest),
    ("go", Framework::Go),
    ("cargo", Framework::Cargo),
    ("command", Framework::Command),
];

pub const UNIT_TESTS: TestType = TestType {
    name: "unit_tests",
    about: "Scores the weighted share of the expected cases that pass.",
    parameters: UnitTestsInput::PARAMETERS,
    read: |given, languages| {
        let test = UnitTestsInput::keys().read(given)?;
        let check = prepare(&test, languages)?;
        match check.cases {
            Some(_) => Ok(Box::new(check)),
            None => Err(test.cases.missing("is required")),
        }
    },
};

/// The same test type, but it may leave out `cases` in order to list those that it finds.
pub const LISTING_CASES: TestType = TestType {
    read: |given, languages| {
        Ok(Box::new(prepare(&UnitTestsInput::keys().read(given)?, languages)?))
    },
    ..UNIT_TESTS
};

// Which of these are needed or allowed depends on the framework, so they are all deferred.
parameters! {
    struct UnitTestsInput<'a> {
        /// pytest, node, junit5, jest, go, cargo or command.
        framework: Deferred<'a, Framework> = required(choice(FRAMEWORKS)).deferred(),
        /// The expected cases, each a name or an object with a name and a weight.
        cases: Deferred<'a, Vec<Expected>> = required(cases()).deferred(),
        /// Their content by name. Only the framework command can do without.
        test_files: Deferred<'a, Vec<File>> = or_default(named_files()).deferred(),
        /// For the framework command: what to run.
        command: Deferred<'a, Option<String>> = optional(shell::command()).deferred(),
        /// Where that command writes JUnit XML. By default it prints it.
        report_path: Deferred<'a, Option<String>> = optional(relative_path()).deferred(),
        /// Runs that command once for each case, with its name in $CASE. False by default.
        each_case: Deferred<'a, bool> = or_default(boolean()).deferred(),
        /// A case that takes longer fails. The framework command needs each_case for it.
        case_timeout_s: Deferred<'a, Option<Duration>> = optional(seconds_up_to(600)).deferred(),
    }
}

json_object! {
    struct WeightedCase {
        weight: f64 = or(case_weight(), 1.0),
        name: String = required(string()),
    }
}

fn prepare(test: &UnitTestsInput, languages: &[Language]) -> Result<UnitTests, Invalid> {
    let (framework, field) = (test.framework.read()?, test.framework.field());
    if !languages.iter().any(|&language| framework.suits(language)) {
        return Err(field.invalid(format!("tests none of: {}", Language::list(languages))));
    }
    let files = test.test_files.read()?;
    let command = test.command.read()?;
    let report_path = test.report_path.read()?;
    let case_timeout = test.case_timeout_s.read()?;
    let each_case = test.each_case.read()?;
    let for_command = test.command.given().or(test.report_path.given()).or(test.each_case.given());
    if let Some(unused) = for_command.filter(|_| framework != Framework::Command) {
        return Err(unused.invalid("has no effect with this framework"));
    }
    if framework == Framework::Command && case_timeout.is_some() && !each_case {
        let unused = test.case_timeout_s.field();
        return Err(unused.invalid("has no effect with this framework unless each_case is true"));
    }
    let cases = test.cases.given().map(|_| test.cases.read()).transpose()?;
    if each_case && cases.is_none() {
        return Err(test.cases.missing("is required with each_case"));
    }

    let names = Vec::from_iter(files.iter().map(|file| file.name.as_str()));
    let chosen = framework.chosen(&names);
    let script = |line| Ok(Method::Runner(Runner::Script(command_line(field, line)?)));
    let method = match (framework, command) {
        (_, Some(line)) => {
            let command = OwnCommand { line, report_path, each_case };
            command_line(field, command.whole_line()).map(|_| Method::Command(command))
        }
        (Framework::Command, None) => Err(test.command.missing("is required")),
        (Framework::Go, None) if chosen.is_empty() => {
            Err(test.test_files.missing("must hold a _test.go file"))
        }
        (Framework::Cargo, None) if chosen.is_empty() => {
            Err(test.test_files.missing("must hold a file tests/NAME.rs"))
        }
        _ if chosen.is_empty() => {
            Err(test.test_files.missing("must hold a file of this framework's language"))
        }
        (Framework::Pytest, None) => script(pytest_line(&chosen)),
        (Framework::Node, None) => script(node_line(&chosen)),
        (Framework::Junit5, None) => Ok(Method::Runner(Runner::Java)),
        (Framework::Jest, None) => script(jest_line(&chosen)),
        (Framework::Go, None) => {
            Ok(Method::Compiled(Compiled { harness: &go::Go, programs: go::programs(&chosen) }))
        }
        (Framework::Cargo, None) => Ok(Method::Compiled(Compiled {
            harness: &cargo::Cargo,
            programs: cargo::programs(&chosen),
        })),
    }?;
    let staging = Staging {
        displaced: framework.displaced(&names),
        runner_files: framework.runner_files(),
        test_files: files,
    };
    Ok(UnitTests { framework, method, staging, cases: cases.map(Into::into), case_timeout })
}

fn case_weight<'a>() -> Format<'a, f64> {
    number(0.0, 1e9)
}

/// Returns the format of `cases`: a list of names and weighted cases, or weights by name.
fn cases<'a>() -> Format<'a, Vec<Expected>> {
    let case = string_or_object(
        "a name, or an object with a name and a weight",
        string().map(|name| Expected { name, weight: 1.0 }),
        WeightedCase::format().map(|WeightedCase { name, weight }| Expected { name, weight }),
    );
    let by_name = map_of(case_weight()).map(|weights| {
        weights.into_iter().map(|(name, weight)| Expected { name, weight }).collect()
    });
    list(case).or_if(Kind::Object, by_name).shown_as(Shape::TextsOrObjects).then(checked_cases)
}

fn checked_cases(cases: Vec<Expected>, field: &Field) -> Result<Vec<Expected>, Invalid> {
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
