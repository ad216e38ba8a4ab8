//! Makes faulty requests from sound ones, so that a release's refusals can be pinned.

use serde_json::{Value, json};

use crate::support::assignment;

/// Returns sound requests that use every key between them, each with its method and path.
pub fn sound_requests() -> Vec<(&'static str, &'static str, Value)> {
    let limits = json!({"cpu_s": 1, "wall_s": 2, "memory_mb": 64, "output_kb": 1});
    let program = json!({"name": "dont_fail", "program_command": "CMD"});
    let mut whole = assignment(
        json!([program]),
        json!({
            "python": {
                "required_files": ["a"], "files": {"b": ""},
                "setup_commands": ["true", {"name": "n", "command": "true"}],
            },
            "assets": [{"source": "a", "target": "/a", "read_only": true}],
            "checkers": {"c": {"language": "c", "files": {"c": ""}, "build": "b", "command": "c", "max_score": 1}},
            "limits": limits,
        }),
    );
    whole["criteria_config"]["bonus"] = json!({
        "weight": 1, "subjects_weight": 1, "aggregation": "min",
        "tests": [{"name": "n", "type": "dont_fail", "weight": 1, "file": "a", "hidden": true,
                   "parameters": [{"name": "program_command", "value": "CMD"}], "limits": {}}],
        "subjects": [{"subject_name": "s", "weight": 1, "tests": [program]}],
    });
    whole["feedback_config"] = json!({
        "general": {"report_title": "t", "show_score": true,
                    "online_content": [{"url": "u", "description": "d", "linked_tests": ["n"]}]},
        "default": {"category_headers": {"base": "b"}},
    });
    (whole["include_feedback"], whole["webhooks"]) = (json!(true), json!([]));
    let template = json!({"name": "own", "description": "d", "setup_config": {"c": {}}, "tests": [
        {"name": "t", "script": "true", "runs_program": true, "parameters": [{"name": "p", "required": true}]},
    ]});
    let submission = json!({
        "external_assignment_id": "sums", "external_user_id": "1", "username": "u", "language": "python",
        "locale": "en", "lane": "bulk", "metadata": {}, "baseline_result_tree": {},
        "evaluation_scope": {"scoped_files": ["a"]},
        "files": [{"filename": "a", "content": "", "encoding": "base64", "changed_lines": [1], "file_metadata": {}}],
    });
    let update = json!({"template_name": "IO", "languages": ["python"], "is_active": true,
                        "include_feedback": true, "setup_config": {}, "webhooks": []});
    vec![
        ("POST", "/configs", whole),
        ("PUT", "/configs/1", update),
        ("PUT", "/templates/own", template),
        ("POST", "/submissions", submission),
    ]
}

/// Returns sound assignments of one test each, and the place of that test.
pub fn sound_tests() -> (Vec<Value>, &'static str) {
    let tests = [
        json!({"name": "expect_output", "program_command": {"python": "CMD"}, "inputs": ["a"], "stdin": "",
               "expected_output": "", "normalization": true, "match_mode": "tokens", "absolute_tolerance": 1}),
        json!({"name": "expect_file_artifact", "program_command": "CMD", "artifact_path": "a", "expected_content": ""}),
        json!({"name": "unit_tests", "framework": "pytest", "test_files": {"test_a.py": ""},
               "cases": ["a", {"name": "b", "weight": 1}], "case_timeout_s": 1}),
        json!({"name": "check_status_code", "endpoint": "/", "method": "GET", "headers": {"a": "b"},
               "timeout_s": 1, "expected_status": 200}),
        json!({"name": "forbidden_import", "forbidden_imports": ["os"], "changed_lines_only": true}),
        json!({"name": "has_tag", "tag": "p", "required_count": 1}),
    ];
    let setup = json!({"python": {"service": {"command": "c", "port": 8000}}});
    let alone = tests.map(|test| {
        let mut config = assignment(json!([test]), setup.clone());
        config["template_name"] = "IO,unit_testing,api,static_analysis,webdev".into();
        config
    });
    (alone.into(), "/criteria_config/base/tests/0")
}

/// Returns copies of `document` in which one value below `pointer` is absent or wrong.
pub fn spoiled(document: &Value, pointer: &str) -> Vec<Value> {
    let children: Vec<String> = match document.pointer(pointer).unwrap() {
        Value::Object(members) => members.keys().cloned().collect(),
        Value::Array(items) => (0..items.len()).map(|index| index.to_string()).collect(),
        _ => Vec::new(),
    };
    let mut copies = Vec::new();
    for child in children {
        let place = format!("{pointer}/{child}");
        let wrong = match document.pointer(&place).unwrap() {
            Value::String(_) => [json!([[]]), json!("")],
            Value::Number(_) => [json!("1"), json!(-1)],
            Value::Array(_) => [json!(true), json!([])],
            _ => [json!("true"), json!(null)],
        };
        for value in wrong {
            let mut copy = document.clone();
            *copy.pointer_mut(&place).unwrap() = value;
            copies.push(copy);
        }
        let mut copy = document.clone();
        let members = copy.pointer_mut(pointer).unwrap().as_object_mut();
        if members.and_then(|members| members.shift_remove(&child)).is_some() {
            copies.push(copy);
        }
        copies.extend(spoiled(document, &place));
    }
    copies
}
