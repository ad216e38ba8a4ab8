//! Says how each framework is run, in such a way that only the assignment's files can configure it.

use std::collections::BTreeSet;

use bytes::Bytes;

use crate::input::files::{file_name, folders_of};
use crate::input::language::{Grammar, Language};
use crate::input::shell;
use crate::platform::{Owner, SandboxFile};

/// The folder that holds a runner and the files that it makes. It lasts for one test.
pub const SCRATCH: &str = "/tmp/.unit-tests";
/// pytest reads these files in each folder on the way to a test file.
const PYTEST_SETTINGS: [&str; 9] = [
    "conftest.py",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
    "__pycache__",
];
const JEST_SETTINGS: [&str; 3] = ["jest.config.js", "jest.config.cjs", "jest.config.json"];
pub const JAVA_RESOURCES: &str = "src/test/resources";
pub const JAVA_RUNNER: &str = "gradefleet/RunJunit.java";
pub const JAVA_CLOCK: &str = "gradefleet/JunitClock.java";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Framework {
    Pytest,
    Node,
    Junit5,
    Jest,
    Go,
    Cargo,
    Command,
}

impl Framework {
    /// An operator's language may be another version of one that the framework is for, so it is the
    /// grammar that counts.
    pub fn suits(self, language: Language) -> bool {
        let own = match self {
            Self::Pytest => Grammar::Python,
            Self::Node | Self::Jest => Grammar::JavaScript,
            Self::Junit5 => Grammar::Java,
            Self::Go => Grammar::Go,
            Self::Cargo => Grammar::Rust,
            Self::Command => return true,
        };
        language.grammar() == Some(own)
    }

    /// Returns true if the framework could run this file as tests.
    fn can_run(self, name: &str) -> bool {
        match self {
            Self::Pytest => Language::Python.is_source(name),
            Self::Node => Language::Node.is_source(name),
            Self::Jest => Language::Node.is_source(name) && !JEST_SETTINGS.contains(&name),
            Self::Junit5 => Language::Java.is_source(name),
            Self::Go => name.ends_with("_test.go"),
            Self::Cargo => name
                .strip_prefix("tests/")
                .is_some_and(|it| it.ends_with(".rs") && !it.contains('/')),
            Self::Command => false,
        }
    }

    /// Names what an image must have to run this framework.
    pub fn requirement(self) -> &'static str {
        match self {
            Self::Pytest => "pytest",
            Self::Node => "Node 18.19 or later",
            Self::Junit5 => "a JDK, and JUnit 5 or 6 in /opt/junit or /tmp/lib",
            Self::Jest => "Jest 28 or later",
            Self::Go => "go",
            Self::Cargo => "cargo",
            Self::Command => "a shell",
        }
    }

    pub fn runner_files(self) -> Vec<SandboxFile> {
        let files: &[(&str, &'static str)] = match self {
            Self::Pytest => &[("run_pytest.py", include_str!("runners/run_pytest.py"))],
            Self::Node => &[("run_node.cjs", include_str!("runners/run_node.cjs"))],
            Self::Junit5 => &[
                (JAVA_RUNNER, include_str!("runners/RunJunit.java")),
                (JAVA_CLOCK, include_str!("runners/JunitClock.java")),
                (
                    "classes/META-INF/services/org.junit.jupiter.api.extension.Extension",
                    "gradefleet.JunitClock",
                ),
            ],
            Self::Jest => &[("run_jest.cjs", include_str!("runners/run_jest.cjs"))],
            Self::Go | Self::Cargo | Self::Command => &[],
        };
        files.iter().map(|&(name, text)| scratch_file(name, text.into())).collect()
    }

    /// Returns the paths to move aside: those of the test files, and those of any file with which a
    /// student could steer the run.
    pub fn displaced(self, test_files: &[&str]) -> Vec<String> {
        let folders =
            test_files.iter().flat_map(|name| folders_of(name).map(|folder| format!("{folder}/")));
        let folders = BTreeSet::from_iter(folders.chain([String::new()]));
        let in_each = |names: &[&str]| {
            let within = |folder| names.iter().map(move |name| format!("{folder}{name}"));
            Vec::from_iter(folders.iter().flat_map(within))
        };
        let mut paths = BTreeSet::from_iter(test_files.iter().map(|&name| name.to_owned()));
        match self {
            Self::Pytest => {
                // A package outranks the module of its name, and /app must not become one.
                let packages = test_files.iter().filter_map(|name| name.strip_suffix(".py"));
                paths.extend(packages.map(|name| format!("{name}/__init__.py")));
                paths.extend(in_each(&PYTEST_SETTINGS).into_iter().chain(["__init__.py".into()]));
            }
            Self::Command => paths.extend(in_each(&PYTEST_SETTINGS)),
            Self::Node => paths.extend(in_each(&["package.json"])),
            Self::Junit5 => paths.extend([JAVA_RESOURCES.to_owned()]),
            Self::Jest => {
                paths.extend(in_each(&["package.json", "__mocks__", "__snapshots__"]));
                paths.extend(JEST_SETTINGS.map(String::from));
            }
            // These build a copy of the folder, and clear that.
            Self::Go | Self::Cargo => {}
        }
        paths.into_iter().collect()
    }

    /// Returns the test files that the framework is asked to run.
    pub fn chosen<'a>(self, test_files: &[&'a str]) -> Vec<&'a str> {
        let sources = Vec::from_iter(test_files.iter().copied().filter(|name| self.can_run(name)));
        let is_test = |name: &&str| {
            let path = name.to_lowercase();
            file_name(name) != "conftest.py" && (path.contains("test") || path.contains("spec"))
        };
        let is_a_helper = |name: &&str| self == Self::Jest && name.contains("__mocks__/");
        let tests =
            Vec::from_iter(sources.iter().copied().filter(|it| is_test(it) && !is_a_helper(it)));
        if tests.is_empty() || self == Self::Junit5 { sources } else { tests }
    }
}

pub fn scratch_file(name: &str, content: Bytes) -> SandboxFile {
    let content = content.into();
    SandboxFile { path: format!("{SCRATCH}/{name}"), content, owner: Owner::Student, mode: 0o644 }
}

pub fn pytest_line(files: &[&str]) -> String {
    runner_line(&format!(
        "python3 -I -B {SCRATCH}/run_pytest.py --rootdir=/app -p no:cacheprovider -q --tb=short \
         --continue-on-collection-errors {}",
        shell::words(files.iter().map(|name| format!("./{name}")))
    ))
}

/// Returns the command line for Node. Each file has a process of its own, as under `node --test`.
pub fn node_line(files: &[&str]) -> String {
    runner_line(&format!(
        r#"for file in {}; do
            tail -n +3 {SCRATCH}/plan | grep -qxFe "$file" && continue
            node --require {SCRATCH}/run_node.cjs --test-reporter=dot \
                --test-reporter-destination={SCRATCH}/dots "./$file" || exit
        done
        echo '{{"event": "done"}}' >&3"#,
        shell::words(files)
    ))
}

pub fn jest_line(files: &[&str]) -> String {
    runner_line(&format!("node {SCRATCH}/run_jest.cjs {}", shell::words(files)))
}

/// Wraps a command so that it takes the plan on standard input, and prints only the runner's
/// events.
pub fn runner_line(command: &str) -> String {
    format!("cat >{SCRATCH}/plan && exec 3>&1 >&2 || exit\n{command}")
}
