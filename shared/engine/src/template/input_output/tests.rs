//! Tests the input and output template against a scripted sandbox.

use std::time::Duration;

use serde_json::{Value, json};

use crate::platform::{Artifact, End, Execution};
use crate::results::TestResult;
use crate::testing::*;
use crate::verdict::Fault;

fn config(test_type: &str, parameters: Value) -> Value {
    let test = json!({"name": test_type, "program_command": "./app", "artifact_path": "./o/a.txt"});
    only_tests(json!([with(test, parameters)]))
}

fn run(test_type: &str, parameters: Value, execution: Execution) -> (TestResult, Vec<Run>) {
    let (outcome, seen) =
        Script::running([execution]).grade(config(test_type, parameters), json!({}));
    (outcome.result_tree.unwrap().tests()[0].clone(), seen.runs)
}

fn printed(stdout: impl AsRef<[u8]>) -> Execution {
    ended(End::Exited(0), stdout, "a warning")
}

fn wrote(content: impl AsRef<[u8]>) -> Execution {
    Execution { artifact: Artifact::Content(content.as_ref().into()), ..printed("ignored") }
}

#[test]
fn stdin_is_the_inputs_a_line_each_or_the_exact_text() {
    for (test_type, parameters, stdin) in [
        ("expect_output", json!({}), "\n"),
        ("expect_output", json!({"inputs": []}), "\n"),
        ("expect_output", json!({"inputs": [" -n ", "", "$é\\t"]}), " -n \n\n$é\\t\n"),
        ("expect_output", json!({"inputs": [-3, u64::MAX]}), "-3\n18446744073709551615\n"),
        ("expect_output", json!({"inputs": "one line"}), "one line\n"),
        ("expect_output", json!({"inputs": ["unused"], "stdin": "a\r\nb"}), "a\r\nb"),
        ("expect_file_artifact", json!({"inputs": ["a", "b"]}), "a\nb\n"),
        ("dont_fail", json!({}), "\n"),
        ("dont_fail", json!({"input": "b"}), "b\n"),
        ("dont_fail", json!({"input": "b", "user_input": "a"}), "a\n"),
        ("dont_fail", json!({"stdin": ""}), ""),
    ] {
        assert_eq!(run(test_type, parameters, printed("")).1[0].stdin, stdin);
    }
}

#[test]
fn the_command_is_the_one_for_the_language_or_else_the_inputs() {
    for (command, expected) in [
        (json!("a && b"), Some(("a && b", "echo\nhi\n"))),
        (json!("CMD"), Some(("python3 main.py", "echo\nhi\n"))),
        (json!({"c": "./x", "python": "CMD"}), Some(("python3 main.py", "echo\nhi\n"))),
        (json!(null), Some(("echo hi", ""))),
        (json!({"c": "./x"}), None),
    ] {
        let parameters = json!({"program_command": command, "inputs": ["echo", "hi"]});
        let (result, runs) = run("expect_output", parameters, printed(""));
        assert_eq!(runs.first().map(|run| (run.line.as_str(), run.stdin.as_str())), expected);
        assert_eq!(result.passed(), expected.is_some(), "{command}");
    }
}

#[test]
fn a_bad_parameter_is_refused_by_name() {
    let bad_pattern = json!({"match_mode": "regex", "expected_content": "(a"});
    for (test_type, parameters, name) in [
        ("expect_output", json!({"inputs": ["a", 1.5]}), "inputs[1]"),
        ("expect_output", json!({"expected_output": true}), "expected_output"),
        ("expect_output", json!({"normalization": "no"}), "normalization"),
        ("expect_output", json!({"program_command": null, "inputs": []}), "program_command"),
        ("dont_fail", json!({"program_command": ["./app"]}), "program_command"),
        ("dont_fail", json!({"program_command": {"c": ""}}), "program_command.c"),
        ("dont_fail", json!({"user_input": ["a"]}), "user_input"),
        ("dont_fail", json!({"stdin": ["a"]}), "stdin"),
        ("expect_file_artifact", json!({"artifact_path": null}), "artifact_path"),
        ("expect_file_artifact", json!({"artifact_path": ""}), "artifact_path"),
        ("expect_file_artifact", json!({"artifact_path": "/a"}), "artifact_path"),
        ("expect_file_artifact", json!({"artifact_path": "a/../b"}), "artifact_path"),
        ("expect_file_artifact", json!({"match_mode": "fuzzy"}), "match_mode"),
        ("expect_file_artifact", bad_pattern, "expected_content"),
    ] {
        let refusal = read_assignment(config(test_type, parameters), &rules()).expect_err(name);
        let place = format!("criteria_config.base.tests[0].{name} ");
        assert!(refusal.to_string().starts_with(&place), "{refusal}");
    }
}

