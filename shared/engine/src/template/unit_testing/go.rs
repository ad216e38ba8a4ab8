//! Builds and runs the tests of Go's `testing` package, with one program for each package.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::compiled::{Harness, Program};
use super::framework::SCRATCH;
use super::reported::{Kind, MAX_CASES, Outcome, ReportedCase, clipped_name};
use crate::input::shell;
use crate::verdict::CaseStatus;

const RESULTS: [(&str, CaseStatus); 3] = [
    ("--- PASS: ", CaseStatus::Passed),
    ("--- SKIP: ", CaseStatus::Skipped),
    ("--- FAIL: ", CaseStatus::Failed),
];

#[derive(Debug)]
pub struct Go;

pub fn programs(test_files: &[&str]) -> Vec<Program> {
    let mut by_folder = BTreeMap::<_, Vec<_>>::new();
    for &file in test_files {
        by_folder.entry(file.rsplit_once('/').map_or("", |it| it.0)).or_default().push(file.into());
    }
    by_folder
        .into_iter()
        .map(|(name, test_files)| Program { name: name.into(), test_files })
        .collect()
}

fn folder_of(program: &Program) -> String {
    shell::word(&format!("./{}", program.name))
}

impl Harness for Go {
    fn tool(&self) -> &'static str {
        "go"
    }

    /// The student's own tests are left out, because one of them could run in place of ours. The cache
    /// goes with the test files, because it holds them.
    fn build(&self, program: &Program) -> String {
        format!(
            r#"find . -name '*_test.go' -exec rm -rf {{}} +
            for file; do cp "/app/$file" "./$file" || exit; done
            GOCACHE={SCRATCH}/cache go test -c -vet=off -o $binary {folder} >&2 &&
            cd /app && cd {folder} && $binary -test.list '^(Test|Example|Fuzz)'"#,
            folder = folder_of(program),
        )
    }

    fn listed<'a>(&self, line: &'a str) -> Option<&'a str> {
        let is_name = line.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
        (is_name && ["Test", "Example", "Fuzz"].iter().any(|it| line.starts_with(it)))
            .then_some(line)
    }

    fn start(&self, program: &Program, test: &str) -> String {
        let levels =
            Vec::from_iter(test.split('/').map(|name| format!("^{}$", fancy_regex::escape(name))));
        let pattern = shell::word(&levels.join("/"));
        format!("cd {} && exec $binary -test.v -test.run {pattern}", folder_of(program))
    }

    fn case(&self, program: &Program, test: &str) -> ReportedCase {
        let (class, name) = (program.name.replace('/', "."), clipped_name(test.into()));
        ReportedCase { class, name, ..ReportedCase::default() }
    }

    fn results(&self, program: &Program, test: &str, output: &str) -> Vec<ReportedCase> {
        let (mut outcomes, mut current) = (IndexMap::<&str, Outcome>::new(), test);
        for line in output.lines().filter(|line| !["PASS", "FAIL"].contains(line)) {
            // The program's own output may end in the middle of a line.
            let result =
                RESULTS.iter().find_map(|&(mark, status)| Some((line.split_once(mark)?.1, status)));
            if outcomes.len() >= MAX_CASES {
                break;
            } else if let Some((rest, status)) = result {
                current = rest.split(' ').next().unwrap_or_default();
                let outcome = outcomes.entry(current).or_default();
                // A test that is reported twice keeps the worse result.
                if outcome.status == CaseStatus::Missing || status > outcome.status {
                    outcome.status = status;
                }
            } else if let Some((_, rest)) =
                line.split_once("=== ").filter(|(_, it)| it.contains(test))
            {
                current = rest.split_whitespace().nth(1).unwrap_or(test);
            } else {
                let details = &mut outcomes.entry(current).or_default().details;
                details.extend([line.trim_start_matches("    "), "\n"]);
            }
        }
        let is_within = |name: &str, outer: &str| {
            name.strip_prefix(outer).is_some_and(|it| it.starts_with('/'))
        };
        outcomes.retain(|name, it| {
            it.status != CaseStatus::Missing && (*name == test || is_within(name, test))
        });
        let parents = outcomes.keys().filter_map(|name| Some(name.rsplit_once('/')?.0));
        let parents = std::collections::HashSet::<_>::from_iter(parents);
        let case = |(&name, outcome): (&&str, &Outcome)| {
            let kind = if parents.contains(name) { Kind::Group } else { Kind::Case };
            let mut outcome = outcome.clone();
            if outcome.status == CaseStatus::Passed {
                outcome.details.clear();
            } else if kind == Kind::Group && outcome.details.is_empty() {
                // A test that is listed as a whole must still say which of its subtests failed.
                let failed = outcomes
                    .iter()
                    .filter(|(it, _)| is_within(it, name))
                    .filter(|(_, it)| it.status == CaseStatus::Failed);
                outcome.details =
                    failed.take(5).map(|(name, it)| format!("{name}: {}", it.details)).collect();
            }
            ReportedCase { kind, outcome, ..self.case(program, name) }
        };
        outcomes.iter().map(case).collect()
    }
}
