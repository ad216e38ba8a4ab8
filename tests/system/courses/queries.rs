//! Tests the template `sql`.

use serde_json::{Value, json};

use super::{assert_graded, assignment_in, grade_each};
use crate::probes::local::TestDir;

fn course(mut test: Value) -> TestDir {
    (test["name"], test["limits"]) = ("expect_rows".into(), json!({"cpu_s": 1}));
    test["database"] =
        "CREATE TABLE t (name, n); INSERT INTO t VALUES ('é;', 1), ('b', 2), ('b', NULL);".into();
    TestDir::with(&assignment_in("sql", "sql", json!([test]), Value::Null))
}

#[tokio::test]
async fn result_sets_are_compared_however_the_query_is_written_or_saved() {
    let dir = course(json!({"expected_query": "SELECT name, avg(n) FROM t GROUP BY name"}));
    let results = grade_each(&dir, "query.sql", [
        "\u{feff}-- it's mine; really\r\n.mode column\r\nSELECT * FROM t;\r\nselect name, max(n)\r\nfrom t group by 1 order by 1 desc; -- done",
        "CREATE VIEW v AS SELECT * FROM t WHERE n AND name <> ';';\nSELECT * FROM v",
        "SELECT * FROM t",
        "SELECT name FROM t",
        "SELEC 1", "ATTACH '/tmp/' || 'hidden.db' AS hidden",
        "",
        "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT count(*) FROM r",
    ]).await;
    let expected = [
        (100.0, ""),
        (100.0, ""),
        (0.0, "'b'  | NULL"),
        (0.0, "columns should be 2, and is 1"),
        (0.0, "syntax error"),
        (0.0, "not authorized"),
        (0.0, "has no query"),
        (0.0, "Timeout"),
    ];
    results
        .iter()
        .zip(expected)
        .for_each(|(result, (score, part))| assert_graded(result, score, &[part]));
}

#[tokio::test]
async fn a_change_is_judged_by_a_later_query_and_a_broken_reference_gives_no_score() {
    let dir =
        course(json!({"then": "SELECT n FROM t", "expected_rows": [[2], [1]], "ordered": true}));
    let [result] = grade_each(&dir, "main.sql", ["DELETE FROM t WHERE n IS NULL"]).await;
    assert_graded(&result, 0.0, &["in another order"]);

    let dir = course(json!({"expected_query": "SELECT secret FROM t"}));
    let [result] = grade_each(&dir, "main.sql", ["SELECT 1"]).await;
    assert_eq!(json!([result["fault"], result["final_score"]]), json!(["assignment", null]));
    assert!(!result["feedback"].to_string().contains("secret"), "{result}");
}

#[tokio::test]
async fn the_courses_schema_beside_the_query_is_passed_over_and_two_queries_give_no_score() {
    let dir = course(json!({"expected_rows": [[3]]}));
    dir.write("handed-in-00/a.sql", "CREATE TABLE t (name, n);");
    dir.write("handed-in-01/draft.sql", "SELECT 1");
    let [one, two] = grade_each(&dir, "query.sql", ["SELECT count(*) FROM t"; 2]).await;
    assert_graded(&one, 100.0, &[]);
    assert!(
        two["final_score"].is_null() && two["feedback"].to_string().contains("draft.sql"),
        "{two}"
    );
}