#[test]
fn normalisation_forgives_only_line_endings_and_outer_white_space() {
    for (one, other, alike) in [
        ("a\nb\nc", "a\r\nb\rc", true),
        ("a\n\nb", "a\r\r\nb", true),
        ("a\nb", "a \t\u{a0}\x1f\nb", true),
        ("a", "\n  a\n\n", true),
        ("a", "a\n", true),
        ("", " \n", true),
        ("a", "A", false),
        ("a b", "a  b", false),
        ("a\nb", "a\n b", false),
        ("a\nb", "a\n\nb", false),
        ("a", "\u{feff}a", false),
        ("1", "1.0", false),
        ("é", "e\u{301}", false),
    ] {
        let passes = |expected: &str, actual: &str, normalization: Option<bool>| {
            let parameters = json!({"expected_output": expected, "normalization": normalization});
            run("expect_output", parameters, printed(actual)).0.passed()
        };
        let both_ways = [passes(one, other, None), passes(other, one, None)];
        assert_eq!(both_ways, [alike; 2], "{other:?}");
        assert!(passes(other, other, Some(false)) && !passes(one, other, Some(false)), "{other:?}");
    }
}

#[test]
fn bad_bytes_are_replaced_in_stdout_and_read_as_latin_1_in_a_file() {
    let expected = json!({"expected_output": "n\u{fffd}", "expected_content": "né"});
    assert!(run("expect_output", expected.clone(), printed(b"n\xe9")).0.passed());
    assert!(run("expect_file_artifact", expected, wrote(b"n\xe9")).0.passed());
}

#[test]
fn an_artifact_matches_by_its_mode() {
    for (mode, expected, passes) in [
        (None, "sum: 12\nné", true),
        (None, "sum: 12", false),
        (Some("exact"), r"sum: \d+\nné", false),
        (Some("contains"), " 12\nn", true),
        (Some("contains"), "", true),
        (Some("contains"), "1.", false),
        (Some("regex"), r"(?<=: )\d+\nné$", true),
        (Some("regex"), " ^sum \n", true),
        (Some("regex"), "^né", false),
    ] {
        let parameters = json!({"match_mode": mode, "expected_content": expected});
        let (result, runs) = run("expect_file_artifact", parameters, wrote("sum: 12 \r\nné\n"));
        assert_eq!(result.passed(), passes, "{mode:?} {expected:?}");
        assert_eq!(runs[0].artifact.as_deref(), Some("o/a.txt"));
    }
}

