//! Tests the window, the limit of attempts and late penalties.

use futures::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use super::{HALF, RIGHT, TASK, assert_refused, course_with, in_hours, penalties, task};
use crate::probes::ONE_AT_A_TIME;
use crate::probes::ageing::tables_of;
use crate::probes::broker::{Upstream, request};
use crate::probes::containers::{Containers, HOLD};
use crate::support::fleet::{Fleet, WITHOUT_DATABASE, answer};
use crate::support::{assignment, in_course, prints, sent_by, submission};

#[tokio::test]
async fn outside_the_window_only_staff_can_hand_in_and_a_repeat_keeps_its_reply() {
    let fleet =
        course_with(json!({"schedule": {"opens_at": "2098-03-01 09:00 Europe/Lisbon"}})).await;
    let (student, lms) = (fleet.student("1"), fleet.bearer("lms"));
    assert_refused(student.try_to_send("1", RIGHT).await, 409, "opens at 2098-03-01 09:00 UTC");

    fleet.reschedule(json!({"closes_at": in_hours(1.0)})).await;
    let work = sent_by("1", "a", submission(RIGHT));
    let with_key =
        || student.request(Method::POST, "/submissions").header("Idempotency-Key", "k").json(&work);
    let (_, first) = answer(with_key()).await;
    fleet
        .reschedule(json!({"closes_at": "2020-03-01 23:59", "time_zone": "America/Sao_Paulo"}))
        .await;
    assert_eq!(answer(with_key()).await.1["id"], first["id"]);
    for caller in [&student, &lms] {
        assert_refused(
            caller.try_to_send("1", RIGHT).await,
            409,
            "closed at 2020-03-01 23:59 America/Sao_Paulo",
        );
    }
    assert_eq!(fleet.staff().try_to_send("1", RIGHT).await.0, 200);
    for (late, status) in [(false, 200), (true, 409)] {
        let mut sent_on = work.clone();
        sent_on["metadata"] = json!({"lms": "canvas", "late": late});
        assert_eq!(lms.send("POST /submissions", &sent_on).await.0, status);
    }

    fleet.staff().put("extensions/2", json!({"due_at": "2098-03-01 23:59"})).await;
    assert_eq!(fleet.student("2").try_to_send("2", RIGHT).await.0, 200);
    let mut in_portuguese = work.clone();
    in_portuguese["locale"] = "pt_br".into();
    assert_refused(student.send("POST /submissions", &in_portuguese).await, 409, "foi encerrada");
    // No spelling of the metadata lets a student choose their own time.
    let claim = r#""metadata": {"n": 1e999, "l\u006ds": "x", "submitted_at": "2019-01-01T00:00Z"}"#;
    let body = work.to_string().replacen('{', &format!("{{{claim},"), 1);
    assert_refused(
        answer(student.request(Method::POST, "/submissions").body(body)).await,
        403,
        "metadata.lms",
    );
}

#[tokio::test]
async fn of_many_that_arrive_at_once_on_two_dispatchers_only_the_allowed_number_is_taken() {
    let fleet = course_with(json!({"schedule": {"max_attempts": 2}})).await;
    let mut second = fleet.launch("dispatcher", &[]);
    let (apis, http) = (
        [fleet.api.clone(), second.api().await],
        reqwest::Client::builder().no_proxy().build().unwrap(),
    );
    let send = async |number: usize| {
        let post = http.post(format!("{}/submissions", apis[number % 2])).bearer_auth("lms");
        answer(post.json(&sent_by(&(number / 12).to_string(), "a", submission(RIGHT)))).await
    };
    let replies = join_all((0..48).map(send)).await;
    for of_one_user in replies.chunks(12) {
        let (taken, refused): (Vec<_>, Vec<_>) =
            of_one_user.iter().cloned().partition(|(status, _)| *status == 200);
        assert_eq!(taken.len(), 2);
        refused.into_iter().for_each(|reply| assert_refused(reply, 409, "the limit is 2"));
    }
    fleet.staff().put("extensions/0", json!({"max_attempts": 3})).await;
    assert_eq!([send(0).await.0, send(0).await.0, send(12).await.0], [200, 409, 409]);
}

