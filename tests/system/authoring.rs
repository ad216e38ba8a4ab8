//! Tests `init` and `check`, the files beside an assignment, and checkers.

use crate::probes::local::TestDir;
use crate::probes::manual::example;

#[tokio::test]
async fn init_writes_a_start_that_passes_its_check_in_every_language_and_overwrites_nothing() {
    let dir = TestDir::empty();
    for language in ["python", "node", "java", "c", "cpp", "go", "rust", "r", "sql", "shell"] {
        dir.run(&["init", language, "--language", language], &[]).await.assert(0, &[]);
        let checked = dir.run(&["check", language], &[]).await;
        checked
            .assert(0, &["✓ solutions/right 100.00 100.00", "✓ solutions/subtracts 50.00 50.00"]);
        assert!(!checked.stdout.contains("Warning"), "{}", checked.stdout);
    }
    dir.run(&["init", "c"], &[]).await.assert(2, &["assignment.yaml is there already"]);
}

#[tokio::test]
async fn check_takes_files_as_windows_saves_them_and_names_each_slip() {
    let dir = TestDir::empty();
    dir.run(&["init"], &[]).await.assert(0, &[]);
    let check = async |status, parts: &[&str]| dir.run(&["check"], &[]).await.assert(status, parts);
    dir.write("tests/shown/small.in", "\u{feff}2 3\r\n");
    dir.shell("mv tests/shown/small.out tests/shown/small.ANS; touch tests/shown/._small.in");
    dir.shell(
        "sed -i 's/hidden: true/hiden: true, normalization: false/; s/: 50$/: 60/' assignment.yaml",
    );
    check(
        1,
        &[
            "'hiden' is unknown and has no effect. Did you mean 'hidden'?",
            "✓ solutions/right",
            "✗ solutions/subtracts 60.00 50.00",
        ],
    )
    .await;

    dir.write("tests/shown/small.out", "5");
    check(2, &["the pairs in tests/shown: small.out is not the only one"]).await;
    dir.shell("rm tests/shown/small.ANS tests/shown/small.out");
    check(2, &["small.in has no .out or .ans"]).await;
    dir.write("tests/shown/small.out", b"\xe7");
    check(2, &["small.out: it is not UTF-8"]).await;
}

#[tokio::test]
async fn the_documented_examples_get_the_scores_that_they_list() {
    for name in ["checker", "dialogue", "go", "interactive", "sql", "template", "unit-tests"] {
        let checked = TestDir::empty().run(&["check", &example(name)], &[]).await;
        checked.assert(0, &["✓"]);
        assert!(!checked.stdout.contains("Warning"), "{}", checked.stdout);
    }
}

#[tokio::test]
async fn a_program_finds_neither_the_checker_nor_its_answer_and_a_broken_checker_gives_no_score() {
    let dir = TestDir::empty();
    let assignment = r#"
external_assignment_id: checked
template_name: IO
languages: [python]
setup_config:
  checkers:
    same: {language: c, files: {from_folder: checker}, build: cp judge.sh built, command: sh built}
criteria_config:
  base:
    weight: 100
    tests:
      - &test {name: expect_output, program_command: CMD, checker: same, expected_output: {from_file: answer.txt}}
      - *test
"#;
    let judge = r#"read -r said; [ "$said" = crash ] && { echo "no $(cat $2)" >&2; exit 0; }
echo "you said $said" > $3/teammessage.txt; [ "$said" = "$(cat $2)" ] && exit 42; exit 43"#;
    let seeks = "import os; print(os.popen('grep -rlE \"hush-[0-9]|team[m]essage\" /app /tmp /dev/shm | wc -l').read())";
    dir.write_all(
        ".",
        &[
            ("assignment.yaml", assignment),
            ("answer.txt", "hush-1"),
            ("checker/judge.sh", judge),
            ("right/main.py", "print('hush-1')"),
            ("seeks/main.py", seeks),
            ("crashes/main.py", "print('crash')"),
        ],
    );
    // With one slot, the later submissions reuse the checker that was built for the first.
    let printed = dir
        .grade(&["--json", ".", "right", "seeks", "crashes"], &[("GRADEFLEET_WORKER__SLOTS", "1")])
        .await;
    let [right, seeks, crashes] = &printed.results()[..] else { panic!("{}", printed.stderr) };
    assert_eq!([&right["final_score"], &seeks["final_score"]], [100.0, 0.0]);
    assert_eq!(seeks["feedback"].as_str().unwrap().matches("you said 0").count(), 2);
    assert_eq!([&crashes["fault"], &crashes["staff_message"]], ["assignment", "no hush-1"]);
    assert!(crashes["final_score"].is_null() && !crashes["feedback"].to_string().contains("hush"));
}