#[test]
fn any_end_but_exit_zero_scores_nothing_even_with_the_right_output() {
    let gcc = "In main:\na.c:3:1: error: expected ';'";
    for (end, stderr, verdict, report) in [
        (End::Exited(0), gcc, "accepted", &[][..]),
        (End::Exited(3), "Error: timeout", "runtime_error", &["Runtime error", "code 3."]),
        (End::Exited(124), "", "runtime_error", &["Runtime error", "code 124."]),
        (End::Exited(137), "", "runtime_error", &["Runtime error", "code 137."]),
        (End::Exited(1), gcc, "runtime_error", &["Compilation error"]),
        (End::Exited(1), "A.java:2: error: no", "runtime_error", &["Compilation error"]),
        (End::Signalled(11), "", "runtime_error", &["code 139 (SIGSEGV)"]),
        (End::CpuLimit, "", "time_limit", &["Timeout", "1.5 s of CPU"]),
        (End::WallLimit, "waiting", "time_limit", &["Timeout", "limit of 4 s"]),
        (End::Cutoff, "", "time_limit", &["Timeout", "whole submission"]),
        (End::MemoryLimit, "", "memory_limit", &["Runtime error", "code 137", "64 MiB"]),
        (End::OutputLimit, "", "output_limit", &["Runtime error", "2 KiB"]),
    ] {
        for test_type in ["expect_output", "dont_fail", "expect_file_artifact"] {
            let limits = json!({"cpu_s": 1.5, "wall_s": 4, "memory_mb": 64, "output_kb": 2});
            let parameters = json!({"expected_output": 7, "expected_content": 7, "limits": limits});
            let (cpu, wall) = (Duration::from_millis(12), Duration::from_millis(34));
            let measured = Execution { cpu, wall, memory_kb: 56, ..ended(end, "7", stderr) };
            let execution = Execution { artifact: wrote("7").artifact, ..measured };
            let (result, runs) = run(test_type, parameters, execution);

            let metadata =
                json!({"verdict": verdict, "cpu_ms": 12, "wall_ms": 34, "memory_kb": 56});
            assert_eq!(json!(result.metadata), metadata, "{end:?}");
            assert_eq!(result.score, if verdict == "accepted" { 100.0 } else { 0.0 });
            assert_eq!(runs[0].limits.cpu, Some(Duration::from_millis(1500)));
            assert_in_order(&result.report, report);
            assert!(result.passed() || result.report.contains(stderr), "{}", result.report);
        }
    }
}

#[test]
fn a_wrong_answer_is_shown_as_it_was_compared() {
    let blocks = ["line 2.", "Expected:\n\n```text\na\nb\n```", "Actual:\n\n```text\na\nc\n```"];
    let raw = json!({"expected_output": "a", "normalization": false});
    let part = json!({"match_mode": "contains", "expected_content": "b"});
    let pattern = json!({"match_mode": "regex", "expected_content": "b+"});
    let too_large = Execution { artifact: Artifact::TooLarge, ..printed("") };
    let (output, file) = ("expect_output", "expect_file_artifact");
    for (test_type, parameters, execution, report) in [
        (output, json!({"expected_output": "a\nb\n"}), printed("a \r\nc\n"), &blocks[..]),
        (output, raw, printed("a\n"), &["Only the final newline differs."]),
        (output, json!({"expected_output": "a"}), printed(""), &["Actual: (nothing)"]),
        (output, json!({}), printed("x".repeat(5000)), &["[904 bytes not shown]"]),
        (file, part, wrote("zz"), &["`o/a.txt`", "to contain:", "b", "Actual:", "zz"]),
        (file, pattern, wrote("zz"), &["the pattern:", "b+", "Actual:", "zz"]),
        (file, json!({}), printed(""), &["did not write a regular file at `o/a.txt`"]),
        (file, json!({}), too_large, &["`o/a.txt` is larger than 1 MiB"]),
    ] {
        let (result, _) = run(test_type, parameters, execution);
        assert_eq!((result.score, result.verdict()), (0.0, Some("wrong_answer")));
        assert_in_order(&result.report, report);
    }
}

#[test]
fn a_pattern_too_costly_to_finish_is_the_assignments_fault_and_no_zero() {
    let parameters = json!({"match_mode": "regex", "expected_content": r"^(a|aa)+\1(?=b)"});
    let script = Script::running([wrote("a".repeat(80))]);
    let (outcome, _) = script.grade(config("expect_file_artifact", parameters), json!({}));
    assert_eq!((outcome.fault, outcome.final_score), (Some(Fault::Assignment), None));
}

#[test]
fn a_mismatch_shows_its_first_line_with_every_character_visible() {
    let long = |middle: &str| format!("{0}{middle}{0}", "x".repeat(99));
    let around = |middle| format!("…{}{middle}{}…", "x".repeat(41), "x".repeat(39));
    for (parameters, expected, actual, shown) in [
        (json!({}), "a\nb c", "a\nb\u{a0}c\u{200b}", ["line 2", "b·c", "b<U+00A0>c<U+200B>"]),
        (json!({"normalization": false}), "a\n", "\ta \r\n", ["line 1", "a\n", "→a·␍"]),
        (json!({}), "a\nb", "a", ["line 2", "Expected: b", "Actual:   (nothing)"]),
        (json!({}), "a", "a\nb", ["line 2", "Expected: (nothing)", "Actual:   b"]),
        (json!({}), &long("1"), &long("2"), ["line 1", &around(1), &around(2)]),
        (json!({"absolute_tolerance": 0.1}), "1 2", "1.05\n\n3", ["line 3", "1·2", "3"]),
    ] {
        let test =
            json!({"name": "expect_output", "program_command": "CMD", "expected_output": expected});
        let config = only_tests(json!([with(test, parameters)]));
        let (outcome, _) =
            Script::running([ended(End::Exited(0), actual, "")]).grade(config, json!({}));
        assert_in_order(&outcome.feedback.unwrap(), &shown);
    }
}

