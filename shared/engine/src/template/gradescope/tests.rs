//! Grades with scripted autograders. The system tests run a real one.

use serde_json::{Value, json};

use crate::platform::End;
use crate::results::Outcome;
use crate::testing::*;
use crate::verdict::Fault;

fn graded(parameters: Value, results: &str) -> Outcome {
    let test = with(json!({"name": "gradescope"}), parameters);
    let config = with(json!({"template_name": "gradescope,stub"}), only_tests(json!([test])));
    let collected = ended(End::Exited(i32::from(results.is_empty())), results, "a trace");
    Script::running([Default::default(), Default::default(), collected]).grade(config, json!({})).0
}

#[test]
fn each_test_becomes_one_of_ours_with_its_points_output_and_visibility() {
    let results = json!({"visibility": "after_due_date", "tests": [
        {"name": "adds", "number": "1.1", "score": 1, "max_score": 1, "visibility": "visible"},
        {"name": "halves", "score": "1.5", "max_score": 3, "output": "\u{1b}[31msecret"},
        {"name": "halves", "status": "failed", "output": "<b>style", "visibility": "visible"},
    ]});
    let outcome = graded(json!({}), &results.to_string());

    let scores = json!({"base/gradescope/1.1 adds": 100.0, "base/gradescope/halves": 50.0,
                        "base/gradescope/halves#2": 0.0});
    assert_eq!((outcome.final_score, json!(outcome.score_vector)), (Some(62.5), scores));
    let tests = outcome.result_tree.as_ref().unwrap().tests();
    assert_eq!(
        Vec::from_iter(tests.iter().map(|it| (it.weight, it.hidden))),
        [(25.0, false), (75.0, true), (0.0, false)]
    );
    assert_in_order(&tests[1].report, &["1.5 of 3", "\nsecret"]);
    assert_eq!(outcome.focus.as_ref().unwrap().base[0].diff_score, 37.5);
    let shown = json!(outcome.into_student_view(Default::default())).to_string();
    assert!(
        shown.contains("<b>style") && !shown.contains("secret") && !shown.contains("a trace"),
        "{shown}"
    );
}

#[test]
fn a_withheld_result_has_neither_the_autograders_total_nor_its_words_on_the_whole() {
    let withheld = |points| {
        let results = json!({"output": format!("{points} more points"), "tests": [
            {"name": "shown", "score": 1, "max_score": 1},
            {"name": "kept", "score": points, "max_score": 9, "visibility": "after_published"},
        ]});
        let outcome = graded(json!({}), &results.to_string()).without_hidden_tests();
        json!([outcome.result_tree, outcome.score_vector, outcome.focus])
    };
    assert_eq!(withheld(3), withheld(9));
    assert_eq!(withheld(3)[1], json!({"base/gradescope/shown": 100.0}));
}

#[test]
fn the_score_is_the_autograders_own_total() {
    let tenths = json!({"tests": vec![json!({"score": 0.1, "max_score": 0.1}); 10]}).to_string();
    for (points, results, score) in [
        (Value::Null, r#"{"score": 3, "tests": [{"score": 4, "max_score": 4}]}"#, 75.0),
        (Value::Null, r#"{"tests": [{"score": 4, "max_score": 4}, {"score": -1}]}"#, 75.0),
        (
            Value::Null,
            r#"{"tests": [{"score": 3, "max_score": 2}, {"score": 0, "max_score": 2}]}"#,
            75.0,
        ),
        (Value::Null, r#"{"score": 5, "max_score": 10}"#, 50.0),
        (Value::Null, "\u{feff}{\"score\": 0, \"output\": \"It does not compile.\"}", 0.0),
        (json!(8), r#"{"tests": [{"score": 2, "max_score": 2}]}"#, 25.0),
        (json!(8), r#"{"score": 9}"#, 100.0),
        (json!(1), &tenths, 100.0),
    ] {
        assert_eq!(
            graded(json!({"points": points}), results).final_score,
            Some(score),
            "{results}"
        );
    }
}

#[test]
fn missing_or_broken_results_give_no_score_and_tell_staff_why() {
    for (results, reason) in [
        ("", "a trace"),
        ("Traceback", "expected value"),
        (r#"{"tests": [{"score": 1"#, "EOF"),
        ("{}", "has a score"),
        (r#"{"score": "many"}"#, "not a number of points"),
        (r#"{"score": 3}"#, "`points`"),
        (r#"{"score": 0, "visibility": "hiden"}"#, "hiden"),
    ] {
        let outcome = graded(json!({}), results);
        assert_eq!(
            (outcome.final_score, outcome.fault),
            (None, Some(Fault::Assignment)),
            "{results}"
        );
        assert!(outcome.staff_message.unwrap().contains(reason), "{results}");
    }
}
