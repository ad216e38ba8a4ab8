//! Tests the log of the changes that staff make.

use serde_json::{Value, json};

use super::{each, two_courses};

#[tokio::test]
async fn each_change_is_logged_with_its_maker_for_the_courses_that_it_concerns() {
    let fleet = two_courses(&[]).await;
    let (admin, staff) = (fleet.bearer("admin"), fleet.as_user("teacher", "staff", &["a", "b"]));
    staff.call("PUT /configs/1", &json!({"include_feedback": false})).await;
    staff.hand_in("1", "a").await;
    fleet.as_user("2", "student", &["a"]).hand_in("2", "a").await;
    admin.call("POST /submissions/2/cancel", &Value::Null).await;
    staff.call("POST /assignments/a-task/regrades", &json!({"attempts": "all"})).await;
    staff.call("PUT /configs/2", &json!({"include_feedback": false})).await;
    staff.call("DELETE /revocations/2", &Value::Null).await;
    assert_eq!(staff.send("PUT /configs/1", &json!({"languages": []})).await.0, 422);
    staff
        .call(
            "POST /submissions/prune",
            &json!({"external_assignment_id": "a-task", "dry_run": true}),
        )
        .await;

    let reader = fleet.as_user("assistant", "staff", &["a"]);
    let log = reader.get("/audit-log").await["entries"].take();
    let gist = |it: &Value| {
        json!([
            it["actor"],
            it["action"],
            it["external_assignment_id"],
            it["external_user_id"],
            it["detail"]
        ])
    };
    let expected = json!([
        ["teacher", "lift_revocation", null, "2", null],
        ["teacher", "start_regrade", "a-task", null, "regrade 1"],
        ["auth.staff_tokens[0]", "cancel_submission", "a-task", "2", "submission 2"],
        ["teacher", "submit", "a-task", "1", "submission 1"],
        ["teacher", "update_config_by_id", "a-task", null, "version 2"],
        ["auth.staff_tokens[0]", "create_config", "a-task", null, null],
    ]);
    assert_eq!(Value::from_iter(log.as_array().unwrap().iter().map(gist)), expected);
    assert_eq!(each(&log, "courses"), json!(vec![["a"]; 6]));
    let page = reader.get("/audit-log?limit=4").await;
    let rest = reader.get(&format!("/audit-log?before={}", page["next_before"])).await;
    assert_eq!(json!([rest["entries"], rest["next_before"]]), json!([[log[4], log[5]], null]));

    admin.call("DELETE /users/2", &Value::Null).await;
    let log = reader.get("/audit-log").await["entries"].take();
    assert_eq!(
        gist(&log[0]),
        json!(["auth.staff_tokens[0]", "erase_user", null, null, "submissions erased: 1"])
    );
    assert_eq!(each(&log, "external_user_id"), json!([null, null, null, null, "1", null, null]));
}
