//! Converts the tests of a GitHub Classroom assignment, which are in its template repository.

mod installs;
mod reading;
mod test_files;

use std::fs::File;
use std::path::Path;

use anyhow::{Context, ensure};
use gradefleet_engine::language::{Language, has_extension};
use gradefleet_fleet::settings::Settings;
use serde_json::{Map, Value, json};

use self::installs::without_installs;
use self::reading::{Kind, Test, Tests};
use super::package::{Package, is_a_projects_own};
use super::{Arguments, Import};
use crate::assignment::recipes::Packages;
use crate::author::name_of;

const AUTOGRADING_JSON: &str = ".github/classroom/autograding.json";
const WORKFLOWS: &str = ".github/workflows/";
/// The folder of the assignment's own copies of the repository's files.
const PROVIDED: &str = "provided";
/// A command that starts with one of these tells the language, if no file does.
const TOOLS: [(&str, &str); 9] = [
    ("pytest", "python"),
    ("python", "python"),
    ("npm", "node"),
    ("node", "node"),
    ("java", "java"),
    ("g++", "cpp"),
    ("gcc", "c"),
    ("cargo", "rust"),
    ("go ", "go"),
];
/// A test gets at least this long, however many share the submission's time.
const LEAST_SECONDS: f64 = 30.0;

/// If `path` is the file with the tests, this returns its repository, or a package of just that file.
pub fn repository_around(path: &Path) -> anyhow::Result<Option<Package>> {
    let name = path.to_string_lossy();
    if !has_extension(&name, &["json", "yml", "yaml"]) || path.is_dir() {
        return Ok(None);
    }
    let path = path.canonicalize()?;
    let top = path.ancestors().find(|folder| folder.ends_with(".github")).and_then(Path::parent);
    let without_github = |name: &str| is_a_projects_own(name) && name != ".github";
    let mut repository =
        top.map(|top| Package::read(top, without_github)).transpose()?.unwrap_or_default();
    let place = if has_extension(&name, &["json"]) {
        AUTOGRADING_JSON.into()
    } else {
        format!("{WORKFLOWS}classroom.yml")
    };
    repository.add(&place, File::open(path)?)?;
    Ok(Some(repository))
}

pub fn is_in(package: &Package) -> bool {
    package.names().any(|name| holds_tests(package, name))
}

/// A repository that was downloaded as a zip is in a folder of its own.
pub fn repository_in(package: Package) -> Package {
    let tops = package
        .names()
        .filter(|name| holds_tests(&package, name))
        .filter_map(|name| name.split_once(".github/"));
    let top = tops.map(|(top, _)| top).min_by_key(|top| top.len()).unwrap_or_default().to_owned();
    package.within(&top)
}

fn holds_tests(package: &Package, name: &str) -> bool {
    let has_graders = |text: String| {
        text.lines().any(|line| line.contains("autograding-") && line.contains("-grader"))
    };
    name.ends_with(AUTOGRADING_JSON)
        || name.contains(WORKFLOWS) && package.text(name).is_some_and(has_graders)
}

pub(super) fn convert(
    repository: &Package,
    arguments: &Arguments,
    settings: &Settings,
    import: &mut Import,
) -> anyhow::Result<()> {
    let Tests { mut setup, mut tests } = read_tests(repository, import)?;
    ensure!(!tests.is_empty(), "it has no test of GitHub Classroom");
    let mut packages = Packages::default();
    let mut commands = String::new();
    let runs = tests.iter_mut().flat_map(|test| match &mut test.kind {
        Kind::Command { run, .. } => vec![&mut test.setup, run],
        Kind::Pytest => vec![&mut test.setup],
    });
    for script in setup.iter_mut().chain(runs) {
        *script = without_installs(script, repository, &mut packages);
        commands.extend([script, "\n"]);
    }
    let uses_pytest = tests.iter().any(|test| matches!(test.kind, Kind::Pytest));
    let by_command = TOOLS
        .iter()
        .find(|(tool, _)| commands.contains(tool) || uses_pytest)
        .map_or("shell", |it| it.1);
    let language = match arguments.language_of(repository.names(), settings)? {
        Some(language) if !language.definition().auxiliary || arguments.language.is_some() => {
            language
        }
        _ => settings.languages.find(by_command).map_err(anyhow::Error::msg)?,
    };
    add_tools(&commands, language, &mut packages, import);

    let mut provided = test_files::find(repository, &commands, language);
    for test in &tests {
        let Kind::Command { run, expected, .. } = &test.kind else { continue };
        let is_run =
            |name: &str| language.is_source(name) && run.split_whitespace().any(|it| it == name);
        // A program whose output is compared is the student's, whatever its name.
        provided.retain(|(name, _)| expected.is_none() || !is_run(name) || run.contains("test "));
        let is_the_students = |name: &&str| provided.iter().all(|(other, _)| other != name);
        for name in
            repository.names().filter(|it| expected.is_none() && is_run(it)).filter(is_the_students)
        {
            import.note(format!("A test runs the student's own {name}. If it is a grader of yours, add it to `files`."));
        }
    }
    let mut block = Map::new();
    if !provided.is_empty() {
        let names = Vec::from_iter(provided.iter().map(|&(name, _)| name)).join(", ");
        import.note(format!("These files in {PROVIDED}/ replace the students' own: {names}."));
        block.insert("files".into(), json!({"from_folder": PROVIDED}));
    }
    setup.retain(|script| !script.is_empty());
    // GitHub runs a workflow's steps with this shell.
    let steps =
        setup.iter().map(|script| format!("bash -ec {}", gradefleet_engine::shell::word(script)));
    block.insert("setup_commands".into(), steps.collect());
    if json!(packages) != json!({}) {
        import.note("A sandbox has no network, so what the tests install has become `packages`.");
        block.insert("packages".into(), json!(packages));
    }

    // One endless loop in each test must leave time for all of them.
    let max = &settings.limits;
    let longest = (max.submission_s as f64 / tests.len() as f64)
        .floor()
        .max(LEAST_SECONDS)
        .min(max.max_run_s as f64);
    if tests.iter().any(|test| test.seconds > longest) {
        import.note(format!(
            "No test may take more than {longest} s, because they share the submission's time."
        ));
    }
    let has_points = tests.iter().any(|test| test.points.is_some_and(|points| points > 0.0));
    let mut converted = Vec::new();
    for (place, test) in (1..).zip(&tests) {
        let mut ours = convert_test(test, &provided, &mut block)
            .with_context(|| format!("the test '{}'", test.name))?;
        ours["name"] =
            if test.name.is_empty() { format!("Test {place}") } else { test.name.clone() }.into();
        ours["weight"] = if has_points { test.points.unwrap_or_default() } else { 1.0 }.into();
        ours["limits"] = json!({"wall_s": test.seconds.min(longest)});
        converted.push(ours);
    }
    import.copy(provided, PROVIDED);
    import.note("List a right solution under `solutions` in assignment.yaml, so that `check` runs the tests.");
    import.write_assignment(&json!({
        "external_assignment_id": name_of(&arguments.folder)?,
        "template_name": if uses_pytest { "input_output,unit_testing" } else { "input_output" },
        "languages": [language],
        "setup_config": {language.name(): block},
        "criteria_config": {"base": {"weight": 100, "tests": converted}},
    }))
}

