//! Tests the published JSON Schemas with a validator, as an editor would use them.

use gradefleet_fleet::schema;
use serde_json::{Value, json};

use crate::released::refusals::{sound_requests, sound_tests};
use crate::support::{assignment, submission};

/// Checks that the schema called `name` accepts exactly the documents that are paired with `true`.
#[track_caller]
fn assert_validity(name: &str, cases: Vec<(Value, bool)>) {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    let url = "http://localhost/schema.json";
    compiler.add_resource(url, json!(schema::named(name, Default::default()))).unwrap();
    let root = compiler.compile(url, &mut schemas).unwrap();
    for (document, is_valid) in &cases {
        let error = schemas.validate(document, root).err().map(|error| format!("{error:#}"));
        assert_eq!(error.is_none(), *is_valid, "{document}: {error:?}");
    }
}

fn with_test(test: Value) -> Value {
    assignment(json!([test]), Value::Null)
}

#[test]
fn every_example_and_every_key_that_the_release_took_meets_the_schema() {
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/examples");
    let files = walkdir::WalkDir::new(examples).into_iter().map(|entry| entry.unwrap().into_path());
    let files = files.filter(|file| file.file_stem().is_some_and(|stem| stem == "assignment"));
    let texts = files.map(|file| std::fs::read_to_string(file).unwrap());
    let mut documents: Vec<Value> =
        texts.map(|text| serde_saphyr::from_str(&text).unwrap()).collect();
    assert!(documents.len() > 5);

    documents.extend(sound_tests().0);
    documents.push(sound_requests().remove(0).2);
    let tests = [
        json!({"pairs": "tests/shown", "hidden": true}),
        json!({"name": "dont_fail", "program_command": "CMD", "stdin": {"from_file": "a.in"}}),
        json!({"name": "unit_tests", "framework": "node", "test_files": {"from_folder": "t"}}),
        json!({"name": "health_check", "endpoint": "/", "method": "Post", "timeout_s": null}),
        json!({"name": "has_tag", "type": "a_custom_type", "tag": 7}),
    ];
    documents.extend(tests.map(with_test));
    assert_validity("assignment", documents.into_iter().map(|document| (document, true)).collect());
}

#[test]
fn a_parameter_is_checked_wherever_it_stands_and_however_the_type_is_named() {
    let mut cases = Vec::new();
    for (test_type, name, right, wrong, is_required) in [
        ("expect_output", "match_mode", json!("regex"), json!("fuzzy"), false),
        ("expect_output", "inputs", json!(["a", 1]), json!([true]), false),
        ("max_changed_lines", "limit", json!(0), json!(-1), true),
        ("has_tag", "tag", json!(["p"]), json!(7), true),
    ] {
        for naming in [
            json!({"name": test_type}),
            json!({"name": test_type, "type": ""}),
            json!({"name": "has_class", "type": test_type}),
        ] {
            let mut add = |key: &str, value: Value, is_valid: bool| {
                let mut test = naming.clone();
                test[key] = value;
                cases.push((with_test(test), is_valid));
            };
            for (value, is_valid) in [(&right, true), (&wrong, false)] {
                add(name, value.clone(), is_valid);
                add("parameters", json!({name: value}), is_valid);
                add("parameters", json!([{"name": name, "value": value}]), is_valid);
            }
            add("parameters", json!([]), !is_required);
        }
    }
    assert_validity("assignment", cases);
}

#[test]
fn a_queue_message_is_checked_by_its_kind() {
    let message = |kind: &str, body: &Value| json!({"schema_version": 1, "request_id": "r", "kind": kind, "submission": body});
    let graded = submission("");
    let executed = json!({"language": "c", "program_command": "ls", "submission_files": []});
    let cases = vec![
        (message("grade", &graded), true),
        (message("execute", &executed), true),
        (message("grade", &executed), false),
        (message("execute", &graded), false),
    ];
    assert_validity("grading-request", cases);
}
