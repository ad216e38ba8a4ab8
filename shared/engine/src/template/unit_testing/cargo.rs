//! Builds and runs Cargo's integration tests, with one program for each file in `tests`.

use super::compiled::{Harness, Program};
use super::framework::SCRATCH;
use super::reported::{Outcome, ReportedCase, clipped_name};
use crate::input::shell;
use crate::verdict::CaseStatus;

const TARGET: &str = "the-assignments-tests";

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

    /// The student's manifest could give our test another file or another harness. So we add a target
    /// of our own to it, and Cargo refuses a second one of that name.
    fn build(&self, _: &Program) -> String {
        format!(
            r#"rm -rf .cargo rust-toolchain rust-toolchain.toml
            [ -f Cargo.toml ] || printf '[package]\nname = "solution"\nversion = "0.0.0"\nedition = "2021"\n' >Cargo.toml
            if [ ! -f src/lib.rs ] && [ ! -f src/main.rs ] && ! grep -q '^path *=' Cargo.toml; then
                mkdir -p src
                for it in *; do
                    case $it in Cargo.* | build.rs | src | tests) ;; *) cp -R "./$it" src ;; esac
                done
                [ -f src/lib.rs ] || [ -f src/main.rs ] || : >src/lib.rs
            fi
            crate=$(sed -n 's/^name *= *"\(.*\)".*/\1/p' Cargo.toml | head -n 1 | tr - _)
            if [ "$crate" != solution ] && grep -q '\bsolution::' "$1" && ! grep -q '^.lib.' Cargo.toml; then
                printf '\nextern crate %s as solution;\n' "$crate" >>"$1"
            fi
            printf '\n[[test]]\nname = "{TARGET}"\npath = "%s"\n' "$1" >>Cargo.toml
            CARGO_TARGET_DIR={SCRATCH}/target CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=false \
                cargo test --quiet --offline --no-run --test {TARGET} \
                --message-format=json-render-diagnostics >{SCRATCH}/messages || exit
            built=$(grep -F "\"src_path\":\"$PWD/$1\"" {SCRATCH}/messages |
                sed -n 's/.*"executable":"\([^"]*\)".*/\1/p')
            cp "$built" $binary && cd /app && $binary --list"#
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