#[tokio::test]
async fn an_attempt_without_a_score_is_given_back_but_not_one_that_its_student_has_watched() {
    let fleet = Fleet::with_identities(ONE_AT_A_TIME).await;
    let (staff, student) = (fleet.staff(), fleet.student("1"));
    let mut config = in_course("a", assignment(json!([prints(HOLD, "")]), Value::Null));
    config["schedule"] = json!({"max_attempts": 1});
    config["setup_config"] = json!({"python": {"setup_commands": ["no-such-compiler main.py"]}});
    staff.call("POST /configs", &config).await;
    assert_eq!(student.try_to_send("1", RIGHT).await.0, 200);
    assert_eq!(student.try_to_send("1", RIGHT).await.0, 409);
    assert_eq!(student.status("POST /submissions/1/cancel").await, 200);

    let _worker = fleet.worker(&[]).await;
    assert_eq!(student.get(&student.graded("1", RIGHT).await).await["fault"], "assignment");
    let grade = student.grade_of("1").await;
    assert_eq!([&grade["grade"], &grade["attempts_used"]], [&Value::Null, &json!(0)]);

    staff.call("PUT /configs/1", &json!({"setup_config": null})).await;
    let (_, accepted) = student.try_to_send("1", RIGHT).await;
    let mut trail = student.follow("/submissions/3/events").await;
    while trail.next().await.unwrap().1["step"] != "GradeStep" {}
    assert_refused(
        student.send("POST /submissions/3/cancel", &Value::Null).await,
        409,
        "this attempt counts",
    );
    let containers = Containers::of(&fleet).await;
    crate::probes::retrying("one sandbox", async || {
        (containers.running().await.len() == 1).then_some(())
    })
    .await;
    containers.release().await;
    assert_eq!(student.result_of(&accepted).await["final_score"], 100.0);
    assert_eq!(student.try_to_send("1", RIGHT).await.0, 409);
}

#[tokio::test]
async fn the_time_of_acceptance_counts_and_a_new_schedule_changes_grades_without_a_regrade() {
    let fleet = course_with(json!({})).await;
    let student = fleet.student("1");
    let (_, early) = student.try_to_send("1", HALF).await;
    let due = format!("{}Z", early["submitted_at"].as_str().unwrap());
    fleet.reschedule(json!({"due_at": due, "late_penalties": penalties()})).await;
    let _worker = fleet.worker(&[]).await;
    student.result_of(&early).await;
    assert_eq!(fleet.grades().await, json!({"1": 50.0}));

    let late = student.graded("1", RIGHT).await;
    let grade = student.grade_of("1").await;
    let parts =
        ["grade", "attempt", "raw_score", "penalty", "adjustment"].map(|key| grade[key].clone());
    assert_eq!(json!(parts), json!([90.0, 2, 100.0, 10.0, null]));
    let all = json!([{"after_hours": 0, "percent": 100}]);
    for (schedule, expected) in [
        (json!({"due_at": in_hours(-25.0), "late_penalties": penalties()}), 50.0),
        (json!({"due_at": due, "late_penalties": all}), 0.0),
        (json!({"due_at": due, "late_penalties": all, "counts": "best"}), 50.0),
        (Value::Null, 100.0),
    ] {
        fleet.reschedule(schedule).await;
        assert_eq!(fleet.grades().await, json!({"1": expected}));
        assert_eq!(student.get(&late).await["final_score"], 100.0);
    }
}

#[tokio::test]
async fn where_the_best_attempt_counts_none_is_replaced_while_it_waits() {
    let fleet =
        course_with(json!({"replaces_waiting": true, "schedule": {"counts": "best"}})).await;
    let student = fleet.student("1");
    let accepted =
        [student.try_to_send("1", RIGHT).await.1, student.try_to_send("1", HALF).await.1];
    let _worker = fleet.worker(&[]).await;
    for (accepted, score) in accepted.iter().zip([100.0, 50.0]) {
        assert_eq!(student.result_of(accepted).await["final_score"], score);
    }
    assert_eq!(fleet.grades().await, json!({"1": 100.0}));
}

