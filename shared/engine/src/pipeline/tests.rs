//! Tests the order of the steps, and what each kind of failure does to a run.

use std::time::Duration;

use serde_json::{Value, json};

use super::*;
use crate::input::limits::Limits;
use crate::platform::PlatformError::{Refused, Unavailable};
use crate::platform::{End, Execution, Owner};
use crate::results::TestResult;
use crate::testing::*;
use crate::verdict::Fault;

fn program(name: &str) -> Value {
    json!({"name": name, "type": "dont_fail", "program_command": name})
}

/// Returns an assignment that gives every step something to do for Python.
fn every_step() -> Value {
    let setup = json!({
        "python": {
            "required_files": ["main.py"],
            "setup_commands": ["mkdir out", {"name": "Build", "command": "make"}],
        },
        "assets": [{"source": "w1/data", "target": "/data"}],
    });
    let review = json!({"name": "ai_sorting_algorithm", "algorithm_name": "Quick Sort"});
    let head =
        json!({"template_name": "IO,static_analysis", "setup_config": setup, "webhooks": ["lms"]});
    with(head, only_tests(json!([program("app"), review])))
}

fn steps(outcome: &Outcome) -> &[StepRecord] {
    &outcome.pipeline_execution.as_ref().unwrap().steps
}

fn details(outcome: &Outcome) -> Value {
    json!(steps(outcome).last().unwrap().error_details)
}

#[test]
fn a_step_is_planned_when_any_language_gives_it_work() {
    use Step::*;
    let empty = json!({"required_files": [], "setup_commands": []});
    let assets = json!([{"source": "key", "target": "/a"}]);
    for (templates, setup, planned) in [
        ("stub", json!(null), &[][..]),
        ("stub", json!({"python": empty, "c": {}, "assets": []}), &[]),
        ("stub", json!({"required_files": ["a"], "setup_commands": ["ls"]}), &[]),
        ("stub,IO", json!(null), &[Sandbox]),
        ("stub", json!({"java": {"required_files": ["A.java"]}}), &[FileCheck]),
        ("stub", json!({"java": {"setup_commands": ["ls"]}}), &[Sandbox, SetupCommands]),
        ("stub", json!({"assets": assets}), &[Sandbox, AssetInjection]),
    ] {
        let config =
            json!({"template_name": templates, "setup_config": setup, "include_feedback": false});
        let (outcome, seen) = Script::default().grade(config, json!({}));
        let plan = [&[LoadTemplate, BuildTree], planned, &[StructuralAnalysis, Grade, Focus]];
        let (plan, run) = (plan.concat(), outcome.pipeline_execution.unwrap());
        assert_eq!(run.steps.iter().map(|step| step.name).collect::<Vec<_>>(), plan, "{setup}");
        assert_eq!((run.total_steps_planned, run.steps_completed), (plan.len(), plan.len()));
        assert_eq!((run.status, run.failed_at_step), (PipelineStatus::Success, None));
        assert_eq!(seen.calls.is_empty(), !planned.contains(&Sandbox), "{setup}");
        assert_eq!(outcome.feedback, None);
    }
}

#[test]
fn steps_run_in_order_each_with_its_category_and_its_own_message() {
    let (outcome, seen) = Script::default().grade(every_step(), json!({}));
    let listed = steps(&outcome).iter().map(|it| json!([it.name, it.category, it.message]));
    let expected = json!([
        ["LoadTemplateStep", "setup", "Loaded input_output, static_analysis."],
        ["BuildTreeStep", "setup", "Built the criteria tree, with 2 tests."],
        ["FileCheckStep", "setup", "Found 1 required file."],
        ["SandboxStep", "setup", "Took a python sandbox and copied in 1 file."],
        ["AssetInjectionStep", "setup", "Injected 1 asset."],
        ["SetupCommandsStep", "setup", "Ran 2 setup commands."],
        ["AiBatchStep", "grading", "The model answered 1 test."],
        ["StructuralAnalysisStep", "grading", "No test reads the source, so nothing was parsed."],
        ["GradeStep", "grading", "Passed 2 of 2 tests; score 100.00."],
        ["FocusStep", "grading", "Ranked the tests by points lost."],
        ["FeedbackStep", "reporting", "Wrote the report."],
        ["ExporterStep", "reporting", "The result goes to lms."],
    ]);
    assert_eq!(listed.collect::<Value>(), expected);
    for step in json!(steps(&outcome)).as_array().unwrap() {
        assert_eq!((&step["status"], step.get("error_details")), (&json!("success"), None));
    }
    let calls = "take python, put main.py, fetch w1/data, put /tmp/data, \
                 run mkdir out, run make, ask, run app, release";
    assert_eq!(seen.calls.join(", "), calls);
}

