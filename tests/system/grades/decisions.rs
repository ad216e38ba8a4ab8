//! Tests extensions, adjustments and manual items, over HTTP and from the command line.

use serde_json::{Value, json};
use sqlx::Row;

use super::{HALF, RIGHT, TASK, assert_refused, course_with, in_hours, penalties};
use crate::probes::ageing::tables_of;

#[tokio::test]
async fn an_adjustment_outlasts_regrades_and_later_hand_ins_and_keeps_its_history() {
    let fleet = course_with(json!({})).await;
    let (_worker, staff) = (fleet.worker(&[]).await, fleet.staff());
    staff.graded("1", HALF).await;
    staff.put("adjustments/1", json!({"score": 70, "reason": "first"})).await;
    staff
        .command(&["adjust", "a-task", "1", "--points", "-5", "--reason", "second"])
        .await
        .assert(0, &["is 45.00"]);
    staff.put("adjustments/2", json!({"score": 30, "reason": "on paper"})).await;
    staff.command(&["regrade", "a-task"]).await.assert(0, &[]);
    staff.command(&["regrade", "a-task", "--apply", "1"]).await.assert(0, &[]);
    assert_eq!(fleet.grades().await, json!({"1": 45.0, "2": 30.0}));
    staff.graded("1", RIGHT).await;
    let seen = fleet.student("1").grade_of("1").await;
    assert_eq!(
        json!([seen["grade"], seen["adjustment"]["reason"], seen["adjustment"]["by"]]),
        json!([95.0, "second", null])
    );

    let remove = format!("DELETE {TASK}/adjustments/1");
    assert_eq!([staff.status(&remove).await, staff.status(&remove).await], [200, 404]);
    assert_eq!(fleet.grades().await, json!({"1": 100.0, "2": 30.0}));
    assert_eq!(staff.command(&["adjust", "a-task"]).await.rows().len(), 1);
    let history = staff.command(&["adjust", "a-task", "--history"]).await;
    history.assert(0, &["1 set to 70 first teacher", "1 -5 second teacher", "1 removed teacher"]);
    staff.command(&["audit"]).await.assert(0, &["teacher remove_adjustment a a-task 1"]);

    for (body, cause) in [
        (json!({"score": 1}), "reason is required"),
        (json!({"score": 1, "reason": " "}), "must not be empty"),
        (json!({"score": 1, "points": 1, "reason": "r"}), "either score or points"),
        (json!({"score": 850, "reason": "r"}), "score must be"),
        (json!({"score": 1, "pionts": 1, "reason": "r"}), "pionts is none of"),
    ] {
        assert_refused(staff.send(&format!("PUT {TASK}/adjustments/1"), &body).await, 422, cause);
    }
}

#[tokio::test]
async fn an_extension_is_listed_replaced_and_removed() {
    let schedule = json!({"due_at": in_hours(-30.0), "late_penalties": penalties(), "time_zone": "Asia/Tokyo"});
    let fleet = course_with(json!({"schedule": schedule})).await;
    let (_worker, staff) = (fleet.worker(&[]).await, fleet.staff());
    staff.graded("1", RIGHT).await;
    staff.put("extensions/1", json!({"due_at": in_hours(-2.0)})).await;
    assert_eq!(fleet.grades().await, json!({"1": 90.0}));
    let extended = staff.command(&["extend", "a-task", "1", "--due", "2098-03-01 09:00"]).await;
    extended.assert(0, &["is 100.00", "Due: 2098-03-01 00:00:00 UTC"]);
    let listed = json!([{"external_user_id": "1", "due_at": "2098-03-01T00:00:00Z", "closes_at": null, "max_attempts": null}]);
    assert_eq!(staff.get(&format!("{TASK}/extensions")).await["extensions"], listed);
    assert_eq!(staff.command(&["extend", "a-task"]).await.rows(), ["1 2098-03-01 00:00:00 - -"]);
    staff
        .command(&["extend", "a-task", "1", "--attempts", "5"])
        .await
        .assert(0, &["is 100.00", "already had"]);
    staff.command(&["extend", "a-task", "1", "--remove"]).await.assert(0, &["is 50.00"]);
    for (body, cause) in
        [(json!({}), "needs due_at"), (json!({"due": in_hours(1.0)}), "due is none of")]
    {
        assert_refused(staff.send(&format!("PUT {TASK}/extensions/1"), &body).await, 422, cause);
    }
}