/// A workflow with grader steps is the newer form, and replaces an `autograding.json` beside it.
fn read_tests(repository: &Package, import: &mut Import) -> anyhow::Result<Tests> {
    let is_a_workflow = |name: &&str| name.starts_with(WORKFLOWS) && holds_tests(repository, name);
    let workflow =
        repository.names().filter(is_a_workflow).min_by_key(|name| !name.contains("classroom"));
    let name = workflow.unwrap_or(AUTOGRADING_JSON);
    let text = repository
        .text(name)
        .context("it has no step that uses one of GitHub Classroom's graders")?;
    let mut read = || match workflow {
        Some(_) => reading::of_workflow(&serde_saphyr::from_str(&text)?, import),
        None => reading::of_autograding_json(&text.parse()?),
    };
    read().context(name.to_owned())
}

/// GitHub's machines have many tools that a language's image lacks.
fn add_tools(commands: &str, language: Language, packages: &mut Packages, import: &mut Import) {
    let runs = |tool: &str| {
        commands
            .split(|it: char| it.is_whitespace() || ";&|/".contains(it))
            .any(|word| word == tool)
    };
    for (tool, package) in
        [("npm", "npm"), ("npx", "npm"), ("cmake", "cmake"), ("valgrind", "valgrind")]
    {
        if runs(tool) && !packages.apt.iter().any(|it| it == package) {
            packages.apt.push(package.into());
        }
    }
    if language != Language::Python && (runs("python3") || runs("pytest")) {
        packages.apt.extend(["python3", "python3-pytest"].map(String::from));
    }
    for tool in ["gradle", "gradlew", "mvn", "curl", "wget", "pip", "pip3", "sudo"]
        .into_iter()
        .filter(|tool| runs(tool))
    {
        import.note(format!("A test runs {tool}, and a sandbox has no network and no root. Put what it needs into a Dockerfile."));
    }
}

fn convert_test(
    test: &Test,
    provided: &[(&str, &[u8])],
    block: &mut Map<String, Value>,
) -> anyhow::Result<Value> {
    let Kind::Command { run, input, expected } = &test.kind else {
        block["setup_commands"].as_array_mut().into_iter().for_each(|commands| {
            commands.extend((!test.setup.is_empty()).then(|| test.setup.clone().into()));
        });
        return pytest(provided);
    };
    ensure!(!run.is_empty(), "it only installs packages");
    // Only the command itself gets the input, and only its output is compared.
    let line = match test.setup.is_empty() {
        true => run.clone(),
        false => format!("(\n{}\n) >&2 </dev/null || exit\n{run}", test.setup),
    };
    let mut ours =
        json!({"name": "", "type": "dont_fail", "program_command": line, "stdin": input});
    if let Some(expected) = expected {
        ours["type"] = "expect_output".into();
        (ours["expected_output"], ours["match_mode"]) =
            (json!(expected.text), json!(expected.match_mode));
    }
    Ok(ours)
}

fn pytest(provided: &[(&str, &[u8])]) -> anyhow::Result<Value> {
    let is_a_test = |name: &str| {
        let file = name.rsplit('/').next().unwrap_or_default();
        file.ends_with("_test.py") || file.starts_with("test_") && file.ends_with(".py")
    };
    let files = Vec::from_iter(provided.iter().filter(|(name, _)| is_a_test(name)));
    let cases = files.iter().flat_map(|(name, content)| {
        test_files::pytest_cases(name, &String::from_utf8_lossy(content))
    });
    let cases = Vec::from_iter(cases);
    ensure!(
        !cases.is_empty(),
        "it runs pytest, so import the whole repository, with its test files"
    );
    let files =
        files.iter().map(|(name, _)| (*name, json!({"from_file": format!("{PROVIDED}/{name}")})));
    Ok(
        json!({"name": "", "type": "unit_tests", "framework": "pytest", "test_files": Value::from_iter(files), "cases": cases}),
    )
}