#[test]
fn another_languages_block_leaves_its_steps_with_nothing_to_do() {
    let (outcome, seen) = Script::default().grade(every_step(), json!({"language": "c"}));
    assert_eq!(steps(&outcome)[2].message, "No file is required for c.");
    assert_eq!(steps(&outcome)[5].message, "There is no setup command for c.");
    assert_eq!((seen.calls[0].as_str(), seen.runs.len()), ("take c", 1));
}

#[test]
fn submitted_files_are_the_students_and_assets_are_roots() {
    let assets = json!([
        {"source": "one", "target": "/a"}, {"source": "two", "target": "/b", "read_only": false},
    ]);
    let files =
        json!([{"filename": "./x/a.c", "content": ""}, {"filename": "go", "content": "#!"}]);
    let (_, seen) = Script::default()
        .grade(json!({"setup_config": {"assets": assets}}), json!({"files": files}));
    let put =
        seen.files.iter().map(|it| (it.path.as_str(), in_memory(&it.content), it.owner, it.mode));
    let expected = [
        ("x/a.c", &b""[..], Owner::Student, 0o644),
        ("go", b"#!", Owner::Student, 0o755),
        ("/tmp/a", b"one", Owner::Root, 0o444),
        ("/tmp/b", b"two", Owner::Root, 0o644),
    ];
    assert_eq!(put.collect::<Vec<_>>(), expected);
}

#[test]
fn every_missing_file_is_named_before_a_sandbox_is_taken() {
    let required = ["z.py", "main.py", "Main.py", "src/main.py", "z.py"];
    let config = json!({"setup_config": {"python": {"required_files": required}}});
    let (outcome, seen) = Script::default().grade(config, json!({}));
    assert_eq!(details(&outcome)["missing_file"], "z.py");
    assert_eq!(details(&outcome)["missing_files"], json!(["z.py", "Main.py", "src/main.py"]));
    assert!(outcome.feedback.unwrap().ends_with("- `z.py`\n- `Main.py`\n- `src/main.py`\n"));
    assert_eq!(seen.calls, [""; 0]);
}

#[test]
fn setup_commands_stop_at_the_first_that_does_not_exit_zero() {
    let config = json!({"setup_config": {"python": {"setup_commands": ["a", "b", "c"]}}});
    let flood = format!("x{}", "é".repeat(40_000));
    let runs = [ended(End::Exited(0), "", "warning"), ended(End::WallLimit, &flood, "")];
    let (outcome, seen) = Script::running(runs).grade(config, json!({}));
    assert_eq!(seen.calls[2..], ["run a", "run b", "release"]);
    assert!(seen.runs.iter().all(|run| run.stdin.is_empty() && run.limits == Limits::default()));

    let details = details(&outcome);
    assert_eq!(details["command_name"], "Setup command 2");
    assert_eq!(details["failed_command"]["exit_code"], 124);
    assert!(details["failed_command"]["stdout"] == flood[..64 * 1024 - 1]);
    assert!(outcome.feedback.unwrap().contains("The time limit of 30 s was reached."));
}

