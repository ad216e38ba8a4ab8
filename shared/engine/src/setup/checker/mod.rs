//! Declares and runs checkers, which are programs that judge an output by the Kattis protocol.
//!
//! A checker has a sandbox of its own, which the student's program never enters: only that
//! program's output does, as standard input. Whatever goes wrong there is the assignment's fault.

mod interactor;

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::sync::OnceLock;
use std::time::Duration;

pub(crate) use self::interactor::Interaction;
use crate::input::files::{File, named_files};
use crate::input::format::*;
use crate::input::json::quote;
use crate::input::language::Language;
use crate::input::limits::{Ceilings, Limits, SandboxLimits, StatedLimits};
use crate::input::shell;
use crate::platform::{
    Content, End, Execution, Owner, PlatformError, Requirements, SandboxFile, Sandboxes,
};
use crate::verdict::Failure;
use crate::workspace::Workspace;
use crate::workspace::ending::how_it_ended;

const ACCEPTED: End = End::Exited(42);
const WRONG: End = End::Exited(43);
const CASE: &str = "/tmp/case";
const MESSAGE_BYTES: usize = 4096;

json_object! {
    /// A program that judges outputs by the Kattis protocol, in a sandbox of its own.
    #[derive(Debug)]
    pub struct Checker(ceilings: &'a Ceilings) {
        /// The language whose sandbox image the checker runs in.
        pub language: Language = required(Language::format()),
        /// Each file's content under its name.
        files: Vec<File> = required(named_files()),
        /// A shell command that builds the checker.
        build: Option<String> = optional(shell::command()),
        /// The shell command that runs the checker. The protocol's arguments are added to it.
        command: String = required(shell::command().map(|line| line.trim_end().to_owned())),
        /// What `score.txt` holds for a full solution. An accepted output scores its share of this.
        max_score: Option<f64> = optional(number(1e-9, f64::INFINITY)),
        stated_limits as "limits": SandboxLimits = or_default(SandboxLimits::format(ceilings)),
        ceilings: Ceilings = skipped(*ceilings),
        /// An archive of its folder after the build, which spares later submissions the compiler.
        built: OnceLock<Vec<u8>> = skipped(OnceLock::<Vec<u8>>::new()),
    }
}

/// The checkers of one submission.
pub(crate) struct Checkers<'a> {
    pub by_name: &'a BTreeMap<String, Checker>,
    /// The time that each checker may spend on the whole submission.
    pub time_for_each: Duration,
    pub sandboxes: &'a dyn Sandboxes,
    /// The sandbox of each checker that has been used so far.
    pub workspaces: &'a mut HashMap<String, Workspace>,
}

/// What a checker is told of a test.
pub(crate) struct Case<'a> {
    pub arguments: &'a [String],
    pub input: Content,
    pub answer: Content,
}

pub(crate) struct CheckerResult {
    pub is_accepted: bool,
    pub score: f64,
    pub student_message: String,
    pub staff_message: String,
}

impl Checker {
    pub fn requirements(&self) -> Requirements {
        Requirements { folder_mb: self.stated_limits.folder_mb(), ..self.language.into() }
    }

    fn limits(&self) -> Limits {
        let defaults = StatedLimits::for_checkers(&self.ceilings);
        defaults.overridden_by(self.stated_limits.of_runs).resolve(&self.ceilings)
    }

    async fn build_in(&self, workspace: &mut Workspace, name: &str) -> Result<(), Failure> {
        let Some(build) = &self.build else { return Ok(()) };
        if let Some(archive) = self.built.get()
            && workspace.run("tar -xf -", archive, self.limits(), None).await?.end == End::Exited(0)
        {
            return Ok(());
        }
        let run = workspace.run(build, &[], self.limits(), None).await?;
        if run.end != End::Exited(0) {
            workspace.require_tools(build, &run).await?;
            return Err(broken(
                name,
                &format!("did not build: it {}", how_it_ended(run.end)),
                &run,
            ));
        }
        let archive = workspace.run("tar -cf - .", &[], self.limits(), None).await?;
        if archive.end == End::Exited(0) {
            self.built.get_or_init(|| archive.stdout);
        }
        Ok(())
    }