#[tokio::test]
async fn a_grade_is_incomplete_until_the_attempt_that_counts_has_its_manual_items() {
    let fleet = course_with(json!({"manual": [{"name": "Design / ação", "points": 20}]})).await;
    let (_worker, staff) = (fleet.worker(&[]).await, fleet.staff());
    let mark =
        async |rest: &[&str]| staff.command(&[&["mark", "a-task", "1"], rest].concat()).await;
    mark(&["Design / ação", "5"]).await.assert(2, &["no attempt with a score"]);
    let path = staff.graded("1", HALF).await;
    staff
        .command(&["export", "a-task"])
        .await
        .assert(2, &["1,student,,", "incomplete, until staff score Design"]);
    mark(&["Design / ação", "21"]).await.assert(2, &["points must be"]);
    mark(&["Style", "1"]).await.assert(2, &["no such manual item"]);
    mark(&["Design / ação", "15", "--comment", "Tidy"]).await.assert(0, &["the grade is 55.00."]);
    staff.command(&["regrade", "a-task"]).await.assert(0, &[]);
    staff.command(&["regrade", "a-task", "--apply", "1"]).await.assert(0, &[]);

    assert_eq!(staff.get(&path).await["final_score"], 50.0);
    fleet
        .student("1")
        .command(&["grades", "a-task"])
        .await
        .assert(0, &["is 55.00.", "15 of 20. Tidy"]);
    staff
        .command(&["export", "a-task", "--format", "feedback"])
        .await
        .assert(0, &["Secret: failed", "Grade: 55.00"]);
    let for_gradescope = staff.command(&["export", "a-task", "--format", "gradescope"]).await;
    let results: Value = serde_json::from_str(&for_gradescope.stdout).unwrap();
    assert_eq!([&results["score"], &results["tests"][1]["max_score"]], [55.0, 40.0]);

    staff.graded("1", RIGHT).await;
    let grade = staff.grade_of("1").await;
    assert_eq!(json!([grade["grade"], grade["incomplete"]]), json!([80.0, true]));
}

#[tokio::test]
async fn erasing_takes_a_users_decisions_and_their_row_of_the_roster_too() {
    let fleet = course_with(json!({"manual": [{"name": "Design", "points": 20}]})).await;
    let (_worker, staff) = (fleet.worker(&[]).await, fleet.staff());
    let students = json!([{"external_user_id": "1"}, {"external_user_id": "2"}]);
    staff.call("PUT /courses/a/roster", &json!({"students": students})).await;
    for user in ["1", "2"] {
        let path = staff.graded(user, RIGHT).await;
        staff.call(&format!("PUT {path}/manual-scores/Design"), &json!({"points": 1})).await;
        staff.put(&format!("extensions/{user}"), json!({"max_attempts": 2})).await;
        staff.put(&format!("adjustments/{user}"), json!({"points": 1, "reason": "ill"})).await;
    }
    let rows = async || {
        let count = sqlx::query(
            "SELECT ARRAY[(SELECT count(*) FROM extensions), (SELECT count(*) FROM adjustments),
                          (SELECT count(*) FROM manual_scores), (SELECT count(*) FROM rosters)]",
        );
        count.fetch_one(&mut tables_of(&fleet.namespace).await).await.unwrap().get::<Vec<i64>, _>(0)
    };
    fleet.as_user("teacher", "staff", &["b"]).call("DELETE /users/1", &Value::Null).await;
    staff.command(&["prune", "--before", "2020-01-01", "--yes"]).await.assert(0, &[]);
    assert_eq!(rows().await, [2, 2, 2, 2]);
    staff.command(&["forget", "1"]).await.assert(0, &[]);
    assert_eq!(rows().await, [1, 1, 1, 1]);
    staff.command(&["prune", "a-task", "--yes"]).await.assert(0, &[]);
    assert_eq!(rows().await, [0, 0, 0, 1]);
}
