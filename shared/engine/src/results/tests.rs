//! Tests the score formula, the ranking of tests, comparisons, the student's view and the feedback.

use serde_json::{Value, json};

use super::*;
use crate::platform::End;
use crate::testing::*;
use crate::text::locale::Locale;

/// Returns a category or subject of stub tests, each given as a name, a score and a weight.
fn group(name: &str, weight: f64, tests: &[(&str, f64, f64)]) -> Value {
    let tests: Value =
        tests.iter().map(|&(name, score, weight)| fixed(name, score, weight)).collect();
    json!({"subject_name": name, "weight": weight, "tests": tests})
}

fn scored(criteria: Value) -> Outcome {
    graded(json!({"criteria_config": criteria}), json!({}))
}

/// Base is 0.8 × (0.75 × 50 + 0.25 × 100) + 0.2 × 0 = 50; bonus adds 5 and penalty takes 15.
fn rubric() -> Value {
    let deep = group("deep", 9.0, &[("half", 50.0, 1.0)]);
    let subjects = json!([
        {"subject_name": "loops", "weight": 3, "subjects": [deep], "subjects_weight": 10},
        group("style", 1.0, &[("tidy", 100.0, 5.0)]),
    ]);
    let mixed = json!({"subjects": subjects, "subjects_weight": 80});
    json!({"criteria_config": {
        "base": with(group("", 40.0, &[("own", 0.0, 7.0)]), mixed),
        "bonus": group("", 10.0, &[("extra", 50.0, 1.0)]),
        "penalty": group("", 20.0, &[("goto", 25.0, 1.0)]),
    }})
}

#[test]
fn bonus_adds_and_a_failed_penalty_takes_with_one_clamp_at_the_end() {
    for (base, bonus, penalty, expected) in [
        (60.0, None, None, 60.0),
        (60.0, Some(50.0), None, 75.0),
        (60.0, None, Some(100.0), 60.0),
        (60.0, None, Some(25.0), 30.0),
        (90.0, Some(100.0), None, 100.0),
        (10.0, None, Some(0.0), 0.0),
        (90.0, Some(100.0), Some(0.0), 80.0),
    ] {
        let category = |weight, score| group("", weight, &[("t", score, 1.0)]);
        let outcome = scored(json!({
            "base": category(5.0, base),
            "bonus": bonus.map(|score| category(30.0, score)),
            "penalty": penalty.map(|score| category(40.0, score)),
        }));
        assert_eq!(outcome.final_score, Some(expected), "{base} {bonus:?} {penalty:?}");
    }
}

#[test]
fn weights_are_balanced_within_their_group() {
    let pair = |passed, failed| group("", 1.0, &[("a", 100.0, passed), ("b", 0.0, failed)]);
    let mixed = |share| {
        let subjects = [group("s", 1.0, &[("a", 100.0, 1.0)])];
        with(pair(0.0, 1.0), json!({"subjects": subjects, "subjects_weight": share}))
    };
    let unweighted = json!([{"name": "fixed", "score": 100}, fixed("b", 0.0, 300.0)]);
    for (base, expected) in [
        (pair(3.0, 1.0), 75.0),
        (pair(0.0, 0.0), 50.0),
        (pair(f64::MAX, f64::MAX), 50.0),
        (json!({"weight": 1, "tests": unweighted}), 25.0),
        (with(pair(3.0, 1.0), json!({"subjects_weight": 90})), 75.0),
        (mixed(0), 0.0),
        (mixed(30), 30.0),
        (mixed(100), 100.0),
    ] {
        let score = scored(json!({"base": base})).final_score.unwrap();
        assert!((score - expected).abs() < 1e-9, "{base} gave {score}");
    }
}

#[test]
fn full_marks_are_exactly_100_however_the_weights_divide() {
    for count in 1..=15 {
        let base = group("", 1.0, &vec![("t", 100.0, 1.0); count]);
        assert_eq!(scored(json!({"base": base})).final_score, Some(100.0), "{count} tests");
    }
}