#[tokio::test]
async fn a_request_on_the_queue_is_held_to_the_schedule_by_the_time_that_it_states() {
    let schedule = json!({"due_at": in_hours(-9.0), "closes_at": in_hours(-1.0), "max_attempts": 1, "late_penalties": penalties()});
    let fleet = course_with(json!({"schedule": schedule})).await;
    let _worker = fleet.worker(&[]).await;
    let mut upstream = Upstream::of(&fleet).await;
    // Metadata of this size is read apart from the rest of its page.
    let padding = String::from_iter((0..40_000).map(|_| fastrand::alphanumeric()));
    let stated = json!({"lms": "portal", "submitted_at": in_hours(-10.0), "padding": padding});
    for (id, metadata, refusal) in [
        ("a", Value::Null, "closed at"),
        ("b", stated.clone(), ""),
        ("c", stated, "the limit is 1"),
    ] {
        let mut work = sent_by("1", "a", submission(RIGHT));
        work["metadata"] = metadata;
        upstream.publish("bulk", request(id, work, Value::Null)).await;
        let reply = upstream.reply().await;
        assert!(
            reply["refusal"].as_str().unwrap_or_default().contains(refusal),
            "{}",
            reply["refusal"]
        );
        assert_eq!(reply["final_score"], json!(refusal.is_empty().then_some(100.0)));
    }
    assert_eq!(fleet.grades().await, json!({"1": 100.0}));
    // An earlier release has stored the time only in the body.
    let forget = sqlx::query("UPDATE submissions SET lms = NULL");
    forget.execute(&mut tables_of(&fleet.namespace).await).await.unwrap();
    assert_eq!(fleet.grades().await, json!({"1": 100.0}));
}

#[tokio::test]
async fn a_schedule_that_is_unclear_is_refused_with_its_cause() {
    let fleet = course_with(json!({})).await;
    for (more, cause) in [
        (json!({"schedule": {"due_at": "2027-03-01T23:59:00"}}), "schedule.due_at needs an offset"),
        (json!({"schedule": {"due_at": "2027-03-01", "time_zone": "UTC"}}), "needs a time of day"),
        (json!({"schedule": {"time_zone": "Brasilia"}}), "not the name of a time zone"),
        (
            json!({"schedule": {"due_at": in_hours(2.0), "closes_at": in_hours(1.0)}}),
            "must not be before due_at",
        ),
        (json!({"schedule": {"hidden_results": "after_close"}}), "closes_at is required"),
        (json!({"schedule": {"max_attempts": 0}}), "max_attempts must be"),
        (
            json!({"manual": [{"name": "A", "points": 60}, {"name": "B", "points": 60}]}),
            "120 points",
        ),
    ] {
        assert_refused(fleet.staff().send("PUT /configs/1", &task(more)).await, 422, cause);
    }
    let own_use = fleet.staff().call("PUT /configs/1", &json!({"schedule": "weekly"})).await;
    assert!(own_use["warnings"][0]["message"].as_str().unwrap().contains("sets no schedule"));
}

#[tokio::test]
async fn without_a_database_a_schedule_is_refused_and_not_ignored() {
    let fleet = Fleet::start(&[WITHOUT_DATABASE]).await;
    let (anyone, schedule) = (fleet.bearer(""), json!({"schedule": {"max_attempts": 1}}));
    assert_refused(
        anyone.send("POST /configs", &task(schedule.clone())).await,
        501,
        "database.url",
    );
    anyone.call("POST /configs", &task(json!({}))).await;
    assert_refused(anyone.send("PUT /configs/1", &schedule).await, 501, "database.url");
    assert_eq!(anyone.status(&format!("GET {TASK}/grades")).await, 501);
}
