//! How each framework is run, so that only the assignment's files configure it.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::files::{file_name, folders_of};
use crate::language::Language;
use crate::platform::End;
use crate::shell;

const RUN_PYTEST: &str = include_str!("run_pytest.py");
/// What pytest reads in each folder on the way to a test file.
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
const JAVA_RESOURCES: &str = "src/test/resources";
/// The assignment's assets may add libraries.
const JAVA_LIBRARIES: &str = "/opt/junit/*:/tmp/lib/*";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Framework {
    Pytest,
    Node,
    Junit5,
    Command,
}

impl Framework {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "pytest" => Self::Pytest,
            "node" => Self::Node,
            "junit5" => Self::Junit5,
            "command" => Self::Command,
            _ => return None,
        })
    }

    fn language(self) -> Option<Language> {
        match self {
            Self::Pytest => Some(Language::Python),
            Self::Node => Some(Language::Node),
            Self::Junit5 => Some(Language::Java),
            Self::Command => None,
        }
    }

    pub fn suits(self, language: Language) -> bool {
        self.language().is_none_or(|own| own == language)
    }

    /// Its name, and a command that fails where it is not installed.
    pub fn probe(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::Pytest => Some(("pytest", "python3 -I -c 'import pytest'")),
            Self::Node => {
                Some(("Node 18.19", "node -e 'require(`node:test/reporters`).junit.name'"))
            }
            Self::Junit5 => Some(("JUnit 5 in /opt/junit", "ls /opt/junit/*.jar")),
            Self::Command => None,
        }
    }

    /// pytest writes what it has when it is interrupted.
    pub fn was_cut_short(self, end: End) -> bool {
        self == Self::Pytest && !matches!(end, End::Exited(0 | 1))
    }

    /// The test files themselves, and what else of the student's would steer the run.
    pub fn displaced(self, test_files: &[&str]) -> Vec<String> {
        let folders =
            test_files.iter().flat_map(|name| folders_of(name).map(|it| format!("{it}/")));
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
        }
        paths.into_iter().collect()
    }

    /// `None` if it has no file to run.
    pub fn line(self, test_files: &[&str], case_timeout: Option<Duration>) -> Option<String> {
        let language = self.language()?;
        let sources = Vec::from_iter(test_files.iter().filter(|name| language.is_source(name)));
        let is_test = |name: &&&&str| {
            let path = name.to_lowercase();
            file_name(name) != "conftest.py" && (path.contains("test") || path.contains("spec"))
        };
        let tests = Vec::from_iter(sources.iter().filter(is_test).copied());
        let chosen = if tests.is_empty() || self == Self::Junit5 { sources } else { tests };
        chosen.first()?;
        let files = shell::words(chosen.iter().map(|name| format!("./{name}")));
        let command = match self {
            Self::Pytest => format!(
                "python3 -I -B -c {} {} --rootdir=/app -p no:cacheprovider -q --tb=short \
                 --continue-on-collection-errors --junitxml=$out/report.xml {files}",
                shell::word(RUN_PYTEST),
                case_timeout.unwrap_or_default().as_secs_f64(),
            ),
            Self::Node => format!(
                "node --test --test-concurrency=1 \
                 --test-reporter=junit --test-reporter-destination=$out/report.xml \
                 --test-reporter=spec --test-reporter-destination=stderr {files}"
            ),
            Self::Junit5 => junit(&files, case_timeout),
            Self::Command => return None,
        };
        Some(format!(
            "out=$(mktemp -d) || exit
            ({command}) >&2
            status=$?
            cat $out/*.xml 2>/dev/null
            rm -rf $out
            exit $status"
        ))
    }

    pub fn own_line(command: &str, report: Option<&str>) -> String {
        let Some(report) = report else { return command.to_owned() };
        let (command, report) = (shell::word(command), shell::word(&format!("./{report}")));
        format!(
            "rm -rf {report}
            sh -c {command} >&2
            status=$?
            cat {report} 2>/dev/null
            rm -f {report}
            exit $status"
        )
    }
}

/// The student's own tests are not compiled, and JUnit's classes come before any of theirs.
fn junit(test_sources: &str, case_timeout: Option<Duration>) -> String {
    let timeout = case_timeout.map_or(String::new(), |time| {
        let setting = "--config=junit.jupiter.execution.timeout";
        let milliseconds = time.as_millis().max(1);
        format!("{setting}.default={milliseconds}ms {setting}.thread.mode.default=SEPARATE_THREAD")
    });
    format!(
        "find . -type f -name '*.java' ! -name module-info.java ! -path '*.set-aside/*' -print0 \
         | xargs -0r grep -LZ 'org\\.junit' \
         | xargs -0 javac -J-XX:TieredStopAtLevel=1 -proc:none -encoding UTF-8 -nowarn \
         -cp '{JAVA_LIBRARIES}' -d $out/classes {test_sources} || exit 1
         java -cp \"{JAVA_LIBRARIES}:$out/classes:{JAVA_RESOURCES}\" \
         org.junit.platform.console.ConsoleLauncher --disable-banner --disable-ansi-colors \
         --details=summary --scan-classpath=$out/classes --include-classname='.*' \
         --reports-dir=$out {timeout}"
    )
}
