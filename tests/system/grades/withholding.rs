//! Tests that nothing a student can read tells how hidden tests went, until that is to be shown.

use serde_json::{Value, json};

use super::{HALF, RIGHT, TASK, WRONG, course_with, in_hours, task};
use crate::probes::broker::{Upstream, request};
use crate::probes::tokens::Bearer;
use crate::support::fleet::Fleet;
use crate::support::{sent_by, submission};

/// These say whose submission it is, what was sent and when, and nothing of its result.
const OF_THE_SENDING: [&str; 14] = [
    "at",
    "duration_ms",
    "execution_time_ms",
    "external_user_id",
    "graded_at",
    "handed_in_at",
    "handed_in_by",
    "id",
    "previous",
    "request_id",
    "submission_files",
    "submission_id",
    "submitted_at",
    "queue_position",
];

fn of_the_result(value: Value) -> Value {
    match value {
        Value::Object(members) => {
            let kept = members.into_iter().filter(|(key, _)| !OF_THE_SENDING.contains(&&**key));
            kept.map(|(key, value)| (key, of_the_result(value))).collect()
        }
        Value::Array(items) => items.into_iter().map(of_the_result).collect(),
        other => other,
    }
}

/// Returns all that a caller can read over HTTP of a user's one submission.
async fn readable(caller: &Bearer<'_>, user: &str, path: &str) -> Value {
    let trail = caller.follow(&format!("{path}/events")).await.rest().await;
    of_the_result(json!([
        caller.get(path).await,
        caller.get(&format!("/submissions/user/{user}")).await,
        caller.grade_of(user).await,
        Vec::from_iter(trail.into_iter().map(|(_, entry)| entry)),
    ]))
}

/// Hands in a program that passes the hidden test as the user 1, and one that fails it as the user 2.
async fn hand_in_both(fleet: &Fleet) {
    for (user, program) in [("1", RIGHT), ("2", HALF)] {
        let mut work = sent_by(user, "a", submission(program));
        work["baseline_result_tree"] = json!({"base": {"tests": []}, "final_score": 0});
        let student = fleet.student(user);
        student.result_of(&student.call("POST /submissions", &work).await).await;
    }
}

async fn look_alike(fleet: &Fleet) -> bool {
    let mut verdicts = Vec::new();
    for [one, other] in
        [[fleet.student("1"), fleet.student("2")], [fleet.bearer("lms"), fleet.bearer("lms")]]
    {
        verdicts.push(
            readable(&one, "1", "/submissions/1").await
                == readable(&other, "2", "/submissions/2").await,
        );
    }
    assert_eq!(verdicts[0], verdicts[1]);
    verdicts[0]
}

#[tokio::test]
async fn two_results_that_differ_in_a_hidden_test_look_alike_until_staff_release_them() {
    let fleet =
        course_with(json!({"schedule": {"hidden_results": "on_release", "counts": "best"}})).await;
    let (_worker, staff) = (fleet.worker(&[]).await, fleet.staff());
    let (mut results, mut events) = (fleet.stream("results").await, fleet.stream("events").await);
    hand_in_both(&fleet).await;
    assert!(look_alike(&fleet).await);
    assert_eq!(of_the_result(results.next().await), of_the_result(results.next().await));
    assert_eq!(
        of_the_result(json!(events.until("finished").await)),
        of_the_result(json!(events.until("finished").await))
    );
    assert_eq!(fleet.grades().await, json!({"1": 100.0, "2": 50.0}));
    assert_eq!(staff.get("/submissions/2").await["final_score"], 50.0);

    // The visible test is still of use to its student.
    let student = fleet.student("3");
    let seen = student.get(&student.graded("3", WRONG).await).await;
    assert_eq!(
        json!([seen["withheld"], seen["final_score"], seen["score_vector"]]),
        json!([true, null, {"base/Shown": 0.0}])
    );
    let feedback = seen["feedback"].as_str().unwrap();
    assert!(
        feedback.contains("Shown: failed")
            && feedback.contains("1 in all")
            && !seen.to_string().contains("Secret")
    );

    staff.command(&["release", "a-task"]).await.assert(0, &["from now on"]);
    assert_eq!(fleet.student("2").get("/submissions/2").await["final_score"], 50.0);
    assert_eq!(fleet.student("2").grade_of("2").await["grade"], 50.0);
    staff.command(&["release", "a-task", "--undo"]).await.assert(0, &["once you release them"]);
    assert!(look_alike(&fleet).await);
}

#[tokio::test]
async fn earlier_results_are_withheld_too_and_each_student_waits_for_their_own_close() {
    let fleet = course_with(json!({})).await;
    let (_worker, staff) = (fleet.worker(&[]).await, fleet.staff());
    hand_in_both(&fleet).await;
    assert!(!look_alike(&fleet).await);
    fleet.reschedule(json!({"hidden_results": "after_close", "closes_at": in_hours(1.0)})).await;
    assert!(look_alike(&fleet).await);

    let external = json!({"grading_config_id": 1, "external_user_id": "3", "username": "3", "language": "python",
        "status": "completed", "final_score": 77, "feedback": "77", "execution_time_ms": 1});
    staff.call("POST /submissions/external-results", &external).await;
    assert!(!readable(&fleet.student("3"), "3", "/submissions/3").await.to_string().contains("77"));

    staff.put("extensions/2", json!({"closes_at": in_hours(1.0)})).await;
    fleet.reschedule(json!({"hidden_results": "after_close", "closes_at": in_hours(-1.0)})).await;
    for (user, score) in [("1", json!(100.0)), ("2", Value::Null)] {
        assert_eq!(
            fleet.student(user).get(&format!("/submissions/{user}")).await["final_score"],
            score
        );
        assert_eq!(fleet.student(user).get(&format!("{TASK}/grades/{user}")).await["grade"], score);
    }
}

#[tokio::test]
async fn a_reply_on_the_queue_and_the_command_line_withhold_the_score() {
    let withholding = json!({"schedule": {"hidden_results": "on_release"}});
    let fleet = course_with(withholding.clone()).await;
    let _worker = fleet.worker(&[]).await;
    let mut upstream = Upstream::of(&fleet).await;
    for (id, inline) in [("saved", Value::Null), ("inline", task(withholding))] {
        upstream.publish("bulk", request(id, sent_by("1", "a", submission(HALF)), inline)).await;
        let reply = upstream.reply().await;
        assert!(reply["withheld"] == true && !reply.to_string().contains("Secret"), "{reply}");
    }
    let work = crate::probes::manual::example("upstream/hello.py");
    let printed = fleet.student("2").command(&["submit", "a-task", &work]).await;
    printed.assert(0, &["2 python - 1/1", "not shown yet"]);
}
