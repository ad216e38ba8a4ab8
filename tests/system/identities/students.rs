//! Tests what a student's token can send and see.

use reqwest::Method;
use serde_json::{Value, json};

use super::{each, two_courses};
use crate::probes::ONE_AT_A_TIME;
use crate::support::fleet::answer;
use crate::support::{assignment, in_course, prints, sent_by, submission};

#[tokio::test]
async fn a_student_submits_only_as_themselves_and_chooses_nothing_that_changes_a_grade() {
    let fleet = two_courses(&[]).await;
    let student = fleet.as_user("1", "student", &["a"]);
    let file = |key: &str, value| json!([{"filename": "main.py", "content": "", key: value}]);
    for (key, value, status) in [
        ("external_user_id", json!("2"), 403),
        ("external_assignment_id", json!("b-task"), 404),
        ("external_assignment_id", json!("task"), 404),
        ("lane", json!("bulk"), 403),
        ("evaluation_scope", json!({"scoped_files": []}), 403),
        ("files", file("changed_lines", json!([])), 403),
        ("files", file("file_metadata", json!({})), 403),
        ("metadata", json!({"lms": "moodle"}), 403),
        ("files", json!("main.py"), 422),
        ("lane", json!("interactive"), 200),
        ("evaluation_scope", Value::Null, 200),
        ("metadata", json!({"editor": "any"}), 200),
    ] {
        let mut work = sent_by("1", "a", submission(""));
        work[key] = value;
        assert_eq!(student.send("POST /submissions", &work).await.0, status, "{work}");
    }
    // Whichever of two equal keys counts, it must be the one that was checked.
    let own = sent_by("1", "a", submission("")).to_string();
    let twice = format!(r#"{}, "external_user_id": "2"}}"#, &own[..own.len() - 1]);
    assert_eq!(answer(student.request(Method::POST, "/submissions").body(twice)).await.0, 403);
    assert_eq!(each(&student.get("/submissions/user/1").await, "id"), json!([3, 2, 1]));
    assert_eq!(student.call("POST /submissions/1/cancel", &Value::Null).await["cancelled"], true);
}

#[tokio::test]
async fn one_students_idempotency_key_cannot_meet_anothers() {
    let fleet = two_courses(&[]).await;
    let mut ids = Vec::new();
    for (caller, user) in ["1", "2", "1"]
        .map(|user| (fleet.as_user(user, "student", &["a"]), user))
        .into_iter()
        .chain([(fleet.bearer("lms"), "3")])
    {
        let request =
            caller.request(Method::POST, "/submissions").header("Idempotency-Key", "first");
        ids.push(answer(request.json(&sent_by(user, "a", submission("")))).await.1["id"].take());
    }
    assert_eq!(ids, [1, 2, 1, 3]);
}

#[tokio::test]
async fn a_student_gets_the_students_view_on_every_route() {
    let fleet = two_courses(ONE_AT_A_TIME).await;
    let _worker = fleet.worker(&[]).await;
    let (staff, student) =
        (fleet.as_user("t", "staff", &["c"]), fleet.as_user("1", "student", &["c"]));
    let mut hidden = prints("CMD", "the secret answer");
    hidden["hidden"] = true.into();
    staff.call("POST /configs", &in_course("c", assignment(json!([hidden]), Value::Null))).await;
    student.hand_in("1", "c").await;

    let trail = json!(student.follow("/submissions/1/events").await.rest().await);
    for seen in
        [trail, student.get("/submissions/1").await, student.get("/submissions/user/1").await]
    {
        let text = seen.to_string();
        assert!(text.contains("wrong_answer") && !text.contains("secret"), "{text}");
    }
    assert!(staff.get("/submissions/1").await.to_string().contains("secret"));
}

#[tokio::test]
async fn no_metadata_of_a_students_stops_the_export_of_their_class() {
    let fleet = two_courses(ONE_AT_A_TIME).await;
    let _worker = fleet.worker(&[]).await;
    let deep = format!("{}{}", "[".repeat(200), "]".repeat(200));
    for (user, value) in [("1", "1e999"), ("2", &deep), ("3", r#""\ud800""#)] {
        let (student, own) = (
            fleet.as_user(user, "student", &["a"]),
            sent_by(user, "a", submission("")).to_string(),
        );
        let body = format!(r#"{}, "metadata": {{"x": {value}}}}}"#, &own[..own.len() - 1]);
        assert_eq!(answer(student.request(Method::POST, "/submissions").body(body)).await.0, 200);
        let trail =
            student.request(Method::GET, &format!("/submissions/{user}/events")).send().await;
        assert!(trail.unwrap().text().await.unwrap().contains("event: finished"));
    }
    let exported = fleet.command_with(&["export", "a-task"], &[("TOKEN", "admin")]).await;
    exported.assert(0, &["1,student,100", "2,student,100", "3,student,100"]);
}