#[test]
fn the_trail_hears_each_step_and_test_and_hidden_tests_run_last() {
    let hidden = |name| with(program(name), json!({"hidden": true}));
    let subject = json!({"subject_name": "s", "weight": 1, "tests": [hidden("a"), program("b")]});
    let criteria = json!({
        "penalty": {"weight": 1, "tests": [program("f")]},
        "bonus": {"weight": 1, "tests": [hidden("d"), program("e")]},
        "base": {"weight": 1, "subjects_weight": 5, "tests": [program("c")], "subjects": [subject]},
    });
    let script = Script::running([ended(End::Exited(1), "", "")]);
    let (outcome, seen) = script.grade(json!({"criteria_config": criteria}), json!({}));
    assert_eq!(seen.runs.iter().map(|run| run.line.as_str()).collect::<String>(), "bcefad");
    let in_tree = outcome.result_tree.as_ref().unwrap().tests();
    assert_eq!(in_tree.iter().map(|test| test.name.as_str()).collect::<String>(), "abcdef");

    let paths = ["base/s/b", "base/c", "bonus/e", "penalty/f", "base/s/a", "bonus/d"];
    let finished = |(path, number): (&str, usize)| {
        let (score, verdict) =
            if number == 1 { (0.0, "runtime_error") } else { (100.0, "accepted") };
        let (name, verdict) = (path[path.len() - 1..].to_owned(), Some(verdict.to_owned()));
        let path = path.to_owned();
        Progress::TestFinished(TestProgress {
            hidden: number > 4,
            path,
            name,
            score,
            verdict,
            number,
            total: 6,
            cases: Vec::new(),
        })
    };
    let mut expected = Vec::new();
    for step in steps(&outcome) {
        expected.push(Progress::StepStarted(step.name));
        if step.name == Step::Grade {
            expected.extend(paths.into_iter().zip(1..).map(finished));
        }
        expected.push(Progress::StepFinished(step.clone()));
    }
    assert_eq!(seen.trail, expected);
}

#[test]
fn commands_share_the_submissions_time_and_tests_not_reached_time_out() {
    let took =
        |end, seconds| Execution { counted: Duration::from_secs(seconds), ..ended(end, "", "") };
    for last in [took(End::Cutoff, 1), took(End::WallLimit, 500)] {
        let config = with(every_step(), only_tests(json!(["a", "b", "c"].map(program))));
        let runs = [10, 20, 70].map(|seconds| took(End::Exited(0), seconds));
        let script = Script::running(runs.into_iter().chain([last]));
        let (outcome, seen) = script.grade(config, json!({}));
        let cutoffs: Vec<_> = seen.runs.iter().map(|run| run.cutoff.as_secs()).collect();
        assert_eq!(cutoffs, [600, 590, 570, 500]);
        let tests = outcome.result_tree.as_ref().unwrap().tests();
        assert!(tests[2].report.contains("the whole submission ran out"));
        let verdicts: Vec<_> = tests.into_iter().flat_map(TestResult::verdict).collect();
        assert_eq!(verdicts, ["accepted", "time_limit", "time_limit"]);
    }
}

#[test]
fn scope_limits_what_is_parsed_and_a_file_target_what_a_test_sees() {
    let files = json!([
        {"filename": "a.py", "content": "def (", "changed_lines": [3, 1, 3]},
        {"filename": "b.py", "content": "", "changed_lines": [], "file_metadata": {"k": [null]}},
        {"filename": "c.TXT", "content": ""},
    ]);
    let all = json!([["a.py", [1, 3], null], ["b.py", [], {"k": [null]}], ["c.TXT", null, null]]);
    for (scope, target, parsed, received) in [
        (json!(null), "all", json!(["a.py", "b.py"]), all.clone()),
        (json!({"scoped_files": []}), "", json!([]), all.clone()),
        (json!({"scoped_files": ["a.py", "c.TXT", "d"]}), "b.py", json!(["a.py"]), json!([all[1]])),
        (json!(null), "B.py", json!(["a.py", "b.py"]), json!([])),
    ] {
        let config = only_tests(json!([{"name": "fixed", "score": 0, "file": target}]));
        let outcome = graded(config, json!({"files": files, "evaluation_scope": scope}));
        let seen = &outcome.result_tree.unwrap().children.base.tests[0].metadata;
        assert_eq!((&seen["parsed"], &seen["files"]), (&parsed, &received), "{scope}");
        assert_eq!(seen["scope"], scope["scoped_files"]);
    }
}

#[test]
fn every_language_has_a_grammar_that_tells_good_source_from_bad() {
    for (language, source) in [
        ("python", "def f(): pass\n"),
        ("java", "class A {}"),
        ("node", "const f = () => 1;"),
        ("cpp", "template <class T> T f();"),
        ("c", "int f(void);"),
    ] {
        let files =
            json!([{"filename": "a", "content": source}, {"filename": "b", "content": "({"}]);
        let outcome = graded(json!({"languages": [language]}), json!({"files": files}));
        assert_eq!(steps(&outcome)[3].message, "Parsed 2 files; 1 with syntax errors.");
    }
}