#[test]
fn standard_output_can_be_matched_in_every_mode() {
    for (parameters, expected, score) in [
        (json!({}), "Sum 0.3", Some(0.0)),
        (json!({"match_mode": "tokens"}), "Sum 0.3", Some(0.0)),
        (json!({"relative_tolerance": 1e-9}), "Sum\n0.3", Some(100.0)),
        (json!({"relative_tolerance": 1e-9}), "SUM 0.3", Some(0.0)),
        (json!({"absolute_tolerance": 1e-9, "ignore_case": true}), "SUM .3", Some(100.0)),
        (json!({"match_mode": "regex"}), r"^Sum 0\.30*4$", Some(100.0)),
        (json!({"match_mode": "contains"}), "0.3", Some(100.0)),
        (json!({"match_mode": "exact", "ignore_case": true}), "", None),
        (json!({"absolute_tolerance": -1}), "", None),
    ] {
        let test =
            json!({"name": "expect_output", "program_command": "CMD", "expected_output": expected});
        let config = only_tests(json!([with(test, parameters.clone())]));
        let script = Script::running([ended(End::Exited(0), "Sum 0.30000000000000004\n", "")]);
        let graded =
            read_assignment(config.clone(), &rules()).map(|_| script.grade(config, json!({})).0);
        assert_eq!(graded.ok().and_then(|outcome| outcome.final_score), score, "{parameters}");
    }
}

#[test]
fn every_kind_of_failure_shows_the_command_and_the_input() {
    let given = json!({"inputs": [90061, "b"], "input": "90061\nb", "expected_output": 1});
    for (test_type, execution) in [
        ("expect_output", printed("25")),
        ("expect_output", ended(End::WallLimit, "", "")),
        ("dont_fail", ended(End::Exited(1), "", "boom")),
        ("expect_file_artifact", printed("")),
        ("expect_file_artifact", wrote("25")),
    ] {
        let (result, _) = run(test_type, given.clone(), execution);
        assert_in_order(&result.report, &["Command:", "./app", "Input:\n\n```text\n90061\nb\n```"]);
        assert!(result.parameters.is_empty());
    }
    assert!(!run("expect_output", given, printed("1")).0.report.contains("90061"));
}

#[test]
fn the_input_stands_before_the_outputs_and_is_clipped_like_them() {
    let report = |parameters| run("expect_output", parameters, printed("x")).0.report;
    let long = report(json!({"stdin": "7".repeat(5000)}));
    assert_in_order(&long, &["Input:", "[904 bytes not shown]", "Expected:", "Actual:"]);
    assert_in_order(&report(json!({"inputs": [""]})), &["Input: (an empty line)"]);
    let bare = report(json!({"program_command": "CMD"}));
    assert!(!bare.contains("Input:") && !bare.contains("Command:"), "{bare}");
}

#[test]
fn a_hidden_test_shows_neither_its_input_nor_a_hint() {
    let parameters = json!({"hidden": true, "program_command": "./app 4711", "inputs": [90061]});
    let script = Script::running([ended(End::Exited(1), "", "EOFError: EOF when reading a line")]);
    let (outcome, _) = script.grade(config("expect_output", parameters), json!({}));
    let seen = json!(outcome.into_student_view(Default::default())).to_string();
    assert!(["4711", "90061", "Hint"].iter().all(|secret| !seen.contains(secret)), "{seen}");
}

#[test]
fn texts_that_differ_only_in_their_line_ends_are_said_to() {
    let parameters = json!({"expected_output": "a\nb\n", "normalization": false});
    let (result, _) = run("expect_output", parameters, printed("a\r\nb\r\n"));
    assert_in_order(&result.report, &["Only the line ends differ"]);
}
