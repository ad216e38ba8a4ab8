//! Builds and runs Cargo's integration tests, with one program for each file in `tests`.

use super::compiled::{Harness, Program};
use super::framework::SCRATCH;
use super::reported::{Outcome, ReportedCase, clipped_name};
use crate::input::shell;
use crate::verdict::CaseStatus;

#[derive(Debug)]
pub struct Cargo;

pub fn programs(test_files: &[&str]) -> Vec<Program> {
    let program = |&file: &&str| Program {
        name: file.trim_start_matches("tests/").trim_end_matches(".rs").into(),
        test_files: vec![file.into()],
    };
    test_files.iter().map(program).collect()
}

impl Harness for Cargo {
    fn tool(&self) -> &'static str {
        "cargo"
    }

    /// A student's manifest could give our test's name to another file, so the program is chosen by
    /// the file that it was built from.
    fn build(&self, program: &Program) -> String {
        format!(
            r#"rm -rf .cargo rust-toolchain rust-toolchain.toml
            if [ ! -f Cargo.toml ]; then
                printf '[package]\nname = "solution"\nversion = "0.0.0"\nedition = "2021"\n' >Cargo.toml
                mkdir -p src
                for file in *.rs; do [ -e "src/$file" ] || [ ! -f "$file" ] || mv "./$file" src; done
                [ -f src/lib.rs ] || [ -f src/main.rs ] || : >src/lib.rs
            fi
            CARGO_TARGET_DIR={SCRATCH}/target CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=false \
                cargo test --quiet --offline --no-run --test {name} \
                --message-format=json-render-diagnostics >{SCRATCH}/messages || exit
            built=$(grep -F "\"src_path\":\"$PWD/$1\"" {SCRATCH}/messages |
                sed -n 's/.*"executable":"\([^"]*\)".*/\1/p')
            cp "$built" $binary && cd /app && $binary --list"#,
            name = shell::word(&program.name),
        )
    }

    fn listed<'a>(&self, line: &'a str) -> Option<&'a str> {
        line.strip_suffix(": test")
    }

    /// A test has a thread of its own, whose stack would be much smaller than a program's.
    fn start(&self, _: &Program, test: &str) -> String {
        format!("export RUST_MIN_STACK=67108864\nexec $binary --exact {}", shell::word(test))
    }

    fn case(&self, program: &Program, test: &str) -> ReportedCase {
        let path = format!("{}::{test}", program.name);
        let (class, name) = path.rsplit_once("::").expect("it has two parts");
        let (class, name) = (clipped_name(class.replace("::", ".")), clipped_name(name.into()));
        ReportedCase { class, name, ..ReportedCase::default() }
    }

    fn results(&self, program: &Program, test: &str, output: &str) -> Vec<ReportedCase> {
        let Some((before, summary)) = output.rsplit_once("\ntest result: ") else {
            return Vec::new();
        };
        let outcome = if summary.starts_with("ok. 1 passed") {
            Outcome::of(CaseStatus::Passed)
        } else if summary.starts_with("ok.") {
            Outcome::of(CaseStatus::Skipped)
        } else {
            let printed = before.split_once(" stdout ----\n").map_or("", |(_, it)| it);
            let printed = printed.rsplit_once("\nfailures:\n").map_or(printed, |(it, _)| it);
            let lines = printed.lines().filter(|line| !line.contains("RUST_BACKTRACE"));
            Outcome { details: Vec::from_iter(lines).join("\n"), ..Outcome::of(CaseStatus::Failed) }
        };
        vec![ReportedCase { outcome, ..self.case(program, test) }]
    }
}
