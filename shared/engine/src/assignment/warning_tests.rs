//! Tests the warnings that reading an assignment gives.

use serde_json::{Value, json};

use crate::testing::*;

fn program(more: Value) -> Value {
    with(json!({"name": "expect_output", "program_command": "CMD"}), more)
}

/// Returns each warning's path, followed by the nearest known key if there is one.
fn slips(changes: Value) -> Vec<String> {
    let warnings = assignment(changes).warnings.into_iter();
    let line = warnings.map(|warning| match warning.nearest {
        Some(nearest) => format!("{} -> {nearest}", warning.path),
        None => warning.path,
    });
    line.collect()
}

#[test]
fn a_slip_at_any_level_is_named_with_the_nearest_known_key() {
    let test = program(json!({
        "hiden": true, "expected_ouput": "1", "limits": {"cpu": 1},
        "parameters": [{"name": "zzz", "value": {"any": 1}}, {"name": "stdn", "value": ""}],
    }));
    let found = slips(json!({
        "solution": {},
        "templates": [{"name": "own", "tests": [{"name": "t", "script": {"pyton": ""}}]}],
        "feedback_config": {"general": {"show_scores": false}},
        "setup_config": {"C": {"setup_comands": [], "files": {"any.h": ""}}},
        "criteria_config": {"penality": {}, "base": {"weight": 1, "subjects": [
            {"subject_name": "s", "weight": 1, "agregation": "min", "tests": [test]},
        ]}},
    }));
    assert_eq!(
        found,
        [
            "solution -> solutions",
            "feedback_config.general.show_scores -> show_score",
            "templates[0].tests[0].script.pyton -> python",
            "setup_config.C.setup_comands -> setup_commands",
            "criteria_config.penality -> penalty",
            "criteria_config.base.subjects[0].agregation -> aggregation",
            "criteria_config.base.subjects[0].tests[0].limits.cpu -> cpu_s",
            "criteria_config.base.subjects[0].tests[0].hiden -> hidden",
            "criteria_config.base.subjects[0].tests[0].expected_ouput -> expected_output",
            "criteria_config.base.subjects[0].tests[0].parameters[0].zzz",
            "criteria_config.base.subjects[0].tests[0].parameters[1].stdn -> stdin",
        ]
    );
}

#[test]
fn a_tests_own_key_among_its_parameters_is_sent_back_to_the_test() {
    for key in ["hidden", "hiden"] {
        let test = program(json!({"parameters": [{"name": key, "value": true}]}));
        let warning = assignment(only_tests(json!([test]))).warnings.remove(0);
        assert_eq!(warning.nearest.as_deref(), Some("hidden"));
        assert!(warning.message.ends_with("'hidden' belongs on the test itself."), "{warning:?}");
    }
}

#[test]
fn a_key_that_is_known_elsewhere_is_named_where_it_has_no_effect() {
    let misplaced = program(json!({"parameters": {"hidden": true}, "artifact_path": "a"}));
    let setup = json!({"setup_config": {"required_files": [], "c": {}, "C": {}}});
    let warnings = assignment(with(only_tests(json!([misplaced])), setup)).warnings;
    assert_eq!(
        Vec::from_iter(warnings.iter().map(|warning| &warning.path)),
        [
            "setup_config.required_files",
            "setup_config.C",
            "criteria_config.base.tests[0].artifact_path",
            "criteria_config.base.tests[0].parameters.hidden",
        ]
    );
}

#[test]
fn keys_that_are_expected_without_effect_make_no_noise() {
    let base = json!({"weight": 1, "tests": [program(json!({}))]});
    let found = slips(json!({
        "id": 1, "version": 2, "is_active": true, "created_at": "", "updated_at": "",
        "warnings": [], "$schema": "", "feedback_config": {"ai": {"tone": "kind"}},
        "criteria_config": {"test_library": "input_output", "base": base},
    }));
    assert_eq!(found, [""; 0]);
}

#[test]
fn a_listed_language_without_a_command_is_named() {
    let tests = json!([program(json!({"program_command": {"Python": "CMD", "c": 7}}))]);
    let config = with(only_tests(tests), json!({"languages": ["python", "java"]}));
    assert_eq!(
        Vec::from_iter(assignment(config).warnings.into_iter().map(|warning| warning.message)),
        ["criteria_config.base.tests[0].program_command: There is no command for java, so every \
          java submission scores 0 on this test."]
    );
}

#[test]
fn a_faulty_value_under_a_respelled_language_is_ignored_as_the_first_release_ignored_it() {
    let tests = json!([program(json!({"program_command": {"python": "CMD", "C": 7}}))]);
    let setup = json!({"setup_config": {"Python": {"setup_commands": "make"}}});
    assert_eq!(
        slips(with(only_tests(tests), setup)),
        [
            "setup_config.Python",
            "criteria_config.base.tests[0].program_command.C",
            "criteria_config.base.tests[0].program_command",
        ]
    );
}

#[test]
fn the_list_is_bounded_and_a_repeated_slip_does_not_crowd_out_another() {
    let mut tests = vec![program(json!({"note": 1})); 300];
    tests.push(program(json!({"hiden": true})));
    let warnings = assignment(only_tests(json!(tests))).warnings;
    assert_eq!((warnings.len(), warnings[20].nearest.as_deref()), (21, Some("hidden")));
    assert!(warnings[20].message.ends_with("not listed: 280.)"), "{}", warnings[20].message);

    let long_keys = (0..1000).map(|index| (format!("{index}\n{}", "x".repeat(1000)), 1));
    let warnings = assignment(only_tests(json!([program(Value::from_iter(long_keys))]))).warnings;
    assert_eq!(warnings.len(), 100);
    for warning in warnings {
        assert!(warning.message.len() < 600 && !warning.message.contains('\n'));
    }
}
