//! Tests the limits on a user's waiting submissions and on their rate.

use futures::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use super::two_courses;
use crate::support::fleet::{Fleet, WITHOUT_DATABASE, answer};
use crate::support::{sent_by, static_assignment, submission};

#[tokio::test]
async fn by_default_only_students_are_limited_also_when_they_send_all_at_once() {
    let fleet = two_courses(&[]).await;
    let (student, lms) = (fleet.as_user("1", "student", &["a"]), fleet.bearer("lms"));
    let keyed = |key| {
        student.request(Method::POST, "/submissions").header("Idempotency-Key", key).json(&sent_by(
            "1",
            "a",
            submission(""),
        ))
    };
    assert_eq!(answer(keyed("first")).await.0, 200);
    let sent = join_all((0..30).map(|_| student.hand_in("1", "a"))).await;
    assert_eq!(sent.iter().filter(|(status, _)| *status == 200).count(), 9);

    let refused = keyed("second").send().await.unwrap();
    assert_eq!(
        (refused.status().as_u16(), refused.headers()["retry-after"].as_bytes()),
        (429, &b"10"[..])
    );
    assert_eq!(answer(keyed("first")).await.1["id"], 1, "a repeat gets its reply");
    assert_eq!(fleet.as_user("2", "student", &["a"]).hand_in("2", "a").await.0, 200);
    student.call("POST /submissions/1/cancel", &Value::Null).await;
    assert_eq!([student.hand_in("1", "a").await.0, student.hand_in("1", "a").await.0], [200, 429]);
    assert!(
        join_all((0..30).map(|_| lms.hand_in("1", "a")))
            .await
            .iter()
            .all(|(status, _)| *status == 200)
    );
}

#[tokio::test]
async fn the_operator_can_limit_the_rate_of_any_user_across_dispatchers() {
    for record in [&[][..], &[WITHOUT_DATABASE]] {
        let mut fleet = Fleet::start(&[record, &[("QUOTAS__PER_MINUTE", "2")]].concat()).await;
        let mut other = fleet.launch("dispatcher", &[]);
        let other_api = other.api().await;
        fleet.post("/configs", &static_assignment()).await;
        for _ in 0..2 {
            fleet.post("/submissions", &submission("")).await;
        }
        fleet.api = other_api;
        let refused =
            fleet.request(Method::POST, "/submissions").json(&submission("")).send().await.unwrap();
        let wait: u64 = refused.headers()["retry-after"].to_str().unwrap().parse().unwrap();
        assert!(refused.status() == 429 && (1..=60).contains(&wait), "{refused:?}");
        assert!(refused.text().await.unwrap().contains("in a minute is 2"));
    }
}

#[tokio::test]
async fn a_quota_holds_in_one_course_and_lets_a_submission_replace_a_waiting_one() {
    let fleet = two_courses(&[("QUOTAS__STUDENT_WAITING", "1")]).await;
    let (staff, student) =
        (fleet.as_user("t", "staff", &["a"]), fleet.as_user("1", "student", &["a", "b"]));
    staff.hand_in("1", "a").await;
    assert_eq!([student.hand_in("1", "a").await.0, student.hand_in("1", "b").await.0], [429, 200]);
    staff.call("PUT /configs/1", &json!({"replaces_waiting": true})).await;
    assert_eq!(student.hand_in("1", "a").await.0, 200);
}
