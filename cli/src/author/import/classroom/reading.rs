//! Reads the tests of GitHub Classroom, from `autograding.json` or from a workflow's grader steps.

use anyhow::{Context, bail, ensure};
use gradefleet_engine::shell::word;
use serde_json::Value;

use crate::author::import::Import;

/// The old runner waited one minute by default, and the grader steps wait ten.
const OLD_MINUTES: f64 = 1.0;
const STEP_MINUTES: f64 = 10.0;
/// These steps prepare GitHub's machine or show the result, and change no grade.
const PASSED_OVER: [&str; 4] = ["actions/checkout", "actions/cache", "/setup-", "grading-reporter"];

#[derive(Default)]
pub struct Tests {
    /// The commands of a workflow's own steps, which run before its graders.
    pub setup: Vec<String>,
    pub tests: Vec<Test>,
}

pub struct Test {
    pub name: String,
    pub setup: String,
    pub kind: Kind,
    pub seconds: f64,
    pub points: Option<f64>,
}

pub enum Kind {
    Command {
        run: String,
        input: String,
        expected: Option<Expected>,
    },
    /// The Python grader runs pytest on the repository's test files.
    Pytest,
}

pub struct Expected {
    pub text: String,
    pub match_mode: &'static str,
}

pub fn of_autograding_json(document: &Value) -> anyhow::Result<Tests> {
    let listed = document["tests"].as_array().context("it has no list `tests`")?;
    let read = |test: &Value| {
        let (input, output) = (text(&test["input"]), text(&test["output"]));
        // The old runner compares nothing unless a test has one of the two.
        let is_compared = !input.is_empty() || !output.is_empty();
        let expected =
            is_compared.then(|| expected(output, &text(&test["comparison"]))).transpose()?;
        let kind = Kind::Command { run: required(test, "run")?, input, expected };
        let seconds = 60.0 * number(test, "timeout")?.filter(|&it| it > 0.0).unwrap_or(OLD_MINUTES);
        anyhow::Ok(Test {
            name: text(&test["name"]),
            setup: text(&test["setup"]),
            kind,
            seconds,
            points: number(test, "points")?,
        })
    };
    let tests =
        (1..).zip(listed).map(|(place, test)| read(test).with_context(|| format!("test {place}")));
    Ok(Tests { setup: Vec::new(), tests: tests.collect::<Result<_, _>>()? })
}

pub fn of_workflow(workflow: &Value, import: &mut Import) -> anyhow::Result<Tests> {
    let mut found = Tests::default();
    let jobs = workflow["jobs"].as_object().into_iter().flat_map(|jobs| jobs.values());
    let is_grader = |step: &Value| text(&step["uses"]).contains("autograding-");
    for (job, steps) in jobs.filter_map(|job| Some((job, job["steps"].as_array()?))) {
        let last = steps.iter().rposition(is_grader);
        for step in &steps[..last.map_or(0, |last| last + 1)] {
            let (name, action) = (text(&step["name"]), text(&step["uses"]));
            let context = || format!("the step '{name}'");
            if PASSED_OVER.iter().any(|known| action.contains(known)) {
                continue;
            } else if is_grader(step) {
                found.tests.push(of_step(step).with_context(context)?);
            } else if action.is_empty() {
                found.setup.push(script_of([workflow, job, step]).with_context(context)?);
            } else {
                import.note(format!("The step that uses {action} is left out."));
            }
        }
    }
    Ok(found)
}

/// Returns a `run` step's script. Its folder and its variables may come from any of the three levels.
fn script_of(levels @ [workflow, job, step]: [&Value; 3]) -> anyhow::Result<String> {
    let variables = levels.iter().filter_map(|level| level["env"].as_object()).flatten();
    let variables = variables.map(|(name, value)| format!("{name}={}", text(value)));
    let exports =
        variables.filter(|it| !it.contains("${{")).map(|it| format!("export {}", word(&it)));
    let folders = [step, &job["defaults"]["run"], &workflow["defaults"]["run"]];
    let folder = folders.iter().find_map(|level| level["working-directory"].as_str());
    let may_fail = (step["continue-on-error"] == true).then(|| "trap 'exit 0' EXIT".to_owned());
    let lines =
        may_fail.into_iter().chain(exports).chain(folder.map(|it| format!("cd {}", word(it))));
    Ok(Vec::from_iter(lines.chain([required(step, "run")?])).join("\n"))
}

fn of_step(step: &Value) -> anyhow::Result<Test> {
    let (with, action) = (&step["with"], text(&step["uses"]));
    // GitHub trims the inputs of every step.
    let input = |key: &str| text(&with[key]).trim().to_owned();
    let command = |input, expected| {
        anyhow::Ok(Kind::Command { run: required(with, "command")?, input, expected })
    };
    let kind = if action.contains("autograding-io-grader") {
        command(
            input("input"),
            Some(expected(input("expected-output"), &input("comparison-method"))?),
        )?
    } else if action.contains("autograding-command-grader") {
        command(String::new(), None)?
    } else if action.contains("autograding-python-grader") {
        Kind::Pytest
    } else {
        bail!("{action} is not supported");
    };
    let names = [input("test-name"), text(&step["name"]), text(&step["id"])];
    Ok(Test {
        name: names.into_iter().find(|name| !name.is_empty()).unwrap_or_default(),
        setup: input("setup-command"),
        kind,
        seconds: 60.0 * number(with, "timeout")?.filter(|&it| it > 0.0).unwrap_or(STEP_MINUTES),
        points: number(with, "max-score")?,
    })
}

fn expected(text: String, comparison: &str) -> anyhow::Result<Expected> {
    let match_mode = match comparison {
        "exact" => "exact",
        "regex" => "regex",
        "" | "included" | "contains" => "contains",
        other => bail!("the comparison '{other}' is not known"),
    };
    Ok(Expected { text, match_mode })
}

/// YAML reads an unquoted `5` as a number, and GitHub passes it on as text.
fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn required(object: &Value, key: &str) -> anyhow::Result<String> {
    let value = text(&object[key]).trim().to_owned();
    ensure!(!value.is_empty(), "it has no `{key}`");
    ensure!(
        !value.contains("${{"),
        "`{key}` has an expression in ${{{{ }}}}, which only GitHub can work out"
    );
    Ok(value)
}

fn number(object: &Value, key: &str) -> anyhow::Result<Option<f64>> {
    let written = Some(text(&object[key])).filter(|text| !text.trim().is_empty());
    let parse = |text: String| text.trim().parse().ok().filter(|it| (0.0..1e9).contains(it));
    written
        .map(|text| parse(text).with_context(|| format!("`{key}` must be a number of at least 0")))
        .transpose()
}