    /// Returns a shell script that runs the checker with an empty feedback folder.
    fn line(&self, arguments: &[String]) -> String {
        let (command, arguments) = (&self.command, shell::words(arguments));
        format!(
            "rm -rf {CASE}/feedback; mkdir {CASE}/feedback
            ({command} {CASE}/input {CASE}/answer {CASE}/feedback/ {arguments})"
        )
    }

    /// Turns the end of the checker's run, and what [`print_feedback`] printed, into its ruling.
    fn ruling(
        &self,
        name: &str,
        run: &Execution,
        feedback: &[u8],
    ) -> Result<CheckerResult, Failure> {
        let feedback = String::from_utf8_lossy(feedback);
        let mut feedback = feedback.split('\0').map(|text| text.trim().to_owned());
        let [student_message, staff_message, score] =
            [(); 3].map(|()| feedback.next().unwrap_or_default());
        let broken = |how: &str| broken(name, how, run).with_output(staff_message.as_bytes());
        let score = match (run.end, self.max_score) {
            (WRONG, _) => 0.0,
            (ACCEPTED, None) => 100.0,
            (ACCEPTED, Some(max)) => {
                let score = score.parse().ok().filter(|score| (0.0..=max).contains(score));
                let unusable = || broken(&format!("wrote no score.txt with 0 to {max}"));
                100.0 * (score.ok_or_else(unusable)? / max)
            }
            (end @ End::Exited(_), _) => {
                return Err(broken(&format!("{}, not 42 or 43", how_it_ended(end))));
            }
            (end, _) => return Err(broken(&how_it_ended(end))),
        };
        let is_accepted = run.end == ACCEPTED;
        Ok(CheckerResult { is_accepted, score, student_message, staff_message })
    }
}

/// Returns a shell script that prints the three files of the feedback folder, each ended by a NUL.
fn print_feedback() -> String {
    format!(
        "for name in teammessage judgemessage score; do
            file={CASE}/feedback/$name.txt
            [ -f $file ] && head -c {MESSAGE_BYTES} $file | tr -d '\\0'
            printf '\\0'
        done"
    )
}

impl Checkers<'_> {
    pub async fn judge(
        &mut self,
        name: &str,
        case: Case<'_>,
        output: &[u8],
    ) -> Result<CheckerResult, Failure> {
        let checker = &self.by_name[name];
        let (run_it, print_feedback) = (checker.line(case.arguments), print_feedback());
        let line = format!("{run_it} >&2\nstatus=$?\n{print_feedback}\nexit $status");
        let workspace = self.workspace_with(name, case).await?;
        let run = workspace.run(&line, output, checker.limits(), None).await?;
        if !matches!(run.end, ACCEPTED | WRONG) {
            workspace.require_tools(&checker.command, &run).await?;
        }
        checker.ruling(name, &run, &run.stdout)
    }

    /// Returns the checker's workspace, with the checker built and the case's files in place.
    async fn workspace_with(
        &mut self,
        name: &str,
        case: Case<'_>,
    ) -> Result<&mut Workspace, Failure> {
        let checker = &self.by_name[name];
        let workspace = match self.workspaces.entry(name.to_owned()) {
            Entry::Occupied(workspace) => workspace.into_mut(),
            Entry::Vacant(place) => {
                let workspace = place.insert(Workspace::new(self.time_for_each, None));
                workspace.open(self.sandboxes, &checker.requirements()).await?;
                workspace.put_files(&checker.files).await?;
                checker.build_in(workspace, name).await?;
                workspace.finish_setup();
                workspace
            }
        };
        let file = |name, content| SandboxFile {
            path: format!("{CASE}/{name}"),
            content,
            owner: Owner::Student,
            mode: 0o644,
        };
        // The last case's answer goes first, so that its room is free for this input.
        let files = [("answer", "".into()), ("input", case.input), ("answer", case.answer)];
        match workspace.put(files.map(|(name, content)| file(name, content)).into()).await {
            Err(PlatformError::Refused(reason)) => {
                Err(Failure::of_assignment(format!("for the checker {}, {reason}", quote(name))))
            }
            placed => Ok(placed.map(|()| workspace)?),
        }
    }
}