/// One way to end a run of [`every_step`], and what must come of it.
struct Case {
    script: fn() -> Script,
    handed_in: Value,
    step: Step,
    status: StepStatus,
    fault: Fault,
    details: Value,
    /// Parts of the feedback, in order: English, then Brazilian Portuguese.
    feedback: [&'static [&'static str]; 2],
}

/// Each variant of the error has one test. The match stops this from compiling when a variant has
/// none.
macro_rules! for_every_step_error {
    ($($variant:ident: $test:ident => $case:expr,)+) => {
        fn variant_name(error: &StepError) -> &'static str {
            match error { $(StepError::$variant { .. } => stringify!($variant)),+ }
        }
        $(#[test]
        fn $test() {
            check_failure(stringify!($variant), $case);
        })+
    };
}

for_every_step_error! {
    RequiredFileMissing: a_missing_file_scores_zero => Case {
        script: Script::default,
        handed_in: json!({"files": [{"filename": "other.py", "content": ""}]}),
        step: Step::FileCheck,
        status: StepStatus::Fail,
        fault: Fault::Student,
        details: json!({
            "error_type": "required_file_missing", "phase": "required_files",
            "missing_file": "main.py", "missing_files": ["main.py"],
        }),
        feedback: [
            &["# Required files are missing", "this file was not", "- `main.py`"],
            &["# Faltam arquivos obrigatórios", "este arquivo não", "- `main.py`"],
        ],
    },
    SetupCommandFailed: a_failed_setup_command_scores_zero => Case {
        script: || Script::running([Execution::default(), ended(End::Exited(2), " cc\n", "bad\n")]),
        handed_in: json!({}),
        step: Step::SetupCommands,
        status: StepStatus::Fail,
        fault: Fault::Student,
        details: json!({
            "error_type": "setup_command_failed", "phase": "setup_commands",
            "command_name": "Build",
            "failed_command":
                {"command": "make", "exit_code": 2, "stdout": " cc\n", "stderr": "bad\n"},
        }),
        feedback: [
            &["\"Build\" failed with exit code 2", "make", "Error output:", "bad", "Output:", "cc"],
            &["\"Build\" falhou com código de saída 2", "make", "de erro:", "bad", "Saída:", "cc"],
        ],
    },
    AssetInjectionFailed: an_asset_that_does_not_exist_gives_no_score => Case {
        script: || Script::failing("fetch w1/data", Refused("no such key".into())),
        handed_in: json!({}),
        step: Step::AssetInjection,
        status: StepStatus::Fail,
        fault: Fault::Assignment,
        details: json!({
            "error_type": "asset_injection_failed", "phase": "asset_injection",
            "message": "asset 'w1/data': no such key",
        }),
        feedback: [
            &["could not be put in place", "not your fault", "tell your instructor", "w1/data"],
            &["disponibilizar um arquivo", "A culpa não é sua", "Avise seu professor", "w1/data"],
        ],
    },
    SandboxCreationFailed: a_sandbox_that_does_not_start_gives_no_score => Case {
        script: || Script::failing("take python", Unavailable("daemon\ndown".into())),
        handed_in: json!({}),
        step: Step::Sandbox,
        status: StepStatus::Fail,
        fault: Fault::Platform,
        details: json!({
            "error_type": "sandbox_creation_failed", "phase": "sandbox", "message": "daemon\ndown",
        }),
        feedback: [
            &["No sandbox could be started", "not your fault", "sent again", "daemon"],
            &["iniciar um ambiente isolado", "A culpa não é sua", "enviada novamente", "daemon"],
        ],
    },
    AiBatchFailed: a_model_that_does_not_answer_gives_no_score => Case {
        script: || Script::failing("ask", Unavailable("overloaded".into())),
        handed_in: json!({}),
        step: Step::AiBatch,
        status: StepStatus::Fail,
        fault: Fault::Platform,
        details: json!({
            "error_type": "ai_batch_failed", "phase": "ai_batch", "message": "overloaded",
            "retryable": true,
        }),
        feedback: [
            &["gave no usable answer", "not your fault", "sent again", "overloaded"],
            &["modelo", "A culpa não é sua", "enviada novamente", "overloaded"],
        ],
    },
    InternalError: a_sandbox_lost_during_a_test_gives_no_score => Case {
        script: || Script::failing("run app", Unavailable("agent gone".into())),
        handed_in: json!({}),
        step: Step::Grade,
        status: StepStatus::Interrupted,
        fault: Fault::Platform,
        details: json!({
            "error_type": "internal_error", "phase": "grading", "message": "agent gone",
        }),
        feedback: [
            &["Grading could not be completed", "not your fault", "sent again", "agent gone"],
            &["concluir a correção", "A culpa não é sua", "enviada novamente", "agent gone"],
        ],
    },
}

