//! Tests the reading of each framework's JUnit XML. The files in `reports` were written by the
//! frameworks themselves, for small test programs.

use serde_json::json;

use super::statuses;

/// Each item of `expected` is a status and then a case's name.
#[track_caller]
fn expect(xml: &str, exit_code: i32, expected: &[&str]) {
    let (wanted, names): (Vec<_>, Vec<_>) =
        expected.iter().map(|it| it.split_once(' ').unwrap()).unzip();
    assert_eq!(statuses(xml, exit_code, json!(names)), wanted.join(" "), "{names:?}");
}

#[test]
fn a_catch2_case_fails_with_any_of_its_sections() {
    let expected = [
        "passed plain",
        "failed mixed",
        "passed mixed/good",
        "failed mixed/outer",
        "passed only sections",
        "failed throws",
        "failed allowed",
        "passed half 1/2",
    ];
    expect(include_str!("reports/catch2-2.xml"), 2, &expected);
    expect(include_str!("reports/catch2-3.xml"), 42, &[&expected[..], &["skipped skips"]].concat());
}

#[test]
fn a_googletest_case_that_was_not_run_or_whose_environment_failed_does_not_pass() {
    let expected = [
        "passed Calc.Adds",
        "failed Wrong",
        "skipped DISABLED_Later",
        "skipped Skips",
        "skipped Up.Unreached",
    ];
    expect(include_str!("reports/googletest.xml"), 1, &expected);
    expect(include_str!("reports/googletest-environment.xml"), 1, &["failed Adds"]);
}

#[test]
fn a_ctest_case_passes_only_if_it_ran() {
    let expected = [
        "passed good",
        "failed bad",
        "skipped off",
        "skipped absent",
        "failed slow",
        "skipped skips",
    ];
    expect(include_str!("reports/ctest.xml"), 8, &expected);
}

#[test]
fn a_go_case_fails_with_its_subtests_or_its_package() {
    let expected = [
        "passed TestGood",
        "failed TestSubs",
        "passed TestSubs/good",
        "failed TestOwn",
        "skipped TestSkips",
        "failed TestExits",
        "missing TestAfter",
        "failed TestBody",
    ];
    expect(include_str!("reports/gotestsum.xml"), 1, &expected);
}

#[test]
fn a_nextest_case_has_the_result_of_its_last_try() {
    let expected = ["passed good", "failed bad", "missing off", "failed aborts", "passed flaky"];
    expect(include_str!("reports/nextest.xml"), 100, &expected);
}

#[test]
fn a_failure_that_nodes_reporter_dropped_is_laid_on_its_suites() {
    let expected = ["passed top", "failed child", "failed inner"];
    expect(include_str!("reports/node-parent.xml"), 0, &expected);
    expect(include_str!("reports/node-hook.xml"), 1, &expected);
    expect(include_str!("reports/node-hook.xml"), 0, &["passed child", "passed inner"]);
}

#[test]
fn a_jest_case_fails_with_the_last_hook_of_its_file() {
    let xml = r#"<testsuites name="jest tests">
        <testsuite name="undefined"><testcase classname=" adds" name=" adds"/></testsuite>
        <testsuite name="db"><testcase classname="db saves" name="db saves"/>
            <testcase name=" Test execution failure: could be caused by test hooks like 'afterAll'.">
            <failure>no</failure></testcase></testsuite>
    </testsuites>"#;
    expect(xml, 1, &["passed adds", "failed db saves"]);
}

#[test]
fn a_suites_own_failure_fails_its_cases_and_a_case_that_is_there_twice_has_its_worse_result() {
    let xml = r#"<testsuites>
        <testsuite name="a"><testcase name="x"/><error message="teardown"/></testsuite>
        <testsuite name="b"><testcase name="y"/><testcase name="z"><failure/></testcase>
            <testcase name="z"/><testcase name="again"><rerunError/></testcase></testsuite>
    </testsuites>"#;
    expect(xml, 0, &["failed x", "passed y", "failed z", "failed again"]);
}