fn broken(name: &str, how: &str, run: &Execution) -> Failure {
    Failure::of_assignment(format!("the checker {} {how}", quote(name))).with_output(&run.stderr)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::*;
    use crate::verdict::Fault;

    fn config(checker: Value, test: Value) -> Value {
        let checker =
            with(json!({"language": "cpp", "files": {"c.cc": ""}, "command": "./c"}), checker);
        let usual = json!({"name": "expect_output", "program_command": "CMD", "stdin": "in",
                           "expected_output": "answer", "checker": "any"});
        let test = with(usual, test);
        with(
            json!({"setup_config": {"checkers": {"any": checker}}}),
            only_tests(json!([test, test])),
        )
    }

    fn ruling(end: End, feedback: &str) -> Script {
        let runs = [ended(End::Exited(0), "output", ""), ended(end, feedback, "trace")];
        Script::running([runs.clone(), runs].concat())
    }

    #[test]
    fn the_answer_goes_only_into_one_second_sandbox() {
        let config = config(json!({}), json!({"checker_arguments": ["it's", 1]}));
        let (outcome, seen) = ruling(WRONG, "for you\0for staff\0\0").grade(config, json!({}));

        let takes = Vec::from_iter(seen.calls.iter().filter(|call| call.starts_with("take")));
        assert_eq!(takes, ["take python", "take cpp"]);
        assert_in_order(&seen.calls.join("\n"), &["take cpp", "put c.cc", "put /tmp/case/answer"]);
        assert!(seen.runs[1].line.contains(r"feedback/ 'it'\''s' '1')"), "{}", seen.runs[1].line);
        assert_eq!((&*seen.runs[1].stdin, outcome.final_score), ("output", Some(0.0)));
        assert!(json!(outcome).to_string().contains("for staff"));
        let shown = json!(outcome.into_student_view(Default::default())).to_string();
        assert!(shown.contains("for you") && !shown.contains("for staff"), "{shown}");
    }

    #[test]
    fn only_42_and_43_are_rulings() {
        let scoring = || json!({"max_score": 8});
        for (checker, end, feedback, score) in [
            (json!({}), ACCEPTED, "\0\x003\0", Some(100.0)),
            (scoring(), ACCEPTED, "\0\x002\n\0", Some(25.0)),
            (scoring(), WRONG, "", Some(0.0)),
            (scoring(), ACCEPTED, "\0\x009\0", None),
            (json!({}), End::Exited(0), "", None),
            (json!({}), End::Signalled(11), "", None),
            (json!({}), End::CpuLimit, "", None),
            (json!({"build": "make"}), End::Exited(2), "", None),
        ] {
            let (outcome, _) = ruling(end, feedback).grade(config(checker, json!({})), json!({}));
            let fault = score.is_none().then_some(Fault::Assignment);
            assert_eq!((outcome.final_score, outcome.fault), (score, fault), "{end:?}");
            assert_eq!(outcome.staff_message.as_deref(), fault.map(|_| "trace"));
        }
    }

    #[test]
    fn a_test_cannot_name_an_unknown_checker_or_also_compare() {
        for (test, refusal) in [
            (json!({"checker": "other"}), "checker is 'other', which is not in setup_config"),
            (json!({"match_mode": "exact"}), "match_mode has no effect beside a checker"),
            (json!({"checker_arguments": ["\0"]}), "checker_arguments is a command"),
        ] {
            let found = read_assignment(config(json!({}), test), &rules()).unwrap_err().to_string();
            assert!(found.contains(refusal), "{found}");
        }
    }
}