fn check_failure(variant: &str, case: Case) {
    for (locale, parts) in ["en", "pt_br"].into_iter().zip(case.feedback) {
        let config = with(every_step(), json!({"include_feedback": false}));
        let handed_in = with(case.handed_in.clone(), json!({"locale": locale}));
        let (outcome, seen) = (case.script)().grade(config, handed_in);

        let (run, feedback) = (outcome.pipeline_execution.clone(), outcome.feedback.clone());
        let only_these = Outcome {
            fault: Some(case.fault),
            final_score: (case.fault == Fault::Student).then_some(0.0),
            feedback: feedback.clone(),
            pipeline_execution: run.clone(),
            environment: outcome.environment.clone().filter(|_| seen.calls.len() > 1),
            ..Outcome::empty(Status::Failed)
        };
        assert_eq!(outcome, only_these);
        assert_eq!(serde_json::from_str::<Outcome>(&json!(outcome).to_string()).unwrap(), outcome);
        assert_eq!(details(&outcome), case.details);
        assert_in_order(&feedback.unwrap(), parts);

        let (run, last) = (run.unwrap(), steps(&outcome).last().unwrap());
        assert_eq!((run.status, run.failed_at_step), (PipelineStatus::Failed, Some(case.step)));
        assert_eq!((run.total_steps_planned, run.steps_completed), (11, run.steps.len()));
        assert_eq!(variant_name(&last.error_details.as_ref().unwrap().error), variant);
        assert_eq!((last.status, last.message.lines().count()), (case.status, 1));
        assert_eq!(seen.trail.last(), Some(&Progress::StepFinished(last.clone())));
        assert_eq!(seen.calls.contains(&"release".to_owned()), !seen.files.is_empty());
    }
}

#[test]
fn an_outage_in_any_setup_step_is_the_platforms_fault() {
    for (call, error_type, phase) in [
        ("put main.py", "sandbox_creation_failed", "sandbox"),
        ("fetch w1/data", "asset_injection_failed", "asset_injection"),
        ("put /tmp/data", "asset_injection_failed", "asset_injection"),
        ("run make", "internal_error", "setup"),
    ] {
        let script = Script::failing(call, Unavailable("down".into()));
        let (outcome, seen) = script.grade(every_step(), json!({}));
        assert_eq!((outcome.fault, outcome.final_score), (Some(Fault::Platform), None), "{call}");
        assert_eq!(details(&outcome)["error_type"], error_type);
        assert_eq!(details(&outcome)["phase"], phase);
        assert_eq!(seen.calls[seen.calls.len() - 2..], [call, "release"]);
    }
}

#[test]
fn a_check_that_panics_gives_no_score_and_frees_the_sandbox() {
    let config = only_tests(json!([{"name": "fixed", "score": null}]));
    let (outcome, seen) = Script::default().grade(config, json!({}));
    assert_eq!((outcome.fault, outcome.final_score), (Some(Fault::Platform), None));
    assert_eq!(details(&outcome)["message"], "the grader panicked");
    assert_eq!(seen.calls.last().unwrap(), "release");
}

#[test]
fn the_assignments_files_replace_whatever_of_the_students_is_in_their_way() {
    let setup = json!({"python": {"files": {"lib/a.py": "ours", "b": "ours"}}});
    let names = ["main.py", "./lib/a.py", "lib/own.py", "b/c"];
    let files = names.map(|name| json!({"filename": name, "content": "theirs"}));
    let (_, seen) =
        Script::default().grade(json!({"setup_config": setup}), json!({"files": files}));
    let put =
        Vec::from_iter(seen.files.iter().map(|it| (&*it.path, in_memory(&it.content) == b"ours")));
    assert_eq!(put, [("main.py", false), ("lib/own.py", false), ("lib/a.py", true), ("b", true)]);
}

#[test]
fn source_that_no_test_reads_is_not_parsed() {
    let outcome = graded(only_tests(json!([{"name": "dont_fail", "input": "true"}])), json!({}));
    assert_eq!(steps(&outcome)[3].message, "No test reads the source, so nothing was parsed.");
}