#[test]
fn the_tree_rounds_node_scores_but_not_weights_or_the_final_score() {
    let subject = group("s", 2.0, &[("a", 100.0, 1.0), ("b", 0.0, 2.0)]);
    let outcome = scored(json!({"base": {"weight": 60, "subjects": [subject]}}));
    let mut tree = json!(outcome.result_tree);
    assert!((tree["final_score"].as_f64().unwrap() - 100.0 / 3.0).abs() < 1e-9);

    let tests = tree["children"]["base"]["subjects"][0]["tests"].take();
    let expected = json!({"name": "root", "type": "root", "score": 33.33, "metadata": {}, "base": {
        "name": "base", "type": "category", "weight": 60.0, "score": 33.33, "metadata": {},
        "tests": [], "subjects": [{
            "name": "s", "type": "subject", "weight": 100.0, "score": 33.33, "metadata": {},
            "tests": null, "subjects": [],
        }],
    }});
    assert_eq!(tree["children"], expected);
    let expected = json!({
        "name": "a", "type": "test", "score": 100.0, "weight": 100.0 / 3.0, "report": "Gave 100.",
        "file_target": null, "parameters": {}, "metadata": tests[0]["metadata"],
    });
    assert_eq!(tests[0], expected);
}

#[test]
fn the_score_vector_is_in_tree_order_and_numbers_repeated_paths() {
    let vector = graded(rubric(), json!({})).score_vector;
    let expected = r#"{"base/loops/deep/half":50.0,"base/style/tidy":100.0,"base/own":0.0,"#;
    let expected = format!(r#"{expected}"bonus/extra":50.0,"penalty/goto":25.0}}"#);
    assert_eq!(json!(vector).to_string(), expected);

    let base = group("", 1.0, &["t", "t#2", "t", "t"].map(|name| (name, 0.0, 1.0)));
    let keys: Vec<_> = scored(json!({"base": base})).score_vector.unwrap().into_keys().collect();
    assert_eq!(keys, ["base/t", "base/t#2", "base/t#3", "base/t#4"]);
}

fn costs(entries: &[FocusEntry]) -> Vec<(&str, f64)> {
    entries.iter().map(|it| (it.test_result.name.as_str(), rounded(it.diff_score, 6))).collect()
}

#[test]
fn focus_ranks_tests_by_the_points_they_really_cost() {
    let outcome = graded(rubric(), json!({}));
    assert_eq!(outcome.final_score, Some(40.0));
    let focus = outcome.focus.unwrap();
    assert_eq!(costs(&focus.base), [("half", 30.0), ("own", 20.0), ("tidy", 0.0)]);
    assert_eq!(costs(&focus.bonus.unwrap()), [("extra", 5.0)]);
    assert_eq!(costs(&focus.penalty.unwrap()), [("goto", 15.0)]);
}

#[test]
fn focus_keeps_near_ties_in_tree_order_and_absent_categories_null() {
    let base = group("", 1.0, &[("z", 0.0, 1.0), ("a", 0.0, 1.0 + 1e-10), ("top", 0.0, 2.0)]);
    let focus = scored(json!({"base": base})).focus.unwrap();
    assert_eq!(costs(&focus.base), [("top", 50.0), ("z", 25.0), ("a", 25.0)]);
    assert_eq!(json!(focus), json!({"base": focus.base, "penalty": null, "bonus": null}));
}

fn compared_with(baseline: Value) -> Option<Comparison> {
    graded(rubric(), json!({"baseline_result_tree": baseline})).comparison
}

#[test]
fn a_comparison_lists_new_paths_and_then_removed_ones() {
    let comparison = compared_with(json!({"final_score": 42.504, "children": {
        "base": {
            "subjects": [{"name": "style", "tests": [{"name": "tidy"}]}],
            "tests": [{"name": "own", "score": 10}, {"name": "own", "score": 7}],
        },
        "bonus": {"tests": [{"name": "extra", "score": 50.001}]},
    }}));
    let Comparison { score_delta, improved, test_deltas } = comparison.unwrap();
    assert_eq!((score_delta, improved), (-2.5, false));
    let row =
        |it: TestDelta| json!([it.path, it.status, it.baseline_score, it.head_score, it.delta]);
    let expected = json!([
        ["base/loops/deep/half", "introduced", null, 50.0, null],
        ["base/style/tidy", "improved", 0.0, 100.0, 100.0],
        ["base/own", "regressed", 10.0, 0.0, -10.0],
        ["bonus/extra", "unchanged", 50.001, 50.0, 0.0],
        ["penalty/goto", "introduced", null, 25.0, null],
        ["base/own#2", "removed", 7.0, null, null],
    ]);
    assert_eq!(test_deltas.into_iter().map(row).collect::<Value>(), expected);
}

#[test]
fn a_baseline_is_found_in_any_wrapper_and_ignored_without_a_base() {
    let root = json!({"score": 30, "base": {}});
    for (baseline, expected) in [
        (root.clone(), Some((10.0, true))),
        (json!({"root": root}), Some((10.0, true))),
        (json!({"root": [], "tree": root, "final_score": 39}), Some((1.0, true))),
        (json!(graded(rubric(), json!({})).result_tree), Some((0.0, false))),
        (json!({"final_score": 30, "children": {"bonus": {}}}), None),
        (json!(null), None),
    ] {
        let found = compared_with(baseline.clone()).map(|it| (it.score_delta, it.improved));
        assert_eq!(found, expected, "{baseline}");
    }
}

/// Grades one visible and one hidden test, both with the wrong output.
fn with_a_hidden_test() -> Outcome {
    let test = |name, hidden| {
        json!({"name": name, "type": "expect_output", "program_command": "CMD", "file": "main.py",
               "hidden": hidden, "expected_output": format!("{name}-answer")})
    };
    let config = only_tests(json!([test("open", false), test("secret", true)]));
    let runs = ["open-echo", "secret-echo"].map(|stdout| ended(End::Exited(0), stdout, ""));
    Script::running(runs).grade(config, json!({"baseline_result_tree": {"base": {}}})).0
}

#[test]
fn only_staff_see_what_a_hidden_test_expected_and_got() {
    let staff = with_a_hidden_test();
    let student = staff.clone().into_student_view(Locale::PtBr);
    let mentions = |outcome: &Outcome, text| json!(outcome).to_string().matches(text).count();
    // A test's texts appear four times in its report and twice in its mismatch, counting both the
    // result tree and the focus. A visible test's report is in the feedback too.
    assert_eq!((mentions(&staff, "secret-"), mentions(&staff, "open-")), (12, 16));
    assert_eq!((mentions(&student, "secret-"), mentions(&student, "open-")), (0, 16));

    let concealed = TestResult {
        report: "Este teste é oculto, por isso seus detalhes não são exibidos.".to_owned(),
        metadata: [("verdict".to_owned(), json!("wrong_answer"))].into_iter().collect(),
        ..staff.result_tree.unwrap().tests()[1].clone()
    };
    assert_eq!(student.result_tree.unwrap().tests()[1], &concealed);
    let parts = ["Hidden tests that failed: 1.", "### secret", "File: `main.py`", "is hidden"];
    assert_in_order(&staff.feedback.unwrap(), &parts);
}

#[test]
fn an_outcome_survives_a_json_round_trip() {
    let thirds = scored(json!({"base": group("", 1.0, &[("z", 100.0, 1.0), ("a", 0.1, 2.0)])}));
    let pending = Outcome::empty(Status::Pending);
    for outcome in [graded(rubric(), json!({})), with_a_hidden_test(), thirds, pending] {
        let stored = serde_json::to_string(&outcome).unwrap();
        let read: Outcome = serde_json::from_str(&stored).unwrap();
        assert_eq!(read, outcome);
        // Maps are equal in any order, and tree order is part of the promise.
        assert_eq!(serde_json::to_string(&read).unwrap(), stored);
    }
}

fn feedback(config: Value, locale: &str) -> String {
    let config = with(rubric(), json!({"feedback_config": config}));
    graded(config, json!({"locale": locale})).feedback.unwrap()
}

#[test]
fn feedback_lists_failed_tests_by_category_in_focus_order() {
    let expected = "# Grading report\n\nTests: 5 in all, 1 passed, 4 failed.\n\n\
        ## Requirements\n\n\
        ### half: failed\n\nScore: 50\n\nGave 50.\n\n\
        ### own: failed\n\nScore: 0\n\nGave 0.\n\n\
        ## Penalties\n\n### goto: failed\n\nScore: 25\n\nGave 25.\n\n\
        ## Bonus\n\n### extra: failed\n\nScore: 50\n\nGave 50.\n\n\
        **Final score: 40.00 / 100**\n";
    assert_eq!(feedback(json!(null), "en"), expected);
    let parts = ["# Relatório", "## Requisitos", "half: reprovado", "Nota final: 40.00 / 100"];
    assert_in_order(&feedback(json!(null), "pt-BR"), &parts);
    let nothing_to_list = graded(json!({}), json!({})).feedback.unwrap();
    assert!(!nothing_to_list.contains("##"), "{nothing_to_list}");
}

#[test]
fn each_feedback_option_changes_only_its_own_part() {
    let general = |options: Value| json!({"general": options});
    let links = json!([
        {"url": "/any", "description": "Any"},
        {"url": "/passed", "description": "Passed", "linked_tests": ["tidy"]},
        {"url": "/failed", "description": "Failed", "linked_tests": ["tidy", "goto"]},
    ]);
    let tidy = "### tidy: passed\n\nScore: 100\n\nGave 100.\n\n## Pen";
    let reading = "100**\n\n## Further reading\n\n- [Any](/any)\n- [Failed](/failed)\n";
    let usual = feedback(json!({}), "en");
    for (config, old, new) in [
        (general(json!({"report_title": "Lab [1]"})), "Grading report", r"Lab \[1\]"),
        (
            general(json!({"add_report_summary": false})),
            "Tests: 5 in all, 1 passed, 4 failed.\n\n",
            "",
        ),
        (general(json!({"show_score": false})), "\n\n**Final score: 40.00 / 100**", ""),
        (general(json!({"show_passed_tests": true})), "## Pen", tidy),
        (general(json!({"online_content": links})), "100**\n", reading),
        (json!({"default": {"category_headers": {"bonus": "More"}}}), "## Bonus", "## More"),
        (json!({"general": {"new": 1}, "default": {"new": 1}, "ai": {"tone": "kind"}}), "", ""),
    ] {
        assert_eq!(feedback(config, "en"), usual.replace(old, new));
    }
}

fn random_group(rng: &mut fastrand::Rng, depth: u8) -> Value {
    let weight = |rng: &mut fastrand::Rng| [0.0, 1.0, rng.f64() * 100.0][rng.usize(..3)];
    let count = if depth == 0 { 0 } else { rng.usize(..3) };
    let subjects: Vec<_> = (0..count).map(|_| random_group(rng, depth - 1)).collect();
    let tests: Vec<_> = (0..rng.usize(usize::from(subjects.is_empty())..4))
        .map(|_| ("t", [0.0, 100.0, rng.f64() * 100.0][rng.usize(..3)], weight(rng)))
        .collect();
    let share = [0, 100, rng.u8(..=100)][rng.usize(..3)];
    with(group("s", weight(rng), &tests), json!({"subjects": subjects, "subjects_weight": share}))
}

#[test]
fn for_any_rubric_the_focus_accounts_for_every_point_lost() {
    for seed in 0..200 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let [base, bonus, penalty] = [3, 1, 1].map(|depth| random_group(rng, depth));
        let outcome = scored(json!({"base": base, "bonus": bonus, "penalty": penalty}));
        let (focus, tree) = (outcome.focus.unwrap(), outcome.result_tree.unwrap());
        let lost = |entries: &[FocusEntry]| entries.iter().map(|it| it.diff_score).sum::<f64>();

        let base_score = tree.children.base.score;
        assert!((100.0 - lost(&focus.base) - base_score).abs() < 0.00501, "seed {seed}");
        let all_lost: f64 = focus.categories().map(|(_, entries)| lost(entries)).sum();
        let expected = (100.0 + bonus["weight"].as_f64().unwrap() - all_lost).clamp(0.0, 100.0);
        assert!((tree.final_score - expected).abs() < 1e-9, "seed {seed}");
        assert!(focus.base.is_sorted_by(|a, b| a.diff_score > b.diff_score - 1e-6), "seed {seed}");
        assert_eq!(outcome.score_vector.unwrap().len(), tree.tests().len(), "seed {seed}");
    }
}

#[test]
fn a_group_that_takes_the_minimum_scores_as_its_weakest_test_and_its_failures_share_the_loss() {
    let tests = [
        fixed("a", 100.0, 2.0),
        fixed("b", 20.0, 1.0),
        fixed("c", 20.0, 1.0),
        fixed("d", 0.0, 0.0),
    ];
    let subjects = json!([
        {"subject_name": "whole", "weight": 50, "aggregation": "min", "tests": tests},
        {"subject_name": "rest", "weight": 50, "tests": [fixed("e", 100.0, 1.0)]},
    ]);
    let config = json!({"criteria_config": {"base": {"weight": 100, "subjects": subjects}}});
    let outcome = graded(config, json!({}));
    let lost = Vec::from_iter(outcome.focus.unwrap().base.iter().map(|entry| entry.diff_score));
    assert_eq!((outcome.final_score, lost), (Some(60.0), vec![20.0, 20.0, 0.0, 0.0, 0.0]));
}
