//! Tests custom templates against a scripted sandbox.

use serde_json::{Value, json};

use crate::platform::{End, Owner};
use crate::testing::*;
use crate::verdict::Fault;

fn config(script_type: Value, test: Value) -> Value {
    let script_type = with(json!({"name": "count", "script": "#!/bin/sh\r\n"}), script_type);
    let head =
        json!({"template_name": "own", "templates": [{"name": "own", "tests": [script_type]}]});
    with(head, only_tests(json!([with(json!({"name": "count"}), test)])))
}

#[test]
fn a_script_gets_its_parameters_files_and_scope_and_gives_the_mark() {
    let answer = r#"{"score": 62.5, "report": "**Two**\u001b", "findings": [{"file": "a.py", "line": 2, "message": "m"}]}"#;
    let handed_in = json!({"evaluation_scope": {"scoped_files": ["a.py"]}, "files": [
        {"filename": "a.py", "content": "x", "changed_lines": [2], "file_metadata": {"n": 1}},
        {"filename": "b.py", "content": ""},
    ]});
    let config = config(json!({}), json!({"file": "a.py", "most": [1, null]}));
    let (outcome, seen) =
        Script::running([ended(End::Exited(0), answer, "")]).grade(config, handed_in);

    let input: Value = serde_json::from_str(&seen.runs[0].stdin).unwrap();
    assert_eq!(
        input,
        json!({
            "schema_version": 1, "parameters": {"most": [1, null]}, "language": "python", "locale": "en",
            "files": [{"filename": "a.py", "content": "x", "changed_lines": [2], "file_metadata": {"n": 1}}],
            "evaluation_scope": {"scoped_files": ["a.py"]},
        })
    );
    let script = seen.files.last().unwrap();
    assert_eq!((&script.path, script.owner), (&seen.runs[0].line, Owner::Root));
    assert_eq!(in_memory(&script.content), b"#!/bin/sh\n");
    let tree = outcome.result_tree.unwrap();
    let test = tree.tests()[0];
    assert_eq!((test.score, &*test.report, test.findings()[0].line), (62.5, "**Two**␛", 2));
}

#[test]
fn a_broken_script_is_the_assignments_fault_and_only_staff_read_its_output() {
    for (end, stdout, cause) in [
        (End::Exited(1), r#"{"score": 100}"#, "ended with exit code 1"),
        (End::Exited(0), "hello", "gave no usable answer"),
        (End::Exited(0), r#"{"score": 101}"#, "gave no usable answer"),
        (End::WallLimit, "", "ran out of time"),
    ] {
        let script = Script::running([ended(end, stdout, "secret")]);
        let (outcome, seen) = script.grade(config(json!({}), json!({})), json!({}));
        assert_eq!((outcome.fault, outcome.final_score), (Some(Fault::Assignment), None));
        assert!(outcome.staff_message.as_ref().unwrap().starts_with("secret"));
        let shown = json!(outcome.into_student_view(Default::default())).to_string();
        assert!(shown.contains(cause) && !shown.contains("secret"), "{shown}");
        assert!(seen.runs.len() == 1);
    }
}

#[test]
fn a_limit_is_the_students_where_the_script_runs_their_program() {
    let config = config(json!({"runs_program": true}), json!({}));
    let (outcome, _) = Script::running([ended(End::WallLimit, "", "")]).grade(config, json!({}));
    assert_eq!(outcome.final_score, Some(0.0));
    assert_eq!(outcome.result_tree.unwrap().tests()[0].verdict(), Some("time_limit"));
}

#[test]
fn unusable_templates_and_tests_are_refused_by_name() {
    for (script_type, refusal) in [
        (json!({"name": "a/b"}), "templates[0].tests[0].name must be 1 to 64"),
        (json!({"script": null}), "script is required"),
        (json!({"script": {"python": ""}}), "has no script for c"),
        (json!({"script": "x".repeat(1 << 20)}), "at most 1 MiB"),
        (json!({"parameters": [{"name": "weight"}]}), "which every test has"),
        (json!({"parameters": [{"name": "most", "required": true}]}), "tests[0].most is required"),
    ] {
        let found = read_assignment(config(script_type, json!({})), &rules()).unwrap_err();
        assert!(found.to_string().contains(refusal), "{found}");
    }
}
